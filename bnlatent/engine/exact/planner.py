"""Variable elimination for each row, over only what the row leaves unobserved.

Nothing is computed here. Each contraction is looked up by the addresses and shapes of its inputs,
and recorded if it is new, so work that rows have in common is recorded once.
"""

import numpy as np

from bnlatent.engine.exact.geometry import (
    DENSE,
    FLAGS,
    FOLD,
    LONGEST_KEY,
    MOST_AXES,
    MOST_INPUTS,
    OUTPUTS,
    SHAPE,
    STEP_SHAPE,
    STEP_TEMPLATE,
    TOO_LARGE,
    axes_of,
    renamed,
    step_of,
    variable_of,
)
from bnlatent.engine.exact.interning import KEY, NEW, clear, intern, next_key, room
from bnlatent.support.arrays import Ints
from bnlatent.support.compiled import Pointer, ahead, kernel, part, pointer, routine
from bnlatent.support.lanes import WIDTH

FULL = -1
"""Returned when an interning table needs more room."""

BASE, SCOPE, SCOPE_END, HEAD, GATE, GATE_STRIDE, KNOWN_SHAPES = range(7)
"""The columns of `factors`. A factor starts at BASE + GATE_STRIDE × the code in row GATE of the
codes, and is left out where that code is negative, or where nothing depends on its HEAD."""

STATE_COUNTS, STEP_FLAGS, NEXT_NAMES = range(3)
"""The rows of `variables`, which are numbered in order of elimination."""

CONTINUES, GOES_ON = 1, 2
"""Links of a row in a sequence: it takes what the row before left, and leaves some to the next."""

OP_ADDRESS, OP_STEP, OP_LEVEL = 1, 2, 3
CACHED_SCOPE = 8
_MOST_CELLS = 2**31 - 2**20
_ADDRESS, _SHAPE, _LEVEL, _NEXT, _ITEM = range(5)


@part
def _push(items: Pointer, item: int, buckets: Pointer, geometry: Pointer) -> None:
    variable = variable_of(geometry, items[item + _SHAPE], 0)
    items[item + _NEXT], buckets[variable] = buckets[variable], item


@routine
def _shape_of(geometry: Pointer, scope: Pointer, length: int, values: Pointer) -> int:
    key, used = next_key(geometry), 1
    key[0] = SHAPE
    for at in range(length):
        if values[scope[2 * at]] < 0:
            key[used], key[used + 1] = scope[2 * at], scope[2 * at + 1]
            used += 2
    return intern(geometry, used)


@part
def _line_up(items: Pointer, item: int, geometry: Pointer, line: Pointer) -> tuple[int, int]:
    """Put a bucket's items in line, by their number of variables. Counts all, and the unary."""
    count = unary = 0
    while item >= 0:
        axes, place = axes_of(geometry, items[item + _SHAPE]), count
        while place and axes_of(geometry, items[line[place - 1] + _SHAPE]) > axes:
            line[place] = line[place - 1]
            place -= 1
        line[place] = item
        count, unary, item = count + 1, unary + (axes == 1), items[item + _NEXT]
    return count, unary


@part
def _contract(
    items: Pointer,
    line: Pointer,
    inputs: int,
    flags: int,
    ops: Pointer,
    geometry: Pointer,
    states: Pointer,
    union: Pointer,
    top: int,
) -> int:
    """Contract the first items in line into the last of them. Returns the memory's new top."""
    if min(room(ops), room(geometry)) < 3 * LONGEST_KEY:
        return FULL
    key, level = next_key(ops), 0
    key[0] = flags
    for k in range(inputs):
        key[1 + 2 * k], key[2 + 2 * k] = items[line[k] + _ADDRESS], items[line[k] + _SHAPE]
        level = max(level, items[line[k] + _LEVEL])
    op = intern(ops, 1 + 2 * inputs)
    if ops[op + OP_ADDRESS] == NEW:
        step = step_of(geometry, ahead(key, 1), inputs, flags, states, union)
        if step == TOO_LARGE:
            return TOO_LARGE
        template = ahead(geometry, geometry[step + STEP_TEMPLATE] + KEY)
        size = int(template[OUTPUTS])
        if template[FLAGS] & FOLD and template[FLAGS] & DENSE:
            size = -(-size // WIDTH) * WIDTH
        if size % WIDTH == 0:
            top = -(-top // WIDTH) * WIDTH
        ops[op + OP_ADDRESS], ops[op + OP_STEP], ops[op + OP_LEVEL] = top, step, level + 1
        top += size
        if top > _MOST_CELLS:
            return TOO_LARGE
    result = ahead(items, line[inputs - 1])
    result[_ADDRESS], result[_LEVEL] = ops[op + OP_ADDRESS], level + 1
    result[_SHAPE] = geometry[ops[op + OP_STEP] + STEP_SHAPE]
    return top


@kernel
def plan(
    variables: Ints,
    factors: Ints,
    scopes: Ints,
    codes: Ints,
    links: Ints,
    prune: bool,
    top: int,
    op_table: Ints,
    geometry_table: Ints,
    root_list: Ints,
    root_ends: Ints,
    culprits: Ints,
) -> int:
    """Record the rows' contractions, and each row's roots: the scalars that multiply to its
    likelihood. `codes` is (variable or gate, row), and `scopes` holds (variable, stride) pairs.

    Messages are given addresses from `top` on. Returns the new top, FULL or TOO_LARGE.
    """
    count, columns = variables.shape[1], factors.shape[1]
    most_items = 2 * len(factors) + 2 * count
    scratch = np.full(
        3 * count + (2 * _ITEM + 1) * most_items + factors[-1, KNOWN_SHAPES], -1, "i4"
    )
    values = pointer(scratch)
    needed, buckets = ahead(values, count), ahead(values, 2 * count)
    line = ahead(buckets, count)
    items = ahead(line, most_items)
    carried = ahead(items, _ITEM * most_items)
    known_shapes = ahead(carried, _ITEM * most_items)
    states = pointer(variables)
    step_flags, next_names = ahead(states, STEP_FLAGS * count), ahead(states, NEXT_NAMES * count)
    ops, geometry, roots = pointer(op_table), pointer(geometry_table), pointer(root_list)
    clear(ops, len(op_table))
    clear(geometry, len(geometry_table))
    root_count = carried_end = 0

    for row in range(len(links)):
        cells, goes_on = ahead(pointer(codes), row), links[row] & GOES_ON != 0
        for variable in range(count):
            values[variable] = cells[variable * codes.shape[1]]
            needed[variable] = (values[variable] >= 0) | (not prune)
            needed[variable] |= goes_on & (next_names[variable] >= 0)
        end = carried_end if links[row] & CONTINUES else 0
        for item in range(0, end, _ITEM):
            for field in range(_ITEM):
                items[item + field] = carried[item + field]
            _push(items, item, buckets, geometry)

        for number in range(len(factors) - 1):
            factor = ahead(pointer(factors), number * columns)
            gate = cells[factor[GATE] * codes.shape[1]]
            if gate < 0 or (factor[HEAD] >= 0 and not needed[factor[HEAD]]):
                continue
            address, free = factor[BASE] + gate * factor[GATE_STRIDE], 0
            scope = ahead(pointer(scopes), 2 * factor[SCOPE])
            length = factor[SCOPE_END] - factor[SCOPE]
            for at in range(length):
                value = values[scope[2 * at]]
                address += max(value, 0) * scope[2 * at + 1]
                free = 2 * free + (value < 0)
                needed[scope[2 * at]] = 1
            if not free:
                roots[root_count] = address
                root_count += 1
                continue
            known = ahead(known_shapes, factor[KNOWN_SHAPES] + free * (length <= CACHED_SCOPE))
            if known[0] < 0 or length > CACHED_SCOPE:
                if room(geometry) < LONGEST_KEY:
                    return FULL
                known[0] = _shape_of(geometry, scope, length, values)
            items[end + _ADDRESS], items[end + _SHAPE], items[end + _LEVEL] = address, known[0], 0
            _push(items, end, buckets, geometry)
            end += _ITEM

        carried_end = 0 if goes_on else carried_end
        for variable in range(count):
            if buckets[variable] < 0:
                continue
            waiting, unary = _line_up(items, buckets[variable], geometry, line)
            buckets[variable], front = -1, line
            is_carried = goes_on and next_names[variable] >= 0
            while waiting:
                inputs, flags = min(waiting, MOST_INPUTS), FOLD
                if unary < waiting and waiting > (3 if unary > 1 else 4):
                    # Small items are multiplied among themselves before they meet large ones.
                    inputs = min(unary if unary > 1 else (waiting + 1) // 2, MOST_INPUTS)
                elif waiting <= MOST_INPUTS:
                    flags = step_flags[variable]
                    if is_carried:
                        break
                top = _contract(
                    items, front, inputs, flags, ops, geometry, states, pointer(culprits), top
                )
                if top < 0:
                    return top
                unary = max(unary - inputs + 1, 0)
                front = ahead(front, inputs - 1)
                waiting = waiting - inputs + 1 if flags == FOLD else 0
            for k in range(waiting):
                if room(geometry) < 2 * MOST_AXES + 1:
                    return FULL
                item = front[k]
                items[item + _SHAPE] = renamed(geometry, items[item + _SHAPE], next_names)
                for field in range(_ITEM):
                    carried[carried_end + field] = items[item + field]
                carried_end += _ITEM
            if is_carried:
                continue
            if axes_of(geometry, items[front[0] + _SHAPE]):
                _push(items, front[0], buckets, geometry)
            else:
                roots[root_count] = items[front[0] + _ADDRESS]
                root_count += 1
        root_ends[row] = root_count
    return top + 0 * int(scratch[0])  # the last use of `scratch`, which keeps its pointers valid
