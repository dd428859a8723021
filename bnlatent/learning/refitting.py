"""Fits a fitted network again, to other rows, from where it stands."""

import numpy as np

from bnlatent.data.rows import Rows
from bnlatent.factors.components import pieces
from bnlatent.learning.labels.alignment import aligned
from bnlatent.learning.labels.naming import is_lopsided
from bnlatent.learning.labels.symmetry import state_groups
from bnlatent.learning.model import Model
from bnlatent.learning.monitor import Monitor
from bnlatent.learning.run import Options, Run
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
    options = Options(tol=_GAIN_TO_COME / max(float(rows.weights.sum()), len(rows)))
    for piece in pieces(network, rows):
        model = Model.of(network, rows, piece, prior=prior)
        before, space = model.space.given(), model.space
        groups = state_groups(network, model.layout, piece.hidden)
        groups = [group for group in groups if not is_lopsided(model, group)]
        if rng is not None:
            space.draw_prior(rng)
        start = space.mended(space.softened(before, _SOFTENING))
        step = Run(model, start, options, monitor).advance().step
        theta = aligned(groups, step.theta, step.reach, before, space.scale, [False])[0]
        tables |= model.layout.tables(without_new_zeros(space, theta))
        log_likelihood += step.log_likelihood
    return network.with_tables(tables), log_likelihood
