"""From a frame to coded rows, and to the network as that data completes it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnlatent.data.columns import Columns, cell_error, numbers_of, row_name
from bnlatent.data.completing import with_states
from bnlatent.data.inputs import fill_inputs, with_new_ids
from bnlatent.data.rows import Rows
from bnlatent.data.sequences import SequenceKey, Steps, steps_of
from bnlatent.data.states import (
    UNKNOWN,
    Distinct,
    distinct_values,
    is_missing,
    match_states,
)
from bnlatent.network.network import Network, require_network
from bnlatent.network.node import Node
from bnlatent.support.arrays import BLANK, Bools, Floats, Ints
from bnlatent.support.errors import BnlatentError, listing, warn
from bnlatent.support.machine import in_parallel

Weights: TypeAlias = str | ArrayLike | None
Names: TypeAlias = str | Iterable[str]

HIDING = "If the node is never observed, mark it `hidden: true` or name it in hidden= (--hide)."

_THREADED_ROWS = 20_000


@dataclass(frozen=True)
class Coded:
    network: Network
    """With every node's states, and with the nodes that are hidden in this data marked so."""
    rows: Rows
    columns: Columns
    empty_columns: tuple[str, ...]
    """Nodes, hidden or not, that have a column without values."""
    steps: Steps | None

    @property
    def places(self) -> Ints | slice:
        """Where the frame's rows are among the coded ones."""
        return self.steps.places if self.steps else slice(None)

    @property
    def labels(self) -> pd.Index:
        """For errors, the frame's label of each coded row."""
        return self.index[self.steps.sources] if self.steps else self.index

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
    sequence: SequenceKey = None,
    time: str | None = None,
    ahead: int = 0,
) -> Coded:
    """Code a frame. The columns of `optional` nodes may be absent.

    `needs_inputs` says that something is to be worked out for every row, even an empty one.
    `quiet` is for a first look at the data, which warns of nothing and needs no sequences.
    """
    network, hide = marked(network, (), observed), as_names(hidden)
    if not quiet:
        check_sequence(network, sequence, time)
    columns, spared = Columns(data, network.columns), {*hide, *as_names(optional)}
    found = {node.name: _found(node, columns, node.name in spared) for node in network.declared()}
    discrete = {
        n: each[0] for n, each in found.items() if each[0] is not None and not network[n].is_numeric
    }
    each = in_parallel if len(data) > _THREADED_ROWS else map
    distinct = dict(zip(discrete, each(distinct_values, list(discrete.values())), strict=True))
    network, unused = completed(network, distinct, hide, observed, quiet)
    used = [name for name in discrete if name not in unused]
    matched = each(lambda name: _codes(network, name, discrete[name], distinct.pop(name)), used)
    codes = dict(zip(used, matched, strict=True))
    empty = [n for n in used if codes[n].max(initial=BLANK) == BLANK and not network[n].input]
    for name in empty:
        del codes[name]
    rows = _with_numbers(network, Rows(np.broadcast_to(1.0, len(data)), codes), found, columns)
    void = ~rows.any_seen(network) & (not needs_inputs)
    if weights is not None:
        rows = replace(rows, weights=_weights(weights, columns, void))
    steps = steps_of(columns, sequence, time, void, ahead) if sequence else None
    if steps:
        rows = (
            _weighted_as_wholes(steps.arranged(rows), steps, columns)
            if weights is not None
            else steps.arranged(rows)
        )
    if not quiet:
        fill_inputs(network, rows, columns, steps, needs_inputs)
    return Coded(network, rows, columns, (*empty, *(n for n in unused if not unused[n])), steps)


def completed(
    network: Network, distinct: dict[str, Distinct], hide: list[str], observed: Names, quiet: bool
) -> tuple[Network, dict[str, bool]]:
    """The network as some columns complete it, and whether each hidden one has values."""
    inputs = {n: each for n, each in distinct.items() if network[n].input and network[n].states}
    unused = {
        n: _has_values(each) for n, each in distinct.items() if network[n].hidden or n in hide
    }
    if any(unused.values()) and not quiet:
        warn(
            f"The values in column {listing(repr(name) for name in unused if unused[name])} are "
            "not used, because the node is hidden. To use them, name it in observed= (--observe)."
        )
    network = marked(with_states(network, distinct), hide, observed)
    return (with_new_ids(network, inputs, quiet) if inputs else network), unused


def check_sequence(network: Network, sequence: SequenceKey, time: str | None) -> None:
    if not sequence and (time or network.is_dynamic):
        reason = "a time orders the steps of a sequence" if time else "the network has `previous`"
        raise BnlatentError(
            f"{reason}, so say which rows form one: sequence='COLUMN' (--sequence COLUMN) for a "
            "column of ids, or sequence=True (--one-sequence) for all of them."
        )


def _weighted_as_wholes(rows: Rows, steps: Steps, columns: Columns) -> Rows:
    observes = rows.any_seen([*rows.codes, *rows.numbers])
    weights, is_constant = steps.shared(rows.weights, observes)
    for at in np.flatnonzero(observes & ~is_constant)[:1]:
        where = row_name(columns.frame.index, steps.sources[at])
        raise BnlatentError(
            f"the weights differ within the sequence at {where}. Give it one weight."
        )
    return replace(rows, weights=np.where(is_constant, weights, 0.0))


def _found(node: Node, columns: Columns, is_optional: bool) -> "list[pd.Series[Any] | None]":
    if node.hidden or (is_optional and not node.input):
        return [columns.get(name) for name in node.columns]
    can_hide = not node.input and not node.is_numeric
    remedy = HIDING * can_hide
    return [columns.required(name, "", remedy) for name in node.columns]


def _with_numbers(
    network: Network, rows: Rows, found: "dict[str, list[pd.Series[Any] | None]]", columns: Columns
) -> Rows:
    numbers, extras = {}, {}
    for node in (node for node in network.declared() if node.is_numeric):
        own, extra = found[node.name], node.family.extra_column
        blank = np.full(len(rows), np.nan)
        numbers[node.name] = np.column_stack([blank if c is None else numbers_of(c) for c in own])
        if extra:
            extras[node.name] = blank if own[0] is None else numbers_of(columns.required(extra, ""))
        wrong, problem = node.family.wrong_values(numbers[node.name], extras.get(node.name))
        if own[0] is not None and wrong.any():
            raise cell_error(own[0], int(wrong.argmax()), problem)
    return replace(rows, numbers=numbers, extras=extras)


def _has_values(column: Distinct) -> bool:
    filled = np.array([*(not is_missing(text) for text in column.texts), False])
    return bool(filled[column.positions].any())


def _codes(network: Network, name: str, column: "pd.Series[Any]", distinct: Distinct) -> Ints:
    states = network.states(name)
    matches = match_states(distinct.texts, states)
    if np.array_equal(matches, np.arange(len(matches))):
        return distinct.positions.astype(matches.dtype)
    codes = np.append(matches, matches.dtype.type(BLANK))[distinct.positions]
    if codes.min(initial=0) == UNKNOWN:
        problem = f"is not a state of {name!r}. The states are {listing(states, 20)}."
        remedy = ", or give its children a `prior` for new values" * network[name].input
        remedy = remedy or ", or name it as a blank in missing= (--missing)"
        raise cell_error(
            column, int(codes.argmin()), f"{problem} Correct it or declare it{remedy}."
        )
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
        if (count := int((~(numbers >= 0)).sum())) > 1:
            problem += f" In all, {count:,} rows lack one."
        raise cell_error(column, int((numbers >= 0).argmin()), problem)
    return numbers
