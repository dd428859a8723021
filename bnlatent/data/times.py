"""A column of times: numbers, durations, or dates as people write them."""

import contextlib
import datetime
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlatent.data.frames import cell_error
from bnlatent.data.numbers import TEXT, Notation, numbers_of
from bnlatent.data.spellings import BLANK_WORDS, are_codes
from bnlatent.data.values import factorised
from bnlatent.support.arrays import Floats, Ints
from bnlatent.support.errors import BnlatentError

DAY = 86_400.0

_IN_DIGITS = r"^([0-9]{1,2})[-./] ?([0-9]{1,2})[-./] ?([0-9]{4}|[0-9]{2})\b,?(.*)$"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*"
_SHORT_YEAR = rf"[0-9]{{1,2}}[-./ ] ?([0-9]{{1,2}}|{_MONTH})[-./ ] ?[0-9]{{2}}\b.*"
_WHOLE_DATE = (
    rf"[0-9]{{4}}[-./][0-9].*|.*{_MONTH}.*\b[0-9]{{4}}\b.*|[0-9]+[- ]{_MONTH}[- ][0-9]{{2}}\b.*"
)
"""What has a year and a plain month, so that the general parser has nothing to guess."""
_RESPELLINGS = {
    r"^(?i:mon|tue|wed|thu|fri|sat|sun)[a-zA-Z]*[.,]* +": "",
    r"^([0-9]{1,2})([a-zA-Z]{3})([0-9]{4})": r"\1 \2 \3",  # Stata's 31jan2024
    r"^([0-9]{1,2})[-/]([0-9]{4})$": r"\2/\1/1",
    **{rf"^([0-9]{{4}})[- ]?[qQ]{n + 1}$": rf"\1/{3 * n + 1}/1" for n in range(4)},
}
_TIME_OF_DAY = r"[0-9]{1,2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?"
_HALF_A_CENTURY = pd.Timedelta(days=50 * 365)
_ZONE = r"(:[0-9]{2}(?:\.[0-9]+)?) ?(?:Z|UTC|[-+][0-9]{2}:?(?:[0-9]{2})?)$"
_FIRST_YEAR_OF_1900S = 69  # of two-digit years, as POSIX has it


class Times(NamedTuple):
    values: Floats
    """Numbers as they are given, or else seconds. NaN where blank."""
    is_clock: bool = False
    """Whether they are seconds."""
    dates: pd.DatetimeIndex | None = None
    """The distinct ones as a wall clock shows them, on which every day has 24 hours."""
    positions: Ints | None = None
    """Each time's among `dates`."""

    def take(self, rows: Ints) -> "Times":
        positions = None if self.positions is None else self.positions[rows]
        return self._replace(values=self.values[rows], positions=positions)

    def each(self, part: Callable[[pd.DatetimeIndex], Any]) -> Floats:
        """Some part of each date, such as its day of the month."""
        assert self.dates is not None
        return np.asarray(np.asarray(part(self.dates))[self.positions])


def times_of(
    column: "pd.Series[Any]", notation: Notation, day_first: bool | None, codes: Sequence[str]
) -> Times:
    if isinstance(column.dtype, pd.CategoricalDtype):
        if column.cat.ordered and column.cat.categories.dtype.kind not in "iufMm":
            return Times(np.where(column.cat.codes < 0, np.nan, column.cat.codes))
        column = pd.Series(np.asarray(column), column.index, name=column.name)
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind == "m":
        return Times(column.dt.total_seconds().to_numpy(float, na_value=np.nan), is_clock=True)
    if column.dtype.kind == "M":
        positions, instants = factorised(column)
        return _dated(positions, pd.DatetimeIndex(instants), pd.DatetimeIndex(instants))
    if column.dtype.kind in "iu" and column.notna().any() and not codes:
        column = column - column.min()  # nanoseconds since 1970 have more digits than a float
    if column.dtype.kind not in "iuf" and (hours := _times_of_day(column)) is not None:
        return Times(hours, is_clock=True)
    if column.dtype.kind in "iuf" or not has_dates(column):
        problem = "is no time. Use numbers, dates such as 2024-01-31, or an ordered categorical."
        return Times(numbers_of(column, notation, codes, problem))
    return _times_of_text(column, day_first, codes)


def _dated(positions: Ints, instants: pd.DatetimeIndex, written: pd.DatetimeIndex) -> Times:
    seconds = np.full(len(instants) + 1, np.nan)
    if instants.notna().any():  # from the earliest, which keeps fractions of a second exact
        seconds[:-1] = (instants - instants.min()).total_seconds()
    return Times(seconds[positions], True, written.tz_localize(None), positions)


def _times_of_day(column: "pd.Series[Any]") -> Floats | None:
    """In seconds, if that is all that the column holds."""
    first = column.dropna().iloc[:1].astype(TEXT).str.strip()
    if not first.str.fullmatch(_TIME_OF_DAY).any():
        return None
    texts = column.astype(TEXT).str.strip().replace("", None)
    if not texts.dropna().str.fullmatch(_TIME_OF_DAY).all():
        return None
    with_seconds = texts.str.replace(r"^([0-9]+:[0-9]+)$", r"\1:00", regex=True)
    return np.asarray(pd.to_timedelta(with_seconds).dt.total_seconds(), float)


def _respelled(texts: "pd.Series[str]") -> "pd.Series[str]":
    texts = texts.str.strip()
    for pattern, replacement in _RESPELLINGS.items():
        texts = texts.str.replace(pattern, replacement, regex=True)
    return texts


def has_dates(column: "pd.Series[Any]") -> bool:
    """Judged by its first values."""
    first = column.dropna().iloc[:100]
    if any(isinstance(each, datetime.date) for each in first):
        return True
    texts = _respelled(first.astype(TEXT))
    is_date = texts.str.fullmatch(_IN_DIGITS) | texts.str.fullmatch(_WHOLE_DATE)
    return bool((is_date & ~texts.str.fullmatch(r"[0-9]+\.[0-9]+")).any())


def _times_of_text(
    column: "pd.Series[Any]", day_first: bool | None, codes: Sequence[str] = ()
) -> Times:
    positions, uniques = factorised(column)
    texts = _respelled(pd.Series(uniques.astype(str), dtype=TEXT))
    is_blank = texts.str.lower().isin(BLANK_WORDS).to_numpy(bool, copy=True)
    if codes:
        is_blank |= np.array(are_codes(texts.tolist(), codes), bool)
    readings = [(each, _parsed(each)) for each in _year_first(texts.mask(is_blank, ""), day_first)]
    readings.sort(key=lambda reading: np.count_nonzero(reading[1].isna()))
    spelled, instants = readings[0]

    def refuse(marked: Any, problem: str) -> None:
        if (wrong := np.append(marked & ~is_blank, False)[positions]).any():
            raise cell_error(column, int(wrong.argmax()), problem)

    refuse(instants.isna(), "is no date, or not one like the others. Write it as 2024-01-31.")
    for _, other in readings[1:]:
        if not (other.isna() & ~is_blank).any():
            refuse(
                other != instants,
                "has two readings as a date. Say whether the day comes first: day_first=True "
                "(--day-first) or day_first=False (--month-first).",
            )
    if _span(instants) > _HALF_A_CENTURY:
        is_short = texts.str.fullmatch(_SHORT_YEAR).to_numpy(bool)
        refuse(is_short, "does not say its century. Write the years in full.")
    local = spelled.str.replace(_ZONE, r"\1", regex=True)
    written = instants if local.equals(spelled) else _parsed(local)
    return _dated(positions, instants, written)


def _year_first(texts: "pd.Series[str]", day_first: bool | None) -> "list[pd.Series[str]]":
    """The texts under each order that dates such as 01/02/24 may have."""
    if not texts.str.fullmatch(_IN_DIGITS).any():
        return [texts]
    first, second, third, rest = (part for _, part in texts.str.extract(_IN_DIGITS).items())
    orders = []
    if day_first is not False:
        orders.append((third, second, first))
    if day_first is not True:
        orders.append((third, first, second))

    def spelled(year: Any, month: Any, day: Any) -> Any:
        return (_full(year) + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + rest).fillna(
            texts
        )

    readings = [spelled(*order) for order in orders]
    if day_first is None and (third.dropna().str.len() == 2).all():
        # Most dates such as 25/01/24 could begin with the year, but they would lie decades apart.
        year_first = spelled(first, second, third)
        if _span(_parsed(year_first)) < max(_span(_parsed(each)) for each in readings):
            readings.append(year_first)
    return readings


def _span(dates: pd.DatetimeIndex) -> pd.Timedelta:
    return pd.Timedelta(dates.max() - dates.min()) if dates.notna().any() else pd.Timedelta(0)


def _full(years: "pd.Series[str]") -> "pd.Series[str]":
    numbers = years.astype("Int64")
    centuries = 1900 + 100 * (numbers < _FIRST_YEAR_OF_1900S).astype("Int64")
    return (numbers + centuries * (numbers < 100).astype("Int64")).astype(TEXT)


def _parsed(texts: "pd.Series[str]") -> pd.DatetimeIndex:
    """In UTC, with NaT for what is no date."""
    whole = texts.where(texts.str.fullmatch(_WHOLE_DATE), "").astype(object)
    dates = pd.to_datetime(whole, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    # The general parser would swap a thirteenth month with its day.
    is_swapped = whole.str.match(r"[0-9]{4}[-./](1[3-9]|[2-9][0-9])").astype(bool)
    in_words = dates.isna() & (whole != "") & ~is_swapped
    if in_words.any():
        with warnings.catch_warnings(action="ignore"):
            found = pd.to_datetime(whole[in_words], format="mixed", errors="coerce", utc=True)
        dates[in_words] = found.dt.as_unit("us")
    return pd.DatetimeIndex(dates)


def as_dates(column: "pd.Series[Any]", day_first: bool | None) -> "pd.Series[Any]":
    """A column of dates as such, and any other as it is."""
    if has_dates(column):
        with contextlib.suppress(BnlatentError):
            times = _times_of_text(column, day_first)
            dates = pd.Series(times.each(np.asarray), column.index, name=column.name)
            return dates.mask(np.isnan(times.values))
    return column
