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
from bnlatent.engine.exact.inference import ExactInference, Expectation
from bnlatent.factors.components import Component
from bnlatent.factors.graph import FactorGraph
from bnlatent.learning.model import Model
from bnlatent.learning.result import Fit
from bnlatent.learning.search.explorer import THREADED_SECONDS
from bnlatent.parameters.coordinates import Coordinates
from bnlatent.parameters.directions import MOST_DIRECTIONS, Directions
from bnlatent.support.arrays import Bools, Floats, Ints
from bnlatent.support.machine import in_parallel

_FEW_CASES = 0.01
_STEP = 1e-4  # of what one case could tell
_LEAST_SHARE = 1e-6  # of the information in complete data
_INVOLVED = 1e-3
_UNIT_SECONDS = 2e-4
_MOST_SCORES = 2**25


class Status(IntEnum):
    ESTIMATED = 0
    FIXED = 1
    BOUNDARY = 2
    UNREACHED = 3
    UNDETERMINED = 4
    COLLAPSED = 5
    TOO_MANY = 6


class Information:
    def __init__(self, fit: Fit, component: Component) -> None:
        network, self._component, self._rows = fit.constrained, component, fit.rows
        self._model = model = Model.of(network, fit.rows, component, prior=fit.options.prior)
        self.layout, self._iterate = model.layout, model.iterate_at(model.space.given())
        self.has_prior = bool(self._iterate.objective != self._iterate.log_likelihood)
        self.status, gaps = self._statuses()
        self._directions = Directions(
            self.layout, self._iterate.theta, self.status == Status.ESTIMATED, model.space.bases
        )
        self._root = np.zeros((len(self._directions), 0))
        """Times its transpose, the inverse of the information."""
        if self._iterate.collapsed or len(self._directions) > MOST_DIRECTIONS:
            reason = Status.COLLAPSED if self._iterate.collapsed else Status.TOO_MANY
            self.status[model.space.free] = reason
        elif len(self._directions):
            self._invert(gaps)

    def _statuses(self) -> tuple[Ints, Floats]:
        """Each cell's status as far as its value tells, and how far it is from a bound."""
        space, theta, row_counts = (
            self._model.space,
            self._iterate.theta,
            self._iterate.row_counts.copy(),
        )
        for key, estimator in space.estimators.items():
            table, block = self.layout.table(row_counts, key), self.layout.blocks[key]
            table += estimator.knowledge.confidence
            for column in range(table.shape[1]):
                repeats = block.family.rows_with(0, column)
                table[repeats, column] = table[repeats, column].sum()
        self._row_counts, few = row_counts, _FEW_CASES * min(1.0, self._model.weight / 100)
        gaps = np.minimum(theta - space.bounds[0], space.bounds[1] - theta)
        is_bound = np.minimum(gaps / space.scale, 1) * row_counts < few
        cases = [~space.free, row_counts < few, is_bound]
        status = np.select(cases, [Status.FIXED, Status.UNREACHED, Status.BOUNDARY], 0)
        for key, block in self.layout.blocks.items():
            table = self.layout.table(status, key)
            if block.family.holds_probabilities:  # a row's last free cell cannot move alone
                table[(table == 0) & ((table == 0).sum(axis=1) == 1)[:, None]] = Status.BOUNDARY
        return status, gaps

    def _complete(self, coordinates: Coordinates, move: Floats) -> Floats:
        """A move times the information that complete data would hold."""
        iterate, is_probability = self._iterate, self._model.space.is_probability
        in_roots = coordinates.fisher_product(iterate, move) if not is_probability.all() else 0
        shares = (
            move
            * iterate.row_counts
            / np.where(is_probability, np.maximum(iterate.theta, 1e-300), 1)
        )
        return self._directions.along(np.where(is_probability, shares, in_roots))

    def _slopes(self, theta: Floats) -> Floats:
        space, (value, counts, statistics, _) = self._model.space, self._model.engine.expect(theta)
        for key, estimator in space.estimators.items():
            statistics[key] = estimator.with_prior(self.layout.table(theta, key), statistics[key])
        found = Expectation(value, counts + space.pseudo_counts, statistics)
        return self._directions.slopes(theta, found)

    def _invert(self, gaps: Floats) -> None:
        directions, theta = self._directions, self._iterate.theta
        numbers, coordinates = range(len(directions)), Coordinates(self._model, self._iterate)
        complete = np.array(
            [self._complete(coordinates, directions.move(each)) for each in numbers]
        )
        sizes = np.sqrt(np.maximum(complete.diagonal(), 1e-300))
        self._lengths = _STEP * np.sqrt(self._row_counts[directions.leaders]) / sizes
        self._lengths = np.minimum(self._lengths, 10 * _STEP * gaps[directions.leaders])
        scale = self._model.space.scale.copy()
        for key in self._model.space.bases:  # its directions have a size of 1
            self.layout.table(scale, key)[:] = 1
        self._lengths = np.minimum(self._lengths, scale[directions.leaders])

        def change(direction: int) -> Floats:
            move = directions.move(direction) * self._lengths[direction]
            fall = self._slopes(theta - move) - self._slopes(theta + move)
            return np.asarray(fall / (2 * self._lengths[direction]))

        each = in_parallel if self._model.step_seconds > THREADED_SECONDS else map
        observed = np.array(list(each(change, numbers))) / sizes / sizes[:, None]
        # Measured against complete data, so that units and correlated inputs do not matter.
        amounts, axes = np.linalg.eigh(complete / sizes / sizes[:, None])
        is_known = amounts > 1e-13
        whitening = axes[:, is_known] / np.sqrt(amounts[is_known])
        shares, turns = np.linalg.eigh(whitening.T @ (observed + observed.T) @ whitening / 2)
        turned, is_curved = whitening @ turns, shares > _LEAST_SHARE
        self._root = turned[:, is_curved] / np.sqrt(shares[is_curved]) / sizes[:, None]
        flat = np.hstack([axes[:, ~is_known], turned[:, ~is_curved]])
        flat /= np.linalg.norm(flat, axis=0)
        moved = np.linalg.norm(directions.moves(flat / sizes[:, None]), axis=1)
        self.set_aside(moved > _INVOLVED * np.abs(directions.moves(1 / sizes)))
        for key, estimator in self._model.space.estimators.items():
            if any(
                estimator.findings(self.layout.table(theta, key), self._iterate.statistics[key])
            ):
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
        fisher_product = spread
        if units is not None and self._root.size:
            fisher_product = spread @ (self._root.T @ self._score_products(units) @ self._root)
        errors = np.sqrt(np.maximum(np.einsum("cd,cd->c", fisher_product, spread), 0))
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
        sweeps = len(self._directions) * self._model.step_seconds * len(rows) / len(self._rows)
        if (units.max() + 1) * _UNIT_SECONDS < sweeps:
            order = np.argsort(units, kind="stable")
            graph = FactorGraph(network, rows.take(order), self._component.nodes)
            graph.use_bases(self._model.space.bases)
            engine = ExactInference(graph)
            edges = itertools.pairwise([0, *np.bincount(units).cumsum().tolist()])
            found = (engine.expect_in(theta, slice(*pair)) for pair in edges)
            return np.array([self._directions.slopes(theta, each) for each in found]).T
        merged, places = self._component.rows(network, rows)
        engine = ExactInference(FactorGraph(network, merged, self._component.nodes))
        here, scores = engine.row_log_likelihoods(theta, keep_plan=True), []
        for direction, length in enumerate(self._lengths / 30):
            moved = theta + self._directions.move(direction) * length
            rises = engine.row_log_likelihoods(moved, keep_plan=True) - here
            scores.append(np.bincount(units, rises[places] * rows.weights) / length)
        return np.array(scores)
