"""Two networks whose exact posteriors are out of reach."""

import numpy as np

import bnlatent as bl


def grid(side, tied=True):
    """Hidden binary nodes that follow those above and to the left, each with a noisy reading."""
    follow = {0: [0.8, 0.2], 1: [0.2, 0.8]}
    tables = [
        [0.5, 0.5],
        follow,
        {0: {0: [0.9, 0.1], 1: [0.5, 0.5]}, 1: {0: [0.4, 0.6], 1: [0.15, 0.85]}},
    ]
    nodes, owners = {}, {}
    for row, column in np.ndindex(side, side):
        name = f"h{row}_{column}"
        parents = [f"h{row - 1}_{column}"] * (row > 0) + [f"h{row}_{column - 1}"] * (column > 0)
        kinds = [(name, parents, len(parents), tables[len(parents)])]
        kinds.append((f"y{row}_{column}", [name], "y", {0: [0.9, 0.1], 1: [0.15, 0.85]}))
        for node, above, kind, table in kinds:
            own = {"same_as": owners[kind]} if tied and kind in owners else {"table": table}
            nodes[node] = {"states": 2, "hidden": node == name, "parents": above, **own}
            owners.setdefault(kind, node)
    return bl.Network.from_dict({"nodes": nodes})


def diagnosis(causes, findings, each=6, seed=0):
    """Hidden causes, and noisy-OR findings that each have a few of them as parents."""
    rng, nodes = np.random.default_rng(seed), {}
    for cause, chance in enumerate(rng.uniform(0.02, 0.1, causes)):
        nodes[f"d{cause}"] = {"states": 2, "hidden": True, "table": [1 - chance, chance]}
    for finding in range(findings):
        parents = [f"d{cause}" for cause in rng.choice(causes, each, replace=False)]
        table = {"leak": rng.uniform(0.005, 0.03), **{p: rng.uniform(0.1, 0.9) for p in parents}}
        nodes[f"f{finding}"] = {
            "states": 2,
            "family": "noisy-or",
            "parents": parents,
            "table": table,
        }
    return bl.Network.from_dict({"nodes": nodes})
