"""Puts the rows of a long frame in order: sequence by sequence, and step by step."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from bnlatent.data.columns import Columns, cell_error, numbers_of, row_name
from bnlatent.data.rows import Rows
from bnlatent.data.states import distinct_values, is_missing
from bnlatent.support.arrays import BLANK, Bools, Floats, Ints
from bnlatent.support.errors import BnlatentError

SequenceKey: TypeAlias = str | bool | None

_MOST_ADDED_STEPS = 20_000_000


@dataclass(frozen=True)
class Steps:
    """How the engine's rows, which are steps, relate to the frame's."""

    ids: pd.Index
    first: Bools
    sources: Ints
    """For each step the frame's row, or for a step without one the row before."""
    is_given: Bools
    places: Ints
    """For each of the frame's rows its step."""

    def totals(self, values: Floats) -> Floats:
        return np.bincount(self.first.cumsum() - 1, values, len(self.ids))

    def arranged(self, rows: Rows) -> Rows:
        taken = rows.take(self.sources)
        for codes in taken.codes.values():
            codes[~self.is_given] = BLANK
        for numbers in (*taken.numbers.values(), *taken.extras.values()):
            numbers[~self.is_given] = np.nan
        return Rows(taken.weights, taken.codes, taken.numbers, taken.extras, self.first)

    def shared(self, values: Any, is_known: Bools) -> tuple[Any, Bools]:
        """For each step, its sequence's value, and whether all that are known agree on one."""
        starts, owners = np.flatnonzero(self.first), self.first.cumsum() - 1
        low = np.minimum.reduceat(np.where(is_known, values, np.inf), starts)
        high = np.maximum.reduceat(np.where(is_known, values, -np.inf), starts)
        return low[owners], (low == high)[owners]


def steps_of(
    columns: Columns, sequence: SequenceKey, time: str | None, droppable: Bools, ahead: int
) -> Steps:
    """Sequences come in order of first appearance, each with `ahead` empty steps at its end.
    A `droppable` row that has no id or time is left out."""
    count = len(columns.frame)
    owners, ids = np.zeros(count, np.intp), pd.RangeIndex(min(count, 1), name="sequence")
    named: pd.Index = ids
    if sequence is not True:
        owners, named = _owners(
            columns.required(str(sequence), " to take sequences from"), droppable
        )
    times, are_whole = np.arange(count, dtype=float), False
    if time is not None:
        times, are_whole = _times(columns.required(time, " to take times from"), droppable)
    kept = np.flatnonzero((owners >= 0) & ~np.isnan(times))
    order = kept[np.lexsort((times[kept], owners[kept]))]
    begins, gaps = np.diff(owners[order], prepend=-1) != 0, np.diff(times[order], prepend=0)
    for at in np.flatnonzero(~begins & (gaps == 0))[:1]:
        earlier = row_name(columns.frame.index, order[at - 1])
        problem = f"repeats the time of {earlier} in the same sequence. Keep one row for each step."
        raise cell_error(columns.required(str(time), ""), order[at], problem)
    lengths = np.where(np.roll(begins, -1), 1 + ahead, np.roll(gaps, -1) if are_whole else 1)
    if lengths.sum() - len(order) > _MOST_ADDED_STEPS:
        raise BnlatentError(
            f"skipped times and forecasts would add over {_MOST_ADDED_STEPS:,} empty steps. Whole "
            "numbers count steps, so number the steps from 1, or give the times as dates."
        )
    lengths = lengths.astype(np.intp)
    at = lengths.cumsum() - lengths
    first, is_given = np.zeros((2, lengths.sum()), bool)
    first[at[begins]], is_given[at] = True, True
    places = np.full(count, -1)
    places[order] = at
    return Steps(named[owners[order[begins]]], first, order.repeat(lengths), is_given, places)


def _owners(column: "pd.Series[Any]", droppable: Bools) -> tuple[Ints, pd.Index]:
    owners, ids = pd.factorize(column)
    if not pd.api.types.is_numeric_dtype(ids):
        texts = pd.Index(
            [each.strip() or None if type(each) is str else each for each in ids.tolist()]
        )
        merged, ids = pd.factorize(texts)
        owners = np.append(merged, -1)[owners]
    if ((owners < 0) & ~droppable).any():
        position = int(((owners < 0) & ~droppable).argmax())
        raise cell_error(column, position, "stands where a sequence's id must be. Fill it in.")
    return owners, pd.Index(ids, name=column.name)


def _times(column: "pd.Series[Any]", droppable: Bools) -> tuple[Floats, bool]:
    """Numbers in the order of time, and whether they count steps."""
    try:
        if column.dtype.kind in "Mm" or getattr(column.dtype, "ordered", False):
            raise BnlatentError
        times = numbers_of(column)
        are_whole = bool((np.isnan(times) | (times == times.round())).all())
    except BnlatentError:
        ranks = pd.factorize(_sortable(column), sort=True)[0]
        times, are_whole = np.where(ranks < 0, np.nan, ranks), False
    if (np.isnan(times) & ~droppable).any():
        position = int((np.isnan(times) & ~droppable).argmax())
        raise cell_error(column, position, "stands where a time must be. Fill it in.")
    return times, are_whole


def _sortable(column: "pd.Series[Any]") -> Any:
    is_period = isinstance(column.dtype, pd.PeriodDtype)
    if column.dtype.kind in "Mm" or is_period or getattr(column.dtype, "ordered", False):
        return column
    positions, texts, _ = distinct_values(column)
    stripped = pd.Index([text.strip() for text in texts])
    dates = pd.to_datetime(stripped, format="ISO8601", errors="coerce", utc=True)
    wrong = np.append(dates.isna() & ~np.array([*map(is_missing, texts)], bool), False)[positions]
    if wrong.any():
        problem = "is no time. Use numbers, dates such as 2024-01-31, or an ordered categorical."
        raise cell_error(column, int(wrong.argmax()), problem)
    return dates.array.take(positions, allow_fill=True)
