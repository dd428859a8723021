"""Intervals for probabilities on a boundary, from the profile of the likelihood."""

import numpy as np

from bnlatent.learning.model import Iterate, Model
from bnlatent.learning.monitor import Monitor
from bnlatent.learning.options import FitOptions
from bnlatent.learning.run import Run
from bnlatent.support.arrays import Bools, Floats

_MOST_WORK = 3e9  # about two seconds, for all the cells of a table
_ITERATIONS_PER_CELL = 200  # some five trials of forty
_MOST_TRIALS = 12  # it homes in within six where the profile is regular
_NEAR = 0.01  # of the drop, which moves an end by less than its printed digits
_GAIN_TO_COME = 1e-3  # log units, well within that
_FARTHEST = 0.999  # of the way to the other bound, where rows might become impossible
_SOFTENING = 1e-4  # so that the row's other cells can leave zero too
_ROUNDING = 1e-6  # of a distance, and of a fall in log units
_MOST_GROWTH, _POWER = 20, 0.75  # the fall grows with a power of the distance from 1 to 2


def profile_ends(model: Model, iterate: Iterate, cells: Bools, drop: float) -> Floats:
    """How far each marked cell can leave its bound before the objective falls by `drop`, with all
    else fitted again. NaN elsewhere, and everywhere if that would take long."""
    lower, upper, theta = model.space.lower, model.space.upper, iterate.theta
    ends, room = np.full(len(theta), np.nan), np.minimum(theta - lower, upper - theta)
    chosen = np.flatnonzero(cells & model.space.holds_chances & (room * iterate.row_counts < 1))
    if len(chosen) * _ITERATIONS_PER_CELL * model.work <= _MOST_WORK:
        for cell in chosen:
            rises = theta[cell] - lower[cell] < upper[cell] - theta[cell]
            ends[cell] = _end(model, iterate, int(cell), (upper if rises else lower)[cell], drop)
    return ends


def _end(model: Model, iterate: Iterate, cell: int, farthest: float, drop: float) -> float:
    """The fall grows between linearly and quadratically, so powers of its ratio home in quickly."""
    start, options = iterate.theta[cell], FitOptions(tol=_GAIN_TO_COME / model.weight)
    most = _FARTHEST * abs(farthest - start)
    distance, sign = min(drop / iterate.row_counts[cell], most), np.sign(farthest - start)
    for _ in range(_MOST_TRIALS):
        lower, upper = model.space.lower.copy(), model.space.upper.copy()
        (lower if sign > 0 else upper)[cell] = start + sign * distance
        held = model.with_space(model.space.with_bounds(lower, upper))
        theta = held.space.projected(held.space.softened(iterate.theta, _SOFTENING))
        if abs(theta[cell] - start) < distance * (
            1 - _ROUNDING
        ):  # the row's other bounds forbid it
            return np.nan
        fall = iterate.objective - Run(held, theta, options, Monitor()).advance().objective
        if abs(fall - drop) < _NEAR * drop:
            return float(start + sign * distance)
        if distance == most and fall < drop:
            return farthest
        distance = min(distance * min(drop / max(fall, _ROUNDING), _MOST_GROWTH) ** _POWER, most)
    return np.nan
