"""Gives a hidden node's states one meaning where an input selects separate tables.

If a country is a parent of the class and of all its items, each country is a mixture of its own,
and EM numbers the classes of each as chance has it.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from bnlatent.learning.labels.alignment import nearest_order
from bnlatent.learning.labels.symmetry import StateGroup
from bnlatent.learning.model import Iterate, Model
from bnlatent.support.arrays import Bools, Floats

_MOST_WORK = 2e8  # settings times cells: a second or so
_SAME_OBJECTIVE = 1e-7  # of its size, which leaves room for an approximate E-step's noise


def matched(model: Model, iterate: Iterate, group: StateGroup, given: Floats | None) -> Iterate:
    """Each setting's states renamed to lie nearest to `given` tables, or to the largest setting."""
    settings = sorted(_settings(model, group), key=lambda cells: -iterate.row_counts[cells].sum())
    theta, row_counts = iterate.theta, iterate.row_counts
    for cells in settings[given is None :]:
        target = np.full(len(theta), np.nan)
        target[cells] = iterate.theta[settings[0]] if given is None else given[cells]
        sources = nearest_order(group, theta, row_counts * cells, target, model.space.scale, False)
        theta = np.where(cells, group.permuted(theta, sources), theta)
        row_counts = np.where(cells, group.permuted(row_counts, sources, True), row_counts)
    if np.array_equal(theta, iterate.theta):
        return iterate
    # Bounds, priors, or an input that changes along a chain may make it more than a renaming.
    before, after = model.iterate_at(iterate.theta), model.iterate_at(model.space.projected(theta))
    is_same = after.objective >= before.objective - _SAME_OBJECTIVE * abs(before.objective)
    return after if is_same else iterate


def _settings(model: Model, group: StateGroup) -> Iterator[Bools]:
    """The cells of each setting of the observed parents that all the group's tables have."""
    network, blocks = model.network, group.blocks
    if not all(block.family.rows_are_settings for block in blocks):
        return
    parents = [network[block.owner].parents for block in blocks]
    shared = [
        name
        for name in parents[0]
        if name not in model.mostly_hidden and all(name in each for each in parents)
    ]
    sizes = [len(network.states(name)) for name in shared]
    if not shared or math.prod(sizes) * model.layout.size > _MOST_WORK:
        return
    for states in itertools.product(*map(range, sizes)):
        cells = np.zeros(model.layout.size, bool)
        for block, own in zip(blocks, parents, strict=True):
            chosen = dict(zip(map(own.index, shared), states, strict=True))
            table = model.layout.table(cells, block.id).reshape(*block.shape.parent_sizes, -1)
            table[tuple(chosen.get(axis, slice(None)) for axis in range(len(own)))] = True
        yield cells
