"""Fits a fitted network again from where it stands: to other rows, or under other weights."""

import numpy as np

from bnlatent.data.rows import Rows
from bnlatent.engine.exact.inference import ExactInference
from bnlatent.factors.components import Component, components
from bnlatent.factors.questions import Subject
from bnlatent.learning.labels.alignment import aligned
from bnlatent.learning.labels.naming import is_asymmetric
from bnlatent.learning.labels.symmetry import state_groups
from bnlatent.learning.model import Model
from bnlatent.learning.monitor import Monitor
from bnlatent.learning.options import FitOptions
from bnlatent.learning.run import Run
from bnlatent.learning.zeros import without_new_zeros
from bnlatent.network.network import BayesNet
from bnlatent.network.node import BlockId
from bnlatent.support.arrays import Floats, as_positions

_SOFTENING = 1e-3  # a cell at zero could not leave it
_GAIN_TO_COME = 1e-3  # which puts each estimate within a twentieth of its standard error


def refit_options(options: FitOptions, rows: Rows) -> FitOptions:
    """Those of a fit, as they suit a refit to about as many rows."""
    tol = _GAIN_TO_COME / max(float(rows.weights.sum()), len(rows))
    return FitOptions(options.prior, tol=tol, progress=options.progress)


class Refitter:
    """It plans the rows once, however many refits follow."""

    def __init__(self, network: BayesNet, rows: Rows, options: FitOptions) -> None:
        self._network = network
        self._parts = [_Part(network, rows, each, options) for each in components(network, rows)]

    def refitted(
        self,
        monitor: Monitor,
        weights: Floats | None = None,
        rng: np.random.Generator | None = None,
    ) -> tuple[BayesNet, float]:
        """The new network, with its hidden states named like the old one's, and its log-likelihood.

        With `rng` the prior is drawn anew, as the cases that it stands for might have fallen.
        """
        tables: dict[BlockId, Floats] = {}
        log_likelihood = 0.0
        for part in self._parts:
            own_tables, own_log_likelihood = part.refitted(monitor, weights, rng)
            tables |= own_tables
            log_likelihood += own_log_likelihood
        return self._network.with_tables(tables), log_likelihood


class _Part:
    def __init__(
        self, network: BayesNet, rows: Rows, component: Component, options: FitOptions
    ) -> None:
        merged, places = component.rows(network, rows)
        inference = ExactInference(Subject(network, merged, component.nodes))
        self._model = model = Model(network, inference, inference.graph, options.prior)
        self._places, self._options = as_positions(places, len(merged)), options
        groups = state_groups(network, model.layout, component.hidden)
        self._groups = [group for group in groups if not is_asymmetric(model, group)]
        self._before = model.space.given()

    def refitted(
        self, monitor: Monitor, weights: Floats | None, rng: np.random.Generator | None
    ) -> tuple[dict[BlockId, Floats], float]:
        model, before = self._model, self._before
        if weights is not None:
            model = model.reweighted(np.bincount(self._places, weights, len(model.rows)))
        if rng is not None:
            model = model.with_space(model.space.with_drawn_prior(rng))
        space = model.space
        starts = [space.projected(space.softened(before, _SOFTENING))]
        starts += [space.start(rng) for _ in range((self._options.starts or 1) - 1)]
        runs = [Run(model, start, self._options, monitor).advance() for start in starts]
        best = max(runs, key=lambda run: run.merit)
        iterate = best.iterate
        monitor.unconverged_refits += not best.converged
        theta, _ = aligned(
            self._groups, iterate.theta, iterate.row_counts, before, space.scale, passes=[False]
        )
        return model.layout.tables(without_new_zeros(space, theta)), iterate.log_likelihood
