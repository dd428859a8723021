"""Intervals for probabilities on a boundary, from the profile of the likelihood."""

import numpy as np

from bnlatent.learning.model import Iterate, Model
from bnlatent.learning.monitor import Monitor
from bnlatent.learning.run import FitOptions, Run
from bnlatent.support.arrays import Bools, Floats

_MOST_SECONDS = 2.0
_STEPS_PER_CELL = 200
_MOST_TRIALS = 12
_NEAR = 0.01


def profile_ends(model: Model, iterate: Iterate, cells: Bools, drop: float) -> Floats:
    """How far each marked cell can leave its bound before the objective falls by `drop`, with all
    else fitted again. NaN elsewhere, and everywhere if that would take long."""
    (lower, upper), theta = model.space.bounds, iterate.theta
    ends, room = np.full(len(theta), np.nan), np.minimum(theta - lower, upper - theta)
    chosen = np.flatnonzero(cells & model.space.is_probability & (room * iterate.row_counts < 1))
    if len(chosen) * _STEPS_PER_CELL * model.step_seconds <= _MOST_SECONDS:
        for cell in chosen:
            rises = theta[cell] - lower[cell] < upper[cell] - theta[cell]
            ends[cell] = _end(model, iterate, int(cell), (upper if rises else lower)[cell], drop)
    return ends


def _end(model: Model, iterate: Iterate, cell: int, farthest: float, drop: float) -> float:
    """The fall grows between linearly and quadratically, so powers of its ratio home in quickly."""
    start, options = iterate.theta[cell], FitOptions(tol=1e-3 / model.weight)
    most = 0.999 * abs(farthest - start)
    distance, sign = min(drop / iterate.row_counts[cell], most), np.sign(farthest - start)
    for _ in range(_MOST_TRIALS):
        held = model.with_bound(cell, int(sign < 0), start + sign * distance)
        theta = held.space.projected(held.space.softened(iterate.theta, 1e-4))
        if abs(theta[cell] - start) < distance * (1 - 1e-6):  # the row's other bounds forbid it
            return np.nan
        fall = iterate.objective - Run(held, theta, options, Monitor()).advance().objective
        if abs(fall - drop) < _NEAR * drop:
            return float(start + sign * distance)
        if distance == most and fall < drop:
            return farthest
        distance = min(distance * min(drop / max(fall, 1e-9), 20) ** 0.75, most)
    return np.nan
