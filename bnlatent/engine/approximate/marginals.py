"""Approximate posteriors, and the check that Gibbs chains have not stuck."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnlatent.data.frames import row_name
from bnlatent.data.rows import Rows
from bnlatent.engine.approximate.inference import Approximation, Gibbs, MeanField
from bnlatent.engine.methods import Method
from bnlatent.factors.components import components
from bnlatent.factors.graph import FactorGraph
from bnlatent.network.network import Network
from bnlatent.queries.sampling import generator
from bnlatent.support.arrays import Floats
from bnlatent.support.errors import BnlatentError, listing, warn

_CHAINS = 4
_DOUBTFUL, _STUCK = 0.6, 0.95
_TOLERATED_SHARE = 0.01


class Marginals(NamedTuple):
    chances: Floats
    disagreement: Floats
    """For each row, the most that two chains differ by."""


def marginals(
    network: Network, rows: Rows, nodes: list[str], wanted: Sequence[str], method: Method
) -> dict[str, Marginals] | None:
    """None if a row is impossible."""
    graph = FactorGraph(network, rows, nodes, wanted, whole_maxima=True)
    theta = graph.layout.theta_of(network)
    shared = Approximation(graph, theta, wanted)
    if method.name == "variational":
        runs = [MeanField(shared).settle(theta)]
    else:
        sampler = Gibbs(shared, generator(method.seed))
        runs = [sampler.sample(theta, -(-method.draws // _CHAINS)) for _ in range(_CHAINS)]
    if runs[0][0].log_likelihood == -np.inf:
        return None
    parts = np.split(np.array([found for _, found in runs]), shared.places[1:-1], axis=2)
    return {
        name: Marginals(part.mean(axis=0), np.ptp(part, axis=0).max(axis=1))
        for name, part in zip(wanted, parts, strict=False)
    }


def approximate_posteriors(
    network: Network, rows: Rows, wanted: Sequence[str], index: pd.Index, method: Method
) -> dict[str, Floats]:
    found = {name: np.zeros((0, len(network.states(name)))) for name in wanted}
    for component in components(network, rows, tied=False) if len(rows) else ():
        if not (names := [name for name in component.nodes if name in wanted]):
            continue
        merged, places = component.rows(network, rows)
        results = marginals(network, merged, component.nodes, names, method)
        if results is None:
            raise impossible_error(network, rows, index)
        for name, (chances, disagreement) in results.items():
            found[name], apart = chances[places], disagreement[places]
            if (apart > _STUCK).mean() > _TOLERATED_SHARE:
                raise BnlatentError(_stuck([name], float((apart > _STUCK).mean())))
            if (apart > _DOUBTFUL).any():
                warn(
                    f"Gibbs chains disagree about {name!r} in {(apart > _DOUBTFUL).sum():,} rows, "
                    f"such as {row_name(index, int(apart.argmax()))}. Raise draws (--draws)."
                )
    return found


def impossible_error(network: Network, rows: Rows, index: pd.Index) -> BnlatentError:
    start, stop, nodes = 0, len(rows), network.modelled
    while stop - start > 1:
        middle = (start + stop) // 2
        half = rows.take(slice(start, middle))
        is_possible = marginals(network, half, nodes, [], Method("gibbs", 1)) is not None
        start, stop = (middle, stop) if is_possible else (start, middle)
    return BnlatentError(
        f"{row_name(index, start)} is impossible: the network's tables give its values probability "
        "0. Correct the values, or remove the zero."
    )


def mixing_findings(network: Network, rows: Rows, nodes: list[str], hidden: list[str]) -> list[str]:
    """Tries fresh chains on some of the rows."""
    some = rows.take(slice(None, None, len(rows) // 100 + 1))
    try:
        found = marginals(network, some, nodes, hidden, Method("gibbs", 400)) or {}
    except BnlatentError as error:
        return [str(error)]
    shares = {name: float((each.disagreement > _STUCK).mean()) for name, each in found.items()}
    stuck = [name for name, share in shares.items() if share > 5 * _TOLERATED_SHARE]
    return [_stuck(stuck, max(shares.values()))] if stuck else []


def _stuck(names: list[str], share: float) -> str:
    return (
        "Gibbs chains from different starts stay in different states of "
        f"{listing(map(repr, names))}"
        f" in {share:.0%} of rows: the tables around are too nearly deterministic to sample. Fit "
        "with a prior, or use the exact method."
    )
