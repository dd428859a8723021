"""One climb from one start. It can be paused and taken further."""

import math

import numpy as np

from bnlatent.learning.acceleration import MOST_REJECTIONS, accelerated, plain
from bnlatent.learning.model import Model
from bnlatent.learning.monitor import Monitor
from bnlatent.learning.options import FitOptions
from bnlatent.support.arrays import Floats

_WARM_UP = 3  # plain iterations, which do better than acceleration far from any optimum
_SHORTEST_WINDOW = MOST_REJECTIONS + 2  # so that it always holds a move that was taken
_WINDOWS = 12  # in a long run: enough to follow its slowing, and few enough to see a crawl
_ROUNDING = 2e-15  # of a sum of logs, as a share of its size
_GROWING = 1.001  # a factor in an iteration that rounding does not give
_NEARLY_NONE = 1e-3  # expected cases
_LIFTS = (1e-2, 1e-4)  # a bold one, and one that seldom overshoots


class Run:
    def __init__(self, model: Model, theta: Floats, options: FitOptions, monitor: Monitor) -> None:
        self.model, self._options, self._monitor = model, options, monitor
        self.iterate = model.iterate_at(theta)
        self.history = [self.iterate.objective]
        """The objective at the start and after each E-step."""
        self.converged = False
        self._iterates = plain(model, self.iterate)
        monitor.count_iteration(model, self.iterate)

    @property
    def objective(self) -> float:
        return self.iterate.objective

    @property
    def merit(self) -> float:
        return self.iterate.merit

    def advance(self, steps: int = 2**62, slack: float = 0.0) -> "Run":
        """Go on for some E-steps, or until the gain still to come is below `slack` or `tol`."""
        options, history = self._options, self.history
        tolerance = options.tol * self.model.weight
        last = min(len(history) - 1 + steps, options.max_iter)
        while len(history) <= last and not self.converged and not self._monitor.is_stopped:
            if self.iterate.log_likelihood == -math.inf:
                break
            if options.accelerate and len(history) == _WARM_UP + 1:
                self._iterates = accelerated(self.model, self.iterate)
            self.iterate = next(self._iterates)
            self._record()
            to_come = self._gain_to_come()
            if to_come < max(slack, tolerance) and not self._revive(last, max(slack, tolerance)):
                self.converged = to_come < tolerance
                break
        return self

    def _record(self) -> None:
        self.history.append(self.objective)
        self._monitor.count_iteration(self.model, self.iterate)

    def _gain_to_come(self) -> float:
        """Aitken's estimate over windows that grow with the run, so that a crawl is not a halt."""
        history = self.history
        if len(history) <= _WARM_UP and np.array_equal(self.iterate.theta, self.iterate.following):
            return 0.0
        window = max(_SHORTEST_WINDOW, len(history) // _WINDOWS)
        if len(history) <= 2 * window:
            return math.inf
        recent = history[-1] - history[-1 - window]
        earlier = history[-1 - window] - history[-1 - 2 * window]
        if recent <= _ROUNDING * (abs(history[-1]) + self.model.weight):
            return 0.0
        return recent * earlier / (earlier - recent) if earlier > recent else math.inf

    def _revive(self, last: int, worthwhile: float) -> bool:
        """Lift cells that are nearly zero but growing: they gain nothing for ages, then a lot."""
        iterate = self.iterate
        cases = iterate.theta * iterate.row_counts / self.model.unit
        growing = (iterate.following > iterate.theta * _GROWING) & (cases < _NEARLY_NONE)
        growing &= self.model.space.sticks_at_zero
        if not self._options.accelerate or not growing.any():
            return False
        for share in _LIFTS:
            if len(self.history) > last:
                return True
            lifted = np.where(growing, np.maximum(iterate.theta, share), iterate.theta)
            trial = self.model.iterate_at(self.model.space.projected(lifted), iterate.warm_start)
            if trial.objective > self.objective:
                self.iterate, self._iterates = trial, accelerated(self.model, trial)
            self._record()
            if self.iterate is trial:
                return trial.objective > iterate.objective + worthwhile * share
        return False
