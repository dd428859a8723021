"""Log-likelihoods and posteriors of coded rows, by component and with equal rows merged."""

import bisect
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bnlatent.data.frames import row_name
from bnlatent.data.rows import Rows
from bnlatent.engine.exact.inference import ExactInference
from bnlatent.factors.components import Component, components
from bnlatent.factors.graph import FactorGraph
from bnlatent.network.network import Network
from bnlatent.support.arrays import BLANK, Bools, Floats, Ints
from bnlatent.support.errors import BnlatentError, listing
from bnlatent.support.machine import in_parallel

_TABLES = "the network's tables"
_MOST_LISTED = 20
_FLOOR_NOISE = 1e-200  # what the sweeps' floor can leave on an impossible state


def _distinct(network: Network, rows: Rows, component: Component) -> tuple[Rows, Ints | slice]:
    merged, places = component.rows(network, rows)
    return replace(merged, weights=np.broadcast_to(1.0, len(merged))), places


def _component_log_likelihoods(network: Network, rows: Rows, nodes: list[str]) -> Floats:
    engine = ExactInference(FactorGraph(network, rows, nodes))
    return engine.row_log_likelihoods(engine.layout.theta_of(network))


def row_log_likelihoods(network: Network, rows: Rows) -> Floats:
    def score(component: Component) -> tuple[Floats, Ints | slice]:
        merged, places = _distinct(network, rows, component)
        return _component_log_likelihoods(network, merged, component.nodes), places

    total = np.zeros(len(rows))
    for component in components(network, rows, tied=False) if len(rows) else ():
        scores, places = score(component)
        total += scores[places]
    return total


def posteriors(
    network: Network,
    rows: Rows,
    wanted: Mapping[str, Bools | None],
    index: pd.Index | None,
    nodes: list[str] | None = None,
    filtered: bool = False,
    maximised: bool = False,
) -> dict[str, Floats]:
    """Each wanted node's (row, state) posterior, in the rows marked or else in all.

    With `maximised`, all of a row's weight goes to the jointly most probable states.
    """
    found = {name: np.zeros((0, len(network.states(name)) or 1)) for name in wanted}

    def infer(component: Component) -> float:
        names = [name for name in component.nodes if name in wanted]
        if not names and all(network.values(*b.id).all() for b in network.blocks(component.nodes)):
            return 0.0  # nothing to report, and no zero that could make a row impossible
        merged, places = _distinct(network, rows, component)
        graph, asked = FactorGraph(network, merged, component.nodes, names, filtered), {}
        for name in names:
            marked, active = wanted[name], np.zeros(len(merged), bool)
            chosen = np.arange(len(merged))[places][slice(None) if marked is None else marked]
            active[chosen] = True
            asked[name] = graph.probe(name, active), (active.cumsum() - 1)[chosen]
        if maximised:
            graph.maximise(names)
        expectation = ExactInference(graph).expect(graph.layout.theta_of(network), keep_plan=False)
        if expectation.log_likelihood > -np.inf:
            for name, (probe, slots) in asked.items():
                probe.flows[probe.flows < _FLOOR_NOISE] = 0
                totals = probe.flows @ np.ones(probe.size)
                found[name] = (probe.flows / totals[:, None]).take(slots, axis=0)
        return expectation.log_likelihood

    if len(rows) and sum(in_parallel(infer, components(network, rows, False, nodes))) == -np.inf:
        raise impossible_row_error(network, rows, index)
    return found


def impossible_rows(network: Network, rows: Rows, index: pd.Index) -> str:
    """The rows, or the sequences, that have probability 0, as a list in words."""
    wrong = np.flatnonzero((row_log_likelihoods(network, rows) == -np.inf) & (rows.weights > 0))
    wrong = wrong[np.unique(rows.cases[wrong], return_index=True)[1]]
    more = f" and {len(wrong) - _MOST_LISTED:,} more" * (len(wrong) > _MOST_LISTED)
    return ", ".join(row_name(index, at) for at in wrong[:_MOST_LISTED]) + more


def impossible_row_error(
    network: Network, rows: Rows, index: pd.Index | None, cause: str = _TABLES
) -> BnlatentError:
    """Names the first impossible row, and the first node at which its probability reaches zero."""
    position = int((row_log_likelihoods(network, rows) == -np.inf).argmax())
    begun = position if rows.first is None else int(np.flatnonzero(rows.first[: position + 1])[-1])
    order = network.modelled

    def is_impossible(step: int, last: int) -> bool:
        """Whether it is by a step, of which only the nodes up to one are seen."""
        part = rows.take(np.arange(begun, step + 1))
        for later in order[last + 1 :]:
            if later in part.numbers or later in part.codes:
                values = part.numbers.get(later, part.codes.get(later, part.weights))
                values[-1] = np.nan if later in part.numbers else BLANK
        return bool(_component_log_likelihoods(network, part, order).sum() == -np.inf)

    steps, nodes = range(begun, position), range(len(order) - 1)
    position = begun + bisect.bisect_left(
        steps, True, key=lambda step: is_impossible(step, len(order))
    )
    name = order[bisect.bisect_left(nodes, True, key=lambda last: is_impossible(position, last))]
    row = rows.take(slice(position, position + 1))
    is_numeric = network[name].is_numeric
    value = (
        f"{row.numbers[name][0, 0]:g}" if is_numeric else network.states(name)[row.codes[name][0]]
    )
    above = network.nodes if network.is_dynamic else network.ancestors([name])
    held = [b for b in network.blocks(above) if b.has_fixed_zeros]
    if held and cause != _TABLES:
        cause = f"the `fixed` or bounded cells of {listing(repr(block.owner) for block in held)}"
    where = "the evidence" if index is None else row_name(index, position)
    every = "" if index is None else impossible_rows(network, rows, index)
    return BnlatentError(
        f"{where} is impossible: {cause} give {name}={value} probability 0 together with its other "
        f"values. Correct the values, or remove the zero at or above node {name!r}."
        + f" All such rows: {every}."
        * (", " in every.replace(where, ""))
    )
