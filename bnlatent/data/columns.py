"""A frame's columns, found by name and read as the data is described."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnlatent.data.description import PLAIN, Description
from bnlatent.data.frames import as_frame
from bnlatent.data.numbers import NOT_A_NUMBER, Notation, numbers_of, with_decimal_points
from bnlatent.data.spellings import FEW_STATES, are_codes, folded, tidy
from bnlatent.data.states import UNKNOWN, match_states
from bnlatent.data.values import Distinct, distinct_values
from bnlatent.support.arrays import Floats
from bnlatent.support.errors import BnlatentError, suggestion

AS_BLANK = ", or name it as a blank in missing= (--missing)"


def header_key(name: str) -> str:
    """What `poor_diet` and `Poor diet` have in common."""
    return folded(name.replace("_", " "))


class Columns:
    """A frame's columns under the names that a network uses, whatever their case or spacing."""

    def __init__(self, data: Any, names: Iterable[str], description: Description = PLAIN) -> None:
        self.frame = as_frame(data)
        self.description = description
        self._names = set(names)
        self._headers = [str(header) for header in self.frame.columns]
        self._exact: dict[str, list[int]] = {}
        self._loose: dict[str, list[int]] = {}
        for position, header in enumerate(self._headers):
            self._exact.setdefault(header, []).append(position)
            if header not in self._names:
                self._loose.setdefault(header_key(header), []).append(position)
        self._rivals: dict[str, list[str]] = {}
        for name in self._names - set(self._exact):
            self._rivals.setdefault(header_key(name), []).append(name)

    @property
    def notation(self) -> Notation:
        """A frame that came from a file carries what was known there in its `attrs`."""
        known = self.frame.attrs
        return Notation(self.description.decimal or known.get("decimal"), known.get("separator"))

    def position(self, name: str) -> int | None:
        found = self._exact.get(name) or self._loose.get(header_key(name), [])
        if len(found) > 1:
            raise BnlatentError(f"{len(found)} columns are named {name!r}. Rename all but one.")
        if found and name not in self._exact and len(self._rivals.get(header_key(name), ())) > 1:
            either = " or ".join(map(repr, sorted(self._rivals[header_key(name)])))
            raise BnlatentError(f"column {self._headers[found[0]]!r} may be {either}. Rename it.")
        return found[0] if found else None

    def positions(self, names: Iterable[str]) -> list[int]:
        """Of those that are there."""
        found = (self.position(name) for name in names)
        return list(dict.fromkeys(position for position in found if position is not None))

    def unused(self) -> list[int]:
        """The positions of the columns that neither the names nor the description refer to."""
        used = set(self.positions([*self._names, *self.description.columns]))
        return [position for position in range(len(self._headers)) if position not in used]

    def unused_headers(self) -> list[str]:
        return [self._headers[position] for position in self.unused() if self._headers[position]]

    def get(self, name: str) -> "pd.Series[Any] | None":
        position = self.position(name)
        return None if position is None else self.frame.iloc[:, position]

    def required(self, name: str, purpose: str = "", remedy: str = "") -> "pd.Series[Any]":
        """A column; or a level of the index, for what is no node."""
        column, index = self.get(name), self.frame.index
        if column is not None:
            return column
        if name in index.names and name not in self._names:
            return pd.Series(index.get_level_values(name), index, name=name)
        unclaimed = [header for header in self._headers if header not in self._names]
        hint = suggestion(name, unclaimed or self._headers, "other columns")
        raise BnlatentError(f"the data has no column {name!r}{purpose}. {hint} {remedy}".strip())

    def blank_codes(self, name: str, states: Sequence[str] | None = None) -> list[str]:
        """Codes that are given for all columns spare a declared state."""
        codes = self.description.blank_codes(name, is_node=name in self._names)
        if isinstance(self.description.missing, Mapping) or not states or not codes:
            return codes
        return [code for code in codes if not any(are_codes(states, [code]))]

    def blanked(self) -> pd.DataFrame:
        """The frame with blanks in place of the codes for them."""
        frame = self.frame.copy(deep=False)
        for name in (*self._names, *self.description.columns):
            position, codes = self.position(name), self.blank_codes(name)
            if position is not None and codes:
                column = frame.iloc[:, position]
                values = distinct_values(column)
                is_code = values.by_row(np.array(are_codes(values.texts, codes), bool), False)
                frame.isetitem(position, column.mask(is_code).array)
        return frame

    def numbers(self, name: str, purpose: str = "", may_be_blank: bool = False) -> Floats:
        column = self.required(name, purpose)
        problem = f"{NOT_A_NUMBER}{AS_BLANK if may_be_blank else ''}."
        return numbers_of(column, self.notation, self.blank_codes(name), problem)

    def values(self, name: str, states: Sequence[str] | None = None) -> Distinct:
        """A discrete node's column, less the codes for a blank."""
        column = self.required(name)
        values = distinct_values(column)
        if codes := self.blank_codes(name, states):
            values = values.without(are_codes(values.texts, codes))
        if values.is_categorical:
            return values.without(not tidy(text) for text in values.texts)
        if self._may_have_decimal_commas(values.texts, states):
            return values._replace(texts=with_decimal_points(values.texts, self.notation))
        return values

    def _may_have_decimal_commas(self, texts: list[str], states: Sequence[str] | None) -> bool:
        if len(texts) > FEW_STATES or not any("," in text for text in texts):
            return False
        if states:
            return bool((match_states(texts, states) == UNKNOWN).any())
        return self.notation.usual_mark == ","
