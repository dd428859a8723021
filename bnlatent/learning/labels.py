"""Gives hidden states their names, so that the same optimum always reads the same."""

from enum import Enum

import numpy as np

from bnlatent.learning.model import Model, Step
from bnlatent.learning.symmetry import StateGroup
from bnlatent.support.arrays import Floats, Ints

_TIE = 1e-3


class Rule(Enum):
    GIVEN = "states keep the meaning that the network's own tables, bounds or priors give them"
    ORDERED = "states are ordered so that the first goes with its children's first or lowest values"


def labelled(
    model: Model, step: Step, groups: list[StateGroup], began_as_given: bool
) -> tuple[Floats, dict[str, Rule]]:
    """Theta with its hidden states renamed, and the rule that each node's names follow.

    A single run that began from the network's tables has kept their meaning all along.
    """
    theta, reach = step.theta, step.reach
    given = model.with_given(np.full_like(theta, np.nan))
    guided = [group for group in groups if _tells_apart(group, given)]
    for group in groups:
        if not (began_as_given and group in guided):
            sources = _ordering(group, theta, reach)
            theta, reach = group.permuted(theta, sources), group.permuted(reach, sources)
    # At first a node's neighbours are misnamed too, so they are averaged out.
    for averaged in () if began_as_given else (True, False, False):
        for group in guided:
            sources = _matching(_distances(group, theta, reach, given, averaged))
            theta, reach = group.permuted(theta, sources), group.permuted(reach, sources)
    rules = {group: Rule.GIVEN if group in guided else Rule.ORDERED for group in groups}
    return theta, {name: rule for group, rule in rules.items() for name in group.nodes}


def _tells_apart(group: StateGroup, given: Floats) -> bool:
    return any((np.ptp(table, axis=0) > 1e-9).any() for table in group.tables(given))


def _ordering(group: StateGroup, theta: Floats, reach: Floats) -> Ints:
    """States by their children's mean position; then by each child's, and by size."""
    means, sizes = [], np.zeros(len(group.states))
    for block, axis in group.children:
        table, weights = group.by_state(theta, block, axis), group.by_state(reach, block, axis)
        positions = table @ np.linspace(0, 1, table.shape[-1])
        weights = weights[..., 0] + 1e-9
        means.append((positions * weights).sum((1, 2)) / weights.sum((1, 2)))
        sizes += weights.sum((1, 2))
    overall = np.average(means, axis=0, weights=[len(b.members) for b, _ in group.children])
    keys = [overall, *means[:50], -sizes / sizes.sum()]
    return np.lexsort([_ranks(key) for key in reversed(keys)])


def _ranks(values: Floats) -> Ints:
    """Ranks in which values that differ only by the noise of convergence are equal."""
    order, ranks = np.argsort(values), np.zeros(len(values), int)
    ranks[order[1:]] = np.cumsum(np.diff(values[order]) > _TIE)
    return ranks


def _distances(
    group: StateGroup, theta: Floats, reach: Floats, given: Floats, averaged: bool
) -> Floats:
    """How far each name's given tables (rows) lie from each fitted state's (columns)."""
    states = len(group.states)
    distances = np.zeros((states, states))
    tables = zip(group.tables(theta), group.tables(reach), group.tables(given), strict=True)
    for number, (fitted, weights, wanted) in enumerate(tables):
        if np.isnan(wanted).all():
            continue
        is_child = number < len(group.children)
        if averaged:
            axes = (1, 2) if is_child else (1,)
            fitted, weights, wanted = (each.mean(axes) for each in (fitted, weights, wanted))
        fitted, weights, wanted = (each.reshape(states, -1) for each in (fitted, weights, wanted))
        weights = weights / (weights.sum() + 1e-300) * weights.shape[1] ** 0.5
        # What a state does to its children says more about its meaning than how common it is.
        for name in range(states):
            squares = np.nansum(weights * (fitted - wanted[name]) ** 2, axis=1)
            distances[name] += squares * (1.0 if is_child else 0.01)
    return distances


def _matching(distances: Floats) -> Ints:
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(distances - 1e-12 * np.eye(len(distances)))[1]
