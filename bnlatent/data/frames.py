"""The kinds of table that are taken as data."""

from typing import Any

import pandas as pd
import pyarrow as pa

from bnlatent.support.errors import BnlatentError


def is_partitioned(data: object) -> bool:
    """Whether it is a Dask DataFrame, found without importing Dask."""
    return hasattr(data, "map_partitions") and hasattr(data, "columns")


def as_frame(data: Any) -> pd.DataFrame:
    """A pandas frame as it is, and a Polars frame or an Arrow table as one."""
    if isinstance(data, pd.DataFrame):
        return data
    if is_partitioned(data):
        raise BnlatentError("This needs rows in memory. Use the Dask frame's .compute().")
    if hasattr(data, "collect"):
        raise BnlatentError("This needs rows in memory. Use the lazy frame's .collect().")
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema"):
        try:
            return frame_of_arrow(data.to_arrow() if hasattr(data, "to_arrow") else pa.table(data))
        except (pa.ArrowException, ValueError, OverflowError) as error:
            raise BnlatentError(
                f"A column has a type that pandas cannot hold ({error}). Leave it out."
            ) from None
    raise BnlatentError(
        "Data must be a pandas or Polars DataFrame, or an Arrow table, not a "
        f"{type(data).__name__}. To read a file, use bl.read_data."
    )


def frame_of_arrow(table: pa.Table) -> pd.DataFrame:
    """Whole numbers beside a null stay whole, where pandas would round them to floats."""
    with_nulls = {
        column.type
        for column in table.columns
        if pa.types.is_integer(column.type) and column.null_count
    }
    nullable = {
        kind: pd.api.types.pandas_dtype(str(kind).capitalize().replace("Uint", "UInt"))
        for kind in with_nulls
    }
    frame: pd.DataFrame = table.to_pandas(types_mapper=nullable.get)
    return frame


def row_name(index: pd.Index, position: int) -> str:
    """A row as its user knows it. A file's rows come under an index named `line`."""
    label = index[position : position + 1].tolist()[0]
    return f"line {label}" if index.name == "line" else f"row {label!r}"


def cell_error(column: "pd.Series[Any]", position: int, problem: str) -> BnlatentError:
    value = column.iloc[position : position + 1].tolist()[0]
    shown = "a blank" if pd.isna(value) or value == "" else f"{value!r:.60}"
    where = f"{row_name(column.index, position)}, column {column.name!r}"
    return BnlatentError(f"{where}: {shown} {problem}")
