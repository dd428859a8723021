"""Questions that a network with tables can answer about rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bnlatent.data.coding import Coded, Names, code, marked
from bnlatent.data.filling import filled, filled_numbers
from bnlatent.data.states import UNKNOWN, match_states, text_of
from bnlatent.inference.observing import observations
from bnlatent.inference.scoring import posteriors, row_log_likelihoods
from bnlatent.network.network import Network, require_network
from bnlatent.support.errors import BnlatentError, listing


def log_likelihood(
    network: Network, data: pd.DataFrame, *, hidden: Names = (), observed: Names = ()
) -> "pd.Series[float]":
    """The log-probability of what each row observes, given its inputs; -inf if impossible."""
    coded = code(network, data, hidden=hidden, observed=observed)
    scores = row_log_likelihoods(coded.network, coded.rows)
    return pd.Series(scores, data.index, name="log_likelihood")


def posterior(
    network: Network, data: pd.DataFrame, node: str, *, hidden: Names = (), observed: Names = ()
) -> pd.DataFrame:
    """For each row, the probability of each of a node's states given what the row observes."""
    coded = code(
        network, data, hidden=hidden, observed=observed, optional=[node], needs_inputs=True
    )
    return posterior_frames(coded, [node])[node]


def posterior_frames(coded: Coded, nodes: list[str]) -> dict[str, pd.DataFrame]:
    network = coded.network
    for name in nodes:
        _require_modelled(network, name)
    found = posteriors(network, coded.rows, dict.fromkeys(nodes), coded.index)
    return {
        name: pd.DataFrame(found[name], coded.index, pd.Index(network.states(name), name=name))
        for name in nodes
    }


def impute(
    network: Network, data: pd.DataFrame, *, hidden: Names = (), observed: Names = ()
) -> pd.DataFrame:
    """A copy of the data in which each blank holds its most probable state, given its row.

    A numeric blank gets its mean, rounded if it is a count.
    """
    return imputed(code(network, data, hidden=hidden, observed=observed, needs_inputs=True))


def imputed(coded: Coded) -> pd.DataFrame:
    network, rows = coded.network, coded.rows
    blanks = {name: ~rows.seen(name) for name in (*rows.codes, *coded.empty_columns)}
    blanks |= {name: np.isnan(values).any(axis=1) for name, values in rows.numbers.items()}
    blanks = {name: blank for name, blank in blanks.items() if blank.any()}
    found = posteriors(network, rows, blanks, coded.index)
    result = coded.columns.frame.copy()
    for name, blank in blanks.items():
        node = network[name]
        places = [
            at for column in node.columns if (at := coded.columns.position(column)) is not None
        ]
        if node.is_numeric:
            values, seen = rows.numbers[name].copy(), observations(node, rows, blank)
            values[blank] = node.family.expected(
                network.values(name), network.shape(name), seen, found[name]
            )
            for at, column, given in zip(places, values.T, rows.numbers[name].T, strict=False):
                result.isetitem(
                    at, filled_numbers(result.iloc[:, at], np.isnan(given), column).array
                )
        else:
            best, states = found[name].argmax(axis=1), network.states(name)
            result.isetitem(places[0], filled(result.iloc[:, places[0]], blank, best, states).array)
    return result


def query(
    network: Network, node: str, evidence: Mapping[str, Any] | None = None
) -> "pd.Series[float]":
    """The probability of each of a node's states, given the values of some other nodes."""
    require_network(network)
    _require_modelled(network, node)
    given = {str(name): value for name, value in ({} if evidence is None else evidence).items()}
    owners = {column: each.name for each in network.declared() for column in each.columns}
    trials = set(network.columns) - set(owners)
    named = [owners.get(column) or network[column].name for column in given if column not in trials]
    for name in (name for name in named if not network[name].is_numeric):
        states, value = network.states(name), given[name]
        if value is not None and match_states([text_of(value)], states)[0] == UNKNOWN:
            raise BnlatentError(f"{value!r} is not a state of {name!r}. Use {listing(states, 20)}.")
    network = marked(network, observed=named)
    network = Network(map(network.untied, network.ancestors([node, *named])))
    if lacking := [
        each.name for each in network.declared() if each.input and each.name not in given
    ]:
        raise BnlatentError(f"Inputs have no distribution: give a value for {listing(lacking)}.")
    frame = pd.DataFrame({name: [value] for name, value in given.items()}, index=[0])
    coded = code(network, frame, optional=network.nodes, needs_inputs=True)
    found = posteriors(coded.network, coded.rows, {node: None}, None)[node][0]
    return pd.Series(found, pd.Index(network.states(node), name=node), name="probability")


def _require_modelled(network: Network, name: str) -> None:
    if network[name].input:
        raise BnlatentError(f"Node {name!r} is an input, so it has no posterior.")
    if network[name].is_numeric:
        raise BnlatentError(f"Node {name!r} holds numbers, not states. `impute` estimates them.")
