"""One case for each family, with its density written out from scipy or from its definition."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from cases import network
from scipy import special, stats

import bnlatent as bl

WITNESS = {"states": 2, "parents": ["h"], "table": {0: [0.85, 0.15], 1: [0.2, 0.8]}}


@dataclass
class Case:
    """The node y has a hidden parent h and a parent g of three states that is sometimes blank."""

    node: dict
    density: Callable
    """(table, row, h, g) to the likelihood of what the row observes of y."""
    parameters: int
    inputs: dict = field(default_factory=dict)

    def network(self, tables=True, **changes):
        nodes = {
            "h": {"hidden": True, "states": 2, "table": [0.6, 0.4]},
            "g": {"states": 3, "table": [0.3, 0.3, 0.4]},
            "w{1..2}": WITNESS,
            "age": {"input": True, "numeric": True},
            "y": {"parents": ["h", "g"], **self.node, **changes},
        }
        return network(**{n: e if tables else e | {"table": None} for n, e in nodes.items()})

    def data(self, rows, seed=0):
        rng = np.random.default_rng(seed)
        inputs = pd.DataFrame({"age": rng.normal(5, 10, rows), "n": rng.integers(0, 12, rows)})
        return bl.sample(self.network(), inputs=inputs, seed=seed, missing=0.15)

    def joint(self, net, data):
        """(row, h, g) by listing both parents."""
        table, joint = net.table("y").to_numpy(), np.zeros((len(data), 2, 3))
        tables = {name: net.table(name).to_numpy() for name in ("h", "g", "w1", "w2")}
        for at, row in enumerate(data.astype(float).to_dict("records")):
            for h, g in np.ndindex(2, 3):
                chance = (
                    tables["h"][0, h] * tables["g"][0, g] * (np.isnan(row["g"]) or row["g"] == g)
                )
                for name in ("w1", "w2"):
                    chance *= 1 if np.isnan(row[name]) else tables[name][h, int(row[name])]
                joint[at, h, g] = chance * self.density(table, row, h, g)
        return joint


def by_setting(row_of):
    return {h: {g: row_of(h, g) for g in range(3)} for h in range(2)}


def of_y(chance):
    return lambda table, row, h, g: (
        1 if np.isnan(row["y"]) else chance(table, row, h, g, int(row["y"]))
    )


def noisy(table, row, h, g, y):
    causes = table[[0, *[1] * h, *[1 + g] * (g > 0)]]
    return causes[:, : y + 1].sum(axis=1).prod() - causes[:, :y].sum(axis=1).prod()


def negative_binomial(table, row, h, g, y):
    mean, dispersion = table[3 * h + g]
    return stats.nbinom.pmf(y, 1 / dispersion, 1 / (1 + mean * dispersion))


def logit(table, row, h, g, y):
    return special.softmax([1, h, g == 1, g == 2, row["age"]] @ table)[y]


def normal(columns):
    def density(table, row, h, g):
        cells, width = table[3 * h + g], len(columns)
        covariance = np.diag(cells[width : 2 * width])
        if len(cells) > 2 * width:
            covariance[np.triu_indices(width, 1)] = cells[2 * width :]
            covariance += np.triu(covariance, 1).T
        values = np.array([row[name] for name in columns])
        seen = ~np.isnan(values)
        if not seen.any():
            return 1
        return stats.multivariate_normal.pdf(
            values[seen], cells[:width][seen], covariance[seen][:, seen]
        )

    return density


def gaussians(covariance, shared, parameters):
    def row(h, g):
        size, mean = 1 if shared else 1 + h / 2, [3 * h + g, 2 * h - g, h + 10]
        if covariance == "diagonal":
            return {"mean": mean, "variance": [size, size / 2, size]}
        return {
            "mean": mean,
            "covariance": size * np.array([[1, 0.6, -0.3], [0.6, 1, 0], [-0.3, 0, 0.5]]),
        }

    keys = {"columns": list("abc"), "covariance": covariance, "shared_covariance": shared}
    return Case({"family": "gaussian", "table": by_setting(row), **keys}, normal("abc"), parameters)


CASES = {
    "categorical": Case(
        {
            "states": 2,
            "table": by_setting(lambda h, g: [0.9 - 0.6 * h - g / 10, 0.1 + 0.6 * h + g / 10]),
        },
        of_y(lambda table, row, h, g, y: table[3 * h + g, y]),
        6,
    ),
    "binomial": Case(
        {
            "family": "binomial",
            "trials": "n",
            "table": by_setting(lambda h, g: 0.1 + h / 2 + g / 10),
        },
        of_y(lambda table, row, h, g, y: stats.binom.pmf(y, row["n"], table[3 * h + g, 1])),
        6,
    ),
    "poisson": Case(
        {"family": "poisson", "table": by_setting(lambda h, g: 0.5 + 4 * h + g)},
        of_y(lambda table, row, h, g, y: stats.poisson.pmf(y, table[3 * h + g, 0])),
        6,
    ),
    "negative-binomial": Case(
        {
            "family": "negative-binomial",
            "table": by_setting(
                lambda h, g: {"mean": 1 + 3 * h + g / 2, "dispersion": 0.5 - h / 4}
            ),
        },
        of_y(negative_binomial),
        12,
    ),
    "gaussian": Case(
        {"family": "gaussian", "table": by_setting(lambda h, g: [4 * h + g, 1 + h])},
        normal("y"),
        12,
    ),
    "gaussian full": gaussians("full", False, 54),
    "gaussian diagonal": gaussians("diagonal", False, 36),
    "gaussian shared full": gaussians("full", True, 24),
    "gaussian shared diagonal": gaussians("diagonal", True, 21),
    "noisy-or": Case(
        {
            "family": "noisy-or",
            "states": 2,
            "table": {"leak": 0.05, "h": 0.8, "g=1": 0.1, "g=2": 0.3},
        },
        of_y(noisy),
        4,
    ),
    "noisy-max": Case(
        {
            "family": "noisy-max",
            "states": 3,
            "table": {
                "leak": [0.9, 0.07, 0.03],
                "h": [0.1, 0.2, 0.7],
                "g=1": [0.7, 0.2, 0.1],
                "g=2": [0.5, 0.4, 0.1],
            },
        },
        of_y(noisy),
        8,
    ),
    "logit": Case(
        {
            "family": "logit",
            "states": 3,
            "parents": ["h", "g", "age"],
            "table": {
                "intercept": [0, -1, -1],
                "h=1": [0, 1.5, 3],
                "g=1": [0, 0.5, 0],
                "g=2": [0, -0.5, 1],
                "age": [0, 0.05, -0.05],
            },
        },
        of_y(logit),
        10,
    ),
}
