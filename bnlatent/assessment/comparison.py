"""Networks side by side: by their size, and with data by how well they fit it."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from bnlatent.data.coding import marked_where_present
from bnlatent.data.description import Weights, described, takes_data
from bnlatent.network.counting import count
from bnlatent.network.network import Network, require_network
from bnlatent.support.errors import BnlatentError


@takes_data
def compare(
    networks: Sequence[Network] | Mapping[str, Network],
    data: pd.DataFrame | None = None,
    weights: Weights = None,
    *,
    folds: int = 5,
    seed: int = 0,
    starts: int | None = None,
    **description: Any,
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
    seed, starts
        As in `fit`.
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
    given = described(weights=weights, **description)
    named = by_name(networks)
    rows: list[dict[str, Any]]
    if data is None:
        rows = [
            {"nodes": len(each.nodes), "hidden": len(each.hidden), "parameters": count(each).total}
            for each in (marked_where_present(named, given)).values()
        ]
    else:
        from bnlatent.assessment.held_out import scored

        rows = scored(named, data, given, folds, seed, starts)
    index = pd.Index(list(named), name="network")
    frame = pd.DataFrame(rows, index, dtype=object)
    return frame.infer_objects() if max(frame["parameters"]) < 2**63 else frame


def by_name(networks: Sequence[Network] | Mapping[str, Network]) -> dict[str, Network]:
    if not isinstance(networks, Sequence | Mapping) or not networks:
        raise BnlatentError("compare takes a list of networks, such as [direct, hidden].")
    for network in networks.values() if isinstance(networks, Mapping) else networks:
        require_network(network)
    if isinstance(networks, Mapping):
        return dict(networks)
    named: dict[str, Network] = {}
    for number, network in enumerate(networks, 1):
        name = network.name or f"network {number}"
        named[f"{name} ({number})" if name in named else name] = network
    return named
