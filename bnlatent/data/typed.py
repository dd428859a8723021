"""Data files that keep their values' types: Excel, Parquet, Stata and SPSS."""

import io
import itertools
import tempfile
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from bnlatent.data.columns import header_key
from bnlatent.data.delimited import TITLE_LINES, header_fit
from bnlatent.data.states import UNKNOWN, match_states, text_of
from bnlatent.network.network import Network
from bnlatent.network.node import Node
from bnlatent.support import limits
from bnlatent.support.errors import BnlatentError, listing, suggestion
from bnlatent.support.files import PathLike


@contextmanager
def _read_as(kind: str) -> Iterator[None]:
    """Each engine has its own ways to fail on a damaged file."""
    try:
        yield
    except (BnlatentError, MemoryError):
        raise
    except UnicodeError:
        raise BnlatentError(
            "its text is in another encoding. Name it with encoding= (--encoding)."
        ) from None
    except Exception as error:
        reason = str(error).partition("\n")[0][:200]
        raise BnlatentError(f"it cannot be read as {kind} ({reason}). Save it again.") from None


def _check_cells(cells: int, most: int) -> None:
    if cells > most:
        raise BnlatentError(f"it passes the limit of {most:,} cells.")


def read_parquet(source: bytes | PathLike) -> pd.DataFrame:
    import pyarrow.parquet

    with _read_as("Parquet"):
        if isinstance(source, bytes):
            about = pyarrow.parquet.read_metadata(io.BytesIO(source))
            _check_cells(about.num_rows * about.num_columns, limits.DATA_CELLS)
        frame = pd.read_parquet(io.BytesIO(source) if isinstance(source, bytes) else source)
    return frame.reset_index() if any(frame.index.names) else frame


def read_parquet_lazily(folder: PathLike) -> Any:
    import dask.dataframe

    with _read_as("a folder of Parquet files"):
        frame = dask.dataframe.read_parquet(str(folder), index=False)
    if not len(frame.columns):
        raise BnlatentError("the folder holds no files named .parquet.")
    return frame


def read_workbook(content: bytes, names: Iterable[str], sheet: str | None) -> pd.DataFrame:
    import openpyxl

    keys = {header_key(name) for name in names}
    with _read_as("an Excel workbook"), warnings.catch_warnings(action="ignore"):
        if (
            sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).filelist)
            > limits.WORKBOOK_BYTES
        ):
            raise BnlatentError(
                f"unpacked, it passes the limit of {limits.WORKBOOK_BYTES >> 20:,} MB."
            )
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        if sheet is not None and sheet not in book.sheetnames:
            raise BnlatentError(
                f"it has no sheet {sheet!r}. {suggestion(sheet, book.sheetnames, 'sheets')}"
            )
        headers = {}
        for each in book.worksheets if sheet is None else [book[sheet]]:
            each.reset_dimensions()  # the stated ones are often wrong
            top = enumerate(itertools.islice(_texts(each), TITLE_LINES))
            headers[each.title] = max(
                ((header_fit(row, keys), -at) for at, row in top), default=((0, 0), 0)
            )
        best = [title for title in headers if headers[title][0] == max(headers.values())[0]]
        if len(best) > 1 and headers[best[0]][0][0]:
            raise BnlatentError(
                f"the sheets {listing(best)} all name the nodes. Choose with sheet= (--sheet)."
            )
        return _sheet_frame(_texts(book[best[0]]), -headers[best[0]][1])


def _texts(sheet: Any) -> Iterator[list[str]]:
    for row in sheet.iter_rows(values_only=True):
        yield ["" if value is None else text_of(value) for value in row]


def _sheet_frame(rows: Iterator[list[str]], header_at: int) -> pd.DataFrame:
    header, body, cells = next(itertools.islice(rows, header_at, None), []), {}, 0
    for line, row in enumerate(rows, header_at + 2):
        cells += max(len(row), len(header))
        _check_cells(cells, limits.WORKBOOK_CELLS)
        body[line] = row[: len(header)] + [""] * (len(header) - len(row))
    while body and not any(body[next(reversed(body))]):
        body.popitem()
    return pd.DataFrame(
        list(body.values()), pd.Index(list(body), name="line"), pd.Index(header), dtype="str"
    )


def read_labelled(
    content: bytes,
    suffix: str,
    network: Network,
    missing: dict[str, list[str]],
    encoding: str | None,
) -> pd.DataFrame:
    """A column takes its value labels, unless its node's states or numbers are the codes."""
    import pyreadstat

    reader: Any = pyreadstat.read_dta if suffix == ".dta" else pyreadstat.read_sav
    with _read_as("Stata or SPSS"), tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"data{suffix}"
        path.write_bytes(content)
        about = reader(path, metadataonly=True, encoding=encoding)[1]
        _check_cells((about.number_rows or 0) * about.number_columns, limits.DATA_CELLS)
        frame, about = reader(path, encoding=encoding)
    nodes = {
        header_key(column): (column, node) for node in network.declared() for column in node.columns
    }
    for header, labels in about.variable_value_labels.items():
        name, node = nodes.get(header_key(header), ("", None))
        frame[header] = _labelled(frame[header], labels, node, missing.get(name, []))
    return pd.DataFrame(frame)


def _labelled(
    column: "pd.Series[Any]", labels: dict[Any, str], node: Node | None, missing: list[str]
) -> "pd.Series[Any]":
    values = sorted(column.dropna().unique().tolist())
    values = list(itertools.compress(values, match_states(list(map(text_of, values)), missing) < 0))
    texts = {value: labels.get(value, text_of(value)) for value in values}
    if node is None:
        is_wanted = all(value in labels for value in values)
    else:
        by_label, by_code = (
            (match_states(each, node.states or ()) == UNKNOWN).sum()
            for each in (list(texts.values()), list(map(text_of, values)))
        )
        is_wanted = not node.is_numeric and (not node.states or by_label <= by_code)
    if not is_wanted:
        return column
    return column.map(texts).astype(
        pd.CategoricalDtype(list(dict.fromkeys(texts.values())), ordered=True)
    )
