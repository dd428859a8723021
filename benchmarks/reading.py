"""Loading the largest published networks, against pgmpy's reader."""

import gzip

from pgmpy.readwrite import BIFReader
from timing import seconds, show
from workload import path_of

import bnlatent as bl


def compared(name):
    path = path_of(name)
    theirs = seconds(
        lambda: BIFReader(string=gzip.decompress(path.read_bytes()).decode()).get_model()
    )
    ours = seconds(lambda: bl.load(path), 2)
    return [name, theirs, ours, theirs / ours]


if __name__ == "__main__":
    names = ["link", "pigs", "munin", "pathfinder", "barley", "mildew", "diabetes"]
    show("Loading BIF", ["network", "s: pgmpy", "bnlatent", "ratio"], [*map(compared, names)])
