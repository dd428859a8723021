"""Networks and data for tests."""

import numpy as np
import pandas as pd

import bnlatent as bl


def network(**nodes):
    return bl.Network.from_dict({"nodes": nodes})


def latent_classes(items, classes, **keys):
    children = {item: {"parents": ["c"], **keys} for item in items}
    return network(c={"hidden": True, "states": classes}, **children)


def textbook(net, data, iterations, **options):
    options = {"sampling_weights": False} | options
    return bl.fit(net, data, starts=1, accelerate=False, tol=0, max_iter=iterations, **options)


def nested(array):
    """An array with an axis for each parent as a declared table, for states named 0, 1, ..."""
    if array.ndim == 1:
        return array.tolist()
    return {str(state): nested(part) for state, part in enumerate(array)}


def random_case(seed, most_nodes=8, zeros=False):
    """A small network with random arcs, hidden nodes, inputs and ties, and patchy weighted rows."""
    rng = np.random.default_rng(seed)
    nodes, sizes, owners = {}, {}, {}
    for number in range(rng.integers(2, most_nodes + 1)):
        name, earlier = f"n{number}", list(nodes)
        parents = [str(each) for each in rng.permutation(earlier)[: rng.integers(4)]]
        if number > 1 and rng.random() < 0.5:  # siblings, which the engine bundles
            parents = list(nodes[earlier[-1]].get("parents", []))
        room = np.prod(list(sizes.values())) < 150
        sizes[name] = int(rng.choice([1, 2, 2, 2, 3, 3, 5] if room else [2]))
        node = nodes[name] = {"states": sizes[name]}
        if number == 0 and rng.random() < 0.25:
            node["input"] = True
            continue
        node |= {"parents": parents, "hidden": bool(number != 1 and rng.random() < 0.35)}
        shape = tuple(sizes[each] for each in (*parents, name))
        if shape in owners and rng.random() < 0.5:
            node["same_as"] = owners[shape]
            continue
        table = rng.gamma(1.0, size=shape) + 0.02
        if zeros:
            table *= (rng.random(shape) < 0.6) | (table == table.max(axis=-1, keepdims=True))
        node["table"], owners[shape] = nested(table / table.sum(axis=-1, keepdims=True)), name
    net = bl.Network.from_dict({"nodes": {str(n): nodes[n] for n in rng.permutation(list(nodes))}})
    data = bl.sample(net, int(rng.choice([6, 40, 300])), seed=seed).astype(int).astype(float)
    for name in data:
        if not nodes[name].get("input"):
            blank = rng.random(len(data)) < rng.choice([0, 0.2, 0.6])
            data.loc[blank & (data.index > 0), name] = np.nan
    weights = rng.choice([0, 0.5, 1, 3], len(data))
    weights[0] = 1
    return net, data.set_axis(pd.RangeIndex(len(data)) * 2 + 5), weights


def hui_walter():
    return network(
        population={"input": True},
        disease={"hidden": True, "states": 2, "parents": ["population"]},
        mantoux={"parents": ["disease"]},
        tine={"parents": ["disease"]},
    )
