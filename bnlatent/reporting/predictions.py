"""The input's rows and columns, with what the network says about each row beside them."""

from typing import Any

import pandas as pd

from bnlatent.data.coding import Coded
from bnlatent.data.description import Description
from bnlatent.engine.methods import Method
from bnlatent.network.network import BayesNet
from bnlatent.queries.imputing import imputed
from bnlatent.queries.questions import (
    forecast_frame,
    most_likely_frame,
    posterior_frames,
    weighted_log_likelihoods,
)
from bnlatent.support.errors import BnlatentError


def with_predictions(
    coded: Coded,
    nodes: list[str],
    impute: bool,
    score: bool,
    filtered: bool,
    jointly: bool,
    method: Method,
) -> pd.DataFrame:
    if not (nodes or impute or score):
        raise BnlatentError("the network has no hidden node. Say what to predict with --node.")
    if method.name != "exact" and (impute or score or jointly):
        raise BnlatentError(f"The {method.name} method gives only the probabilities of nodes.")
    added: dict[str, Any] = {}
    for name, frame in posterior_frames(coded, nodes, filtered, method).items() if nodes else ():
        best = frame.to_numpy().argmax(axis=1)
        added[f"{name}_predicted"] = pd.Categorical.from_codes(best, frame.columns)
        added |= {f"P({name}={state})": frame[state].to_numpy() for state in frame.columns}
    if jointly:
        added |= {
            f"{name}_predicted": best.array
            for name, best in most_likely_frame(coded, nodes).items()
        }
    if score:
        scores = weighted_log_likelihoods(coded)
        if steps := coded.steps:
            scores = steps.totals(scores)[steps.first.cumsum() - 1]
        added["sequence_log_likelihood" if steps else "log_likelihood"] = scores[coded.places]
    given = imputed(coded) if impute else coded.columns.frame
    for name in set(added) & set(given.columns):
        raise BnlatentError(f"the data already has a column {name!r}. Rename or remove it.")
    return pd.concat([given, pd.DataFrame(added, given.index)], axis=1)


def forecasts(
    network: BayesNet, data: pd.DataFrame, nodes: list[str], steps: int, description: Description
) -> pd.DataFrame:
    if not nodes:
        raise BnlatentError("the network has no hidden node. Say what to forecast with --node.")
    frames = [forecast_frame(network, data, name, steps, description) for name in nodes]
    for name, frame in zip(nodes, frames, strict=True):
        if not network[name].holds_numbers:
            frame.columns = pd.Index([f"P({name}={state})" for state in frame.columns])
    return pd.concat(frames, axis=1).reset_index()
