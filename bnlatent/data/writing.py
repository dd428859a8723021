"""Frames to files, in which text stays text: a spreadsheet never takes it for a formula."""

import io
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from bnlatent.data.files import natural
from bnlatent.support.errors import BnlatentError, about, listing
from bnlatent.support.files import PathLike, suffix_of, write_bytes

_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")
_MOST_SHEET_ROWS, _MOST_SHEET_COLUMNS = 1_048_575, 16_384
_FORMULA = r"^('*\s*[-+=@])"
_HARMLESS = r"\s*([-+]+|[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?)\s*"


def check_suffix(path: PathLike) -> str:
    suffix = suffix_of(path) or ".csv"
    if suffix not in _SUFFIXES:
        raise BnlatentError(f"{path}: rows cannot be saved as {suffix}. Use {listing(_SUFFIXES)}.")
    return suffix


def write_frame(frame: pd.DataFrame, path: PathLike) -> None:
    suffix = check_suffix(path)
    if suffix not in (".xlsx", ".parquet"):
        write_bytes(path, as_delimited(frame, "\t" if suffix == ".tsv" else ",").encode())
        return
    typed = pd.DataFrame({at: natural(frame.iloc[:, at]) for at in range(frame.shape[1])})
    typed.columns = pd.Index(
        [str(name) or f"column {at + 1}" for at, name in enumerate(frame.columns)]
    )
    with about(path):
        content = typed.to_parquet() if suffix == ".parquet" else _as_workbook(typed)
    write_bytes(path, content)


def as_delimited(frame: pd.DataFrame, separator: str = ",") -> str:
    """An apostrophe goes before text that would run as a formula. Our reader takes it off again."""
    safe = pd.DataFrame({at: _defused(frame.iloc[:, at]).array for at in range(frame.shape[1])})
    header = _defused(pd.Series(frame.columns.map(str))).tolist()
    return safe.to_csv(sep=separator, index=False, header=header, lineterminator="\n")


def _defused(column: "pd.Series[Any]") -> "pd.Series[Any]":
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.rename_categories(_defused(column.cat.categories.to_series()).tolist())
    if column.dtype != object and not pd.api.types.is_string_dtype(column.dtype):
        return column
    texts = column.astype("string")
    is_risky = texts.str.contains(_FORMULA.replace("(", "(?:"), na=False)
    return (
        texts.mask(is_risky & ~texts.str.fullmatch(_HARMLESS, na=False), "'" + texts)
        if is_risky.any()
        else column
    )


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
    with tempfile.TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as scratch:
        frame.to_parquet(Path(scratch) / "rows", write_index=False)
        (Path(scratch) / "rows").rename(target)
