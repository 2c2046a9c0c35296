"""Parquet files, whole or a batch at a time."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from outselect_py.tables.errors import TableError, reading
from outselect_py.tables.frames import arrow_to_frame
from outselect_py.tables.limits import BATCH_CELLS, require_within_limits
from outselect_py.tables.options import METADATA_KEY, SAVED_INDEX, FilePath, ReadOptions

_BUFFER_BYTES = 1 << 16
# In nanoseconds, an INT96 date after 2262 wraps around.
_INT96 = {"coerce_int96_timestamp_unit": "us"}
# Few of Arrow's functions take its view types.
_UNVIEWED = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


class ParquetBatches:
    """A Parquet file of any length. Iterating gives its rows in order, as frames of cells."""

    def __init__(self, path: FilePath, batch_rows: int | None = None) -> None:
        self.path = Path(path).expanduser()
        with reading(self.path), pq.ParquetFile(self.path, **_INT96) as file:
            self.n_rows: int = file.metadata.num_rows
            self._schema = _without_views(file.schema_arrow)
        self.n_columns = len(self._schema)
        self.batch_rows = batch_rows or max(1, BATCH_CELLS // max(1, self.n_columns))

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return (_to_frame(pa.Table.from_batches([batch])) for batch in self._batches())

    def sample(self, n_rows: int, random_state: int | None = 0) -> pd.DataFrame:
        """A uniform sample in file order, indexed by each row's position in the file."""
        generator = np.random.default_rng(random_state)
        rows = np.sort(generator.choice(self.n_rows, min(n_rows, self.n_rows), replace=False))
        parts, start = [], 0
        for batch in self._batches():
            first, last = np.searchsorted(rows, [start, start + len(batch)])
            parts.append(batch.take(rows[first:last] - start))
            start += len(batch)
        return _to_frame(pa.Table.from_batches(parts, self._schema)).set_axis(rows)

    def _batches(self) -> Iterator[pa.RecordBatch]:
        # A small buffer keeps memory flat even when the file is one huge row group.
        buffering = {"buffer_size": _BUFFER_BYTES, "pre_buffer": False}
        with reading(self.path), pq.ParquetFile(self.path, **buffering, **_INT96) as file:
            yield from (batch.cast(self._schema) for batch in file.iter_batches(self.batch_rows))


def read_parquet(path: Path, options: ReadOptions) -> pd.DataFrame:
    if path.is_file():
        with pq.ParquetFile(path, **_INT96) as file:
            require_within_limits(file.metadata.num_rows, len(file.schema_arrow))
            return _to_frame(file.read().cast(_without_views(file.schema_arrow)))
    folder = ds.dataset(path, format=ds.ParquetFileFormat(**_INT96), partitioning="hive")
    require_within_limits(folder.count_rows(), len(folder.schema))
    parts = list(folder.get_fragments())
    parts.sort(key=lambda part: re.sub(r"\d+", lambda number: number[0].zfill(20), part.path))
    schemas = map(_without_views, [folder.schema, *(part.physical_schema for part in parts)])
    try:
        schema = pa.unify_schemas(list(schemas), promote_options="permissive")
    except pa.ArrowTypeError as error:
        raise TableError(f"Its parts disagree ({error}). Give each column one type.") from error
    ordered = ds.FileSystemDataset(parts, schema, folder.format, folder.filesystem)
    return _to_frame(ordered.to_table())


def _without_views(schema: pa.Schema) -> pa.Schema:
    return pa.schema([f.with_type(_UNVIEWED.get(f.type, f.type)) for f in schema], schema.metadata)


def _to_frame(table: pa.Table) -> pd.DataFrame:
    frame = arrow_to_frame(table)
    frame.attrs.update(json.loads((table.schema.metadata or {}).get(METADATA_KEY.encode(), "{}")))
    saved = (table.schema.pandas_metadata or {}).get("index_columns", [])
    if index := [name for name in saved if name in table.column_names]:
        frame.attrs[SAVED_INDEX] = index
    return frame
