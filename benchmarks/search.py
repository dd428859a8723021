"""Does the default fit find the best optimum, and how soon? Takes about half an hour."""

import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from stepmix import StepMix
from timing import seconds, show, timed
from workload import standard, without_tables

import bnlatent as bl

HIDDEN_SHARES = [0.1, 0.25, 0.15, 0.2, 0.25]
PLAIN_TOL = 1e-6
"""A thousand times looser than the default, under which plain EM would take far longer still."""


def task(name, seed):
    truth, data = standard(name, 5000, seed, HIDDEN_SHARES[seed])
    network, quiet = without_tables(truth), {"progress": False}
    yardstick = bl.fit(truth, data, starts=1, **quiet).log_likelihood
    fit, ours = timed(lambda: bl.fit(network, data, **quiet))
    settings = {"starts": 1, "accelerate": False, "tol": PLAIN_TOL, **quiet}
    runs = [timed(lambda s=s: bl.fit(network, data, seed=s, **settings)) for s in range(10)]
    return [
        name,
        len(truth.hidden),
        fit.log_likelihood - yardstick,
        max(run.log_likelihood for run, _ in runs) - yardstick,
        ours,
        ours / float(np.mean([time for _, time in runs])),
    ]


def election(path):
    data = pd.read_csv(path).iloc[:, :12]
    nodes = {"class": {"hidden": True, "states": 7}} | {
        name: {"parents": ["class"]} for name in data
    }
    network = bl.Network.from_dict({"nodes": nodes})
    codes = data.apply(lambda column: pd.Series(pd.factorize(column)[0]).where(column.notna()))
    peer = StepMix(7, measurement="categorical_nan", n_init=30, random_state=0, progress_bar=0)
    theirs = seconds(lambda: peer.fit(codes))
    fit, ours = timed(lambda: bl.fit(network, data))
    rows = [["StepMix, 30 starts", float(peer.score(codes)) * len(data), theirs, 1.0]]
    rows.append(["bnlatent", fit.log_likelihood, ours, theirs / ours])
    show("election, 7 classes", ["", "log-likelihood", "s", "ratio"], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    bl.fit(bl.example("heart-hidden"), bl.sample(bl.example("heart-truth"), 100))
    if reference := os.environ.get("BNLATENT_REFERENCE"):
        election(Path(reference) / "data" / "election.csv")
    names = ["alarm", "insurance", "hepar2", "win95pts"]
    rows = [task(name, seed) for name in names for seed in range(5)]
    header = ["network", "hidden", "default", "best of ten", "s", "in plain runs"]
    show("Log-likelihood above that of EM from the generating tables", header, rows)
