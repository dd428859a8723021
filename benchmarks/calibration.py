"""Whether intervals and tests keep their promises, in seeded simulations."""

import sys

import numpy as np
import pandas as pd
from timing import show

import bnlatent as bl

ITEMS = 6


def classes(planted=None, tables=True):
    """Two classes and six items. `planted` is an arc between two items."""
    nodes = {"c": {"hidden": True, "states": 2, "table": [0.6, 0.4]}}
    for item in range(ITEMS):
        chances = np.array([[0.1 + 0.04 * item], [0.65 + 0.04 * item]])
        parents = ["c"]
        if planted and planted[1] == item:
            parents.append(f"x{planted[0]}")
            chances = 1 / (1 + (1 / chances - 1) * np.exp([0.6, -0.6]))
        rows = [{str(a): [1 - p, p] for a, p in enumerate(row)} for row in chances]
        table = {str(c): row if len(parents) > 1 else row["0"] for c, row in enumerate(rows)}
        nodes[f"x{item}"] = {"states": 2, "parents": parents, "table": table}
    return bl.Network.from_dict(
        {"nodes": {n: node if tables else node | {"table": None} for n, node in nodes.items()}}
    )


MIXED = bl.Network.from_dict(
    {
        "nodes": {
            "age": {"input": True, "numeric": True},
            "c": {
                "hidden": True,
                "states": 2,
                "family": "logit",
                "parents": ["age"],
                "table": {"intercept": [0, -0.3], "age": [0, 0.8]},
            },
            "size": {"family": "gaussian", "parents": ["c"], "table": {0: [0, 1], 1: [2, 1.5]}},
            "visits": {"family": "poisson", "parents": ["c"], "table": {0: 1, 1: 3.5}},
            "grade": {
                "states": 3,
                "parents": ["c"],
                "table": {0: [0.6, 0.3, 0.1], 1: [0.2, 0.3, 0.5]},
            },
            "flag": {"states": 2, "parents": ["c"], "table": {0: [0.8, 0.2], 1: [0.3, 0.7]}},
        }
    }
)


def covered(intervals, truth):
    values = np.concatenate([truth.values(*block.id).ravel() for block in truth.blocks()])
    inside = (intervals["lower"] <= values) & (values <= intervals["upper"])
    return inside[intervals["standard_error"] > 0].mean()


def clustered(seed):
    """Households of four that share a class, with unequal weights."""
    rng, truth = np.random.default_rng(seed), classes()
    members = (rng.random(400) < 0.4).repeat(4).astype(int)
    columns = {
        name: rng.random(len(members)) < truth.values(name)[members, 1] for name in truth.nodes[1:]
    }
    home = np.arange(len(members)) // 4
    return pd.DataFrame(columns).astype(int).assign(home=home, w=rng.gamma(3, 100, len(home)))


def coverage():
    def fitted(truth, rows, seed, **options):
        return bl.fit(truth, bl.sample(truth, rows, seed, 0.1, **options), starts=1, **reading)

    rows = []
    for title, truth, size, options in [
        ("heart", bl.example("heart-truth"), 3000, {}),
        ("latent classes", classes(), 1000, {}),
        ("logit, Gaussian and Poisson", MIXED, 1000, {}),
        ("Poisson HMM", bl.example("poisson-hmm"), 200, {"steps": 10}),
    ]:
        reading = {"sequence": "sequence"} if options else {}
        shares = [covered(fitted(truth, size, s, **options).intervals(), truth) for s in range(500)]
        rows.append([title, "information", 500, 100 * float(np.mean(shares))])
    reading, truth = {}, classes()
    fits = (bl.fit(truth, clustered(s), "w", sampling_weights=True, starts=1) for s in range(500))
    shares = [covered(fit.intervals(cluster="home"), truth) for fit in fits]
    rows.append(["weighted households", "robust", 500, 100 * float(np.mean(shares))])
    fits = (fitted(truth, 1000, seed) for seed in range(200))
    shares = [covered(bl.bootstrap(f, seed=s).intervals(), truth) for s, f in enumerate(fits)]
    rows.append(["latent classes", "bootstrap", 200, 100 * float(np.mean(shares))])
    show("95% intervals", ["model", "method", "data sets", "% covered"], rows, 1)


def residuals():
    rows = []
    for title, truth in (("latent classes", classes()), ("logit, Gaussian and Poisson", MIXED)):
        fits = (bl.fit(truth, bl.sample(truth, 1000, s, 0.1), starts=1) for s in range(100))
        values = pd.concat([bl.residuals(fit, seed=s)["p_value"] for s, fit in enumerate(fits)])
        rows.append([title, int(values.count()), 100 * float((values.dropna() <= 0.05).mean())])
    show("Residuals of true models at the 5% level", ["model", "pairs", "% rejected"], rows, 1)
    firsts = []
    for seed in range(100):
        arc = sorted(np.random.default_rng(seed).choice(ITEMS, 2, replace=False).tolist())
        fit = bl.fit(classes(tables=False), bl.sample(classes(arc), 2000, seed, 0.1))
        worst = bl.residuals(fit, seed=seed).iloc[0]
        firsts.append([worst["a"], worst["b"]] == [f"x{item}" for item in arc])
    show("A planted arc of odds ratio 3.3", ["data sets", "ranked first"], [[100, sum(firsts)]])


def ratio_test():
    values = []
    for seed in range(400):
        data, options = bl.sample(classes(), 500, seed, 0.1), {"folds": 0, "bootstrap": 19}
        table = bl.select(classes(tables=False), data, "c", [2, 3], seed=seed, **options)
        values.append(table["lr_p_value"].iloc[-1])
    rejected = 100 * float(np.mean(np.array(values) <= 0.05))
    show("Two true classes against three", ["data sets", "% rejected"], [[400, rejected]], 1)


if __name__ == "__main__":
    for part in (coverage, residuals, ratio_test):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
