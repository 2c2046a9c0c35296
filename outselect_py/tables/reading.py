"""Read a file: first its cells as they are, then with typed columns."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from outselect_py.tables import kinds, numbers
from outselect_py.tables.delimited import read_delimited
from outselect_py.tables.frames import arrow_to_frame, column_names
from outselect_py.tables.options import ReadOptions
from outselect_py.tables.text import as_text, tidy

FilePath = str | os.PathLike[str]


def read_table(path: FilePath, **options: Any) -> pd.DataFrame:
    return type_columns(read_cells(path, **options), **options)


def read_cells(path: FilePath, **options: Any) -> pd.DataFrame:
    path = Path(path)
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    return read_delimited(path, ReadOptions(**options))


def type_columns(cells: pd.DataFrame, **options: Any) -> pd.DataFrame:
    typed = cells.copy()
    for p in range(cells.shape[1]):
        if isinstance(cells.dtypes.iloc[p], pd.StringDtype):
            values = numbers.plain_numbers(tidy(as_text(cells.iloc[:, p])))
            if values is not None:
                typed.isetitem(p, values)
    return typed
