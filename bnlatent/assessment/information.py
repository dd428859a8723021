"""The observed information of one component of a fit, and the standard errors that follow from it.

The information is the change in the exact gradient over small moves. Estimates on a boundary are
held where they are, since the normal approximation fails there.
"""

import itertools
from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from bnlatent.assessment.profile import profile_ends
from bnlatent.assessment.sampling_design import Units
from bnlatent.data.rows import Rows
from bnlatent.engine.exact.inference import ExactInference
from bnlatent.engine.inference import Expectation
from bnlatent.factors.components import Component
from bnlatent.factors.questions import Subject
from bnlatent.learning.model import Model
from bnlatent.learning.result import FitResult
from bnlatent.parameters.directions import MOST_DIRECTIONS, Directions
from bnlatent.support.arrays import Bools, Floats, Ints
from bnlatent.support.machine import in_parallel

_FEW_CASES = 0.01  # expected ones: EM leaves a cell on its way to a bound with fewer
_STEP = 1e-4  # of what one case could tell: differences are then exact to eight digits
_GAP_SHARE = 1e-3  # the most of the way to a bound that a step goes
_SCORE_STEP = 1 / 30  # of that step, for one-sided differences, which are less exact
_LEAST_SHARE = 1e-6  # of the information in complete data; less is the error of the differences
_LEAST_AMOUNT = 1e-13  # an eigenvalue of a matrix with a unit diagonal that is rounding
_INVOLVED = 1e-3  # how much of a cell's move lies in flat directions, for it to have no error
_UNIT_WORK = 300_000  # of planning one sampled unit by itself
_MOST_SCORES = 2**25  # held at once, which is 256 MB
_TINY = 1e-300  # keeps a direction without information from dividing by zero


class Status(IntEnum):
    ESTIMATED = 0
    FIXED = 1
    BOUNDARY = 2
    UNREACHED = 3
    UNDETERMINED = 4
    COLLAPSED = 5
    TOO_MANY = 6


class Information:
    def __init__(self, fit: FitResult, component: Component) -> None:
        network, self._component, self._rows = fit.constrained, component, fit.rows
        self._model = model = Model.of(network, fit.rows, component, prior=fit.options.prior)
        self.layout, self._iterate = model.layout, model.iterate_at(model.space.given())
        self.has_prior = bool(self._iterate.objective != self._iterate.log_likelihood)
        self.status, gaps = self._statuses()
        is_movable = self.status == Status.ESTIMATED
        self._directions = Directions(model.space, self._iterate.theta, is_movable)
        is_movable[self._directions.moved_cells] = False
        self.status[is_movable] = Status.BOUNDARY  # a row's last free cell cannot move alone
        self._root = np.zeros((len(self._directions), 0))
        """Times its transpose, the inverse of the information."""
        if self._iterate.collapsed or len(self._directions) > MOST_DIRECTIONS:
            reason = Status.COLLAPSED if self._iterate.collapsed else Status.TOO_MANY
            self.status[model.space.free] = reason
        elif len(self._directions):
            self._invert(gaps)

    def _statuses(self) -> tuple[Ints, Floats]:
        """Each cell's status as far as its value tells, and how far it is from a bound."""
        space, theta = self._model.space, self._iterate.theta
        self._row_counts = row_counts = self._iterate.row_counts + space.confidence
        for key in space.without_pseudo_counts:
            table, family = self.layout.table(row_counts, key), self.layout.blocks[key].family
            for column in range(table.shape[1]):
                repeats = family.rows_with(0, column)
                table[repeats, column] = table[repeats, column].sum()
        few = _FEW_CASES * self._model.unit
        gaps = np.minimum(theta - space.lower, space.upper - theta)
        is_bound = np.minimum(gaps / space.scale, 1) * row_counts < few
        cases = [~space.free, row_counts < few, is_bound]
        statuses = [Status.FIXED, Status.UNREACHED, Status.BOUNDARY]
        return np.select(cases, statuses, Status.ESTIMATED), gaps

    def _complete(self) -> Floats:
        """The information that complete data would hold, between the directions."""
        model, directions = self._model, self._directions
        slopes = model.space.slopes(self._iterate.theta)
        moves = (directions.move(each) / slopes for each in range(len(directions)))
        products = (model.fisher_product(self._iterate, move) / slopes for move in moves)
        return np.array([directions.along(product) for product in products])

    def _slopes(self, theta: Floats, found: Expectation, with_prior: bool) -> Floats:
        space = self._model.space
        statistics = space.statistics(found.counts, found.statistics)
        return self._directions.along(space.gradient(theta, statistics, with_prior))

    def _invert(self, gaps: Floats) -> None:
        directions, theta = self._directions, self._iterate.theta
        numbers, complete = range(len(directions)), self._complete()
        sizes = np.sqrt(np.maximum(complete.diagonal(), _TINY))
        self._lengths = _STEP * np.sqrt(self._row_counts[directions.leaders]) / sizes
        self._lengths = np.minimum(self._lengths, _GAP_SHARE * gaps[directions.leaders])
        scale = self._model.space.scale.copy()
        for key in self._model.space.bases:  # its directions have a size of 1
            self.layout.table(scale, key)[:] = 1
        self._lengths = np.minimum(self._lengths, scale[directions.leaders])

        def change(direction: int) -> Floats:
            move = directions.move(direction) * self._lengths[direction]
            before, after = (
                self._slopes(each, self._model.inference.expect(each), with_prior=True)
                for each in (theta - move, theta + move)
            )
            return np.asarray((before - after) / (2 * self._lengths[direction]))

        each = in_parallel if self._model.is_worth_threads else map
        observed = np.array(list(each(change, numbers))) / sizes / sizes[:, None]
        # Measured against complete data, so that units and correlated inputs do not matter.
        amounts, axes = np.linalg.eigh(complete / sizes / sizes[:, None])
        is_known = amounts > _LEAST_AMOUNT
        whitening = axes[:, is_known] / np.sqrt(amounts[is_known])
        shares, turns = np.linalg.eigh(whitening.T @ (observed + observed.T) @ whitening / 2)
        turned, is_curved = whitening @ turns, shares > _LEAST_SHARE
        self._root = turned[:, is_curved] / np.sqrt(shares[is_curved]) / sizes[:, None]
        flat = np.hstack([axes[:, ~is_known], turned[:, ~is_curved]])
        flat /= np.linalg.norm(flat, axis=0)
        moved = np.linalg.norm(directions.moves(flat / sizes[:, None]), axis=1)
        self.set_aside(moved > _INVOLVED * np.abs(directions.moves(1 / sizes)))
        for key, _ in self._model.space.findings(theta, self._iterate.statistics):
            table = self.layout.table(self.status, key)
            table[table == Status.ESTIMATED] = Status.UNDETERMINED

    def set_aside(self, undetermined: Bools, among: Sequence[Status] = (Status.ESTIMATED,)) -> None:
        self.status[undetermined & np.isin(self.status, among)] = Status.UNDETERMINED

    def boundary_ends(self, wanted: Bools, drop: float) -> Floats:
        return profile_ends(
            self._model, self._iterate, wanted & (self.status == Status.BOUNDARY), drop
        )

    def errors(self, units: Units | None) -> Floats:
        """Of each cell. With `units`, by the sandwich over the units that were sampled."""
        spread = self._directions.moves(self._root)
        weighted = spread
        if units is not None and self._root.size:
            weighted = spread @ (self._root.T @ self._score_products(units) @ self._root)
        errors = np.sqrt(np.maximum(np.einsum("cd,cd->c", weighted, spread), 0))
        return np.select([self.status == 0, self.status == Status.FIXED], [errors, 0.0], np.nan)

    def _score_products(self, units: Units) -> Floats:
        size, count = len(self._directions), float(units.copies.sum())
        products, totals, batch = np.zeros((size, size)), np.zeros(size), _MOST_SCORES // size
        own = self._rows.only(self._component.involved(self._model.network))
        for start in range(0, len(units.copies), batch):
            chosen = (units.of_rows >= start) & (units.of_rows < start + batch)
            scores = self._scores(own.take(chosen), units.of_rows[chosen] - start)
            products += scores / units.copies[start : start + batch] @ scores.T
            totals += scores.sum(axis=1)
        return np.asarray((products - np.outer(totals, totals) / count) * count / (count - 1))

    def _scores(self, rows: Rows, units: Ints) -> Floats:
        """(direction, unit): the slope of each unit's weighted log-likelihood.

        It takes an E-step for each unit or a sweep for each direction, whichever are fewer.
        """
        network, theta = self._model.network, self._iterate.theta
        sweeps = len(self._directions) * self._model.work * len(rows) / len(self._rows)
        if (units.max() + 1) * _UNIT_WORK < sweeps:
            order = np.argsort(units, kind="stable")
            engine = ExactInference(Subject(network, rows.take(order), self._component.nodes))
            engine.graph.use_bases(self._model.space.bases)
            edges = itertools.pairwise([0, *np.bincount(units).cumsum().tolist()])
            found = (engine.expect_in(theta, slice(*pair)) for pair in edges)
            return np.array([self._slopes(theta, each, with_prior=False) for each in found]).T
        merged, places = self._component.rows(network, rows)
        engine = ExactInference(Subject(network, merged, self._component.nodes))
        here, scores = engine.row_log_likelihoods(theta, keep_plan=True), []
        for direction, length in enumerate(self._lengths * _SCORE_STEP):
            moved = theta + self._directions.move(direction) * length
            rises = engine.row_log_likelihoods(moved, keep_plan=True) - here
            scores.append(np.bincount(units, rises[places] * rows.weights) / length)
        return np.array(scores)
