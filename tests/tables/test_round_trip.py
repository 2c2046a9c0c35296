"""What is written back equals what was read, in each output format."""

import datetime as dt
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outselect_py.cli.main import main
from outselect_py.tables import read_cells, write_batches, write_table
from outselect_py.tables.parquet import ParquetBatches

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
SUFFIXES = ["csv", "tsv", "parquet", "rds"]
LAST_DAY = dt.datetime(9999, 12, 31)
TEXT = st.text("ab é0.,;\t\"'\\#\r\n", min_size=1, max_size=6).filter(lambda s: s[0] not in "\t\r")
MOMENTS = st.datetimes(dt.datetime(1000, 1, 1)) | st.sampled_from([LAST_DAY, dt.datetime.max])
# Each type, its cells, and how to read one of them from a format that holds it in another type.
TYPES = [
    (pa.string(), TEXT, str),
    (pa.string_view(), TEXT, str),
    (pa.dictionary(pa.int8(), pa.string()), TEXT, str),
    (pa.float64(), st.floats(allow_nan=False), float),
    (pa.int64(), st.integers(-(2**63), 2**63 - 1) | st.just(-(2**31)), int),
    (pa.bool_(), st.booleans(), lambda cell: str(cell).lower() == "true"),
    (pa.timestamp("us"), MOMENTS, lambda cell: pd.Timestamp(cell).tz_localize(None)),
    (pa.date32(), MOMENTS.map(dt.datetime.date), lambda cell: pd.Timestamp(cell).date()),
    (pa.duration("us"), st.timedeltas(dt.timedelta(0), dt.timedelta(9999)), pd.Timedelta),
]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(("kind", "cells", "parse"), TYPES, ids=[str(t[0]) for t in TYPES])
@settings(derandomize=True, deadline=None, max_examples=12, database=None)
@given(data=st.data(), int96=st.booleans())
def test_cells_come_back(suffix, kind, cells, parse, data, int96):
    stored = data.draw(st.lists(st.none() | cells, min_size=1, max_size=8))
    table = pa.table({"size": [n + 0.5 for n in range(len(stored))], "v": pa.array(stored, kind)})
    with tempfile.TemporaryDirectory() as folder:
        source, copy = Path(folder, "in.parquet"), Path(folder, f"out.{suffix}")
        pq.write_table(table, source, use_deprecated_int96_timestamps=int96)
        write_table(read_cells(source), copy)
        column = read_cells(copy, header=True)["v"]
    assert [None if pd.isna(cell) else parse(cell) for cell in column] == stored


def test_int96_in_batches_and_in_parts(tmp_path):
    stored = [LAST_DAY, dt.datetime(1500, 1, 1), dt.datetime(2020, 1, 1, 0, 0, 0, 1)]
    (folder := tmp_path / "parts.parquet").mkdir()
    part = folder / "part-0.parquet"
    pq.write_table(pa.table({"v": stored}), part, flavor="spark", store_schema=False)
    write_batches(ParquetBatches(part, batch_rows=2), tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["v"].to_pylist() == stored
    assert read_cells(folder)["v"].tolist() == stored


def test_year_9999_is_a_time_in_r(tmp_path):
    write_table(pa.table({"v": [LAST_DAY]}).to_pandas(), tmp_path / "t.rds")
    assert read_cells(tmp_path / "t.rds")["v"][0] == LAST_DAY.replace(tzinfo=dt.UTC)


def test_string_views_are_sampled_and_scored(mixed, tmp_path):
    source, scored = tmp_path / "in.parquet", tmp_path / "out.csv"
    cities = mixed["city"].tolist()
    pq.write_table(pa.table({"a": mixed["mass"], "s": pa.array(cities, pa.string_view())}), source)
    assert ParquetBatches(source).sample(40)["s"].tolist() == cities
    assert main(["score", str(source), "-o", str(scored)]) == 0
    assert read_cells(scored)["s"].tolist() == cities
