"""The estimator for all of a fit's rows of probabilities, whatever their families.

Its table is those rows end to end, and its statistics are their cells' expected counts.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np

from bnlatent.families import Knowledge
from bnlatent.families.estimator import LEAST_CASES, Estimator, Jacobian, Update
from bnlatent.network.node import Block
from bnlatent.parameters import simplex
from bnlatent.support.arrays import Bools, Floats
from bnlatent.support.compiled import kernel

_START_SHAPE = 2.0  # of a Dirichlet: random enough to break symmetry, and seldom near a corner
_LEAST_COUNT = 1e-9  # a smaller one could round its cell to zero, which the prior then forbids
_FLOOR = 1e-30  # under a square, as EM never moves a cell away from exactly zero
_JITTER_SHAPE = 4.0  # of a gamma factor whose mean is 1: a cell changes by about half
_JITTER_FLOOR = 0.01  # so that a cell at zero changes too


class ProbabilityRows(Estimator):
    """Its coordinates are signed square roots, in which an optimum at zero is an ordinary one."""

    sticks_at_zero = True
    longest_move = 0.2  # a fifth of the whole range; longer moves are mostly rejected
    overhead = 0

    def __init__(self, blocks: Sequence[Block], prior: float) -> None:
        """`prior` is for each cell of the blocks that state none."""
        rows, columns = np.array([block.dimensions for block in blocks]).T
        self._widths = columns.repeat(rows)
        size = int(self._widths.sum())
        lower, upper, counts = np.zeros(size), np.ones(size), np.full(size, float(prior))
        for block, stop, cells in zip(
            blocks, (rows * columns).cumsum(), rows * columns, strict=True
        ):
            if block.stated:
                span, known = slice(stop - cells, stop), block.knowledge
                lower[span], upper[span] = known.lower.ravel(), known.upper.ravel()
                counts[span] = prior if known.prior is None else known.prior.ravel()
        self.scale = np.ones(size)
        self._know(Knowledge(lower, upper, counts * (lower < upper), 0.0))

    def _know(self, knowledge: Knowledge) -> None:
        assert knowledge.prior is not None
        self.knowledge, self._pseudo_counts = knowledge, knowledge.prior
        self._counted = np.flatnonzero(self._pseudo_counts)
        self._bounds = np.array([knowledge.lower, knowledge.upper])
        stops = self._widths.cumsum()
        starts = stops - self._widths
        is_bounded = np.logical_or.reduceat((knowledge.lower > 0) | (knowledge.upper < 1), starts)
        self._rows = np.column_stack([starts, stops, is_bounded])
        self._uniform = self.project(self.scale)

    def with_knowledge(self, knowledge: Knowledge) -> Self:
        other = super().with_knowledge(knowledge)
        other._know(knowledge)
        return other

    def _maximised(self, counts: Floats, table: Floats) -> Update:
        following, totals = np.empty(len(table)), np.empty(len(table))
        simplex.maximise(counts, self._rows, self._bounds, table, following, totals)
        return Update(following, totals)

    def start(self, rng: np.random.Generator | None) -> Floats:
        return self._uniform if rng is None else rng.standard_gamma(_START_SHAPE, len(self.scale))

    def project(self, table: Floats) -> Floats:
        """The rows need not sum to 1."""
        return self._maximised(table, table).table

    def with_prior(self, table: Floats, statistics: Floats) -> Floats:
        return statistics + self._pseudo_counts if len(self._counted) else statistics

    def update(self, table: Floats, statistics: Floats) -> Update:
        return self._maximised(self.with_prior(table, statistics), table)

    def prior_counts(self) -> Floats:
        """The part of each cell's row count that the prior makes up."""
        return self._maximised(self._pseudo_counts, self.scale).row_counts

    def log_prior(self, table: Floats) -> float:
        if not len(self._counted):
            return 0.0
        with np.errstate(divide="ignore"):
            return float((self._pseudo_counts[self._counted] * np.log(table[self._counted])).sum())

    def gradient(self, table: Floats, statistics: Floats) -> Floats:
        return np.divide(statistics, table, out=np.zeros(len(table)), where=table > 0)

    def fisher_product(
        self, table: Floats, statistics: Floats, row_counts: Floats, move: Floats, undo: bool
    ) -> Floats:
        product = np.empty(len(move))
        _times_information(row_counts, move, undo, product)
        return product

    def drawn_prior(self, rng: np.random.Generator) -> Knowledge:
        """Each row gets at least one case in all, so that a state the data lacks stays possible."""
        least = (1 / self._widths).repeat(self._widths)
        drawn = rng.standard_gamma(np.maximum(self._pseudo_counts, least))
        return self.knowledge._replace(prior=np.maximum(drawn, _LEAST_COUNT) * self.knowledge.free)

    def softened(self, table: Floats, share: float) -> Floats:
        return np.asarray(table + share * (self._uniform - table))

    def jittered(self, table: Floats, rng: np.random.Generator) -> Floats:
        factors = rng.gamma(_JITTER_SHAPE, 1 / _JITTER_SHAPE, len(table))
        return np.asarray((table + _JITTER_FLOOR) * factors)

    def coordinates(self, table: Floats, near: Floats | None) -> Floats:
        return np.asarray(np.sqrt(table) if near is None else np.copysign(np.sqrt(table), near))

    def table_at(self, point: Floats, start: Floats) -> Floats:
        return np.asarray(point * point + _FLOOR * (start > 0))

    def slopes(self, table: Floats) -> Floats:
        return np.asarray(2 * np.sqrt(np.maximum(table, _FLOOR)))

    def jacobian(self, table: Floats, movable: Bools) -> Jacobian:
        """A probability rises at the expense of the largest movable one in its row."""
        row_of = np.arange(len(self._widths)).repeat(self._widths)
        largest = np.lexsort((table + movable, row_of))[self._widths.cumsum() - 1]
        payers = largest[row_of]
        leaders = np.flatnonzero(movable & (payers != np.arange(len(table))))
        directions, ones = np.arange(len(leaders)), np.ones(len(leaders))
        cells = np.append(leaders, payers[leaders])
        return Jacobian(leaders, cells, np.tile(directions, 2), np.append(ones, -ones))


@kernel
def _times_information(row_counts: Floats, move: Floats, undo: bool, product: Floats) -> None:
    """Each case holds an information of 4 about a probability's square root."""
    most = _FLOOR
    for cell in range(len(move)):
        most = max(most, row_counts[cell])
    for cell in range(len(move)):
        information = 4 * row_counts[cell] + LEAST_CASES * most
        product[cell] = move[cell] / information if undo else move[cell] * information
