"""A plan: all the contractions of some rows, ready to be run at any theta. It never changes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnlatent.engine.exact.printing import describe
from bnlatent.engine.exact.tape import Tape
from bnlatent.factors.leaves import Leaf, LeafCells
from bnlatent.support.arrays import Floats, Ints
from bnlatent.support.compiled import kernel

_BYTES_PER_ROOT = 12  # an address and a weight
_BYTES_PER_CELL = 16  # a value and a flow


class SharedCells(NamedTuple):
    """The beginning of memory, which all rows share: tables, and then bundles."""

    size: int
    sources: Ints
    """For each cell of the tables, its position in theta or in the constants after it."""
    prelude: Tape | None
    """Works out the bundles from the tables."""
    blanks: tuple[Ints, ...]
    """If blank children count: bundled ones' cells, each with a cell of theta that it sums over."""
    needs_logs: bool
    """Whether a maximum takes the place of some sum."""


@dataclass(frozen=True)
class Stretch:
    """Some consecutive rows and their tape."""

    rows: slice
    tape: Tape
    leaves: LeafCells
    root_ends: Ints | None
    """Where each row's roots end, until the roots are weighted."""

    def weighted(self, weights: Floats) -> "Stretch":
        """With each distinct root once, under the total weight of the rows that have it."""
        assert self.root_ends is not None
        roots, totals = self.tape.roots.copy(), np.zeros(self.tape.end)
        distinct = _add_up(roots, self.root_ends, weights[self.rows].astype(float), totals)
        roots = np.sort(roots[:distinct])
        tape = replace(self.tape, roots=roots, root_weights=totals[roots])
        return replace(self, tape=tape, root_ends=None)


@dataclass(frozen=True)
class Plan:
    shared: SharedCells
    portions: tuple[tuple[Stretch, ...], ...]
    """A thread takes a portion at a time. They do not depend on the number of threads."""

    @property
    def stretches(self) -> list[Stretch]:
        return [stretch for portion in self.portions for stretch in portion]

    @cached_property
    def work(self) -> int:
        """Roughly how many multiplications one sweep over all tapes is worth."""
        work = self.shared.prelude.terms if self.shared.prelude else 0
        for stretch in self.stretches:
            work += stretch.tape.terms
            work += sum((p.cells.stop - p.cells.start) * p.leaf.cost for p in stretch.leaves.placed)
        return work

    @property
    def bytes(self) -> int:
        """What the tapes and one thread's memory take."""
        tapes = [stretch.tape for stretch in self.stretches]
        kept = sum(tape.program.ops.nbytes + _BYTES_PER_ROOT * len(tape.roots) for tape in tapes)
        return kept + max(memory_bytes(tape.end, tape.index_size) for tape in tapes)

    def __str__(self) -> str:
        """Each tape in turn. An input that is a table is named by its first cell in theta."""
        sources = self.shared.sources

        def name_of(address: int) -> str:
            return f"theta[{sources[address]}]" if address < len(sources) else ""

        sections = (
            [f"All rows\n{describe(self.shared.prelude, name_of)}"] if self.shared.prelude else []
        )
        for stretch in self.stretches:
            title = f"Rows {stretch.rows.start:,} to {stretch.rows.stop - 1:,}"
            sections.append(f"{title}\n{describe(stretch.tape, name_of)}")
        return "\n\n".join(sections)

    def weighted(self, weights: Floats) -> "Plan":
        """A plan whose roots are still kept row by row, under some weights."""
        leaves: Mapping[Leaf, Leaf] = {
            each.leaf: each.leaf.reweighted(weights) for each in self.portions[0][0].leaves.placed
        }
        portions = (
            (
                replace(each.weighted(weights), leaves=each.leaves.replacing(leaves))
                for each in portion
            )
            for portion in self.portions
        )
        return replace(self, portions=tuple(map(tuple, portions)))


def memory_bytes(cells: int, index_size: int) -> int:
    return _BYTES_PER_CELL * cells + np.dtype(np.int32).itemsize * index_size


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
