"""Cuts a component further, for the search alone.

A few blanks in every column tie a whole network into one component. With those blanks filled in by
a draw from the posterior, it falls into small clusters around its hidden nodes. Their likelihoods
are close to the true one and much cheaper, so they serve to find optima for the component to test.
"""

from dataclasses import replace

import numpy as np

from bnlatent.factors.components import Component, components
from bnlatent.families.categorical import draw_states
from bnlatent.learning.model import Model
from bnlatent.queries.posteriors import posteriors
from bnlatent.support.arrays import Floats


def cut(model: Model) -> list[Component]:
    """The clusters around the nodes that are seldom or never observed."""
    full = np.zeros(1, np.int8)
    seen = model.rows.take(slice(1))
    seen = replace(
        seen, codes={name: full for name in seen.codes if name not in model.mostly_hidden}
    )
    return [
        component
        for component in components(model.network, seen, nodes=model.nodes)
        if component.hidden
    ]


def cluster_models(
    model: Model, theta: Floats, clusters: list[Component], rng: np.random.Generator
) -> list[Model]:
    network, rows = model.network.with_tables(model.layout.tables(theta)), model.rows
    borders = [[n for n in each.involved(network) if n not in each.nodes] for each in clusters]
    blanks = {n: ~rows.seen(n) for names in borders for n in names if not rows.always_seen(n)}
    drawn = {}
    for name, chances in posteriors(network, rows, blanks, None, nodes=model.nodes).items():
        drawn[name] = rows.codes[name].copy()
        drawn[name][blanks[name]] = draw_states(chances, np.arange(len(chances)), rng)
    models = []
    for cluster, border in zip(clusters, borders, strict=True):
        own = replace(rows, codes={**rows.codes, **{n: drawn[n] for n in border if n in drawn}})
        models.append(Model.of(model.network, own, cluster, model.prior))
    return models
