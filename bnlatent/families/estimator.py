"""The one protocol by which parameters are started, updated and assessed.

An estimator has one table, or for probabilities all the rows of a fit end to end. Every array that
it takes or gives has that shape, except its statistics.
"""

import copy
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from bnlatent.families.shapes import Knowledge
from bnlatent.support.arrays import Bools, Floats, Ints
from bnlatent.support.findings import Kind

UNREACHED = 1e-60
"""A smaller expected count is what the engine's floor leaves behind, not data."""
LEAST_CASES = 1e-12
"""Added to a row's cases, so that the information of one that no data reached can be inverted."""

_JITTER = 0.15  # of the way to a random start: enough to part two equal states


class Update(NamedTuple):
    table: Floats
    row_counts: Floats
    """The weight of the data behind each cell's row. It may have one column for all."""
    discount: float = 0.0
    """The part of the log-likelihood that is owed to a collapse."""


class Jacobian(NamedTuple):
    """How the cells change along each free direction, as a sparse matrix."""

    leaders: Ints
    """For each direction, the cell that it stands for."""
    cells: Ints
    directions: Ints
    amounts: Floats


class Estimator:
    knowledge: Knowledge
    scale: Floats
    """A change that matters in each cell, in the cell's own units."""
    basis: Floats | None = None
    """Where the table's rows are badly conditioned: each row of this is a better direction, as a
    mix of them. The likelihoods must be given it too."""
    sticks_at_zero = False
    """Whether EM changes a cell by a factor, so that one near zero is slow to leave it."""
    longest_move = np.inf
    """Of one accelerated step, in coordinates."""
    overhead = 215_000
    """What its Python costs in an iteration, in multiplications."""

    def admit(self, table: Floats) -> None:
        """Make room for a table that the user gave, where a guard would keep it out."""

    def start(self, rng: np.random.Generator | None) -> Floats:
        """A random table in the range of the data; without `rng`, one that fits it as a whole."""
        raise NotImplementedError

    def project(self, table: Floats) -> Floats | None:
        """The table within its bounds, or None if it is no distribution."""
        raise NotImplementedError

    def update(self, table: Floats, statistics: Floats) -> Update:
        """The M-step."""
        raise NotImplementedError

    def log_prior(self, table: Floats) -> float:
        """Up to a constant."""
        return 0.0

    def with_prior(self, table: Floats, statistics: Floats) -> Floats:
        """The statistics with those of the cases that the prior stands for."""
        return statistics

    def gradient(self, table: Floats, statistics: Floats) -> Floats:
        """Of the log-likelihood in each cell, which is that of the expected complete data."""
        raise NotImplementedError

    def fisher_product(
        self, table: Floats, statistics: Floats, row_counts: Floats, move: Floats, undo: bool
    ) -> Floats:
        """A move in coordinates times the information in complete data; or divided by it."""
        raise NotImplementedError

    def findings(self, table: Floats, statistics: Floats) -> Iterator[tuple[Kind, str]]:
        """Each continues a sentence that begins with the node."""
        return iter(())

    def drawn_prior(self, rng: np.random.Generator) -> Knowledge:
        """With the prior that other such earlier cases would have given."""
        return self.knowledge

    def with_knowledge(self, knowledge: Knowledge) -> Self:
        other = copy.copy(self)
        other.knowledge = knowledge
        return other

    def softened(self, table: Floats, share: float) -> Floats:
        """Moved some of the way off any value that would hold EM in place."""
        return table

    def jittered(self, table: Floats, rng: np.random.Generator) -> Floats:
        """Near the table, but not valid until it is projected."""
        return np.asarray(table + _JITTER * (self.start(rng) - table))

    def coordinates(self, table: Floats, near: Floats | None) -> Floats:
        """The point at which acceleration sees the table; of several, the one `near` another."""
        return table

    def table_at(self, point: Floats, start: Floats) -> Floats:
        """The reverse, in a run that began at `start`. It is not valid until it is projected."""
        return point

    def slopes(self, table: Floats) -> Floats:
        """Of each cell, in its coordinate."""
        return np.ones(table.shape)

    def jacobian(self, table: Floats, movable: Bools) -> Jacobian:
        """A direction for each free parameter among some cells."""
        cells = np.flatnonzero(movable)
        return Jacobian(cells, cells, np.arange(len(cells)), np.ones(len(cells)))
