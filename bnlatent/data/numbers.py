"""Numbers from a column, which decides by itself whether a comma or a point is its decimal mark."""

from collections.abc import Sequence
from numbers import Number
from typing import Any, Final, NamedTuple

import numpy as np
import pandas as pd

from bnlatent.data.frames import cell_error
from bnlatent.data.spellings import BLANK_WORDS, NUMBER, are_codes
from bnlatent.data.values import factorised
from bnlatent.support.arrays import Bools, Floats

TEXT: Final = "string[pyarrow]"
NO_CONVENTION = "none"
"""In place of a separator, for text in a workbook or in a partition."""
NOT_A_NUMBER = "is not a number that can be used. Correct it or take off its unit"

_LARGEST = 1e100  # so that squares and their sums stay finite
_SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
"""Marks between thousands that are never decimal marks."""


class Notation(NamedTuple):
    """What is known of the way that numbers are written."""

    decimal: str | None = None
    separator: str | None = None
    """Of the file. Semicolons are what programs write where the comma is the decimal mark."""

    @property
    def usual_mark(self) -> str:
        return self.decimal or ("," if self.separator == ";" else ".")


UNSTATED = Notation()


class _Reading(NamedTuple):
    texts: "pd.Series[str]"
    """As Python writes numbers."""
    wrong: Bools
    problem: str = ""


def numbers_of(
    column: "pd.Series[Any]",
    notation: Notation = UNSTATED,
    codes: Sequence[str] = (),
    problem: str = f"{NOT_A_NUMBER}.",
) -> Floats:
    """A column as floats, with NaN for blanks and for `codes`. `problem` is any other text's."""
    if column.dtype.kind in "biuf":
        numbers = column.to_numpy(float, na_value=np.nan)
    else:
        positions, uniques = factorised(column)
        values, reading = _distinct_numbers(uniques, notation, codes)
        if (wrong := np.append(reading.wrong, False)[positions]).any():
            raise cell_error(column, int(wrong.argmax()), reading.problem or problem)
        numbers = np.append(values, np.nan)[positions]
    if numeric_codes := [float(code) for code in codes if NUMBER.fullmatch(code)]:
        as_stored = np.array(numeric_codes, np.float32 if column.dtype == np.float32 else float)
        numbers = np.where(np.isin(numbers, as_stored), np.nan, numbers)
    if (too_large := np.abs(numbers) > _LARGEST).any():
        raise cell_error(column, int(too_large.argmax()), problem)
    return numbers


def with_decimal_points(texts: list[str], notation: Notation) -> list[str]:
    """Texts that all are numbers with one reading, as Python writes them. Others as they are."""
    stripped = pd.Series(texts, dtype=TEXT).str.strip()
    is_blank = _are_blank(stripped)
    reading = _only_reading(stripped.mask(is_blank, "0"), notation)
    return texts if reading.wrong.any() else reading.texts.mask(is_blank, stripped).tolist()


def _distinct_numbers(
    uniques: pd.Index, notation: Notation, codes: Sequence[str]
) -> tuple[Floats, _Reading]:
    # A workbook's column may hold true numbers beside text, and they have no notation.
    is_typed = np.full(len(uniques), uniques.dtype.kind in "biuf")
    if uniques.dtype == object or isinstance(uniques.dtype, pd.CategoricalDtype):
        is_typed = np.array([isinstance(each, Number) for each in uniques], bool)
    texts = pd.Series(uniques.astype(str), dtype=TEXT).str.strip()
    is_blank = _are_blank(texts)
    if words := [code for code in codes if not NUMBER.fullmatch(code)]:
        is_blank |= np.array(are_codes(texts.tolist(), words), bool)
    reading = _only_reading(texts.mask(is_blank | is_typed, "0"), notation)
    readable = reading.texts.mask(reading.wrong, "0")
    values = readable.astype("float64[pyarrow]").to_numpy(float, copy=True)
    values[is_typed] = [float(each) for each in uniques[is_typed]]
    values[is_blank] = np.nan
    return values, reading


def _are_blank(texts: "pd.Series[str]") -> Bools:
    return texts.str.lower().isin(BLANK_WORDS).to_numpy(bool, copy=True)


def _only_reading(texts: "pd.Series[str]", notation: Notation) -> _Reading:
    if texts.str.fullmatch(NUMBER.pattern).all() and _point_is_usual(texts, notation):
        return _Reading(texts, np.zeros(len(texts), bool))
    if notation.decimal:
        return _reading(texts, notation.decimal)
    by_point, by_comma = _reading(texts, "."), _reading(texts, ",")
    if by_point.wrong.any() or by_comma.wrong.any():
        nearer = min(by_point, by_comma, key=lambda reading: reading.wrong.sum())
        is_no_number = by_point.wrong & by_comma.wrong
        if is_no_number.any():
            return _Reading(texts, is_no_number)
        problem = "has another decimal mark than the rest of its column. Write them all alike."
        return nearer._replace(problem=problem)
    differ = (by_point.texts != by_comma.texts).to_numpy(bool)
    if notation.usual_mark == "," and not texts.str.contains(".", regex=False).any():
        return by_comma
    return _Reading(
        by_point.texts,
        differ,
        "may have a decimal mark or a thousands mark. Say which mark is the decimal one: "
        "decimal='.' or decimal=',' (--decimal).",
    )


def _point_is_usual(texts: "pd.Series[str]", notation: Notation) -> bool:
    if notation.decimal or notation.separator in (None, ",", ";"):
        return notation.usual_mark == "."
    # Tabs go with either mark, and there 980 beside 1.250 looks like thousands.
    is_like_thousands = texts.str.fullmatch("-?[1-9][0-9]{0,2}").any()
    return notation.separator != NO_CONVENTION and not is_like_thousands


def _reading(texts: "pd.Series[str]", mark: str) -> _Reading:
    """With one decimal mark, and the other between thousands, as in 1,234,567 or 12,34,567."""
    spacer = "[" + _SPACERS + ("," if mark == "." else ".") + "]"
    grouped = f"[1-9][0-9]{{0,2}}({spacer}[0-9]{{2,3}})*{spacer}[0-9]{{3}}"
    digits = f"(([0-9]+|{grouped})([{mark}][0-9]*)?|[{mark}][0-9]+)"
    signed = texts
    if texts.str.contains("[^ -~]").any():
        signed = texts.str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-")
        signed = signed.mask(texts.str.contains("[²³¹⁰⁴-⁹₀-₉]"), texts)  # 10² is not 102
    is_number = signed.str.fullmatch(f"[-+]?{digits}([eE][-+]?[0-9]+)?").to_numpy(bool)
    return _Reading(signed.str.replace(spacer, "", regex=True).str.replace(mark, "."), ~is_number)


def as_plain_numbers(
    column: "pd.Series[Any]", notation: Notation = UNSTATED, to_the_letter: bool = False
) -> "pd.Series[Any]":
    """A column of text as numbers, if each would be written back as it stands; else as it is.

    So `007`, `1.10` and `1E5` stay text, as do numbers that a spreadsheet would round. With
    `to_the_letter`, so do `1.0` and a column that has `NA` in it.
    """
    if column.dtype != object and not isinstance(column.dtype, pd.StringDtype):
        return column
    positions, uniques = factorised(column.astype(TEXT))
    texts = pd.Series(uniques, dtype=TEXT).str.strip()
    is_blank = (texts == "").to_numpy(bool) if to_the_letter else _are_blank(texts)
    filled = texts[~is_blank]
    decimals = "[0-9]*[1-9]" if to_the_letter else "0|[0-9]*[1-9]"
    number = f"-?(0|[1-9][0-9]{{0,14}})([{notation.usual_mark}]({decimals}))?(e-[0-9]{{2,3}})?"
    is_plain = filled.str.fullmatch(number).all()
    if not is_plain or (len(filled) == 0 and (texts != "").any()):
        return column.mask(column == "").infer_objects()
    numbers = texts.mask(is_blank).str.replace(",", ".").astype("float64[pyarrow]")
    if numbers.nunique() < filled.nunique():  # 1 beside 1.0
        return column.mask(column == "").infer_objects()
    values = np.append(numbers.to_numpy(float, na_value=np.nan), np.nan)[positions]
    is_whole = not np.isnan(values).any() and not filled.str.contains("[.,e]").any()
    return pd.Series(
        values.astype(np.int64) if is_whole else values, column.index, name=column.name
    )
