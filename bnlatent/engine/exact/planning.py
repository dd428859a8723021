"""Cuts rows into stretches, and has the planner turn each stretch into a tape."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bnlatent.engine.exact import planner
from bnlatent.engine.exact.geometry import MOST_AXES, TOO_LARGE
from bnlatent.engine.exact.memory_layout import MemoryLayout, aligned
from bnlatent.engine.exact.tape import Tape, recorded
from bnlatent.factors.graph import FactorGraph, Variable
from bnlatent.factors.leaves import Leaf
from bnlatent.support.arrays import Floats, Ints
from bnlatent.support.compiled import kernel
from bnlatent.support.errors import BnlatentError, listing
from bnlatent.support.machine import free_memory, thread_count

_TAPE_WORK = 2**21
_VERY_MANY_ROWS = 2_000_000
_GROUP_WORK = 60_000
_MOST_GROUPS = 32
_ROOMY_CELLS = 2**23
_APPROXIMATE_SECONDS = 1e-7  # for each row and arc


class TooLargeError(BnlatentError):
    """Exact inference would not fit in memory, or would take days."""


@dataclass(frozen=True)
class Stretch:
    """Some consecutive rows and their tape."""

    rows: slice
    tape: Tape
    leaves: list[tuple[Leaf, slice, slice]]
    """Each leaf with its slots in these rows, and its cells in the memory."""
    root_ends: Ints | None
    """Where each row's roots end, if the roots are kept row by row."""


class Planning:
    def __init__(
        self, graph: FactorGraph, memory: MemoryLayout, prune: bool, rows_in_all: int
    ) -> None:
        self._graph, self._memory, self._prune = graph, memory, prune
        # On very many rows, longer tapes share more contractions, and so take less memory.
        self._tape_work = _TAPE_WORK * (4 if rows_in_all > _VERY_MANY_ROWS else 1)
        self._starts = (
            np.flatnonzero(~graph.links & planner.CONTINUES) if graph.links.any() else None
        )
        self._leaf_factors = [
            number for number, each in enumerate(memory.placed) if isinstance(each.gate, Leaf)
        ]
        rows = len(graph.rows)
        leaf_cells = sum(
            leaf.size * leaf.slots * (4 + min(leaf.cost, 40)) for leaf in memory.leaves
        )
        lookups = sum(
            1 if isinstance(p.gate, Leaf) else max(p.gate_stride, 1) for p in memory.placed
        )
        self.work = rows * (memory.cells_per_row + lookups) + leaf_cells

    def groups(self) -> list[slice]:
        """The rows in parts that threads can take. They do not depend on the number of threads."""
        worth = self.work / (_GROUP_WORK + 3 * self._memory.size)
        count = 1 if worth < 2 else min(2 ** math.ceil(math.log(worth, 8)), _MOST_GROUPS)
        return self._cut(slice(0, len(self._graph.rows)), count)

    def stretches(self, group: slice, by_row: bool) -> Iterator[Stretch]:
        share = (group.stop - group.start) / len(self._graph.rows)
        waiting = self._cut(group, math.ceil(self.work * share / self._tape_work))[::-1]
        tables: list[Ints] = [np.empty(2**22, np.int32), np.empty(2**20, np.int32)]
        while waiting:
            rows = waiting.pop()
            if stretch := self._plan(rows, tables, by_row):
                yield stretch
            else:
                waiting += self._cut(rows, 2)[::-1]

    def _cut(self, rows: slice, count: int) -> list[slice]:
        count = max(min(count, rows.stop - rows.start), 1)
        cuts = rows.start + (rows.stop - rows.start) * np.arange(1, count) // count
        if self._starts is not None:
            cuts = self._starts[np.searchsorted(self._starts, cuts, "right") - 1]
            if count > 1 and cuts.max() == rows.start:  # a long sequence comes first
                cuts = self._starts[np.searchsorted(self._starts, rows.start, "right") :][:1]
        edges = sorted({rows.start, rows.stop, *(int(cut) for cut in cuts if cut < rows.stop)})
        return [slice(*pair) for pair in itertools.pairwise(edges)]

    def _plan(self, rows: slice, tables: list[Ints], by_row: bool) -> Stretch | None:
        """None where the rows need so much memory that they had better be planned in halves."""
        memory, count = self._memory, rows.stop - rows.start
        factors, leaves, top = memory.factor_table.copy(), [], memory.size
        for number, leaf in zip(self._leaf_factors, memory.leaves, strict=True):
            slots = leaf.span(rows)
            cells = slice(top, top + (slots.stop - slots.start) * leaf.size)
            leaves.append((leaf, slots, cells))
            factors[number, planner.BASE], top = min(top, 2**31 - 1), aligned(cells.stop)
        roots = np.empty(count * (len(factors) + len(memory.variables)), np.int32)
        root_ends, culprits = np.empty(count, np.int32), np.full(MOST_AXES + 3, -1, np.int32)
        given = (memory.variable_table, factors, memory.scope_table, memory.codes(rows))
        links, end = self._graph.links[rows], TOO_LARGE if top >= 2**30 else planner.FULL
        while end == planner.FULL:
            found = tables[0], tables[1], roots, root_ends, culprits
            end = planner.plan(*given, links, self._prune, top, *found)
            if end == planner.FULL:
                tables[:] = [np.empty(min(8 * len(each), 2**31 - 1), np.int32) for each in tables]
        if (end == TOO_LARGE or end - memory.size > _ROOMY_CELLS) and len(self._cut(rows, 2)) > 1:
            return None
        if end == TOO_LARGE:
            raise self._too_large(culprits, None)
        program, index_size, op_count = recorded(*tables)
        needed = (16 * end + 4 * index_size) * min(thread_count(), len(self.groups()))
        if needed > 2**26 and (needed > free_memory() or index_size >= 2**31):
            raise self._too_large(culprits[:0], needed)
        roots, weights = roots[: root_ends[-1]], self._graph.rows.weights[rows].astype(float)
        if by_row:
            tape = Tape(program, roots, np.zeros(0), memory.size, end, index_size, op_count)
            return Stretch(rows, tape, leaves, root_ends)
        totals = np.zeros(end)
        distinct = _add_up(roots, root_ends, weights, totals)
        roots = np.sort(roots[:distinct])
        tape = Tape(program, roots, totals[roots], memory.size, end, index_size, op_count)
        return Stretch(rows, tape, leaves, None)

    def _too_large(self, culprits: Ints, needed: int | None) -> TooLargeError:
        numbers = itertools.takewhile(lambda number: number >= 0, culprits)
        variables = [self._memory.variables[number] for number in numbers]
        size = f"{needed / 2**30:,.1f} GB" if needed else "more than memory can hold"
        return self.refusal(size, variables)

    def refusal(self, cost: str, variables: Sequence[Variable] = ()) -> TooLargeError:
        names = dict.fromkeys(variable.node for variable in variables or self._memory.widest)
        graph, cells = self._graph, max(self._memory.cells_per_row, 2.0**20)
        remedy = "Observe some of them, or give them fewer states or arcs."
        if not graph.network.is_dynamic:
            arcs = sum(len(graph.network[name].parents) + 1 for name in graph.nodes)
            remedy = (
                'Approximate with method="variational" or method="gibbs" (--method), at roughly '
                f"{len(graph.rows) * arcs * _APPROXIMATE_SECONDS:.1g} s an iteration; or observe "
                "some of these nodes."
            )
        return TooLargeError(
            f"Exact inference needs {cost} (10^{math.log10(cells):.0f} terms a row, or more), "
            "because some rows leave these nodes unobserved and they must be summed over together: "
            f"{listing(names, 12)}. {remedy}"
        )


@kernel
def _add_up(roots: Ints, root_ends: Ints, weights: Floats, totals: Floats) -> int:
    """Total the rows' weights by root, and move the distinct roots to the front."""
    distinct = at = 0
    for row in range(len(weights)):
        while at < root_ends[row]:
            root = roots[at]
            if weights[row] > 0:
                if totals[root] == 0:
                    roots[distinct] = root
                    distinct += 1
                totals[root] += weights[row]
            at += 1
    return distinct
