"""Read a file's cells as they are, with the reader that its suffix names."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from outselect_py.tables.errors import TableError, reading
from outselect_py.tables.limits import BATCH_CELLS
from outselect_py.tables.options import FilePath, ReadOptions

# Module and function with their suffixes, so that only the one reader's library is imported.
_PARQUET = (".parquet", ".pq")
_READERS = {
    ("parquet", "read_parquet"): _PARQUET,
    ("spreadsheets", "read_spreadsheet"): (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    ("arrays", "read_numpy"): (".npy", ".npz"),
    ("arrays", "read_matlab"): (".mat",),
    ("rfiles", "read_r"): (".rds", ".rda", ".rdata"),
    ("arff", "read_arff"): (".arff",),
    ("jsonlines", "read_json_lines"): (".jsonl", ".ndjson"),
}
_TEXT_READER = ("delimited", "read_delimited")
# Any other suffix is read as delimited text.
_FOREIGN = {".pkl", ".pickle", ".joblib", ".json", ".xml", ".html", ".pdf", ".zip"}
_FOREIGN |= {".feather", ".arrow", ".h5", ".hdf5", ".sav", ".dta", ".sas7bdat", ".db", ".sqlite"}


def read_cells(path: FilePath, **options: Any) -> pd.DataFrame:
    """Read a file with its names and cells as it has them. Every cell of a CSV file is text."""
    path, chosen = Path(path).expanduser(), ReadOptions(**options)
    with reading(path):
        module, function = _reader(path)
        return getattr(import_module(f"{__package__}.{module}"), function)(path, chosen)


def read_batches(path: FilePath, **options: Any) -> Iterator[pd.DataFrame]:
    """As `read_cells`, a part at a time if the file is delimited text or Parquet."""
    path = Path(path).expanduser()
    with reading(path):
        if is_text := _reader(path) == _TEXT_READER:
            from outselect_py.tables.delimited import delimited_frames

            yield from delimited_frames(path, ReadOptions(**options), BATCH_CELLS)
    if is_parquet(path) and path.is_file():
        from outselect_py.tables.parquet import ParquetBatches

        file = ParquetBatches(path)
        yield from file if file.n_rows else [read_cells(path)]
    elif not is_text:
        yield read_cells(path, **options)


def _reader(path: Path) -> tuple[str, str]:
    suffix = Path(path.name.lower().removesuffix(".gz").removesuffix(".bz2")).suffix
    if suffix in _FOREIGN:
        raise TableError(f"{suffix} files are not read. Save the table as CSV or Parquet.")
    if not path.is_file() and not is_parquet(path):
        raise TableError("It is a folder or a pipe. Give the name of a file.")
    if path.is_file() and not path.stat().st_size:
        raise TableError("It is empty. Export the table again.")
    return next((key for key in _READERS if suffix in _READERS[key]), _TEXT_READER)


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in _PARQUET
