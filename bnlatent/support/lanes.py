"""Short vectors of floats for kernels, which LLVM maps to the machine's vector registers.

numba vectorises long loops by itself, but a loop over five states never reaches the vector body.
A load or a store always touches WIDTH cells, so arrays are padded and `keep_first` masks the rest.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import models, register_model

from bnlatent.support.compiled import primitive

WIDTH = 4
"""The floats in a vector: one AVX register, or two of SSE or NEON."""

_ALIGNMENT = 8  # the bytes of one float, since a vector may begin at any cell
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_POSITIONS = ir.VectorType(ir.IntType(64), WIDTH)


class _Lanes(types.Type):
    pass


_lanes = _Lanes("bnlatent.lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _emitting(build: Callable[..., Any]) -> Callable[..., Any]:
    """Adapt a function of an LLVM builder and operands to the form that numba calls."""
    return lambda _context, builder, _signature, arguments: build(builder, *arguments)


def _spread(builder: Any, value: Any) -> Any:
    empty = ir.VectorType(value.type, WIDTH)(ir.Undefined)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _address(builder: Any, start: Any, position: Any) -> Any:
    return builder.bitcast(builder.gep(start, [position]), _VECTOR.as_pointer())


def _arithmetic(build: Callable[..., Any]) -> Callable[..., Any]:
    def operation(_typing: Any, _left: Any, _right: Any) -> Any:
        return _lanes(_lanes, _lanes), _emitting(build)

    return primitive(operation)


# "contract" lets LLVM fuse a product and a sum into one instruction.
plus = _arithmetic(lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
minus = _arithmetic(lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
times = _arithmetic(lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
over = _arithmetic(lambda builder, a, b: builder.fdiv(a, b))
larger = _arithmetic(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@primitive
def spread(_typing: Any, _value: Any) -> Any:
    """A number in every lane."""
    return _lanes(types.float64), _emitting(_spread)


@primitive
def load(_typing: Any, start: Any, _position: Any) -> Any:
    """The WIDTH cells from `start[position]` on."""

    def build(builder: Any, cells: Any, position: Any) -> Any:
        return builder.load(_address(builder, cells, position), align=_ALIGNMENT)

    return _lanes(start, types.intp), _emitting(build)


@primitive
def store(_typing: Any, start: Any, _position: Any, _values: Any) -> Any:
    """Write the WIDTH cells from `start[position]` on."""

    def build(builder: Any, cells: Any, position: Any, values: Any) -> None:
        builder.store(values, _address(builder, cells, position), align=_ALIGNMENT)

    return types.void(start, types.intp, _lanes), _emitting(build)


@primitive
def keep_first(_typing: Any, _values: Any, _count: Any) -> Any:
    """The first `count` lanes as they are, and zero in the rest."""

    def build(builder: Any, values: Any, count: Any) -> Any:
        kept = builder.icmp_signed("<", _POSITIONS(list(range(WIDTH))), _spread(builder, count))
        return builder.select(kept, values, _VECTOR(None))

    return _lanes(_lanes, types.int64), _emitting(build)


@primitive
def total(_typing: Any, _values: Any) -> Any:
    """The sum of the lanes."""

    def build(builder: Any, values: Any) -> Any:
        double = ir.DoubleType()
        reduce = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(double, [double, _VECTOR]),
            f"llvm.vector.reduce.fadd.v{WIDTH}f64",
        )
        return builder.call(reduce, [double(-0.0), values], fastmath=["reassoc"])

    return types.float64(_lanes), _emitting(build)
