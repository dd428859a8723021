"""The search within one model: races of short runs, and moves around each hidden node.

A *try* is a race of random starts, whose winner is then improved by moves until they stop paying.
Tries are independent, so the number that agree says how far the best can be trusted. Effort is
counted in the engine's estimate of seconds, never by the clock, so that a seed fixes the result.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from bnlatent.learning.labels.symmetry import state_groups
from bnlatent.learning.model import Model
from bnlatent.learning.monitor import Monitor
from bnlatent.learning.run import FitOptions, Run
from bnlatent.learning.search.moves import moves_for
from bnlatent.support.arrays import Floats
from bnlatent.support.machine import in_parallel

Item = TypeVar("Item")
Result = TypeVar("Result")

AGREEING_TRIES = 2

_RACERS = 3
_FIRST_LAP, _LAST_LAP = 12, 50
_SLACK = 0.2
_CLEAR_GAIN = 1.0
_SAME_VALUE = 0.1
_MOST_TRIES = 30
THREADED_SECONDS = 150e-6  # below this, threads mostly wait for the interpreter


class Found(NamedTuple):
    run: Run
    tries: int
    hits: int
    """How many of the tries reached the best value."""
    histories: Sequence[list[float]] = ()
    """Of every run."""


class Explorer:
    def __init__(
        self, model: Model, options: FitOptions, rng: np.random.Generator, monitor: Monitor
    ) -> None:
        self.model, self.rng = model, rng
        self._options, self._monitor = options, monitor
        self.groups = state_groups(model.network, model.layout, model.mostly_hidden)
        self.histories: list[list[float]] = []
        # Weights that add up to little, such as shares, shrink every difference with them.
        self.unit = min(1.0, model.weight / 100)

    @property
    def is_stopped(self) -> bool:
        return self._monitor.is_stopped

    def of(self, model: Model) -> "Explorer":
        """An explorer of another model, with a stream of random numbers of its own."""
        return Explorer(model, self._options, self.rng.spawn(1)[0], self._monitor)

    def run(self, theta: Floats) -> Run:
        run = Run(self.model, theta, self._options, self._monitor)
        self.histories.append(run.history)
        return run

    def each(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        is_heavy = self.model.step_seconds > THREADED_SECONDS
        return in_parallel(work, items) if is_heavy else [work(item) for item in items]

    def spent(self) -> float:
        return sum(map(len, self.histories)) * self.model.step_seconds

    def settled(self, run: Run) -> Run:
        return run.advance(_LAST_LAP, _SLACK * self.unit)

    def best_of(self, runs: Sequence[Run]) -> Found:
        best = max(runs, key=lambda run: run.merit)
        least = best.merit - _SAME_VALUE * self.unit
        hits = sum(run.merit >= least for run in runs)
        return Found(best, len(runs), hits, self.histories)

    def explore(self, start: Floats | None, least: float, most: float) -> Found:
        """Make tries until enough agree, spending between `least` and `most` seconds."""
        tries = [] if start is None else [self._improved(self.settled(self.run(start)), most / 2)]
        while not (tries and self.is_stopped):
            winner = self._race([self.model.space.start(self.rng) for _ in range(_RACERS)])
            tries.append(self._improved(winner, most))
            # Where there is time, tell close optima apart; and let a collapse show itself.
            if self.spent() < least or (least and self.model.space.estimators):
                for run in tries[-2:]:
                    run.advance(4 * _LAST_LAP, _SAME_VALUE * self.unit / 100)
            best, _, hits, _ = self.best_of(tries)
            agreed = hits >= AGREEING_TRIES and self.spent() >= least and not best.iterate.collapsed
            if agreed or self.spent() >= most or len(tries) == _MOST_TRIES:
                break
        return self.best_of(tries)

    def _race(self, starts: list[Floats]) -> Run:
        """The start that leads after a short lap, taken on until it settles."""
        slack = _SLACK * self.unit
        runs = self.each(lambda theta: self.run(theta).advance(_FIRST_LAP, slack), starts)
        return self.settled(max(runs, key=lambda run: run.merit))

    def _improved(self, best: Run, most: float) -> Run:
        waiting, is_first_pass = list(self.groups), True
        while waiting and best.objective > -np.inf:
            improved = []
            for group in waiting:
                if self.is_stopped or self.spent() > most * (1 + is_first_pass):
                    return best
                moves = moves_for(self.model, group)
                rival = self._race(
                    [move(self.model, best.iterate, group, self.rng) for move in moves]
                )
                if rival.merit > best.merit + _CLEAR_GAIN * self.unit:
                    improved.append(group)
                best = max(best, rival, key=lambda run: run.merit)
            waiting, is_first_pass = improved, False
        return best
