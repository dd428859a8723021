"""How many steps lie between two times. The times settle that, or else `step` must."""

import contextlib
import datetime
import math
import re
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from bnlatent.data.times import DAY, Times
from bnlatent.support.arrays import Bools, Floats
from bnlatent.support.errors import BnlatentError

OFF_GRID = 1 / 3
"""Of a step. A weekly visit may be two days late; nearer the middle it has two readings."""

_EVEN = 1.25  # of the longest gap to the shortest: months and changes of clocks stay within it
_ROUNDING = 0.02  # of a step, as when twelfths of a year have three decimals
_LEAST_ATTENDED = 1 / 3  # of a grid's steps. Dates of irregular visits fill far less of their days
_COUNTED = 1 / 2  # of the whole numbers or days in their range, for times to be a count of steps
_LONGEST_HOLE = 4  # or a tenth of the times. From week 202352 to 202401 is no hole but a new year
_HOLED = 0.8  # times that fill more of an even grid are that grid with holes, not uneven waves
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_EPOCH = pd.Timestamp("1970-01-01")


class Grid(NamedTuple):
    scale: Literal["rows", "values", "days", "months"]
    """What times are measured in."""
    length: float = 1.0
    """Of a step."""
    waves: Floats | None = None
    """In place of a length: all the times that are steps."""

    def gaps(self, times: Times) -> Floats:
        """In steps, from each time to the next."""
        measures = _measured(times, self.scale)
        if self.waves is not None:
            return np.diff(np.searchsorted(self.waves, measures)).astype(float)
        return np.diff(measures) / self.length


ROWS = Grid("rows")


def grid_for(step: Any, times: Times, continues: Bools, name: str) -> Grid:
    """`times` are in order, and `continues` marks the gaps between them within a sequence."""
    if isinstance(step, Grid):
        return step
    if step is None:
        return _plain_grid(times, continues, name)
    if str(step) == "row" or not len(times.values):
        return ROWS
    if str(step) == "wave":
        scale = _natural_scale(times, continues)
        return Grid(scale, waves=np.unique(_measured(times, scale)))
    grid = _period(step) if times.is_clock else Grid("values", _number(step))
    if grid.scale != "values" and times.dates is None:  # durations have no calendar
        grid = Grid("values", grid.length * DAY if grid.scale == "days" else math.nan)
    if not 0 < grid.length < math.inf:
        kind = "a period such as '7D' or 'month'" if times.is_clock else "a number above 0"
        raise BnlatentError(
            f"For the times in column {name!r}, step must be {kind}, or 'row' or 'wave', not "
            f"{step!r}."
        )
    return grid


def _number(step: Any) -> float:
    with contextlib.suppress(TypeError, ValueError):
        return float(step)
    return math.nan


def _period(step: Any) -> Grid:
    if isinstance(step, str):
        if named := re.fullmatch(r"([0-9]*) *([a-z]+?)s?", step.strip().lower()):
            count, unit = int(named[1] or 1), named[2]
            if unit in _MONTHS:
                return Grid("months", count * _MONTHS[unit])
            if unit == "m":  # as in 2m and MS, which may be months or minutes or less
                return Grid("values", math.nan)
            if unit in ("d", "day", "w", "week"):
                return Grid("days", count * (7 if unit[0] == "w" else 1))
        step = step if re.match(r"\s*[0-9.]", step) else f"1 {step}"
    is_period = isinstance(step, str | datetime.timedelta | np.timedelta64 | pd.offsets.Tick)
    if not is_period or (isinstance(step, str) and not math.isnan(_number(step))):
        return Grid("values", math.nan)
    try:
        seconds = pd.Timedelta(step).total_seconds()
    except ValueError:
        return Grid("values", math.nan)
    is_elapsed = isinstance(step, str) or seconds % DAY
    return Grid("values", seconds) if is_elapsed else Grid("days", seconds / DAY)


def _measured(times: Times, scale: str) -> Floats:
    if scale == "rows":
        return np.arange(len(times.values), dtype=float)
    if scale == "values" or times.dates is None:
        return times.values
    if scale == "days":
        return times.each(lambda dates: (dates.normalize() - _EPOCH).days * 1.0)
    return times.each(lambda dates: dates.year * 12.0 + dates.month)


def _natural_scale(times: Times, continues: Bools) -> Literal["values", "days", "months"]:
    """Months where each sequence keeps to one day of the month, and days where to one hour."""
    if times.dates is None:
        return "values"
    hours = times.each(lambda dates: (dates - dates.normalize()).total_seconds())
    if (continues & (np.diff(hours) != 0)).any():
        return "values"
    day, is_last = times.each(lambda dates: dates.day), times.each(lambda dates: dates.is_month_end)
    earlier, later = slice(None, -1), slice(1, None)
    is_cut_short = is_last[later] & (day[later] < day[earlier])
    is_restored = is_last[earlier] & (day[later] > day[earlier])
    keeps_day = (day[later] == day[earlier]) | is_cut_short | is_restored
    return "months" if keeps_day[continues].all() else "days"


def _plain_grid(times: Times, continues: Bools, name: str) -> Grid:
    scale = _natural_scale(times, continues)
    measures = _measured(times, scale)
    gaps = np.diff(measures)[continues]
    if not len(gaps) or gaps.max() <= _EVEN * gaps.min():
        return ROWS
    grid = _shared_grid(times, scale, is_alone=bool(continues.all()))
    if grid is not None:
        steps = grid.gaps(times)[continues].round().astype(np.int64)
        is_attended = len(steps) + 1 >= _LEAST_ATTENDED * (steps.sum() + 1)
        if is_attended and np.bincount(steps).argmax() == 1:
            return grid
    unit = {"values": " seconds" if times.is_clock else ""}.get(scale, f" {scale}")
    length = "such as step='7D' or step='month'" if times.is_clock else "such as step=1"
    raise BnlatentError(
        f"the times in column {name!r} lie from {gaps.min():,.6g} to {gaps.max():,.6g}{unit} "
        "apart, so they do not say how many steps pass between rows. Say so with step= (--step): "
        "'row' if each row is a step, 'wave' if each distinct time is one, or else the length of "
        f"a step, {length}."
    )


def _shared_grid(times: Times, scale: Any, is_alone: bool) -> Grid | None:
    """The grid that all sequences keep to. A log's line numbers, each used once, are none."""
    counted = pd.Series(_measured(times, scale)).value_counts().sort_index()
    points, rows = counted.index.to_numpy(), counted.to_numpy()
    if not is_alone and rows[rows > 1].sum() < rows.sum() / 2:
        return None
    shortest = np.diff(points).min()
    multiples = np.diff(points) / shortest
    is_even = (np.abs(multiples - multiples.round()) <= _ROUNDING * multiples).all()
    filled = len(points) / (multiples.round().sum() + 1) if is_even else 0.0
    is_count = shortest == 1 and not (scale == "days" and _has_no_weekends(times))
    has_no_leap = multiples.max() <= max(_LONGEST_HOLE, len(points) / 10)
    if filled == 1 or (is_count and filled > _COUNTED and has_no_leap):
        return Grid(scale, shortest)
    are_waves = not is_alone and filled <= _HOLED and (rows[1:-1] > 1).all()
    return Grid(scale, waves=points) if are_waves else None


def _has_no_weekends(times: Times) -> bool:
    """Then Monday may be the step after Friday, or the third."""
    saturday = 5
    return bool(times.each(lambda dates: dates.day_of_week < saturday).all())
