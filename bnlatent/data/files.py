"""Data files to frames, and frames to files."""

import contextlib
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bnlatent.data.coding import code
from bnlatent.data.delimited import read_delimited
from bnlatent.data.states import distinct_values, is_missing
from bnlatent.network.network import Network
from bnlatent.support.errors import BnlatentError, about
from bnlatent.support.files import PathLike, reading, replacing

SUFFIXES = {".csv", ".tsv", ".txt"}


def read_cells(path: PathLike, network: Network) -> pd.DataFrame:
    """A file's cells as they stand, under an index of line numbers."""
    with reading(path):
        content = Path(path).read_bytes().decode("utf-8-sig").encode()
    with about(path):
        frame, _ = read_delimited(content, network.columns)
        for name, times in Counter(header.strip() for header in frame.columns).items():
            if name and times > 1:
                raise BnlatentError(f"{times} columns are named {name!r}. Rename all but one.")
    return frame


def read_data(path: PathLike, network: Network) -> pd.DataFrame:
    """Read a data file, and check it against a network.

    A node's column comes back under the node's name, as a categorical of its states. Other columns
    are numbers where all their values are, and text otherwise.
    """
    cells = read_cells(path, network)
    with about(path):
        coded = code(network, cells, quiet=True)
    columns: dict[Any, tuple[str, Any]] = {
        at: (str(header).strip(), None) for at, header in enumerate(cells.columns)
    }
    for name, codes in coded.rows.codes.items():
        states = pd.Index(coded.network.states(name))
        columns[coded.columns.position(name)] = name, pd.Categorical.from_codes(codes, states)
    for name, numbers in coded.rows.numbers.items():
        for column, values in zip(network[name].columns, numbers.T, strict=True):
            columns[coded.columns.position(column)] = column, values
    frame = pd.DataFrame(
        {
            name or f"column {at + 1}": _natural(cells.iloc[:, at]) if values is None else values
            for at, (name, values) in columns.items()
            if name or (cells.iloc[:, at] != "").any()
        }
    )
    filled = frame.notna()
    is_record = filled.any(axis=1)
    # Where some column is never blank, an empty row is no record; but it may be a step.
    if filled[is_record].all().any() and not network.is_dynamic:
        frame = frame[is_record]
    return frame.reset_index(drop=True)


def _natural(column: "pd.Series[Any]") -> Any:
    """Text as numbers, unless that would change a value such as 007."""
    positions, texts, _ = distinct_values(column)
    values = pd.Series([text.strip() for text in texts], dtype="str")
    values = values.mask(np.array([is_missing(text) for text in texts], bool))
    if not values.str.match(r"[-+]?(0[0-9]|[0-9]{16})", na=False).any():
        with contextlib.suppress(ValueError):
            values = pd.to_numeric(values)
    return values.array.take(positions, allow_fill=True)


def write_frame(frame: pd.DataFrame, path: PathLike) -> None:
    with replacing(path) as scratch:
        frame.to_csv(scratch, index=False)
