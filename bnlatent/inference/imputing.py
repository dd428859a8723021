"""Filling a frame's blanks from the posterior."""

import numpy as np
import pandas as pd

from bnlatent.data.coding import Coded
from bnlatent.data.filling import filled, filled_numbers
from bnlatent.data.rows import Rows
from bnlatent.inference.observing import observations, uses
from bnlatent.inference.scoring import posteriors
from bnlatent.network.network import Network
from bnlatent.support.arrays import Bools, Floats


def imputed(coded: Coded) -> pd.DataFrame:
    network, rows, places = coded.network, coded.rows, coded.places
    blanks = {name: ~rows.seen(name) for name in (*rows.codes, *coded.empty_columns)}
    blanks |= {
        name: np.asarray(np.isnan(values).any(axis=1)) for name, values in rows.numbers.items()
    }
    blanks = {name: blank for name, blank in blanks.items() if blank.any()}
    found = posteriors(network, rows, blanks, coded.labels)
    result = coded.columns.frame.copy()
    for name, blank in blanks.items():
        node = network[name]
        positions = [
            at for each in node.columns if (at := coded.columns.position(each)) is not None
        ]
        if node.is_numeric:
            given, values = rows.numbers[name][places], rows.numbers[name].copy()
            values[blank] = expected_values(network, rows, name, blank, found[name])
            values = values[places].round() if node.family.is_whole else values[places]
            for at, new, old in zip(positions, values.T, given.T, strict=False):
                result.isetitem(at, filled_numbers(result.iloc[:, at], np.isnan(old), new).array)
        else:
            best = np.zeros(len(rows), np.int32)
            best[blank] = found[name].argmax(axis=1)
            wanted, at = blank[places], positions[0]
            column = filled(result.iloc[:, at], wanted, best[places][wanted], network.states(name))
            result.isetitem(at, column.array)
    return result


def expected_values(
    network: Network, rows: Rows, name: str, wanted: Bools, chances: Floats
) -> Floats:
    """A numeric node's means in some rows, given the chances of its open parents' settings."""
    node = network[name]
    rows, values = rows.with_previous(node.previous), np.empty((len(chances), len(node.columns)))
    for key, active in uses(node, rows):
        chosen, shape = wanted if active is None else wanted & active, network.shape(name, key)
        seen = observations(node, key, rows, chosen)
        if len(seen):
            own = (
                chances[chosen[wanted]]
                .reshape(len(seen), seen.open_settings(shape), -1)
                .sum(axis=2)
            )
            values[chosen[wanted]] = node.family.expected(
                network.values(name, key), shape, seen, own
            )
    return values
