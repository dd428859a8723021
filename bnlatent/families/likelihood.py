"""What a family provides if its likelihood is worked out for each row, not looked up."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bnlatent.families.base import Knowledge, Shape
from bnlatent.support.arrays import Floats, Ints

COLLAPSED = "has collapsed"
UNREACHED = 1e-60
"""A smaller expected count is what the engine's floor leaves behind, not data."""


@dataclass(frozen=True)
class Observations:
    """What some rows hold for one node."""

    weights: Floats
    parents: list[Any]
    """Codes or numbers for each parent; None for an *open* one, which some rows do not observe."""
    values: Floats
    """(row, column) for a numeric node."""
    extras: Floats | None

    def __len__(self) -> int:
        return len(self.weights)

    def settings(self, shape: Shape) -> tuple[Ints, Ints]:
        """A row's table rows are its own base plus an offset for each setting of open parents."""
        base, offsets = np.zeros(len(self), np.intp), np.zeros(1, np.intp)
        for codes, size in zip(self.parents, shape.parent_sizes, strict=True):
            base *= size
            offsets *= size
            if codes is None:
                offsets = np.add.outer(offsets, np.arange(size)).ravel()
            else:
                base += codes
        return base, offsets

    def open_settings(self, shape: Shape) -> int:
        pairs = zip(self.parents, shape.parent_sizes, strict=True)
        return math.prod(size for codes, size in pairs if codes is None)


class Likelihood:
    """One node's likelihood in its rows. A row has a cell for each setting of the open parents,
    and within that for each of the node's own states if it has any."""

    cost = 6
    """Of a cell, in multiplications."""
    basis: Floats | None = None
    """That of the estimator which its statistics are for."""

    def write_logs(self, table: Floats, rows: slice, out: Floats) -> None:
        """Write the (row, cell) log-likelihoods."""
        raise NotImplementedError

    def gather(self, table: Floats, rows: slice, flows: Floats) -> Floats:
        """Statistics that add across rows, given the expected weight of each (row, cell)."""
        raise NotImplementedError


class Update(NamedTuple):
    table: Floats
    row_counts: Floats
    """The weight of the data behind each row of the table."""
    log_prior: float = 0.0
    """Of the table before the update."""
    discount: float = 0.0
    """The part of the log-likelihood that is owed to a collapse."""


class Estimator:
    """The M-step of one table whose rows are not probabilities."""

    knowledge: Knowledge
    scale: Floats
    """A change that matters in each cell, in the cell's own units."""
    basis: Floats | None = None
    """Where the table's rows are badly conditioned: each row of this is a better direction, as a
    mix of them. The scorers must be given it too."""

    def admit(self, table: Floats) -> None:
        """Make room for a table that the user gave, where a guard would keep it out."""

    def start(self, rng: np.random.Generator | None) -> Floats:
        """A random table in the range of the data; without `rng`, one that fits it as a whole."""
        raise NotImplementedError

    def with_prior(self, table: Floats, statistics: Floats) -> Floats:
        """The statistics with those of the cases that the prior stands for."""
        return statistics

    def update(self, table: Floats, statistics: Floats) -> Update:
        raise NotImplementedError

    def valid(self, table: Floats) -> Floats | None:
        """The table within its bounds, or None if it is no distribution."""
        raise NotImplementedError

    def fisher_product(self, table: Floats, statistics: Floats, move: Floats, undo: bool) -> Floats:
        """A move times the information that complete data would hold; or divided by it."""
        raise NotImplementedError

    def findings(self, table: Floats, statistics: Floats) -> Iterator[str]:
        return iter(())
