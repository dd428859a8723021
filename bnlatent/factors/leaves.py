"""Factors whose cells differ from row to row."""

import numpy as np

from bnlatent.network.node import BlockId
from bnlatent.support.arrays import Bools, Floats, Ints


class Leaf:
    """A factor with `size` cells of its own in each row that it takes part in.

    Those rows are numbered consecutively, and a number is called a slot.
    """

    block: BlockId
    """Where its statistics belong, if it has any."""
    cost = 1
    """Of a cell, in multiplications."""

    def __init__(self, size: int, rows: int, active: Bools | None) -> None:
        self.size = size
        self._before = np.arange(rows + 1) if active is None else np.append(0, active.cumsum())
        self.slots = int(self._before[-1])

    def span(self, rows: slice) -> slice:
        """The slots of some rows."""
        return slice(int(self._before[rows.start]), int(self._before[rows.stop]))

    def gate(self, rows: slice) -> Ints:
        """Each row's slot counted from the first of these rows, or -1."""
        before = self._before[rows.start : rows.stop + 1]
        return np.where(np.diff(before), before[:-1] - before[0], -1)

    def fill(self, theta: Floats, slots: slice, cells: Floats, as_logs: bool) -> float:
        """Write the (slot, cell) likelihoods. Returns the weighted log of any scale taken out."""
        raise NotImplementedError

    def collect(self, theta: Floats, slots: slice, flows: Floats) -> Floats | None:
        """Take the (slot, cell) flows, and return any statistics that they give."""
        raise NotImplementedError


class Probe(Leaf):
    """A factor of ones over one variable. It changes nothing, and its flow is the posterior."""

    def __init__(self, size: int, rows: int, active: Bools | None) -> None:
        super().__init__(size, rows, active)
        self.flows = np.empty((self.slots, size))

    def fill(self, theta: Floats, slots: slice, cells: Floats, as_logs: bool) -> float:
        cells.fill(0.0 if as_logs else 1.0)
        return 0.0

    def collect(self, theta: Floats, slots: slice, flows: Floats) -> None:
        self.flows[slots] = flows
