"""SPSS and Stata files, whose codes have labels and may be marked as missing."""

import tempfile
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlatent.data.binary import check_cells, read_as
from bnlatent.data.columns import Columns
from bnlatent.data.completing import MOST_WHOLE_NUMBERS
from bnlatent.data.description import Description
from bnlatent.data.spellings import are_codes
from bnlatent.data.states import match_states
from bnlatent.network.network import BayesNet
from bnlatent.network.node import Node
from bnlatent.support import limits
from bnlatent.support.arrays import Bools
from bnlatent.support.errors import BnlatentError, listing
from bnlatent.support.spelling import text_of


class _Variable(NamedTuple):
    """A column's distinct codes in order, and what the file says of each."""

    column: "pd.Series[Any]"
    codes: list[Any]
    labels: list[str]
    """All different. A code without a label stands for itself."""
    is_labelled: Bools
    is_missing: Bools

    def as_codes(self, is_blank: Bools) -> "pd.Series[Any]":
        blanks = [code for code, blank in zip(self.codes, is_blank, strict=True) if blank]
        return self.column.mask(self.column.isin(blanks)).infer_objects()

    def as_labels(self, is_blank: Bools, is_ordered: bool) -> "pd.Series[Any]":
        labels = {self.codes[at]: self.labels[at] for at in np.flatnonzero(~is_blank)}
        return self.column.map(labels).astype(pd.CategoricalDtype([*labels.values()], is_ordered))


def read_labelled(
    content: bytes,
    suffix: str,
    network: BayesNet,
    description: Description,
    encoding: str | None,
    verbatim: bool,
) -> pd.DataFrame:
    """With `verbatim`, no code becomes a blank."""
    import pyreadstat

    reader: Any = pyreadstat.read_dta if suffix == ".dta" else pyreadstat.read_sav
    with read_as("Stata or SPSS"), tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"data{suffix}"
        path.write_bytes(content)
        about = reader(path, metadataonly=True, encoding=encoding)[1]
        check_cells((about.number_rows or 0) * about.number_columns, limits.DATA_CELLS)
        frame, about = reader(path, encoding=encoding, user_missing=True)
    columns = Columns(frame, network.columns, description)
    nodes = {name: node for node in network.declared() for name in node.columns}
    names = {columns.position(name): name for name in (*network.columns, *description.columns)}
    marked = {*about.variable_value_labels, *about.missing_ranges, *about.missing_user_values}
    for position, header in enumerate(frame.columns):
        if header in marked:
            name = names.get(position, "")
            variable = _variable(frame[header], about, fills_gaps=name not in nodes)
            if verbatim:
                frame[header] = _plain(
                    variable, np.zeros(len(variable.codes), bool), nodes.get(name)
                )
            else:
                frame[header] = _read(variable, name, nodes.get(name), columns)
    return pd.DataFrame(frame)


def _variable(column: "pd.Series[Any]", about: Any, fills_gaps: bool) -> _Variable:
    """`fills_gaps` adds the labelled codes between those that occur, such as a skipped wave."""
    # Stata's missing codes .a to .z come as letters among the numbers.
    given = about.variable_value_labels.get(column.name, {})
    found = set(column.dropna().unique().tolist())
    if fills_gaps and (numbers := [code for code in found if not isinstance(code, str)]):
        found |= {c for c in given if not isinstance(c, str) and min(numbers) < c < max(numbers)}
    codes = sorted(found, key=lambda code: (isinstance(code, str), code))
    texts = [given.get(code, "").strip() or text_of(code) for code in codes]
    uses = Counter(texts)
    labels = [
        f"{text} ({text_of(code)})" if uses[text] > 1 else text
        for code, text in zip(codes, texts, strict=True)
    ]
    ranges = about.missing_ranges.get(column.name, [])
    letters = about.missing_user_values.get(column.name, [])
    is_missing = [
        code in letters or code == "" or any(each["lo"] <= code <= each["hi"] for each in ranges)
        for code in codes
    ]
    is_labelled = np.array([code in given for code in codes], bool)
    return _Variable(column, codes, labels, is_labelled, np.array(is_missing, bool))


def _read(variable: _Variable, name: str, node: Node | None, columns: Columns) -> "pd.Series[Any]":
    states = node.states if node else None
    codes = list(map(text_of, variable.codes))
    asked = columns.blank_codes(name, states) if name else []
    is_asked = np.logical_or(are_codes(codes, asked), are_codes(variable.labels, asked))
    if not states:
        is_blank = is_asked | variable.is_missing
        is_number = node is None and name in columns.description.columns
        return variable.as_codes(is_blank) if is_number else _plain(variable, is_blank, node)
    by_label, by_code = (match_states(texts, states) for texts in (variable.labels, codes))
    needed = ~is_asked & ~variable.is_missing
    lacking_labels, lacking_codes = (((each < 0) & needed).sum() for each in (by_label, by_code))
    if not lacking_labels and not lacking_codes and (by_label != by_code)[needed].any():
        raise BnlatentError(
            f"column {name!r} has the codes {listing(codes)} with the labels "
            f"{listing(variable.labels)}, and its states may mean either. Leave `states` out to "
            "use the labels, or relabel the file."
        )
    # What the file calls missing is a value after all if it is a declared state.
    if lacking_labels <= lacking_codes and variable.is_labelled.any():
        return variable.as_labels(is_asked | (variable.is_missing & (by_label < 0)), False)
    return variable.as_codes(is_asked | (variable.is_missing & (by_code < 0)))


def _plain(variable: _Variable, is_blank: Bools, node: Node | None) -> "pd.Series[Any]":
    """Labels where the column holds states, and otherwise its codes."""
    is_labelled = variable.is_labelled[~is_blank]
    # Many numbers of which a few have labels, such as "89 or older", are measurements.
    is_scale = node is not None and len(is_labelled) <= MOST_WHOLE_NUMBERS
    has_states = (is_labelled.all() or is_scale) and not (node and node.holds_numbers)
    if not has_states or not is_labelled.any():
        return variable.as_codes(is_blank)
    # Codes from 0 rise from "none". With 1 for yes and 2 for no, their order says nothing.
    return variable.as_labels(is_blank, is_ordered=node is None or variable.codes[0] == 0)
