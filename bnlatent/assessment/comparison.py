"""Networks side by side: by their size, and with data by how well they fit it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from bnlatent.network.counting import count
from bnlatent.network.network import Network, require_network
from bnlatent.support.errors import BnlatentError

if TYPE_CHECKING:
    from bnlatent.data.coding import Weights
    from bnlatent.data.sequences import SequenceKey


def compare(
    networks: Sequence[Network] | Mapping[str, Network],
    data: pd.DataFrame | None = None,
    weights: "Weights" = None,
    *,
    sequence: "SequenceKey" = None,
    time: str | None = None,
    folds: int = 5,
    seed: int = 0,
    starts: int | None = None,
) -> pd.DataFrame:
    """A row for each network, with its number of parameters.

    With data, each is fitted and scored by log-likelihood, AIC, BIC and the log-likelihood of
    held-out rows in cross-validation. `folds=0` leaves out the last.
    """
    named = by_name(networks)
    rows: list[dict[str, Any]]
    if data is None:
        rows = [
            {"nodes": len(each.nodes), "hidden": len(each.hidden), "parameters": count(each).total}
            for each in named.values()
        ]
    else:
        from bnlatent.assessment.scores import scored

        rows = scored(
            named, data, folds, seed, starts, weights=weights, sequence=sequence, time=time
        )
    index = pd.Index(list(named), name="network")
    frame = pd.DataFrame(rows, index, dtype=object)
    return frame.infer_objects() if max(frame["parameters"]) < 2**63 else frame


def by_name(networks: Sequence[Network] | Mapping[str, Network]) -> dict[str, Network]:
    if isinstance(networks, Network) or not networks:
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
