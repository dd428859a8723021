"""A tape: the planned contractions of some rows, in the order in which they are run.

Contractions are sorted by depth and then by template, so that long runs of them, called batches,
have loops of the same length.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnlatent.engine.exact.geometry import (
    AXES,
    DENSE,
    FLAGS,
    FOLD,
    INPUTS,
    OUTPUTS,
    STATES,
    STEP_TEMPLATE,
    STRIDES,
    template_length,
)
from bnlatent.engine.exact.interning import END, FIRST_ENTRY, KEY, NEW, entries
from bnlatent.engine.exact.planner import OP_ADDRESS, OP_LEVEL, OP_STEP
from bnlatent.support.arrays import Floats, Ints
from bnlatent.support.compiled import ahead, kernel, pointer, routine

PADDING = 8
"""Spare cells after any array that kernels may read a little past."""


class Program(NamedTuple):
    templates: Ints
    batches: Ints
    """(batch, 2): where its template lies, and its number of contractions."""
    ops: Ints
    """For each contraction, the address of its output and then those of its inputs."""


@dataclass(frozen=True)
class Tape:
    program: Program
    roots: Ints
    root_weights: Floats
    start: int
    end: int
    """The tape's own cells lie from `start` to `end`, after those that all tapes share."""
    index_size: int
    op_count: int

    @property
    def terms(self) -> int:
        """Its multiplications, with a vector's counted as one, and some for each step besides."""
        templates, (at, counts) = self.program.templates.astype(np.int64), self.program.batches.T
        each = templates[at + INPUTS] * templates[at + STATES] * templates[at + OUTPUTS]
        each //= np.where(templates[at + FLAGS] & DENSE, 2, 1)
        return int(counts @ (each + 6)) + 8 * len(self.roots) + 40 * len(counts)


@routine
def _sorted_by(order: Ints, keys: Ints, result: Ints, starts: Ints) -> None:
    for op in order:
        starts[keys[op] + 1] += 1
    for key in range(1, len(starts)):
        starts[key] += starts[key - 1]
    for op in order:
        result[starts[keys[op]]] = op
        starts[keys[op]] += 1
    for key in range(len(starts)):
        starts[key] = 0


@kernel
def arrange(
    op_table: Ints, geometry_table: Ints, templates: Ints, batches: Ints, ops: Ints
) -> tuple[int, int, int, int, int]:
    """Fill a program's arrays. Returns their lengths, the index's size and the number of ops."""
    table, geometry = pointer(op_table), pointer(geometry_table)
    count = entries(table)
    work = np.full((6, count + 2), 0, "i4")
    entry_of, template_of, level_of = work[0], work[1], work[2]
    order, by_template, starts = work[3][:count], work[4][:count], work[5]
    entry, templates_end, template_count, index_size = FIRST_ENTRY, 0, 0, 0
    for op in range(count):
        source = ahead(geometry, geometry[table[entry + OP_STEP] + STEP_TEMPLATE])
        if source[1] == NEW:
            source[1], source[2] = template_count, templates_end
            template = ahead(pointer(templates), templates_end)
            for at in range(source[0]):
                template[at] = source[KEY + at]
            template[0] = index_size
            is_plain = template[FLAGS] & FOLD and template[FLAGS] & DENSE
            index_size += template[INPUTS] * (1 if is_plain else template[OUTPUTS])
            template_count += 1
            templates_end += template_length(template)
        entry_of[op], template_of[op], order[op] = entry, source[1], op
        level_of[op] = table[entry + OP_LEVEL]
        entry += KEY + table[entry]
    _sorted_by(order, template_of, by_template, starts)
    _sorted_by(by_template, level_of, order, starts)

    batch, ops_end, runs = -1, 0, pointer(batches)
    for op in order:
        entry = entry_of[op]
        template_at = geometry[geometry[table[entry + OP_STEP] + STEP_TEMPLATE] + 2]
        if batch < 0 or runs[2 * batch] != template_at:
            batch += 1
            runs[2 * batch], runs[2 * batch + 1] = template_at, 0
        runs[2 * batch + 1] += 1
        ops[ops_end] = table[entry + OP_ADDRESS]
        for k in range(table[entry] >> 1):
            ops[ops_end + 1 + k] = table[entry + KEY + 1 + 2 * k]
        ops_end += 1 + (table[entry] >> 1)
    return templates_end, batch + 1, ops_end, index_size, count


def recorded(op_table: Ints, geometry_table: Ints) -> tuple[Program, int, int]:
    """The program that the planner recorded, its index's size and its number of contractions."""
    templates = np.empty(geometry_table[END] + PADDING, np.int32)
    ops = np.empty(op_table[END] + PADDING, np.int32)
    batches = np.empty((op_table[END] // KEY, 2), np.int32)
    templates_end, batch_count, ops_end, index_size, count = arrange(
        op_table, geometry_table, templates, batches, ops
    )
    templates, ops = _trimmed(templates[:templates_end]), _trimmed(ops[:ops_end])
    return Program(templates, batches[:batch_count].copy(), ops), index_size, count


def _trimmed(words: Ints) -> Ints:
    return np.concatenate([words, np.zeros(PADDING, np.int32)], dtype=np.int32)[: len(words)]


def products(runs: list[tuple[int, Ints]], start: int, end: int) -> Tape:
    """A tape that multiplies pairs of arrays. A run is a size and (output, left, right) rows."""
    length = STRIDES + 2 + 3
    templates = np.zeros((len(runs), length), np.int32)
    templates[:, [FLAGS, INPUTS, STATES, AXES, -2, -1]] = FOLD | DENSE, 2, 1, 1, 1, 1
    templates[:, OUTPUTS] = templates[:, -3] = [size for size, _ in runs]
    batches = np.array([(at * length, len(run[1])) for at, run in enumerate(runs)], np.int32)
    ops = np.concatenate([addresses for _, addresses in runs])
    program = Program(_trimmed(templates.ravel()), batches, _trimmed(ops.ravel()))
    return Tape(program, np.zeros(0, np.int32), np.zeros(0), start, end, 2, len(ops))
