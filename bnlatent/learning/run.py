"""One climb from one start. It can be paused and taken further."""

import math
from dataclasses import dataclass

import numpy as np

from bnlatent.engine.methods import Method
from bnlatent.learning.acceleration import MOST_REJECTIONS, accelerated, plain
from bnlatent.learning.model import Model
from bnlatent.learning.monitor import Monitor
from bnlatent.support.arrays import Floats
from bnlatent.support.errors import BnlatentError, require_whole

MAX_ITER = 10_000
TOL = 1e-9

_WARM_UP = 3
_SHORTEST_WINDOW = MOST_REJECTIONS + 2  # so that it always holds a real step
_ROUNDING = 2e-15


@dataclass(frozen=True)
class FitOptions:
    seed: int | None = 0
    starts: int | None = None
    accelerate: bool = True
    max_iter: int = MAX_ITER
    tol: float = TOL
    prior: float = 0.0
    sampling_weights: bool = False
    method: str = "exact"
    thorough: bool = True
    """False for the many fits of a resampling, whose search stops as soon as two tries agree."""

    def __post_init__(self) -> None:
        Method(self.method)
        require_whole("seed", 0 if self.seed is None else self.seed, 0)
        require_whole("starts", 1 if self.starts is None else self.starts, 1)
        require_whole("max_iter", self.max_iter, 0)
        for name, value in (("tol", self.tol), ("prior", self.prior)):
            if not isinstance(value, int | float | np.number) or not 0 <= value < math.inf:
                raise BnlatentError(f"{name} must be a number that is not negative, not {value!r}.")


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
        window = max(_SHORTEST_WINDOW, len(history) // 12)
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
        cases = iterate.theta * iterate.row_counts / min(1.0, self.model.weight / 100)
        growing = (iterate.following > iterate.theta * 1.001) & (cases < 1e-3)
        growing &= self.model.space.is_probability
        if not self._options.accelerate or not growing.any():
            return False
        for share in (1e-2, 1e-4):
            if len(self.history) > last:
                return True
            lifted = np.where(growing, np.maximum(iterate.theta, share), iterate.theta)
            trial = self.model.iterate_at(self.model.space.projected(lifted), iterate.memory)
            if trial.objective > self.objective:
                self.iterate, self._iterates = trial, accelerated(self.model, trial)
            self._record()
            if self.iterate is trial:
                return trial.objective > iterate.objective + worthwhile * share
        return False
