"""Looking for the best of a piece's optima."""

from typing import NamedTuple

import numpy as np

from bnlatent.learning.model import Model
from bnlatent.learning.monitor import Monitor
from bnlatent.learning.run import Options, Run
from bnlatent.support.machine import in_parallel

SAME_OPTIMUM = 0.01


class Found(NamedTuple):
    run: Run
    tries: int
    hits: int
    """How many of the tries reached the best value."""


def search(model: Model, options: Options, rng: np.random.Generator, monitor: Monitor) -> Found:
    starts = [model.random(rng) for _ in range(options.starts or 20)]
    starts[0] = model.with_given(starts[0])
    runs = in_parallel(lambda theta: Run(model, theta, options, monitor).advance(), starts)
    best = max(runs, key=lambda run: run.objective)
    return Found(best, len(runs), sum(r.objective > best.objective - SAME_OPTIMUM for r in runs))
