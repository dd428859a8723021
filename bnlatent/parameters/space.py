"""The values that theta may take: its bounds, its prior, and how to draw or mend one."""

from typing import Any

import numpy as np

from bnlatent.families.likelihood import Estimator, Observations
from bnlatent.network.node import BlockId
from bnlatent.parameters import simplex
from bnlatent.parameters.layout import Layout
from bnlatent.support.arrays import Bools, Floats

_LEAST_COUNT = 1e-9  # a smaller one could round its cell to zero, which the prior then forbids


class Space:
    def __init__(
        self, layout: Layout, prior: float, seen: dict[BlockId, list[Observations]]
    ) -> None:
        self.layout = layout
        self.bounds = np.array([[0.0], [1.0]]).repeat(layout.size, axis=1)
        self.pseudo_counts = np.zeros(layout.size)
        self.scale = np.ones(layout.size)
        self.is_probability: Bools = np.ones(layout.size, bool)
        self.estimators: dict[BlockId, Estimator] = {}
        """For the blocks whose rows are not probabilities."""
        rows = [np.zeros((0, 3), np.int64)]
        for key, block in layout.blocks.items():
            span, width = layout.spans[key], layout.dimensions[key][1]
            if block.stated or not block.family.holds_probabilities:
                self.bounds[:, span] = np.reshape(block.knowledge[:2], (2, -1))
            if block.family.holds_probabilities:
                counts = block.knowledge.prior if block.stated else None
                self.pseudo_counts[span] = prior if counts is None else counts.ravel()
                starts = np.arange(span.start, span.stop, width)
                rows.append(np.column_stack([starts, starts + width, np.zeros_like(starts)]))
            else:
                self.estimators[key] = block.family.estimator(
                    block.shape, block.knowledge, seen[key]
                )
                if block.table is not None:
                    self.estimators[key].admit(block.table)
                self.scale[span] = self.estimators[key].scale.ravel()
                self.is_probability[span] = False
        self.free: Any = self.bounds[0] < self.bounds[1]
        self.pseudo_counts *= self.free
        self._counted = np.flatnonzero(self.pseudo_counts)
        self.rows = np.concatenate(rows)
        bounded = np.append(0, ((self.bounds[0] > 0) | (self.bounds[1] < 1)).cumsum())
        self.rows[:, 2] = bounded[self.rows[:, 1]] > bounded[self.rows[:, 0]]
        self.prior_counts = self.maximise(self.pseudo_counts, np.ones(layout.size))[1]
        self._plain = self.maximise(np.ones(layout.size), np.ones(layout.size))[0]

    @property
    def bases(self) -> dict[BlockId, Floats]:
        return {key: each.basis for key, each in self.estimators.items() if each.basis is not None}

    def draw_prior(self, rng: np.random.Generator) -> None:
        """Replace the prior by one that other such earlier cases would have given.

        A row of probabilities gets at least one case in all, spread over its cells, so that a
        state which the data lacks is not taken to be impossible.
        """
        widths = self.rows[:, 1] - self.rows[:, 0]
        least = np.zeros(self.layout.size)
        least[self.is_probability] = (1 / widths).repeat(widths)
        drawn = rng.standard_gamma(np.maximum(self.pseudo_counts, least))
        self.pseudo_counts = np.maximum(drawn, _LEAST_COUNT) * (self.free & self.is_probability)
        self._counted = np.flatnonzero(self.pseudo_counts)
        for key, estimator in self.estimators.items():
            known, family = estimator.knowledge, self.layout.blocks[key].family
            if known.prior is not None:
                prior = family.drawn_prior(known.prior, known.confidence, rng)
                estimator.knowledge = known._replace(prior=prior)

    def maximise(self, counts: Floats, theta: Floats) -> tuple[Floats, Floats]:
        """The best probabilities for some counts, and each row's total. Other cells are theta's."""
        result, totals = theta.copy(), np.zeros(len(theta))
        simplex.maximise(counts, self.rows, self.bounds, theta, result, totals)
        return result, totals

    def log_prior(self, theta: Floats) -> float:
        """Of the probabilities, up to a constant."""
        if not len(self._counted):
            return 0.0
        with np.errstate(divide="ignore"):
            return float((self.pseudo_counts[self._counted] * np.log(theta[self._counted])).sum())

    def valid(self, values: Floats) -> Floats | None:
        """The nearest theta to some values, of which the probabilities need not be normalised."""
        theta = self.maximise(values, values)[0]
        for key, estimator in self.estimators.items():
            table = estimator.valid(self.layout.table(theta, key))
            if table is None:
                return None
            self.layout.table(theta, key)[:] = table
        return theta

    def projected(self, values: Floats) -> Floats:
        """The same, with a plain table in place of any that is no distribution."""
        theta = self.maximise(values, values)[0]
        for key, estimator in self.estimators.items():
            table = estimator.valid(self.layout.table(theta, key))
            table = estimator.valid(estimator.start(None)) if table is None else table
            self.layout.table(theta, key)[:] = table
        return theta

    def start(self, rng: np.random.Generator | None) -> Floats:
        """A random theta; or, without `rng`, the plainest."""
        values = self._plain.copy() if rng is None else rng.standard_gamma(2.0, self.layout.size)
        for key, estimator in self.estimators.items():
            self.layout.table(values, key)[:] = estimator.start(rng)
        return self.projected(values)

    def softened(self, theta: Floats, share: float) -> Floats:
        """Theta with its probabilities moved some of the way towards uniform."""
        return np.asarray(theta + share * (self._plain - theta) * self.is_probability)

    def given(self) -> Floats:
        """The network's own tables, and NaN where it has none."""
        theta = np.full(self.layout.size, np.nan)
        for key, block in self.layout.blocks.items():
            if block.table is not None:
                self.layout.table(theta, key)[:] = block.table
        return theta

    def with_given(self, theta: Floats) -> Floats:
        """Theta with the network's own tables wherever it has any, brought within bounds."""
        given = self.given()
        theta = np.where(np.isnan(given), theta, given)
        is_within = (self.bounds[0] <= theta).all() and (theta <= self.bounds[1]).all()
        projected = self.projected(theta)
        return np.where(self.is_probability & is_within, theta, projected)
