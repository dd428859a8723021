"""Frames to files, in which text stays text: a spreadsheet never takes it for a formula."""

import csv
import io
import re
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from bnlatent.data.numbers import TEXT, as_plain_numbers
from bnlatent.data.values import distinct_values
from bnlatent.support.errors import BnlatentError, about, listing
from bnlatent.support.files import PathLike, suffix_of, write_bytes

_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")
_MOST_SHEET_ROWS, _MOST_SHEET_COLUMNS = 1_048_575, 16_384  # Excel's, less the header
_SHEET_DIGITS = 10**15  # a spreadsheet rounds whole numbers from here on
_FORMULA = re.compile(r"'*\s*[-+=@]")
_HARMLESS = re.compile(r"\s*([-+]+|[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?)\s*")


def check_suffix(path: PathLike) -> str:
    suffix = suffix_of(path) or ".csv"
    if suffix not in _SUFFIXES:
        raise BnlatentError(f"{path}: rows cannot be saved as {suffix}. Use {listing(_SUFFIXES)}.")
    return suffix


def write_frame(frame: pd.DataFrame, path: PathLike) -> None:
    try:
        _write_frame(frame, path)
    except (pa.ArrowException, UnicodeError) as error:
        raise BnlatentError(
            f"{path}: a column has a type that this format cannot hold ({error!s:.100}). Leave "
            "the column out, or use another format."
        ) from None


def _write_frame(frame: pd.DataFrame, path: PathLike) -> None:
    suffix = check_suffix(path)
    if suffix not in (".xlsx", ".parquet"):
        write_bytes(path, as_delimited(frame, "\t" if suffix == ".tsv" else ",").encode())
        return
    typed = pd.DataFrame({at: _typed(frame.iloc[:, at], suffix) for at in range(frame.shape[1])})
    typed.columns = pd.Index(
        [str(name) or f"column {at + 1}" for at, name in enumerate(frame.columns)]
    )
    with about(path):
        content = _as_parquet(typed) if suffix == ".parquet" else _as_workbook(typed)
    write_bytes(path, content)


def _typed(column: "pd.Series[Any]", suffix: str) -> Any:
    """The column in a type that the format holds without changing a value."""
    if column.dtype != object:  # a workbook's cells have their types already
        column = as_plain_numbers(column, to_the_letter=True)
    column = column.infer_objects()
    if suffix == ".parquet":
        is_mixed = column.dtype == object and len(set(map(type, column.dropna()))) > 1
        return (column.astype(TEXT) if is_mixed else column).array
    is_rounded = column.dtype.kind in "iu" and (column.abs() >= _SHEET_DIGITS).any()
    return (column.astype(TEXT) if is_rounded or hasattr(column.dtype, "tz") else column).array


def _as_parquet(frame: pd.DataFrame) -> bytes:
    if frame.columns.has_duplicates:
        name = frame.columns[frame.columns.duplicated()][0]
        raise BnlatentError(f"Parquet cannot hold two columns named {name!r}. Use .csv.")
    return frame.to_parquet()


def as_delimited(frame: pd.DataFrame, separator: str = ",") -> str:
    """An apostrophe goes before text that would run as a formula. Our reader takes it off again."""
    header, arrays = io.StringIO(), []
    writer = csv.writer(header, delimiter=separator, lineterminator="\n")
    writer.writerow(_defused(str(name)) for name in frame.columns)
    # In a single column, a blank without quotes would be an empty line.
    is_alone = needs_quotes = frame.shape[1] == 1 and bool(
        (frame.isna() | frame.eq("")).any(axis=None)
    )
    for _, column in frame.items():
        if column.dtype.kind in "iuf" and not is_alone:
            arrays.append(pa.array(column, from_pandas=True))
            continue
        is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
        positions, texts, *_ = distinct_values(
            column if is_categorical else column.astype("string")
        )
        needs_quotes = needs_quotes or not {separator, *'"\r\n'}.isdisjoint("".join(texts))
        values = pa.array([*map(_defused, texts), "" if is_alone else None], pa.large_string())
        arrays.append(values.take(positions.astype(np.intp) % len(values)))
    body, style = io.BytesIO(), "needed" if needs_quotes else "none"
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style=style
    )
    pyarrow.csv.write_csv(pa.table(arrays, names=[""] * len(arrays)), body, options)
    return header.getvalue() + body.getvalue().decode()


def _defused(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def _as_workbook(frame: pd.DataFrame) -> bytes:
    from openpyxl.utils.exceptions import IllegalCharacterError

    if len(frame) > _MOST_SHEET_ROWS or frame.shape[1] > _MOST_SHEET_COLUMNS:
        raise BnlatentError("the rows do not fit in a sheet. Save them as .csv or .parquet.")
    content = io.BytesIO()
    try:
        with pd.ExcelWriter(content, engine="openpyxl") as writer:
            frame.to_excel(writer, index=False)
            for row in writer.book.active.iter_rows():
                for cell in (cell for cell in row if cell.data_type in ("f", "e")):
                    cell.data_type = "s"
    except (IllegalCharacterError, ValueError) as error:
        raise BnlatentError(
            f"a sheet cannot hold a value ({str(error)!r:.80}). Use .csv."
        ) from None
    return content.getvalue()


def write_partitions(frame: Any, folder: PathLike) -> None:
    """A Dask DataFrame as a new folder of Parquet files, which appears only when it is whole."""
    target = Path(folder).absolute()
    if target.exists():
        raise BnlatentError(f"{folder} exists. Name a new folder for the Parquet files.")
    kinds = frame.dtypes.items()
    categorical = [name for name, kind in kinds if isinstance(kind, pd.CategoricalDtype)]
    # Dask cannot make a schema for categories that it has not seen.
    unseen = [
        name
        for name in categorical
        if not frame[name].cat.known or frame.dtypes[name].categories.empty
    ]
    frame = frame.astype(dict.fromkeys(unseen, TEXT))
    with tempfile.TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as scratch:
        frame.to_parquet(Path(scratch) / "rows", write_index=False)
        (Path(scratch) / "rows").rename(target)
