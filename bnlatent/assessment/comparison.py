"""Networks side by side: by their size, and with data by how well they fit it."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from bnlatent.data.coding import marked_where_present
from bnlatent.data.description import Weights, described, takes_data
from bnlatent.learning.options import FIT_OPTIONS, FitOptions, takes_options
from bnlatent.network.counting import count
from bnlatent.network.network import AnyNetwork, BayesNet, require_network
from bnlatent.support.errors import BnlatentError


@takes_options
@takes_data
def compare(
    networks: Sequence[AnyNetwork] | Mapping[str, AnyNetwork],
    data: pd.DataFrame | None = None,
    weights: Weights = None,
    *,
    folds: int = 5,
    **keywords: Any,
) -> pd.DataFrame:
    """Set networks side by side. With data, fit and score each.

    Parameters
    ----------
    networks : list or dict of Network
        They must model the same observed columns.
    data : DataFrame, optional
        From pandas or Polars; or an Arrow table.
    folds : int
        Of the cross-validation; 0 leaves it out.
    prior, seed, starts, accelerate, max_iter, tol, method, progress
        As in `fit`, for every fit that is made.
    **description

    Returns
    -------
    DataFrame
        A row for each network, with its parameters; and with data its log-likelihood, AIC, BIC and
        the log-likelihood of held-out rows.

    Examples
    --------
    >>> bl.compare([bl.example("heart-direct"), bl.example("heart-hidden")])["parameters"].tolist()
    [27, 17]
    """
    options, description = FitOptions().taking(keywords)
    given = described(FIT_OPTIONS, weights=weights, **description)
    named = by_name(networks)
    rows: list[dict[str, Any]]
    if data is None:
        rows = [
            {"nodes": len(each.nodes), "hidden": len(each.hidden), "parameters": count(each).total}
            for each in (marked_where_present(named, given)).values()
        ]
    else:
        from bnlatent.assessment.held_out import scored

        rows = scored(named, data, given, folds, options)
    index = pd.Index(list(named), name="network")
    frame = pd.DataFrame(rows, index, dtype=object)
    return frame.infer_objects() if max(frame["parameters"]) < 2**63 else frame


def by_name(networks: Sequence[AnyNetwork] | Mapping[str, AnyNetwork]) -> dict[str, BayesNet]:
    if not isinstance(networks, Sequence | Mapping) or not networks:
        raise BnlatentError("Give a list of networks, such as [direct, hidden].")
    if isinstance(networks, Mapping):
        return {name: require_network(network) for name, network in networks.items()}
    named: dict[str, BayesNet] = {}
    for number, network in enumerate(map(require_network, networks), 1):
        name = network.name or f"network {number}"
        named[f"{name} ({number})" if name in named else name] = network
    return named
