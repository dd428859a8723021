"""Questions that a network with tables can answer about rows."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bnlatent.data.coding import Coded, Names, code, marked
from bnlatent.data.filling import filled
from bnlatent.data.states import match_states, text_of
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
    """A copy of the data in which each blank holds its most probable state, given its row."""
    return imputed(code(network, data, hidden=hidden, observed=observed, needs_inputs=True))


def imputed(coded: Coded) -> pd.DataFrame:
    network, rows = coded.network, coded.rows
    names = [name for name in (*rows.codes, *coded.empty_columns) if not network[name].input]
    blanks = {name: ~rows.seen(name) for name in names if not rows.always_seen(name)}
    found = posteriors(network, rows, blanks, coded.index)
    result = coded.columns.frame.copy()
    for name, blank in blanks.items():
        position, states = coded.columns.position(name), network.states(name)
        assert position is not None
        column = filled(result.iloc[:, position], blank, found[name].argmax(axis=1), states)
        result.isetitem(position, column.array)
    return result


def query(
    network: Network, node: str, evidence: Mapping[str, Any] | None = None
) -> "pd.Series[float]":
    """The probability of each of a node's states, given the values of some other nodes."""
    require_network(network)
    _require_modelled(network, node)
    given = {str(name): value for name, value in ({} if evidence is None else evidence).items()}
    for name, value in given.items():
        states = network.states(name)
        if value is not None and match_states([text_of(value)], states)[0] < -1:
            raise BnlatentError(f"{value!r} is not a state of {name!r}. Use {listing(states, 20)}.")
    network = _bearing_on(marked(network, observed=given), [node, *given])
    if lacking := [
        each.name for each in network.declared() if each.input and each.name not in given
    ]:
        raise BnlatentError(f"Inputs have no distribution: give a value for {listing(lacking)}.")
    frame = pd.DataFrame({name: [value] for name, value in given.items()}, index=[0])
    coded = code(network, frame, optional=network.nodes, needs_inputs=True)
    found = posteriors(coded.network, coded.rows, {node: None}, None)[node][0]
    return pd.Series(found, pd.Index(network.states(node), name=node), name="probability")


def _bearing_on(network: Network, names: list[str]) -> Network:
    """Some nodes and their ancestors, each with a table of its own."""
    kept = set(names)
    for name in reversed(network.order):
        if name in kept:
            kept.update(network[name].parents)
    return Network(network.untied(name) for name in network if name in kept)


def _require_modelled(network: Network, name: str) -> None:
    if network[name].input:
        raise BnlatentError(f"Node {name!r} is an input, so it has no posterior.")
