"""What changed between two networks of the same structure, row by row."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnlatent.data.coding import code, marked
from bnlatent.data.description import Description, Weights, described, takes_data
from bnlatent.data.states import match_states
from bnlatent.factors.components import components
from bnlatent.families import DEFAULT
from bnlatent.learning.labels.alignment import aligned
from bnlatent.learning.labels.symmetry import state_groups
from bnlatent.learning.model import Model
from bnlatent.network.network import AnyNetwork, BayesNet, require_network
from bnlatent.network.node import Block
from bnlatent.parameters.layout import Layout, theta_of
from bnlatent.queries.impossible import impossible_row_error
from bnlatent.support.arrays import Floats, Ints
from bnlatent.support.errors import BnlatentError, listing


@takes_data
def diff(
    a: AnyNetwork,
    b: AnyNetwork,
    data: pd.DataFrame | None = None,
    weights: Weights = None,
    **description: Any,
) -> pd.DataFrame:
    """A row for each row of each table, with b's hidden states matched to a's.

    Parameters
    ----------
    a, b : Network
        With tables, and with the same nodes and arcs.
    data : DataFrame, optional
        Adds `expected_count`, the weight behind each row under b.
    **description

    Returns
    -------
    DataFrame
        `distance` is the total variation of probabilities, and otherwise the largest change. The
        cell that changed most is `parameter`, with its values `a` and `b`. `attrs["states"]` maps
        a's hidden states to b's.

    Examples
    --------
    >>> truth = bl.example("heart-truth")
    >>> fitted = bl.fit(truth, bl.sample(truth, 1000)).network
    >>> bl.diff(truth, fitted).columns.tolist()
    ['distance', 'parameter', 'a', 'b']
    """
    a, b = require_network(a), require_network(b)
    for network in (a, b):
        network.require_tables()
    _require_same_structure(a, b)
    given = described(weights=weights, **description)
    a, b = (marked(network, given.hidden, given.observed) for network in (a, b))
    hidden = [name for name in a.order if a[name].hidden or b[name].hidden]
    a, b = _in_common_form(marked(a, hidden), marked(b, hidden))
    orders = {name: _state_order(a, b, name) for name in a}
    layout = Layout(a.blocks())
    before = theta_of(a, a.modelled)
    after = np.concatenate([_rearranged(a, b, block, orders).ravel() for block in a.blocks()])
    groups = state_groups(a, layout, hidden)
    after, found = aligned(
        groups, after, np.ones(layout.size), before, _scale(layout, before, after)
    )
    counts = None
    if data is not None:
        renamed = a.with_tables(layout.tables(after))
        counts = _expected_counts(renamed, layout, data, given)
    parts = [_compared(block, layout, before, after, counts) for block in a.blocks()]
    table = pd.DataFrame({key: np.concatenate([part[key] for part in parts]) for key in parts[0]})
    table = table.set_index(["node", "given"])
    table.attrs["states"] = {
        name: dict(
            zip(a.states(name), np.array(b.states(name))[orders[name][order]].tolist(), strict=True)
        )
        for group, order in found.items()
        for name in group.nodes
    }
    return table


def _require_same_structure(a: BayesNet, b: BayesNet) -> None:
    if lone := sorted(set(a) ^ set(b)):
        raise BnlatentError(f"diff needs the same nodes, but only one has {listing(lone)}.")
    for name in a:
        ours, theirs = ((set(n.conditions()), n.input, n.holds_numbers) for n in (a[name], b[name]))
        if ours != theirs:
            raise BnlatentError(
                f"Node {name!r} has other parents, or is of another kind, in the second network, "
                "so its rows do not correspond. Use compare."
            )


def _in_common_form(a: BayesNet, b: BayesNet) -> tuple[BayesNet, BayesNet]:
    """Without what they know, without ties that they do not share, and with full tables where
    their families or the order of a family's terms differ."""
    unlike = [
        name
        for name in a
        if a[name].family != b[name].family
        or not (a[name].family.rows_are_settings or a.shape(name) == b.shape(name))
    ]
    for name in (name for name in unlike if a[name].holds_numbers):
        raise BnlatentError(f"Node {name!r} has another family in the second network. Use compare.")
    keeps_ties = a.ties == b.ties and not unlike

    def plain(network: BayesNet, name: str) -> Any:
        node = replace(network[name] if keeps_ties else network.untied(name), knowledge={})
        tables: Any = {k: network.as_categorical(name, k) for k in node.keys if name in unlike}
        return replace(node, family=DEFAULT, **tables) if tables else node

    return BayesNet(plain(a, name) for name in a), BayesNet(plain(b, name) for name in b)


def _state_order(a: BayesNet, b: BayesNet, name: str) -> Ints:
    """Where each of a's states is among b's."""
    ours, theirs = a.states(name), b.states(name)
    order = match_states(ours, theirs).astype(np.intp) if ours else np.zeros(0, np.intp)
    if sorted(order) == list(range(len(theirs))):
        return order
    if len(ours) != len(theirs) or not a[name].hidden:
        raise BnlatentError(
            f"Node {name!r} has the states {listing(ours)} in one network and {listing(theirs)} "
            "in the other, so its rows do not correspond."
        )
    return np.arange(len(ours))


def _rearranged(a: BayesNet, b: BayesNet, block: Block, orders: dict[str, Ints]) -> Floats:
    """b's table with its parents and states in a's order."""
    table = b.values(*block.id)
    if not block.family.rows_are_settings:
        return table
    ours, theirs = (network[block.owner].conditions(block.key) for network in (a, b))
    table = table.reshape(*b.shape(*block.id).parent_sizes, -1)
    table = table.transpose(*map(theirs.index, ours), len(ours))
    columns = orders[block.owner] if block.shape.states else np.arange(table.shape[-1])
    return np.asarray(table[np.ix_(*(orders[name] for name, _ in ours), columns)])


def _scale(layout: Layout, before: Floats, after: Floats) -> Floats:
    scale = np.ones(layout.size)
    for key, block in layout.blocks.items():
        if not block.holds_chances:
            spans = np.ptp(np.vstack([layout.table(before, key), layout.table(after, key)]), axis=0)
            layout.table(scale, key)[:] = np.where(spans > 0, spans, 1)
    return scale


def _expected_counts(
    network: BayesNet, layout: Layout, data: pd.DataFrame, description: Description
) -> Floats:
    coded, counts = code(network, data, description), np.zeros(layout.size)
    for component in components(network, coded.rows):
        model = Model.of(network, coded.rows, component)
        iterate = model.iterate_at(model.space.given())
        if iterate.log_likelihood == -np.inf:
            raise impossible_row_error(network, coded.rows, coded.labels)
        counts[layout.positions(model.layout.spans)] = iterate.row_counts
    return counts


def _compared(
    block: Block, layout: Layout, before: Floats, after: Floats, counts: Floats | None
) -> dict[str, Any]:
    old, new = layout.table(before, block.id), layout.table(after, block.id)
    changes, rows = np.abs(new - old), np.arange(len(old))
    # Of two cells that changed alike, the later state is the one that people speak of.
    most = (changes * (1 + 1e-9 * np.arange(old.shape[1]))).argmax(axis=1)
    figures = {
        "node": np.full(len(old), block.title, object),
        "given": np.array(block.row_names(), object),
        "distance": block.family.distances(old, new),
        "parameter": np.array(block.family.columns(block.shape), object)[most],
        "a": old[rows, most],
        "b": new[rows, most],
    }
    if counts is not None:
        figures["expected_count"] = layout.table(counts, block.id)[:, 0]
    return figures
