"""Finds the best of a component's optima."""

import numpy as np

from bnlatent.factors.components import Component
from bnlatent.learning.labels import votes
from bnlatent.learning.labels.symmetry import state_groups
from bnlatent.learning.model import Model
from bnlatent.learning.monitor import Monitor
from bnlatent.learning.run import FitOptions, Run
from bnlatent.learning.search import clusters
from bnlatent.learning.search.explorer import AGREEING_TRIES, THREADED_SECONDS, Explorer, Found
from bnlatent.support.arrays import Floats
from bnlatent.support.machine import in_parallel

_LEAST_SECONDS, _FREE_SECONDS = 0.08, 1.0
_LONG_SECONDS = 30.0
_MOST_STEPS = 1500
_ROUND_STEPS = 450
_VAST_SECONDS = 0.2
_CUT_SECONDS = 80e-6
_MOST_ROUNDS = 4
_LAP = 30
_SOFTENING = 1e-3


def search(
    model: Model,
    options: FitOptions,
    rng: np.random.Generator,
    monitor: Monitor,
    resumed: Floats | None,
) -> Found:
    """`resumed` is a checkpoint's theta, to start from in place of the network's tables."""
    explorer = Explorer(model, options, rng, monitor)
    first = first_start(model, options, rng, resumed)
    is_given = model.has_tables or resumed is not None
    if options.starts or not explorer.groups:
        # Without hidden nodes one run is enough, unless zeros in the given tables hold it back.
        count = options.starts or 1 + (
            not first[model.space.is_probability & model.space.free].all()
        )
        starts = [first, *(model.space.start(rng) for _ in range(count - 1))]
        return explorer.best_of(explorer.each(lambda theta: explorer.run(theta).advance(), starts))
    groups = explorer.groups
    if all(votes.is_crowd(model, group) for group in groups):
        # Each worker's table rests on so little that the highest optima fit noise, and label worse.
        run = explorer.run(first).advance()
        if run.objective > -np.inf and all(
            votes.keeps_names(group, run.iterate) for group in groups
        ):
            return explorer.best_of([run])
    parts = (
        clusters.cut(model) if model.step_seconds > _CUT_SECONDS and not model.approximation else []
    )
    if parts and len(parts[0].nodes) < len(model.nodes):
        run = explorer.run(first)
        if run.objective == -np.inf:
            run = explorer.run(model.space.start(rng))
        found = _by_clusters(
            explorer, explorer.settled(run) if is_given else run.advance(_LAP), parts
        )
    else:
        least, most = _LEAST_SECONDS, _allowance(model, _MOST_STEPS, _FREE_SECONDS)
        # Moves could visit only a few of a vast model's hidden nodes, so they are not worth long.
        is_vast = model.approximation and model.step_seconds > _VAST_SECONDS
        if is_vast or not options.thorough:
            least, most = model.step_seconds, _allowance(model, _ROUND_STEPS, 0)
        is_informed = is_given or any(map(votes.has_votes, explorer.groups))
        found = explorer.explore(first if is_informed else None, least, most)
    found.run.advance()
    return found._replace(histories=explorer.histories)


def first_start(
    model: Model, options: FitOptions, rng: np.random.Generator, resumed: Floats | None
) -> Floats:
    """The network's own tables, then votes, and chance for the rest. A lone run has no votes."""
    space, groups = model.space, state_groups(model.network, model.layout, model.mostly_hidden)
    first = space.start(rng)
    if options.starts != 1 and any(map(votes.has_votes, groups)):
        first = space.projected(votes.with_votes(groups, first, space.start(None)))
    return space.with_given(first) if resumed is None else space.projected(resumed)


def _allowance(model: Model, steps: int, least: float) -> float:
    """The seconds that some steps take; more for a small model, and fewer for a very large one."""
    seconds = steps * model.step_seconds
    return max(least, min(seconds, max(_LONG_SECONDS, seconds / 10)))


def _by_clusters(explorer: Explorer, best: Run, parts: list[Component]) -> Found:
    """Search each cluster, and keep what they find together if the whole component bears it out.

    The first round has to fill blanks from a poor fit, so a second one follows. Where they are
    cheap, later ones go to the clusters whose tries still disagree.
    """
    model = explorer.model
    results: dict[str, Found] = {}
    is_cheap = _MOST_ROUNDS * _ROUND_STEPS * model.step_seconds < _FREE_SECONDS
    for number in range(_MOST_ROUNDS if is_cheap else 2):
        if not parts or explorer.is_stopped or best.objective == -np.inf:
            break
        theta, found = _round(explorer, best.iterate.theta, parts)
        results |= {part.nodes[0]: each for part, each in zip(parts, found, strict=True)}
        rival = explorer.run(model.space.softened(theta, _SOFTENING)).advance(_LAP)
        best = max(best, rival, key=lambda each: each.merit)
        if number:
            parts = [part for part in parts if results[part.nodes[0]].hits < AGREEING_TRIES]
    weakest = min(results.values(), key=lambda each: each.hits / each.tries, default=None)
    return weakest._replace(run=best) if weakest else Found(best, 1, 1)


def _round(explorer: Explorer, theta: Floats, parts: list[Component]) -> tuple[Floats, list[Found]]:
    model, theta = explorer.model, theta.copy()
    models = clusters.cluster_models(model, theta, parts, explorer.rng)
    needs = np.array([each.step_seconds * len(each.mostly_hidden) for each in models])
    budgets = _allowance(model, _ROUND_STEPS, _FREE_SECONDS / 4) * needs / needs.sum()

    def explore(task: tuple[Explorer, float]) -> Found:
        cells = model.layout.positions(task[0].model.layout)
        found = task[0].explore(theta[cells], 0, task[1])
        theta[cells] = found.run.iterate.theta
        return found

    tasks = list(zip(map(explorer.of, models), budgets, strict=True))
    is_heavy = sorted(each.step_seconds for each in models)[-2:][0] > THREADED_SECONDS
    return theta, in_parallel(explore, tasks) if is_heavy else list(map(explore, tasks))
