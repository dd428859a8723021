"""From a frame to coded rows, and to the network as that data completes it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from networkx.utils import UnionFind
from numpy.typing import ArrayLike

from bnlatent.data.columns import Columns, cell_error, numbers_of
from bnlatent.data.rows import Rows
from bnlatent.data.states import (
    UNKNOWN,
    Distinct,
    distinct_values,
    is_missing,
    match_states,
    states_from,
)
from bnlatent.network.network import Network, require_network
from bnlatent.support.arrays import BLANK, Bools, Floats, Ints
from bnlatent.support.errors import BnlatentError, listing, warn
from bnlatent.support.machine import in_parallel

Weights: TypeAlias = str | ArrayLike | None
Names: TypeAlias = str | Iterable[str]

_MOST_FOUND_STATES = 100
_THREADED_ROWS = 20_000


@dataclass(frozen=True)
class Coded:
    network: Network
    """With every node's states, and with the nodes that are hidden in this data marked so."""
    rows: Rows
    columns: Columns
    empty_columns: tuple[str, ...]
    """Nodes, hidden or not, that have a column without values."""

    @property
    def index(self) -> pd.Index:
        return self.columns.frame.index


def as_names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]


def marked(network: Network, hidden: Names = (), observed: Names = ()) -> Network:
    """The network with some nodes marked hidden and some not."""
    require_network(network)
    hide, show = as_names(hidden), as_names(observed)
    for name in set(hide) & set(show):
        raise BnlatentError(f"Node {name!r} is named as both hidden and observed. Choose one.")
    return network.changed({name: {"hidden": name in hide} for name in (*hide, *show)})


def code(
    network: Network,
    data: pd.DataFrame,
    weights: Weights = None,
    hidden: Names = (),
    observed: Names = (),
    optional: Names = (),
    needs_inputs: bool = False,
    quiet: bool = False,
) -> Coded:
    """Code a frame. The columns of `optional` nodes may be absent.

    A wholly empty row may lack its inputs and weight, unless `needs_inputs` says that something
    is to be worked out for it.
    """
    network, hide = marked(network, (), observed), as_names(hidden)
    columns = Columns(data, network)
    found = _node_columns(network, columns, {*hide, *as_names(optional)})
    each = in_parallel if len(data) > _THREADED_ROWS else map
    distinct = dict(zip(found, each(distinct_values, list(found.values())), strict=True))
    unused = [name for name in found if network[name].hidden or name in hide]
    valued = [name for name in unused if _has_values(distinct[name])]
    if valued and not quiet:
        warn(
            f"The values in column {listing(map(repr, valued))} are not used, because the node is "
            "hidden. To use them, name it in observed= (--observe)."
        )
    network = marked(_with_states(network, distinct), hide, observed)
    used = [name for name in found if name not in unused]
    matched = each(lambda name: _codes(network, name, found[name], distinct.pop(name)), used)
    codes = dict(zip(used, matched, strict=True))
    empty = [name for name in used if codes[name].max(initial=BLANK) == BLANK]
    empty = [name for name in empty if not network[name].input]
    rows = Rows(np.broadcast_to(1.0, len(data)), {n: codes[n] for n in used if n not in empty})
    void = ~rows.any_seen(used) & (not needs_inputs)
    for name in used:
        if network[name].input:
            codes[name][void] = 0  # nothing is modelled in such a row, so any state will do
            if codes[name].min(initial=0) == BLANK:
                problem = "stands where an input must have a value. Fill it in or drop the row."
                raise cell_error(found[name], int(codes[name].argmin()), problem)
    if weights is not None:
        rows = Rows(_weights(weights, columns, void), rows.codes)
    return Coded(network, rows, columns, (*empty, *(n for n in unused if n not in valued)))


def _node_columns(
    network: Network, columns: Columns, optional: set[str]
) -> "dict[str, pd.Series[Any]]":
    found = {}
    for node in network.declared():
        if node.hidden or (node.name in optional and not node.input):
            column = columns.get(node.name)
        else:
            remedy = "" if node.input else "If the node is never observed, mark it `hidden: true`."
            column = columns.required(node.name, "", remedy)
        if column is not None:
            found[node.name] = column
    return found


def _has_values(column: Distinct) -> bool:
    filled = np.array([*(not is_missing(text) for text in column.texts), False])
    return bool(filled[column.positions].any())


def _with_states(network: Network, distinct: dict[str, Distinct]) -> Network:
    """Take undeclared states from the data. Nodes that index one tied table get the same ones."""
    if all(node.states is not None for node in network.declared()):
        return network
    alike = UnionFind(network.nodes)
    for node in network.declared():
        if node.same_as:
            owner = network[node.same_as]
            for pair in zip((node.name, *node.parents), (owner.name, *owner.parents), strict=True):
                alike.union(*pair)
    groups: dict[str, list[str]] = {}
    for name in network:
        groups.setdefault(alike[name], []).append(name)
    changes: dict[str, dict[str, Any]] = {}
    for group in groups.values():
        lacking = [name for name in group if network[name].states is None]
        declared = [states for name in group if (states := network[name].states)]
        if lacking:
            states = declared[0] if declared else _found_states(network, lacking, distinct)
            changes |= {name: {"states": states} for name in lacking}
    return network.changed(changes)


def _found_states(
    network: Network, names: list[str], distinct: dict[str, Distinct]
) -> tuple[str, ...]:
    columns = [distinct[name] for name in names if name in distinct]
    states = states_from(columns)
    if not states:
        raise BnlatentError(f"node {names[0]!r} has no values to take states from. Declare them.")
    rows = sum(len(column.positions) for column in columns)
    is_like_ids = len(states) > _MOST_FOUND_STATES or len(states) > max(20, rows // 2)
    if is_like_ids and not all(network[name].input for name in names):
        raise BnlatentError(
            f"column {names[0]!r} has {len(states):,} different values ({listing(states, 3)}), "
            "like measurements or ids. Give the node a numeric `family`, make it an `input`, "
            "group the values, or declare its `states` if so many are meant."
        )
    return states


def _codes(network: Network, name: str, column: "pd.Series[Any]", distinct: Distinct) -> Ints:
    states = network.states(name)
    matches = match_states(distinct.texts, states)
    if np.array_equal(matches, np.arange(len(matches))):
        return distinct.positions.astype(matches.dtype)
    codes = np.append(matches, matches.dtype.type(BLANK))[distinct.positions]
    if codes.min(initial=0) == UNKNOWN:
        problem = f"is not a state of {name!r}. The states are {listing(states, 20)}."
        raise cell_error(column, int(codes.argmin()), f"{problem} Correct it or declare it.")
    return codes


def _weights(weights: Weights, columns: Columns, void: Bools) -> Floats:
    index = columns.frame.index
    if isinstance(weights, str):
        column = columns.required(weights, " to take weights from")
    elif np.asarray(weights).shape != (len(index),):
        raise BnlatentError(
            f"weights must name a column or hold {len(index):,} numbers, one a row."
        )
    elif isinstance(weights, pd.Series) and not weights.index.equals(index):
        if not (weights.index.is_unique and index.is_unique and index.isin(weights.index).all()):
            raise BnlatentError("weights has another index than the data. Pass its .to_numpy().")
        column = weights.reindex(index).rename("weights")
    else:
        column = pd.Series(np.asarray(weights), index, name="weights")
    numbers = numbers_of(column)
    numbers = np.where(void & np.isnan(numbers), 0.0, numbers)
    if not (numbers >= 0).all():
        problem = "is not a weight. A weight is a number that is not negative."
        raise cell_error(column, int((numbers >= 0).argmin()), problem)
    return numbers
