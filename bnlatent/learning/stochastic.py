"""Stochastic EM: one sweep of persistent chains for each M-step, and an average at the end.

Theta is averaged over windows that grow. While it drifts, the moves from one average to the next
point the same way; once only noise is left, they point against each other (after Pflug, 1983).
"""

import math

import numpy as np

from bnlatent.learning.model import Model
from bnlatent.learning.monitor import Monitor
from bnlatent.learning.options import FitOptions
from bnlatent.support.arrays import Floats

_FIRST_WINDOW = 10  # iterations, over which the noise of one mostly cancels
_GROWTH = 1.4  # so that the last two windows hold about half of the run
_STILL_DRIFTING = 0.2  # a correlation of two moves; pure noise gives about -0.5


def stochastic_em(
    model: Model, theta: Floats, options: FitOptions, monitor: Monitor
) -> tuple[Floats, list[float], bool]:
    """The averaged theta, the objective of each iteration's filled-in data, and if it converged."""
    iterate = model.iterate_at(theta)
    history, means, window = [iterate.objective], [theta], float(_FIRST_WINDOW)
    while iterate.objective > -math.inf and not monitor.is_stopped:
        total, taken = np.zeros(len(theta)), 0
        while taken < window and len(history) <= options.max_iter and not monitor.is_stopped:
            iterate = model.iterate_at(iterate.following, iterate.warm_start)
            total, taken = total + iterate.theta, taken + 1
            history.append(iterate.objective)
            monitor.count_iteration(
                model, iterate._replace(theta=total / taken, objective=math.inf)
            )
        if taken < window:
            return (model.space.projected(total / taken) if taken else means[-1]), history, False
        means, window = [*means[-2:], total / taken], window * _GROWTH
        if len(history) > 3 * _FIRST_WINDOW:
            moves = np.diff([model.space.coordinates(mean) for mean in means], axis=0)
            products = moves @ np.array([model.fisher_product(iterate, move) for move in moves]).T
            is_noise = products[0, 1] <= _STILL_DRIFTING * np.sqrt(products[0, 0] * products[1, 1])
            if is_noise or products[1, 1] < options.tol * model.weight * taken:
                return model.space.projected((means[1] + 2 * means[2]) / 3), history, True
    return means[-1], history, False
