"""Running a tape on probabilities: forwards for the likelihood, backwards for expected counts.

The backward sweep carries *flows*. The flow of a cell is the expected weight of the rows whose
explanation passes through it, so the flow of a table's cell is its expected count.

A message that drifts far from 1 is rescaled, and no cell falls below TINY. That floor can matter
only if a floored cell gets a noticeable flow. The backward sweep watches for that and then
returns NaN, upon which the engine uses the sweeps on logarithms.
"""

import math

from bnlatent.engine.exact.geometry import (
    DENSE,
    FLAGS,
    FOLD,
    INPUTS,
    OUTPUTS,
    STATES,
    STRIDES,
    spell_out,
)
from bnlatent.support.arrays import Floats, Ints
from bnlatent.support.compiled import Pointer, ahead, kernel, part, pointer
from bnlatent.support.lanes import (
    WIDTH,
    keep_first,
    larger,
    load,
    minus,
    plus,
    spread,
    store,
    times,
    total,
)

TINY = 2.0**-800
LOG_TINY = math.log(TINY)
_HUGE = 2.0**700
_LEAST_MASS, _MOST_MASS = 2.0**-24, 2.0**8


@part
def _sum_out(
    back: bool,
    inputs: int,
    states: int,
    dense: bool,
    template: Pointer,
    index: Pointer,
    op: Pointer,
    cells: Pointer,
    flows: Pointer,
    scale: float,
) -> tuple[float, float]:
    """One contraction. Returns its output's mass; or, going back, its flow and its largest ratio
    of flow to value. The first four inputs are spelled out so that they stay in registers."""
    strides, out = ahead(template, STRIDES), op[0]
    stride0, stride1, stride2, stride3 = strides[0], strides[1], strides[2], strides[3]
    base0, base1, base2, base3 = op[1], op[2], op[3], op[4]
    mass = worst = 0.0
    for output in range(template[OUTPUTS]):
        at = ahead(index, output * inputs)
        a, b, c, d = base0 + at[0], base1 + at[1], base2 + at[2], base3 + at[3]
        ratio, result = 1.0, 0.0
        if back:
            mass += flows[out + output]
            ratio = flows[out + output] / (cells[out + output] * scale)
            worst = max(worst, ratio)
        if dense:
            results = spread(0.0)
            for state in range(0, states, WIDTH):
                terms = load(cells, a + state)
                terms = times(terms, load(cells, b + state)) if inputs > 1 else terms
                terms = times(terms, load(cells, c + state)) if inputs > 2 else terms
                terms = times(terms, load(cells, d + state)) if inputs > 3 else terms
                for k in range(4, inputs):
                    terms = times(terms, load(cells, op[1 + k] + at[k] + state))
                terms = keep_first(terms, states - state)
                if not back:
                    results = plus(results, terms)
                    continue
                terms = times(terms, spread(ratio))
                for k in range(inputs):
                    start = a if k == 0 else b if k == 1 else c if k == 2 else op[1 + k] + at[k]
                    store(flows, start + state, plus(load(flows, start + state), terms))
            result = total(results)
        else:
            for state in range(states):
                term = cells[a] * (cells[b] if inputs > 1 else 1.0)
                term *= (cells[c] if inputs > 2 else 1.0) * (cells[d] if inputs > 3 else 1.0)
                for k in range(4, inputs):
                    term *= cells[op[1 + k] + at[k] + state * strides[k]]
                result += term
                if back:
                    term *= ratio
                    for k in range(min(inputs, 4)):
                        flows[a if k == 0 else b if k == 1 else c if k == 2 else d] += term
                    for k in range(4, inputs):
                        flows[op[1 + k] + at[k] + state * strides[k]] += term
                a, b, c, d = a + stride0, b + stride1, c + stride2, d + stride3
        if not back:
            cells[out + output] = max(result, TINY)
            mass += max(result, TINY)
    return mass, worst


@part
def _multiply(
    back: bool, inputs: int, size: int, op: Pointer, cells: Pointer, flows: Pointer, scale: float
) -> tuple[float, float]:
    """A fold of contiguous arrays. Going back, the output's flow is that of each input."""
    masses, excess = spread(0.0), spread(0.0)
    for at in range(0, size, WIDTH):
        if back:
            terms = keep_first(load(flows, op[0] + at), size - at)
            allowed = times(load(cells, op[0] + at), spread(scale * _HUGE))
            excess = larger(minus(terms, allowed), excess)
            for k in range(1, inputs + 1):
                store(flows, op[k] + at, plus(load(flows, op[k] + at), terms))
        else:
            terms = load(cells, op[1] + at)
            for k in range(2, inputs + 1):
                terms = times(terms, load(cells, op[k] + at))
            terms = keep_first(larger(terms, spread(TINY)), size - at)
            store(cells, op[0] + at, terms)
        masses = plus(masses, terms)
    return total(masses), math.inf if total(excess) > 0 else 0.0


@part
def _batch(
    back: bool,
    inputs: int,
    states: int,
    flags: int,
    count: int,
    where: tuple[Pointer, Pointer, Pointer, Pointer, Pointer, Pointer],
) -> float:
    """A batch of contractions. Going back, returns the log-likelihood that rescaling took out."""
    template, index, ops, cells, flows, scales = where
    size, taken_out, worst = template[OUTPUTS], 0.0, 0.0
    for turn in range(count):
        number = count - 1 - turn if back else turn
        op, scale = ahead(ops, number * (inputs + 1)), scales[number] if back else 1.0
        if flags == FOLD | DENSE:
            mass, ratio = _multiply(back, inputs, size, op, cells, flows, scale)
        else:
            dense = flags == DENSE
            mass, ratio = _sum_out(
                back, inputs, states, dense, template, index, op, cells, flows, scale
            )
        if back:
            worst = max(worst, ratio)
            if scale != 1.0:
                taken_out += mass * math.log(scale)
            continue
        if size > 1 and not _LEAST_MASS < mass < _MOST_MASS:
            scale, inverse = mass, 1.0 / mass
            for output in range(size):
                cells[op[0] + output] *= inverse
        scales[number] = scale
    return taken_out if worst < _HUGE else math.nan


@part
def _by_inputs(
    back: bool,
    states: int,
    flags: int,
    count: int,
    where: tuple[Pointer, Pointer, Pointer, Pointer, Pointer, Pointer],
) -> float:
    """Each call is compiled for its own constant, which unrolls the loops over inputs."""
    inputs = int(where[0][INPUTS])
    if inputs == 2:
        return _batch(back, _constant(2), states, flags, count, where)
    if inputs == 3:
        return _batch(back, _constant(3), states, flags, count, where)
    return _batch(back, inputs, states, flags, count, where)


@part
def _constant(number: int) -> int:
    """Hides a literal from numba, which would type a function anew for each, but not from LLVM."""
    return number + 0


@part
def _dispatch(
    back: bool, count: int, where: tuple[Pointer, Pointer, Pointer, Pointer, Pointer, Pointer]
) -> float:
    flags, states = where[0][FLAGS], int(where[0][STATES]) + 0
    if flags == FOLD | DENSE:
        return _by_inputs(back, states, _constant(FOLD | DENSE), count, where)
    if flags & DENSE and states <= WIDTH:
        return _by_inputs(back, min(max(states, 1), WIDTH), _constant(DENSE), count, where)
    if flags & DENSE:
        return _by_inputs(back, states, _constant(DENSE), count, where)
    if states == 2:
        return _by_inputs(back, _constant(2), _constant(0), count, where)
    return _by_inputs(back, states, _constant(0), count, where)


@kernel
def forward(
    templates: Ints, batches: Ints, ops: Ints, cells: Floats, index: Ints, scales: Floats
) -> None:
    spell_out(pointer(templates), len(templates), pointer(index))
    op, scale, values = pointer(ops), pointer(scales), pointer(cells)
    for batch in range(len(batches)):
        template, count = ahead(pointer(templates), batches[batch, 0]), batches[batch, 1] + 0
        starts = ahead(pointer(index), template[0])
        _dispatch(_constant(0) == 1, count, (template, starts, op, values, values, scale))
        op, scale = ahead(op, count * (template[INPUTS] + 1)), ahead(scale, count)


@kernel
def backward(
    templates: Ints,
    batches: Ints,
    ops: Ints,
    cells: Floats,
    index: Ints,
    scales: Floats,
    flows: Floats,
    roots: Ints,
    root_weights: Floats,
) -> float:
    """Add to the flows, and return the weighted log-likelihood or NaN."""
    log_likelihood, values, flow = 0.0, pointer(cells), pointer(flows)
    for at in range(len(roots)):
        flow[roots[at]] += root_weights[at]
        value = values[roots[at]]
        log_likelihood += math.nan if 0 < value < 2 * TINY else root_weights[at] * math.log(value)
    op, scale = ahead(pointer(ops), len(ops)), ahead(pointer(scales), len(scales))
    for batch in range(len(batches) - 1, -1, -1):
        template, count = ahead(pointer(templates), batches[batch, 0]), batches[batch, 1] + 0
        op, scale = ahead(op, -count * (template[INPUTS] + 1)), ahead(scale, -count)
        starts = ahead(pointer(index), template[0])
        where = template, starts, op, values, flow, scale
        log_likelihood += _dispatch(_constant(1) == 1, count, where)
    return log_likelihood
