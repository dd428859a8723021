"""Fits a fitted network again, to other rows, from where it stands."""

import numpy as np

from bnlatent.data.rows import Rows
from bnlatent.factors.components import components
from bnlatent.learning.labels.alignment import aligned
from bnlatent.learning.labels.naming import is_asymmetric
from bnlatent.learning.labels.symmetry import state_groups
from bnlatent.learning.model import Model
from bnlatent.learning.monitor import Monitor
from bnlatent.learning.run import FitOptions, Run
from bnlatent.learning.zeros import without_new_zeros
from bnlatent.network.network import Network
from bnlatent.network.node import BlockId
from bnlatent.support.arrays import Floats

_SOFTENING = 1e-3  # a cell at zero could not leave it
_GAIN_TO_COME = 1e-3  # which puts each estimate within a twentieth of its standard error


def refitted(
    network: Network,
    rows: Rows,
    prior: float,
    monitor: Monitor,
    rng: np.random.Generator | None = None,
) -> tuple[Network, float]:
    """The new network, with its hidden states named like the old one's, and its log-likelihood.

    With `rng` the prior is drawn anew, as the earlier cases that it stands for might have fallen.
    """
    tables: dict[BlockId, Floats] = {}
    log_likelihood = 0.0
    options = FitOptions(tol=_GAIN_TO_COME / max(float(rows.weights.sum()), len(rows)))
    for component in components(network, rows):
        model = Model.of(network, rows, component, prior=prior)
        before, space = model.space.given(), model.space
        groups = state_groups(network, model.layout, component.hidden)
        groups = [group for group in groups if not is_asymmetric(model, group)]
        if rng is not None:
            space.draw_prior(rng)
        start = space.projected(space.softened(before, _SOFTENING))
        iterate = Run(model, start, options, monitor).advance().iterate
        theta = aligned(groups, iterate.theta, iterate.row_counts, before, space.scale, [False])[0]
        tables |= model.layout.tables(without_new_zeros(space, theta))
        log_likelihood += iterate.log_likelihood
    return network.with_tables(tables), log_likelihood
