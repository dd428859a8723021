"""The input's rows and columns, with what the network says about each row beside them."""

from typing import Any

import pandas as pd

from bnlatent.data.coding import Coded
from bnlatent.inference.queries import imputed, posterior_frames
from bnlatent.inference.scoring import row_log_likelihoods
from bnlatent.support.errors import BnlatentError


def with_predictions(coded: Coded, nodes: list[str], impute: bool, score: bool) -> pd.DataFrame:
    if not (nodes or impute or score):
        raise BnlatentError("the network has no hidden node. Say what to predict with --node.")
    added: dict[str, Any] = {}
    for name, frame in posterior_frames(coded, nodes).items() if nodes else ():
        best = frame.to_numpy().argmax(axis=1)
        added[f"{name}_predicted"] = pd.Categorical.from_codes(best, frame.columns)
        added |= {f"P({name}={state})": frame[state].to_numpy() for state in frame.columns}
    if score:
        added["log_likelihood"] = row_log_likelihoods(coded.network, coded.rows)
    given = imputed(coded) if impute else coded.columns.frame
    for name in set(added) & set(given.columns):
        raise BnlatentError(f"the data already has a column {name!r}. Rename or remove it.")
    return pd.concat([given, pd.DataFrame(added, given.index)], axis=1)
