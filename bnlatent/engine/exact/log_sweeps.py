"""Running a tape on logarithms, where nothing underflows and a maximum may replace a sum.

These sweeps give each row its own log-likelihood, the most likely explanation, and joint draws.
"""

import math

from bnlatent.engine.exact.geometry import (
    DENSE,
    FLAGS,
    FOLD,
    INPUTS,
    MAXIMISE,
    OUTPUTS,
    STATES,
    STRIDES,
    spell_out,
)
from bnlatent.support.arrays import Floats, Ints
from bnlatent.support.compiled import Pointer, ahead, kernel, part, pointer


@part
def _address(
    template: Pointer, index: Pointer, op: Pointer, output: int, state: int, k: int
) -> int:
    if template[FLAGS] == FOLD | DENSE:
        return int(op[1 + k] + output)
    start = index[template[0] + output * template[INPUTS] + k]
    return int(op[1 + k] + start + state * template[STRIDES + k])


@part
def _term(
    template: Pointer, index: Pointer, op: Pointer, output: int, state: int, cells: Pointer
) -> float:
    term = 0.0
    for k in range(template[INPUTS]):
        term += cells[_address(template, index, op, output, state, k)]
    return term


@part
def _drawn(
    template: Pointer, index: Pointer, op: Pointer, output: int, cells: Pointer, uniform: float
) -> int:
    """A state in proportion to its term. Rounding can only leave it at the last possible one."""
    drawn, total = 0, 0.0
    for state in range(template[STATES]):
        share = math.exp(_term(template, index, op, output, state, cells) - cells[op[0] + output])
        if share > 0 and total <= uniform:
            drawn = state
        total += share
    return drawn


@kernel
def forward(templates: Ints, batches: Ints, ops: Ints, cells: Floats, index: Ints) -> None:
    op, values, starts = pointer(ops), pointer(cells), pointer(index)
    spell_out(pointer(templates), len(templates), starts)
    for batch in range(len(batches)):
        template = ahead(pointer(templates), batches[batch, 0])
        adds = not template[FLAGS] & MAXIMISE
        for _ in range(batches[batch, 1]):
            for output in range(template[OUTPUTS]):
                largest, rest = -math.inf, 0.0
                for state in range(template[STATES]):
                    term = _term(template, starts, op, output, state, values)
                    if adds and min(term, largest) > -math.inf:
                        smaller = math.exp(-abs(term - largest))
                        rest = (rest + 1) * smaller if term > largest else rest + smaller
                    largest = max(largest, term)
                values[op[0] + output] = largest + math.log(1 + rest) if rest else largest
            op = ahead(op, template[INPUTS] + 1)


@kernel
def backward(
    templates: Ints,
    batches: Ints,
    ops: Ints,
    cells: Floats,
    index: Ints,
    uniforms: Floats,
    flows: Floats,
    roots: Ints,
    root_weights: Floats,
) -> float:
    """Add to the flows, and return the weighted log-likelihood.

    Given a uniform number for each contraction, a flow goes whole to one state drawn by it.
    """
    remaining = len(uniforms)
    log_likelihood, values, flow, starts = 0.0, pointer(cells), pointer(flows), pointer(index)
    for at in range(len(roots)):
        flow[roots[at]] += root_weights[at]
        log_likelihood += root_weights[at] * values[roots[at]]
    op = ahead(pointer(ops), len(ops))
    for batch in range(len(batches) - 1, -1, -1):
        template = ahead(pointer(templates), batches[batch, 0])
        for _ in range(batches[batch, 1]):
            op = ahead(op, -template[INPUTS] - 1)
            remaining -= 1
            for output in range(template[OUTPUTS]):
                result, left = values[op[0] + output], flow[op[0] + output]
                if not left or result == -math.inf:
                    continue
                if len(uniforms):
                    drawn = _drawn(template, starts, op, output, values, uniforms[remaining])
                    for k in range(template[INPUTS]):
                        flow[_address(template, starts, op, output, drawn, k)] += left
                    continue
                for state in range(template[STATES]):
                    term = _term(template, starts, op, output, state, values)
                    share = left * math.exp(term - result)
                    if template[FLAGS] & MAXIMISE:  # all goes to the first of the best states
                        share = left if term == result else 0.0
                        left -= share
                    for k in range(template[INPUTS]):
                        flow[_address(template, starts, op, output, state, k)] += share
    return log_likelihood
