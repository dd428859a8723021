"""The geometry of a contraction: which cells of its inputs make each cell of its output.

A contraction is out[o] = sum over s of the product of its inputs' cells; a fold has no sum.
Three kinds of entry share one interning table:

- a *shape* lists an array's free variables in order of elimination, each with its stride;
- a *step* lists the shapes of a contraction's inputs, and leads to its template and output shape;
- a *template* holds sizes and strides alone, so that many steps share it.
"""

from bnlatent.engine.exact.interning import KEY, NEW, intern, next_key
from bnlatent.support.compiled import Pointer, ahead, part, routine

SHAPE, STEP, TEMPLATE = -1, -2, -3
FOLD, MAXIMISE, DENSE = 1, 2, 4
"""A template's flags. In a dense one, every input is contiguous along the innermost loop."""

FLAGS, INPUTS, STATES, OUTPUTS, AXES, STRIDES = range(1, 7)
"""A template's cells. From STRIDES come each input's stride along the summed variable, then for
each output axis its size and each input's stride along it."""

MOST_INPUTS = 16
MOST_AXES = 30
MOST_OUTPUTS = 2**28
LONGEST_KEY = STRIDES + (MOST_AXES + 2) * (MOST_INPUTS + 1)
TOO_LARGE = -2

STEP_TEMPLATE, STEP_SHAPE = 1, 2


@part
def axes_of(geometry: Pointer, shape: int) -> int:
    return int(geometry[shape]) >> 1


@part
def variable_of(geometry: Pointer, shape: int, axis: int) -> int:
    return int(geometry[shape + KEY + 1 + 2 * axis])


@part
def _stride_of(geometry: Pointer, shape: int, variable: int) -> int:
    for axis in range(axes_of(geometry, shape)):
        if variable_of(geometry, shape, axis) == variable:
            return int(geometry[shape + KEY + 2 + 2 * axis])
    return 0


@part
def _union(geometry: Pointer, shapes: Pointer, inputs: int, union: Pointer) -> int:
    """The shapes' variables, sorted. Returns their number, and stops once they are too many."""
    count = 0
    while count <= MOST_AXES:
        least = 2**31
        for k in range(inputs):
            for axis in range(axes_of(geometry, shapes[k])):
                variable = variable_of(geometry, shapes[k], axis)
                if count == 0 or variable > union[count - 1]:
                    least = min(least, variable)
                    break
        if least == 2**31:
            break
        union[count] = least
        count += 1
    union[count] = -1
    return count


@routine
def step_of(
    geometry: Pointer, items: Pointer, inputs: int, flags: int, states: Pointer, union: Pointer
) -> int:
    """The step for some (address, shape) items, or TOO_LARGE with its variables in `union`."""
    key = next_key(geometry)
    key[0], key[1] = STEP, flags
    for k in range(inputs):
        key[2 + k] = items[2 * k + 1]
    step = intern(geometry, 2 + inputs)
    if geometry[step + STEP_TEMPLATE] != NEW:
        return step
    shapes = ahead(geometry, step + KEY + 2)
    count = _union(geometry, shapes, inputs, union)
    summed = 0 if flags & FOLD else 1

    key = next_key(geometry)
    outputs, is_dense = 1, True
    for k in range(inputs):
        key[STRIDES + k] = _stride_of(geometry, shapes[k], union[0]) * summed
        is_dense &= key[STRIDES + k] == summed
    at = STRIDES + inputs
    for axis in range(summed, count):
        key[at] = states[union[axis]]
        for k in range(inputs):
            key[at + 1 + k] = _stride_of(geometry, shapes[k], union[axis])
            is_dense &= summed == 1 or key[at + 1 + k] == outputs
        outputs *= key[at]
        at += 1 + inputs
        if outputs > MOST_OUTPUTS:
            return TOO_LARGE
    key[STATES] = states[union[0]] if summed else 1
    is_dense &= summed == 0 or key[STATES] > 2
    key[0], key[FLAGS] = TEMPLATE, flags | (DENSE if is_dense else 0)
    key[INPUTS], key[OUTPUTS], key[AXES] = inputs, outputs, count - summed
    geometry[step + STEP_TEMPLATE] = intern(geometry, at)

    key = next_key(geometry)
    key[0], stride = SHAPE, 1
    for axis in range(count - summed):
        key[1 + 2 * axis], key[2 + 2 * axis] = union[summed + axis], stride
        stride *= states[union[summed + axis]]
    geometry[step + STEP_SHAPE] = intern(geometry, 1 + 2 * (count - summed))
    return step


@routine
def renamed(geometry: Pointer, shape: int, new_names: Pointer) -> int:
    """The shape as the next step of a sequence sees it. Renaming keeps the variables' order."""
    if geometry[shape + 1] == NEW:
        key = next_key(geometry)
        for at in range(geometry[shape]):
            cell = geometry[shape + KEY + at]
            key[at] = new_names[cell] if at & 1 else cell
        geometry[shape + 1] = intern(geometry, geometry[shape])
    return int(geometry[shape + 1])


@part
def template_length(template: Pointer) -> int:
    return int(STRIDES + template[INPUTS] + template[AXES] * (1 + template[INPUTS]))


@routine
def spell_out(templates: Pointer, length: int, index: Pointer) -> None:
    """Write index[o, k], where input k starts for output o, at the place in each first cell."""
    at = 0
    while at < length:
        template = ahead(templates, at)
        at += template_length(template)
        inputs, starts = template[INPUTS], ahead(index, template[0])
        for k in range(inputs):
            starts[k] = 0
        if template[FLAGS] & FOLD and template[FLAGS] & DENSE:
            continue
        done = 1
        for axis in range(template[AXES]):
            sizes = ahead(template, STRIDES + inputs + axis * (1 + inputs))
            for output in range(done, done * sizes[0]):
                for k in range(inputs):
                    starts[output * inputs + k] = (
                        starts[(output - done) * inputs + k] + sizes[1 + k]
                    )
            done *= sizes[0]
