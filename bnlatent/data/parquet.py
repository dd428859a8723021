"""Parquet files, and folders of them."""

import io
from typing import Any

import pandas as pd

from bnlatent.data.binary import check_cells, read_as
from bnlatent.data.frames import frame_of_arrow
from bnlatent.support import limits
from bnlatent.support.errors import BnlatentError
from bnlatent.support.files import PathLike


def read_parquet(source: bytes | PathLike) -> pd.DataFrame:
    import pyarrow.parquet

    with read_as("Parquet"):
        if isinstance(source, bytes):
            about = pyarrow.parquet.read_metadata(io.BytesIO(source))
            check_cells(about.num_rows * about.num_columns, limits.DATA_CELLS)
        table = pyarrow.parquet.read_table(
            io.BytesIO(source) if isinstance(source, bytes) else source
        )
        frame = frame_of_arrow(table)
    return frame.reset_index() if any(frame.index.names) else frame


def read_parquet_lazily(folder: PathLike) -> Any:
    import dask.dataframe

    with read_as("a folder of Parquet files"):
        # With numpy's types, a null would turn a partition's large ids into rounded floats.
        frame = dask.dataframe.read_parquet(
            str(folder), index=False, dtype_backend="numpy_nullable"
        )
    if not len(frame.columns):
        raise BnlatentError("the folder holds no files named .parquet.")
    return frame
