"""Finding a frame's columns by name, and reading numbers from them."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from bnlatent.data.states import distinct_values, folded, is_missing
from bnlatent.support.arrays import Floats
from bnlatent.support.errors import BnlatentError, suggestion

_LARGEST = 1e100  # so that squares and their sums stay finite


def header_key(name: str) -> str:
    """What `poor_diet` and `Poor diet` have in common."""
    return folded(name.replace("_", " "))


def row_name(index: pd.Index, position: int) -> str:
    """A row as its user knows it. A file's rows come under an index named `line`."""
    label = index[position : position + 1].tolist()[0]
    return f"line {label}" if index.name == "line" else f"row {label!r}"


def is_partitioned(data: object) -> bool:
    """Whether it is a Dask DataFrame, found without importing Dask."""
    return hasattr(data, "map_partitions") and hasattr(data, "columns")


class Columns:
    """A frame's columns under the names that a network uses, whatever their case or spacing."""

    def __init__(self, frame: pd.DataFrame, names: Iterable[str]) -> None:
        if not isinstance(frame, pd.DataFrame):
            kind = type(frame).__name__
            if is_partitioned(frame):
                raise BnlatentError("This needs rows in memory. Use the Dask frame's .compute().")
            raise BnlatentError(f"Data must be a DataFrame, not a {kind}. See bl.read_data.")
        self.frame = frame
        self._names = set(names)
        self._headers = [str(header) for header in frame.columns]
        self._exact: dict[str, list[int]] = {}
        self._loose: dict[str, list[int]] = {}
        for position, header in enumerate(self._headers):
            self._exact.setdefault(header, []).append(position)
            if header not in self._names:
                self._loose.setdefault(header_key(header), []).append(position)
        self._rivals: dict[str, list[str]] = {}
        for name in self._names - set(self._exact):
            self._rivals.setdefault(header_key(name), []).append(name)

    def position(self, name: str) -> int | None:
        found = self._exact.get(name) or self._loose.get(header_key(name), [])
        if len(found) > 1:
            raise BnlatentError(f"{len(found)} columns are named {name!r}. Rename all but one.")
        if found and name not in self._exact and len(self._rivals.get(header_key(name), ())) > 1:
            either = " or ".join(map(repr, sorted(self._rivals[header_key(name)])))
            raise BnlatentError(f"column {self._headers[found[0]]!r} may be {either}. Rename it.")
        return found[0] if found else None

    def unclaimed(self) -> list[str]:
        """The headers that no name is matched to."""
        used = set(map(self.position, self._names))
        return [header for at, header in enumerate(self._headers) if header and at not in used]

    def header(self, name: str) -> Hashable:
        return self.required(name, "").name

    def get(self, name: str) -> "pd.Series[Any] | None":
        position = self.position(name)
        return None if position is None else self.frame.iloc[:, position]

    def required(self, name: str, purpose: str, remedy: str = "") -> "pd.Series[Any]":
        column = self.get(name)
        if column is None:
            unclaimed = [header for header in self._headers if header not in self._names]
            hint = suggestion(name, unclaimed or self._headers, "other columns")
            raise BnlatentError(
                f"the data has no column {name!r}{purpose}. {hint} {remedy}".strip()
            )
        return column


def numbers_of(column: "pd.Series[Any]") -> Floats:
    """A column as floats, NaN where blank."""
    if column.dtype.kind in "biuf":
        numbers = column.to_numpy(float, na_value=np.nan)
        wrong = np.abs(numbers) > _LARGEST
    else:
        positions, texts, _ = distinct_values(column)
        values = np.array([*map(_number, texts), np.nan])
        numbers, wrong = values[positions], (np.abs(values) > _LARGEST)[positions]
    if wrong.any():
        raise cell_error(
            column,
            int(wrong.argmax()),
            "is not a number. Write it without units or thousands marks.",
        )
    return numbers


def _number(text: str) -> float:
    """NaN for a blank, and infinity for what is no number."""
    try:
        return float(text) if "_" not in text else np.inf
    except ValueError:
        return np.nan if is_missing(text) else np.inf


def cell_error(column: "pd.Series[Any]", position: int, problem: str) -> BnlatentError:
    value = column.iloc[position : position + 1].tolist()[0]
    shown = "a blank" if pd.isna(value) or value == "" else f"{value!r:.60}"
    where = f"{row_name(column.index, position)}, column {column.name!r}"
    return BnlatentError(f"{where}: {shown} {problem}")
