"""Questions that a network with tables can answer about rows.

In all of them, `sequence` names the column of sequence ids, or is True where the frame is one
sequence, and `time` names a column that orders each sequence's rows. Given a Dask DataFrame,
`log_likelihood` and `posterior` return a lazy Dask result.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from bnlatent.data.coding import Coded, Names, as_names, code, marked
from bnlatent.data.columns import is_partitioned
from bnlatent.data.sequences import SequenceKey
from bnlatent.data.states import UNKNOWN, match_states, text_of
from bnlatent.inference.imputing import expected_values, imputed
from bnlatent.inference.methods import Method
from bnlatent.inference.scoring import posteriors, row_log_likelihoods
from bnlatent.network.network import Network, require_network
from bnlatent.support.errors import BnlatentError, listing, require_whole

Result = TypeVar("Result")


def log_likelihood(
    network: Network,
    data: pd.DataFrame,
    sequence: SequenceKey = None,
    time: str | None = None,
    *,
    hidden: Names = (),
    observed: Names = (),
) -> "pd.Series[float]":
    """The log-probability of what each row or sequence observes; -inf where it is impossible."""
    if is_partitioned(data):
        return _lazily(
            log_likelihood, network, data, sequence, time=time, hidden=hidden, observed=observed
        )
    coded = code(network, data, None, hidden, observed, sequence=sequence, time=time)
    scores = row_log_likelihoods(coded.network, coded.rows)
    if coded.steps:
        return pd.Series(coded.steps.totals(scores), coded.steps.ids, name="log_likelihood")
    return pd.Series(scores, data.index, name="log_likelihood")


def posterior(
    network: Network,
    data: pd.DataFrame,
    node: str,
    sequence: SequenceKey = None,
    time: str | None = None,
    *,
    filtered: bool = False,
    method: str = "exact",
    draws: int = 1000,
    seed: int | None = 0,
    hidden: Names = (),
    observed: Names = (),
) -> pd.DataFrame:
    """For each row, the probability of each of a node's states given what the row observes.

    In a sequence that is given all of its steps, or with `filtered` only those up to the row.
    `method` may be "variational", or "gibbs" with `draws` for each row.
    """
    how = Method(method, draws, seed)
    if is_partitioned(data):
        given = {"node": node, "time": time, "hidden": hidden, "observed": observed}
        return _lazily(
            posterior,
            network,
            data,
            sequence,
            filtered=filtered,
            method=method,
            draws=draws,
            seed=seed,
            **given,
        )
    coded = code(network, data, None, hidden, observed, [node], True, sequence=sequence, time=time)
    return posterior_frames(coded, [node], filtered, how)[node]


def posterior_frames(
    coded: Coded, nodes: list[str], filtered: bool, method: Method
) -> dict[str, pd.DataFrame]:
    network = coded.network
    for name in nodes:
        _require_states(network, name)
    if method.name == "exact":
        found = posteriors(
            network, coded.rows, dict.fromkeys(nodes), coded.labels, filtered=filtered
        )
    else:
        from bnlatent.inference.approximate.marginals import approximate_posteriors

        found = approximate_posteriors(network, coded.rows, nodes, coded.labels, method)
    return {
        name: pd.DataFrame(found[name][coded.places], coded.index, _states_index(network, name))
        for name in nodes
    }


def most_likely(
    network: Network,
    data: pd.DataFrame,
    sequence: SequenceKey = None,
    time: str | None = None,
    *,
    nodes: Names = (),
    hidden: Names = (),
    observed: Names = (),
) -> pd.DataFrame:
    """The jointly most probable states of the hidden nodes, or of `nodes`: Viterbi in a sequence.

    Other unobserved values are summed over, except those that the next step depends on.
    """
    coded = code(network, data, None, hidden, observed, nodes, True, sequence=sequence, time=time)
    return most_likely_frame(coded, as_names(nodes))


def most_likely_frame(coded: Coded, nodes: list[str]) -> pd.DataFrame:
    network = coded.network
    nodes = nodes or [
        name for name in network if network[name].hidden or name in coded.empty_columns
    ]
    if not nodes:
        raise BnlatentError("The network has no hidden node. Name the nodes that are wanted.")
    for name in nodes:
        _require_states(network, name)
    found = posteriors(network, coded.rows, dict.fromkeys(nodes), coded.labels, maximised=True)
    best = {name: found[name].argmax(axis=1)[coded.places] for name in nodes}
    columns = {n: pd.Categorical.from_codes(best[n], pd.Index(network.states(n))) for n in nodes}
    return pd.DataFrame(columns, coded.index)


def forecast(
    network: Network,
    data: pd.DataFrame,
    node: str,
    steps: int = 1,
    sequence: SequenceKey = None,
    time: str | None = None,
) -> pd.DataFrame:
    """For each sequence and each step ahead, a node's probabilities, or a numeric node's means."""
    require_whole("steps", steps, 1)
    coded = code(network, data, needs_inputs=True, sequence=sequence, time=time, ahead=steps)
    if coded.steps is None:
        raise BnlatentError(
            "A forecast continues sequences. Say which with sequence= (--sequence)."
        )
    network, ahead = coded.network, np.zeros(len(coded.rows), bool)
    ahead[np.flatnonzero(np.roll(coded.steps.first, -1))[:, None] - np.arange(steps)] = True
    index = pd.MultiIndex.from_product([coded.steps.ids, pd.RangeIndex(1, steps + 1, name="ahead")])
    if not network[node].family.is_numeric:
        _require_states(network, node)
    chances = posteriors(network, coded.rows, {node: ahead}, coded.labels)[node]
    if not network[node].is_numeric:
        return pd.DataFrame(chances, index, _states_index(network, node))
    means = expected_values(network, coded.rows, node, ahead, chances)
    if np.isnan(means).any():
        raise BnlatentError(
            f"The trials of {node!r} are not known ahead. Add rows, and use impute."
        )
    return pd.DataFrame(means, index, pd.Index(network[node].columns))


def impute(
    network: Network,
    data: pd.DataFrame,
    sequence: SequenceKey = None,
    time: str | None = None,
    *,
    hidden: Names = (),
    observed: Names = (),
) -> pd.DataFrame:
    """A copy of the data in which each blank holds its most probable state.

    A numeric blank gets its mean, rounded if it is a count.
    """
    return imputed(
        code(network, data, None, hidden, observed, (), True, sequence=sequence, time=time)
    )


def query(
    network: Network, node: str, evidence: Mapping[str, Any] | None = None
) -> "pd.Series[float]":
    """The probability of each of a node's states, given the values of some other nodes."""
    require_network(network)
    _require_states(network, node)
    if evidence is not None and not hasattr(evidence, "items"):
        raise BnlatentError('evidence must be a dictionary, such as {"test": "positive"}.')
    given = {str(name): value for name, value in ({} if evidence is None else evidence).items()}
    owners = {column: each.name for each in network.declared() for column in each.columns}
    trials = set(network.columns) - set(owners)
    named = [owners.get(column) or network[column].name for column in given if column not in trials]
    for name in (n for n in named if not network[n].is_numeric and not network[n].input):
        states, value = network.states(name), given[name]
        if value is not None and match_states([text_of(value)], states)[0] == UNKNOWN:
            raise BnlatentError(f"{value!r} is not a state of {name!r}. Use {listing(states, 20)}.")
    network.require_static("A query", "Use posterior or forecast.")
    network = marked(network, observed=named)
    network = Network(map(network.untied, network.ancestors([node, *named])))
    if lacking := [n.name for n in network.declared() if n.input and n.name not in given]:
        raise BnlatentError(f"Inputs have no distribution: give a value for {listing(lacking)}.")
    frame = pd.DataFrame({name: [value] for name, value in given.items()}, index=[0])
    coded = code(network, frame, optional=network.nodes, needs_inputs=True)
    found = posteriors(coded.network, coded.rows, {node: None}, None)[node][0]
    return pd.Series(found, _states_index(network, node), name="probability")


def _lazily(
    function: Callable[..., Result],
    network: Network,
    data: Any,
    sequence: SequenceKey,
    **given: Any,
) -> Result:
    """The same call on each partition of a Dask DataFrame."""
    from bnlatent.data.partitions import mapped

    return cast(
        Result, mapped(data, sequence, partial(function, network, sequence=sequence, **given))
    )


def _states_index(network: Network, name: str) -> pd.Index:
    return pd.Index(network.states(name), name=name)


def _require_states(network: Network, name: str) -> None:
    if network[name].input:
        raise BnlatentError(f"Node {name!r} is an input, so it has no posterior.")
    if network[name].is_numeric:
        raise BnlatentError(f"Node {name!r} holds numbers, not states. `impute` estimates them.")
