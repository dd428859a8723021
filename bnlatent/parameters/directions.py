"""The directions in which theta is free to move, and the likelihood's slope along them."""

from collections.abc import Mapping

import numpy as np

from bnlatent.engine.exact.inference import Expectation
from bnlatent.network.node import BlockId
from bnlatent.parameters.layout import Layout
from bnlatent.support.arrays import Bools, Floats

MOST_DIRECTIONS = 4000
"""In one component. The work grows with the cube of it."""


class Directions:
    """One direction for each free parameter.

    A probability rises at the expense of the largest in its row, and a shared parameter moves in
    all the rows that repeat it. A table that has a basis moves along that.
    """

    def __init__(
        self,
        layout: Layout,
        theta: Floats,
        movable: Bools,
        bases: Mapping[BlockId, Floats] | None = None,
    ) -> None:
        self._bases = bases or {}
        self._layout, size = layout, layout.size
        leaders, payers = np.arange(size), np.full(size, size)
        for key, block in layout.blocks.items():
            cells, family = layout.table(leaders, key), block.family
            if family.holds_probabilities:
                largest = (layout.table(theta, key) + layout.table(movable, key)).argmax(axis=1)
                layout.table(payers, key)[:] = cells[:, :1] + largest[:, None]
            for column in range(0 if family.holds_probabilities else cells.shape[1]):
                cells[family.rows_with(0, column), column] = cells[0, column]
        is_leader = movable & (leaders == np.arange(size)) & (payers != leaders)
        self.leaders, self._payers = np.flatnonzero(is_leader), payers[is_leader]
        self._directions = np.where(is_leader, is_leader.cumsum() - 1, len(self))[leaders]

    def __len__(self) -> int:
        return len(self.leaders)

    def along(self, by_cell: Floats) -> Floats:
        """A gradient over the cells as one over the directions."""
        by_cell = by_cell.copy()
        for key, basis in self._bases.items():
            table = self._layout.table(by_cell, key)
            table[:] = basis @ table
        return self._gathered(by_cell)

    def _gathered(self, by_cell: Floats) -> Floats:
        totals = np.bincount(self._directions, by_cell, len(self) + 1)[:-1]
        return np.asarray(totals - np.append(by_cell, 0)[self._payers])

    def moves(self, amounts: Floats) -> Floats:
        """How the cells change for an amount of each direction, or for each column of amounts."""
        cells = np.insert(amounts, len(self), 0, axis=0)[np.append(self._directions, len(self))]
        np.subtract.at(cells, self._payers, amounts)
        for key, basis in self._bases.items():
            span = self._layout.spans[key]
            cells[span] = (basis.T @ cells[span].reshape(len(basis), -1)).reshape(cells[span].shape)
        return np.asarray(cells[:-1])

    def move(self, direction: int) -> Floats:
        return self.moves(np.eye(1, len(self), direction)[0])

    def slopes(self, theta: Floats, expectation: Expectation) -> Floats:
        """By Fisher's identity: the gradient is that of the expected complete data."""
        layout, (_, counts, statistics, _) = self._layout, expectation
        others = {k for k in statistics if not layout.blocks[k].family.holds_probabilities}
        counts = counts.copy()
        for key in statistics.keys() - others:
            layout.table(counts, key)[:] += statistics[key]
        gradient = np.divide(counts, theta, out=np.zeros_like(counts), where=theta > 0)
        for key in others:
            family, table = layout.blocks[key].family, layout.table(theta, key)
            layout.table(gradient, key)[:] = family.gradient(table, statistics[key])
        return self._gathered(gradient)
