"""Matching a column's values to a node's states, and finding states where none are declared."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlatent.support.arrays import BLANK, Ints, code_type
from bnlatent.support.errors import BnlatentError
from bnlatent.support.spelling import text_of as text_of

MISSING_WORDS = frozenset({"", "na", "n/a", "nan", "?", ".", "<na>", "#n/a"})
UNKNOWN = -2
FEW_STATES = 100
"""More than this many values are ids, in which letter case and leading zeros may matter."""

_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
_TRUTH = {"false": "0", "true": "1"}


class Distinct(NamedTuple):
    """A column as its distinct values, in text, and each row's position among them or -1."""

    positions: Ints
    texts: list[str]
    is_ordered: bool
    """Whether the values are a categorical's, whose order is meant."""

    def occurring(self) -> list[str]:
        occurs = np.zeros(len(self.texts) + 1, bool)
        occurs[self.positions] = True
        return list(itertools.compress(self.texts, occurs))


def distinct_values(column: "pd.Series[Any]") -> Distinct:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return Distinct(column.cat.codes.to_numpy(), _texts(column.cat.categories), True)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu" and len(column):
        values = np.ascontiguousarray(column.to_numpy())
        if values.min() >= 0 and values.max() <= 1:  # pixels and answers need no hashing
            present = range(int(values.min()), int(values.max()) + 1)
            return Distinct((values - present[0]).astype(np.int8), _texts(present), False)
    try:
        positions, uniques = pd.factorize(column)
    except TypeError:
        raise BnlatentError(f"column {column.name!r} holds lists. Give one value a cell.") from None
    return Distinct(positions.astype(code_type(len(uniques))), _texts(uniques), False)


def _texts(values: Iterable[Any]) -> list[str]:
    if isinstance(values, pd.Index):
        values = values.to_numpy() if values.dtype == np.float32 else values.tolist()
    return [value if type(value) is str else text_of(value) for value in values]


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split()).casefold()


def is_missing(text: str) -> bool:
    return len(stripped := text.strip()) < 5 and stripped.casefold() in MISSING_WORDS


def _plain(text: str) -> str:
    """1.0 is 1 written by a program that had blanks to hold, but 01 and 1.10 may be codes."""
    return re.sub(r"^(-?[0-9]+)\.0+$", r"\1", text.strip()) if "." in text else text.strip()


def _meaning(text: str) -> Decimal | str:
    """What `1`, `1.0` and `TRUE` have in common."""
    text = _TRUTH.get(folded(text), text.strip())
    return Decimal(text) if _NUMBER.fullmatch(text) else text


def match_states(texts: Sequence[str], states: Sequence[str]) -> Ints:
    """Each text's state, or BLANK or UNKNOWN. A loose match counts where only one state fits."""
    exact = {state: code for code, state in enumerate(states)}
    codes = np.array([exact.get(text, UNKNOWN) for text in texts], code_type(len(states)))
    for spelling in (str.strip, folded, _meaning) if len(states) <= FEW_STATES else (_plain,):
        unmatched = np.flatnonzero(codes == UNKNOWN).tolist()
        if not unmatched:
            break
        fits: dict[object, int] = {}
        for code, state in enumerate(states):
            key = spelling(state)
            fits[key] = UNKNOWN if key in fits else code
        codes[unmatched] = [fits.get(spelling(texts[at]), UNKNOWN) for at in unmatched]
    codes[[at for at in unmatched if codes[at] < 0 and is_missing(texts[at])]] = BLANK
    return codes


def states_from(columns: Sequence[Distinct]) -> tuple[str, ...]:
    """The states of nodes that share them: in a categorical's order, else in natural order."""
    texts = dict.fromkeys(text.strip() for column in columns for text in column.texts)
    spellings: dict[object, str] = {}
    for text in texts:
        if is_missing(text):
            continue
        name = _plain(text)
        key = folded(name) if len(texts) <= 3 * FEW_STATES else name
        spellings[key] = min(name, spellings[key], key=_plainness) if key in spellings else name
    if FEW_STATES < len(spellings) < len(texts):
        spellings = {name: name for name in map(_plain, texts) if not is_missing(name)}
    states = list(spellings.values())
    if any(column.is_ordered and len(column.texts) >= len(states) for column in columns):
        longest = max((c for c in columns if c.is_ordered), key=lambda column: len(column.texts))
        order = {folded(text): place for place, text in enumerate(longest.texts)}
        return tuple(sorted(states, key=lambda state: order.get(folded(state), len(order))))
    if all(_NUMBER.fullmatch(state) for state in states):
        return tuple(sorted(states, key=lambda state: (float(state), state)))
    return tuple(sorted(states, key=_natural))


def _plainness(text: str) -> tuple[bool, bool, str]:
    return not text.islower(), text.isupper(), text


def _natural(text: str) -> list[str | tuple[int, str]]:
    # As among numbers, a minus comes before a plus.
    parts = re.split(r"([0-9]+)", text.casefold().replace("+", "\N{PLUS-MINUS SIGN}"))
    return [(len(part.lstrip("0")), part.lstrip("0")) if at % 2 else part
            for at, part in enumerate(parts)]  # fmt: skip
