"""The ids of sequences and clusters. They are text, in which 1.1 and 1.10 differ."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnlatent.data import spellings
from bnlatent.data.frames import cell_error
from bnlatent.data.values import factorised
from bnlatent.support.arrays import BLANK, Ints
from bnlatent.support.errors import BnlatentError
from bnlatent.support.spelling import text_of


def ids_of(column: "pd.Series[Any]", codes: Sequence[str] = ()) -> tuple[Ints, pd.Index]:
    """Each row's position among the distinct ids, or BLANK; and those ids as they first appear."""
    positions, ids = factorised(column)
    if ids.dtype.kind == "f":
        _refuse_rounded(column)
    is_text = ids.dtype == object or isinstance(ids.dtype, pd.StringDtype | pd.ArrowDtype)
    if not is_text and not codes:
        return positions, ids.rename(column.name)
    texts = [text_of(each) for each in ids.tolist()]
    is_blank = np.array(spellings.are_codes(texts, codes) if codes else [False] * len(ids), bool)
    if is_text:
        texts = list(map(spellings.tidy, texts))
        is_blank |= _are_blank(column, texts)
    keys = np.array(texts, object)
    keys[is_blank] = None
    merged, distinct = pd.factorize(keys)
    if is_text and (twins := spellings.case_twins(distinct.tolist())):
        raise BnlatentError(
            f"column {column.name!r} has the ids {twins[0]!r} and {twins[1]!r}, which may be one "
            "or two. Spell them alike, or give one of them another id."
        )
    firsts = np.flatnonzero(~is_blank)[np.unique(merged[~is_blank], return_index=True)[1]]
    is_typed = ids.inferred_type != "string"
    names = ids[firsts] if is_typed else pd.Index(distinct)
    return np.append(merged, BLANK)[positions], names.rename(column.name)


def _are_blank(column: "pd.Series[Any]", texts: list[str]) -> list[bool]:
    for text in filter(spellings.SPREADSHEET_FAULT.fullmatch, texts):
        position = int((column.astype(str).str.strip() == text).argmax())
        raise cell_error(column, position, "is a spreadsheet's error or formula, not an id.")
    # An id cannot be blank, so NA among codes like it has only one reading.
    code = spellings.na_among_codes(texts)
    return [text != code and spellings.is_blank_word(text) for text in texts]


def _refuse_rounded(column: "pd.Series[Any]") -> None:
    exact_digits = 24 if column.dtype == np.float32 else 53
    is_rounded = np.abs(column.to_numpy(float, na_value=0)) > 2**exact_digits
    if is_rounded.any():
        problem = "is too long an id for a float, which rounds it. Read ids as text or as Int64."
        raise cell_error(column, int(is_rounded.argmax()), problem)
