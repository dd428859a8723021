"""Whether intervals and tests keep their promises, in seeded simulations."""

import itertools
import sys

import numpy as np
import pandas as pd
from timing import show

import bnlatent as bl
from bnlatent.support.handles import opened

ITEMS = 6
METHODS = {"information": 300, "bootstrap": 100}
"""With the number of data sets for each."""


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
    """How many cells are estimated, how many of them have an interval, and how many cover."""
    values = np.concatenate(
        [opened(truth).values(*block.id).ravel() for block in opened(truth).blocks()]
    )
    inside = (intervals["lower"] <= values) & (values <= intervals["upper"])
    is_estimated = ~intervals["note"].str.contains("fixed")
    has_interval = is_estimated & intervals["lower"].notna()
    return np.array([is_estimated.sum(), has_interval.sum(), inside[has_interval].sum()])


def rare_events():
    """Fully observed, with chances that small samples often estimate as 0 or 1."""
    rows = {0: [0.98, 0.02], 1: [0.03, 0.97]}
    nodes = {
        "ill": {"states": 2, "table": [0.7, 0.3]},
        "test": {"states": 2, "parents": ["ill"], "table": rows},
        "grade": {"states": 3, "table": [0.9, 0.085, 0.015]},
    }
    return bl.Network.from_dict({"nodes": nodes})


def accurate_tests():
    """No gold standard, and four tests that seldom err."""
    nodes = {"ill": {"hidden": True, "states": 2, "table": [0.7, 0.3]}}
    for test, (false, missed) in enumerate([(0.01, 0.2), (0.02, 0.1), (0.05, 0.03), (0.1, 0.02)]):
        table = {0: [1 - false, false], 1: [missed, 1 - missed]}
        nodes[f"t{test}"] = {"states": 2, "parents": ["ill"], "table": table}
    return bl.Network.from_dict({"nodes": nodes})


def clustered(seed):
    """Households of four that share a class, with unequal weights."""
    rng, truth = np.random.default_rng(seed), classes()
    members = (rng.random(400) < 0.4).repeat(4).astype(int)
    columns = {
        name: rng.random(len(members)) < opened(truth).values(name)[members, 1]
        for name in truth.nodes[1:]
    }
    home = np.arange(len(members)) // 4
    return pd.DataFrame(columns).astype(int).assign(home=home, w=rng.gamma(3, 100, len(home)))


def coverage_row(title, method, truth, fits, **options):
    totals, count = np.zeros(3), 0
    for count, fit in enumerate(fits, 1):
        source = bl.bootstrap(fit, seed=count) if method == "bootstrap" else fit
        totals += covered(source.intervals(**options), truth)
    return [title, method, count, 100 * totals[1] / totals[0], 100 * totals[2] / totals[1]]


def simulated(truth, rows, data_sets, steps=None, prior=0):
    for seed in range(data_sets):
        data = bl.sample(truth, rows, seed, 0.1, steps=steps)
        yield bl.fit(truth, data, starts=1, sequence="sequence" if steps else None, prior=prior)


COVERAGE = ["model", "method", "data sets", "% with an interval", "% covered"]


def coverage():
    rows = []
    for title, truth, size, steps in [
        ("heart", bl.example("heart-truth"), 3000, None),
        ("latent classes", classes(), 1000, None),
        ("logit, Gaussian and Poisson", MIXED, 1000, None),
        ("Poisson HMM", bl.example("poisson-hmm"), 200, 10),
    ]:
        rows.append(coverage_row(title, "information", truth, simulated(truth, size, 500, steps)))
    truth = classes()
    fits = (bl.fit(truth, clustered(s), "w", sampling_weights=True, starts=1) for s in range(500))
    rows.append(coverage_row("weighted households", "robust", truth, fits, cluster="home"))
    rows.append(coverage_row("latent classes", "bootstrap", truth, simulated(truth, 1000, 100)))
    show("95% intervals", COVERAGE, rows, 1)


def hard_coverage():
    rows = []
    for title, truth, size in [
        ("latent classes, 150 rows", classes(), 150),
        ("rare events, 80 rows", rare_events(), 80),
        ("accurate tests, 250 rows", accurate_tests(), 250),
    ]:
        for prior, (method, data_sets) in itertools.product((0, 0.5), METHODS.items()):
            fits = simulated(truth, size, data_sets, prior=prior)
            rows.append(coverage_row(f"{title}, prior {prior}", method, truth, fits))
    show("95% intervals in small samples and near a boundary", COVERAGE, rows, 1)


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
    for part in (coverage, hard_coverage, residuals, ratio_test):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
