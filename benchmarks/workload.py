"""The standard workload: a published network with some nodes hidden and some cells blank."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np

import bnlatent as bl
from bnlatent.support.handles import opened


def path_of(name):
    return Path(find_spec("pgmpy").origin).parent / f"utils/example_models/{name}.bif.gz"


def standard(name, rows, seed=0, hidden_share=0.25, missing=0.1):
    """The generating network with its hidden nodes marked, and rows drawn from it."""
    network = bl.load(path_of(name))
    parents = [node for node in network if opened(network).children[node]]
    count = min(round(hidden_share * len(network.nodes)), len(parents))
    hidden = np.random.default_rng(seed).choice(parents, count, replace=False)
    truth = opened(network).changed({str(node): {"hidden": True} for node in hidden})
    return truth, bl.sample(truth, rows, seed=seed, missing=missing)


def without_tables(network):
    return opened(network).with_tables({block.id: None for block in opened(network).blocks()})
