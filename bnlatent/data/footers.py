"""Rows of a sheet that are no cases: sums, means and notes at its foot, and empty spacers."""

import re
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from bnlatent.data.columns import Columns
from bnlatent.data.frames import row_name
from bnlatent.data.numbers import TEXT, numbers_of, with_decimal_points
from bnlatent.data.spellings import BLANK_WORDS, NUMBER, folded, is_blank_word
from bnlatent.data.states import match_states
from bnlatent.network.network import BayesNet
from bnlatent.support.arrays import Bools, Floats
from bnlatent.support.errors import BnlatentError
from bnlatent.support.spelling import text_of

_FOOT_ROWS = 5  # enough for a sum, a mean, a deviation, a count and a note
_TAIL_ROWS = 1000  # among which to look for the last rows that hold anything
_TOTALS = frozenset({"total", "totals", "grand total", "sum"})
_COINCIDENCE = 1e-3
"""An unlabelled row is refused if a true case would match the sums or means less often."""
_FEWEST_WORDS_IN_A_NOTE = 3
_FEWEST_ROWS_OF_A_SHEET = 12  # among fewer, 1, 2, 3, 6 is likelier than a total


def are_empty(frame: pd.DataFrame) -> Bools:
    """The rows in which no cell holds anything."""
    candidates = np.arange(len(frame))
    for _, column in frame.items():
        cells = column if len(candidates) == len(frame) else column.iloc[candidates]
        texts = cells.astype(TEXT).fillna("")
        candidates = candidates[(texts.str.strip() == "").to_numpy(bool)]
    is_empty = np.zeros(len(frame), bool)
    is_empty[candidates] = True
    return is_empty


def without_repeated_headers(frame: pd.DataFrame) -> pd.DataFrame:
    """As files have that were joined end to end."""
    if frame.shape[1] < 2:
        return frame
    candidates = np.arange(len(frame))
    for header, column in frame.items():
        cells = column if len(candidates) == len(frame) else column.iloc[candidates]
        candidates = candidates[(cells == str(header)).to_numpy(bool, na_value=False)]
    return frame.drop(frame.index[candidates]) if len(candidates) else frame


def without_spacers(columns: Columns) -> pd.DataFrame:
    """For sequences, in which an empty row may be a step that observes nothing."""
    frame = columns.frame
    is_empty = are_empty(frame)
    if not is_empty.any():
        return frame
    others = frame[~is_empty]
    has_blanks = [_are_blank(column).any() for _, column in others.items()]
    labels = [*columns.unused(), *columns.positions(columns.description.columns)]
    if not all(has_blanks[position] for position in labels):
        return others  # a step would have its id, date or number
    is_bare = is_empty & frame.isna().all(axis=1).to_numpy()
    is_doubtful = is_bare if frame.shape[1] == 1 else is_empty & (not any(has_blanks))
    is_at_end = np.logical_and.accumulate(is_doubtful[::-1])[::-1]
    if columns.description.step is not None:
        return frame
    if (is_doubtful & ~is_at_end).any():
        raise BnlatentError(
            f"{row_name(frame.index, int(is_doubtful.argmax()))} is empty, and may be a step "
            "without values or just a gap. Delete it, or give step='row' (--step row) if it is a "
            "step."
        )
    return frame[~is_at_end]


def _are_blank(column: "pd.Series[Any]") -> Bools:
    texts = column.astype(TEXT).fillna("").str.strip().str.lower()
    return texts.isin(BLANK_WORDS).to_numpy(bool)


def refuse_last_row(network: BayesNet, columns: Columns) -> None:
    """For a frame, which may have been read from a sheet. Tiny ones are typed in code."""
    if len(columns.frame) >= _FEWEST_ROWS_OF_A_SHEET:
        refuse_footers(network, columns, rows=1)


def refuse_footers(network: BayesNet, columns: Columns, rows: int = _FOOT_ROWS) -> None:
    """A row of sums or means, or a note, would count as a case. It may be among the last `rows`."""
    foot = _Foot(network, columns)
    used = columns.frame.iloc[:, columns.positions(network.columns)]
    start = max(len(columns.frame) - (_TAIL_ROWS if rows > 1 else 1), 1)
    for row in start + np.flatnonzero(~are_empty(used.iloc[start:]))[-rows:]:
        if kind := foot.kind_of(int(row)):
            raise BnlatentError(
                f"{row_name(columns.frame.index, row)} looks like {kind}. Delete it; or if it is a "
                "case, number the rows in a further column."
            )


class _Foot:
    def __init__(self, network: BayesNet, columns: Columns) -> None:
        self._columns, self._frame = columns, columns.frame
        self._network = network
        names, weights = network.columns, columns.description.weights
        self._used = columns.positions([*names, weights] if isinstance(weights, str) else names)
        self._others = sorted(set(range(self._frame.shape[1])) - set(self._used))
        self._texts: dict[int, pd.Series[str]] = {}
        self._numbers: dict[int, Floats | None] = {}

    def kind_of(self, row: int) -> str:
        cells = [
            "" if pd.isna(each) is True else text_of(each).strip()
            for each in self._frame.iloc[row : row + 1].astype(object).iloc[0]
        ]
        used = [at for at in self._used if not is_blank_word(cells[at])]
        words = [at for at in used if not self._is_number(cells[at])]
        if not used or not all(self._is_new(at, row, cells[at]) for at in words):
            return ""
        for at in words:
            if folded(cells[at]).rstrip(":") in _TOTALS:
                return f"a row of totals ({cells[at]!r})"
        if words and self._is_note(words[0], row, cells):
            return f"a note ({cells[words[0]]!r:.40})"
        figures = [at for at in used if at not in words]
        chance = self._chance(figures, row, cells)
        if chance is None:
            return ""
        for at in (at for at in self._others if self._is_number(cells[at])):
            own = self._chance([at], row, cells)
            if own is None and not words:
                return ""  # it has a number of its own, such as an id
            # Beside a new word among the states, any column's figure tells what the row is.
            chance *= own if own is not None and words else 1.0
        if chance < _COINCIDENCE or (chance < 1 and self._has_label(row, cells)):
            return "a row of totals, since it holds the sums or means of those above"
        return ""

    def _is_number(self, cell: str) -> bool:
        return bool(NUMBER.fullmatch(cell.replace(",", "").replace(" ", "").replace(".", "")))

    def _above(self, at: int, row: int) -> "pd.Series[str]":
        if at not in self._texts:
            self._texts[at] = self._frame.iloc[:, at].astype(TEXT).fillna("").str.strip()
        return self._texts[at].iloc[:row]

    def _is_new(self, at: int, row: int, cell: str) -> bool:
        is_common = (self._frame.iloc[: min(row, _TAIL_ROWS), at] == cell).any()
        if is_common or (self._above(at, row) == cell).any():
            return False
        nodes = (node for node in self._network.declared() if node.states)
        own = (node for node in nodes if self._columns.position(node.name) == at)
        return all(match_states([cell], node.states or ())[0] < 0 for node in own)

    def _is_note(self, at: int, row: int, cells: list[str]) -> bool:
        """Alone in its row, and with more words than any value above it."""
        words = len(cells[at].split())
        if len(cells) < 2 or set(cells) - {"", cells[at]} or words < _FEWEST_WORDS_IN_A_NOTE:
            return False
        return all(len(text.split()) < words for text in self._above(at, row).unique())

    def _has_label(self, row: int, cells: list[str]) -> bool:
        """Whether a cell that is no number is unlike all those above it, in length or in digits."""
        for at, cell in enumerate(cells):
            is_idle = not cell and at in self._used
            if is_idle or self._is_number(cell) or not self._is_new(at, row, cell):
                continue
            above = self._above(at, row)
            filled = above[above != ""]
            lengths = filled.str.len()
            if len(filled) and not lengths.min() <= len(cell) <= lengths.max() + 1:
                return True
            if len(filled) and filled.str.contains("[0-9]").all() and not re.search("[0-9]", cell):
                return True
        return False

    def _numbers_above(self, at: int, row: int) -> Floats | None:
        """None unless the column holds numbers. The rows of the foot are read one by one."""
        body = max(len(self._frame) - 2 * _FOOT_ROWS, 0)
        if at not in self._numbers:
            self._numbers[at] = self._read(at, slice(body))
        parts = [self._numbers[at], self._read(at, slice(body, row))]
        if parts[0] is None or parts[1] is None:
            return None
        numbers = np.concatenate([parts[0][:row], parts[1]])
        return np.asarray(numbers[~np.isnan(numbers)])

    def _read(self, at: int, rows: slice) -> Floats | None:
        notation = self._columns.notation
        codes = self._columns.description.blank_codes(str(self._frame.columns[at]), True)
        for decimal in (notation.usual_mark, ","):
            try:
                column = self._frame.iloc[rows, at]
                return numbers_of(column, notation._replace(decimal=decimal), codes)
            except BnlatentError:
                continue
        return None

    def _chance(self, positions: list[int], row: int, cells: list[str]) -> float | None:
        """Roughly how often a case would match the sums or means as closely, if this row does."""
        chance = 1.0
        for at in positions:
            above = self._numbers_above(at, row)
            notation = self._columns.notation
            [text] = with_decimal_points(
                [cells[at]], notation._replace(decimal=notation.usual_mark)
            )
            own = None
            if above is not None and len(above) > 1 and NUMBER.fullmatch(text):
                own = _chance_of_matching(Decimal(text), above)
            if own is None:
                return None
            chance *= own
        return chance


def _chance_of_matching(shown: Decimal, above: Floats) -> float | None:
    """None if the value is neither the sum nor the mean, as far as its digits go."""
    value, unit = float(shown), 10.0 ** int(shown.as_tuple().exponent)
    slack = 1e-9 * float(np.abs(above).sum())
    is_sum = abs(value - above.sum()) <= unit / 2 + slack
    is_mean = abs(value - above.mean()) <= unit / 2 + slack / len(above)
    if not is_sum and not is_mean:
        return None
    if (above == value).any() and abs(value - above.mean()) > slack / len(above):
        return 1.0
    is_far = len(above) > 2 and not above.min() - 1 <= value <= above.max() + 1
    is_finer = value != round(value) and (above == above.round()).all()
    if is_far or is_finer:
        return 0.0
    return min(unit / above.std(), max(float((above == value).mean()), 0.5)) if above.std() else 1.0
