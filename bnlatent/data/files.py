"""Data files to frames."""

import contextlib
import itertools
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from bnlatent.data.coding import Names, code
from bnlatent.data.columns import Columns, row_name
from bnlatent.data.delimited import read_delimited
from bnlatent.data.states import distinct_values, folded, is_missing, match_states, text_of
from bnlatent.data.typed import read_labelled, read_parquet, read_parquet_lazily, read_workbook
from bnlatent.network.network import Network, require_network
from bnlatent.support import limits
from bnlatent.support.errors import BnlatentError, about, listing, require_dask, warn
from bnlatent.support.files import PathLike, decoded, read_bytes, suffix_of

Missing: TypeAlias = Any
"""A code, a list of codes, or a dictionary of them by column."""

_WORKBOOKS, _LABELLED, _PARQUET = {".xlsx", ".xlsm"}, {".dta", ".sav", ".zsav"}, {".parquet", ".pq"}
_UNREAD = {".xls", ".ods", ".numbers", ".zip"}
_TOTALS = {"total", "totals", "grand total", "sum"}
SUFFIXES = {".csv", ".tsv", ".tab", ".txt", *_WORKBOOKS, *_LABELLED, *_PARQUET, *_UNREAD}


def read_cells(
    path: PathLike,
    network: Network,
    missing: Missing = (),
    encoding: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """A file's cells much as they stand. Those of text and workbooks are indexed by line."""
    suffix, codes = suffix_of(path), _codes_by_column(network, missing)
    content = (
        None
        if isinstance(path, str | os.PathLike) and Path(path).is_dir()
        else read_bytes(path, limits.DATA_BYTES)
    )
    with about(path):
        if suffix in _UNREAD:
            raise BnlatentError(f"{suffix} files are not read. Save it as .xlsx or .csv.")
        if content is None or suffix in _PARQUET:
            frame = read_parquet(content or path)
        elif suffix in _WORKBOOKS:
            frame = read_workbook(content, network.columns, sheet)
        elif suffix in _LABELLED:
            frame = read_labelled(content, suffix, network, codes, encoding)
        else:
            frame = read_delimited(decoded(content, encoding or "utf-8").encode(), network)
        for name, times in Counter(str(header).strip() for header in frame.columns).items():
            if name and times > 1:
                raise BnlatentError(f"{times} columns are named {name!r}. Rename all but one.")
        _refuse_totals(frame, network)
    blanked = without_codes(frame, network, missing)
    words = sorted({word for each in codes.values() for word in each})
    if words and suffix not in _LABELLED and blanked.count().sum() == frame.count().sum():
        warn(f"{path}: no cell holds {listing(map(repr, words))}, given as a code for a blank.")
    return blanked


def read_folder(path: PathLike, network: Network, missing: Missing) -> Any:
    """A folder of Parquet files as a Dask DataFrame."""
    require_dask(f"The folder {path}")
    with about(path):
        frame = read_parquet_lazily(path)
    if not _codes_by_column(network, missing):
        return frame
    blanked = partial(without_codes, network=network, missing=missing)
    return frame.map_partitions(blanked, meta=blanked(frame._meta), enforce_metadata=False)


def without_codes(frame: pd.DataFrame, network: Network, missing: Missing) -> pd.DataFrame:
    """The frame with blanks in place of further codes for them."""
    columns, frame = Columns(frame, network.columns), frame.copy(deep=False)
    for name, words in _codes_by_column(network, missing).items():
        if (at := columns.position(name)) is not None:
            frame.isetitem(at, _blanked(frame.iloc[:, at], words).array)
    return frame


def _refuse_totals(frame: pd.DataFrame, network: Network) -> None:
    """A row of sums at the foot of a sheet would count as a case."""
    if frame.index.name != "line" or len(frame) < 2:
        return
    declared = {state for node in network.declared() for state in node.states or ()}
    columns = Columns(frame, network.columns)
    used = [at for name in network.columns if (at := columns.position(name)) is not None]
    for row in range(max(len(frame) - 3, 1), len(frame)):
        cells = frame.iloc[row].fillna("").tolist()
        for at, cell in enumerate(cells):
            is_label = folded(cell).rstrip(":") in _TOTALS and cell not in declared
            is_used = is_label and any(cells[each].strip() for each in used)
            if is_used and (frame.iloc[:, at] == cell).sum() == 1:
                where = row_name(frame.index, row)
                raise BnlatentError(f"{where} looks like a row of totals ({cell!r}). Delete it.")


def _codes_by_column(network: Network, missing: Missing) -> dict[str, list[str]]:
    """Codes given for all columns spare those of other columns, and declared states."""

    def words(codes: Any) -> list[str]:
        is_many = isinstance(codes, Iterable) and not isinstance(codes, str)
        return list(map(text_of, codes if is_many else [] if codes is None else [codes]))

    if isinstance(missing, Mapping):
        for name in set(missing) - set(network.columns):
            raise BnlatentError(f"missing names {name!r}, which is no column of the network.")
        return {name: words(codes) for name, codes in missing.items()}
    found: dict[str, list[str]] = {}
    for node in network.declared() if words(missing) else ():
        is_code = match_states(words(missing), node.states or ()) < 0
        found |= {name: list(itertools.compress(words(missing), is_code)) for name in node.columns}
    return found


def _blanked(column: "pd.Series[Any]", words: list[str]) -> "pd.Series[Any]":
    positions, texts, is_categorical = distinct_values(column)
    is_code = match_states(texts, words) >= 0
    if is_categorical:
        return column.cat.remove_categories(column.cat.categories[is_code])
    return column.mask(np.append(is_code, False)[positions])


def read_data(
    path: PathLike,
    network: Network,
    missing: Missing = (),
    encoding: str | None = None,
    sheet: str | None = None,
    hidden: Names = (),
) -> pd.DataFrame:
    """Read CSV, TSV, Excel, Parquet, Stata or SPSS, and check it against a network.

    A node's column comes back under the node's name, as numbers or as a categorical of its states.
    Other columns of text become numbers where all their values are.

    missing: further codes for a blank, such as 99, for all nodes or as a dictionary by column.
    sheet: which sheet of a workbook, where several name the nodes.
    hidden: nodes that need no column, as in `fit`.
    """
    require_network(network)
    cells = read_cells(path, network, missing, encoding, sheet)
    with about(path):
        coded = code(network, cells, hidden=hidden, quiet=True)
    named: dict[Any, tuple[str, Any]] = {}
    for name, codes in coded.rows.codes.items():
        states = pd.Index(coded.network.states(name))
        named[coded.columns.position(name)] = name, pd.Categorical.from_codes(codes, states)
    for name, numbers in coded.rows.numbers.items():
        for column, values in zip(network[name].columns, numbers.T, strict=True):
            named[coded.columns.position(column)] = column, values
    columns = {}
    for at, header in enumerate(str(header).strip() for header in cells.columns):
        name, values = named.get(at) or (header, natural(cells.iloc[:, at]))
        if name or not pd.isna(values).all():
            columns[name or f"column {at + 1}"] = values
    frame = pd.DataFrame(columns)
    filled = frame.notna()
    is_record = filled.any(axis=1)
    # Where some column is never blank, an empty row is no record; but it may be a step.
    if filled[is_record].all().any() and not network.is_dynamic:
        frame = frame[is_record]
    return frame.reset_index(drop=True)


def natural(column: "pd.Series[Any]") -> Any:
    """Text as numbers, unless that would change a value such as 007."""
    if column.dtype != object and not isinstance(column.dtype, pd.StringDtype):
        return column.array
    positions, texts, _ = distinct_values(column)
    values = pd.Series([text.strip() for text in texts], dtype="str")
    numbers = values.mask(np.array([is_missing(text) for text in texts], bool))
    values = values.mask(values == "")
    if not values.str.match(r"[-+]?(0[0-9]|[0-9]{16})", na=False).any():
        with contextlib.suppress(ValueError):
            values = pd.to_numeric(numbers)
    return values.array.take(positions, allow_fill=True)
