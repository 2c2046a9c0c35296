"""Generated tables end in finite numbers or a TableError, never in anything else."""

import contextlib
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from outselect_py.tables import TableError, encode, read_table, write_table

pytestmark = pytest.mark.filterwarnings("error", "ignore:Column .* with no ")
seeded = settings(
    derandomize=True,
    deadline=None,
    max_examples=100,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)

CELLS = [
    st.floats(),
    st.floats().map(str),
    st.integers(-3, 3),
    st.integers(-(2**70), 2**70),
    st.booleans(),
    st.text(max_size=5),
    st.text("0123456789.,-+e%$ /:", max_size=8),
    st.sampled_from(["red", "blue", "n/a", "", "yes"]),
    st.dates(),
    st.dates().map(lambda day: f"{day.day}/{day.month}/{day.year}"),
    st.datetimes().map(str),
    st.times(),
    st.timedeltas(pd.Timedelta(days=-9999), pd.Timedelta(days=9999)),
    st.decimals(allow_nan=False),
    st.binary(max_size=2),
    st.lists(st.integers(0, 1), max_size=2),
]
NAMES = st.sampled_from(["a", "a", "b", "", "id", "y", "outlier", 0, "=c"])


@st.composite
def tables(draw):
    n_rows = draw(st.integers(10, 16))
    columns = {}
    for position in range(draw(st.integers(1, 4))):
        usual, odd = draw(st.sampled_from(CELLS)), draw(st.sampled_from([st.none(), *CELLS]))
        cells = draw(st.lists(usual, min_size=n_rows, max_size=n_rows))
        for row in draw(st.sets(st.integers(0, n_rows - 1), max_size=3)):
            cells[row] = draw(odd)
        column = pd.Series(cells, dtype=object)
        columns[position] = column.infer_objects() if draw(st.booleans()) else column
    return pd.DataFrame(columns).set_axis([draw(NAMES) for _ in columns], axis=1)


def assert_sound(table, n_rows):
    assert table.values.shape == (n_rows, len(table.sources))
    assert np.isfinite(table.values).all()
    assert (table.values != table.values[0]).any(axis=0).all()


@seeded
@given(tables())
def test_any_table_is_encoded_or_refused(frame):
    try:
        table = encode(frame)
    except TableError:
        return
    assert_sound(table, len(frame))
    assert_array_equal(table.encoder.transform(frame), table.values)
    for row in (0, len(frame) - 1):
        assert_array_equal(table.encoder.transform(frame.iloc[[row]])[0], table.values[row])


@seeded
@given(tables(), st.sampled_from(["csv", "parquet", "rds"]))
def test_any_table_can_be_written_and_read_again(frame, suffix):
    frame = pd.concat([frame, pd.Series(np.arange(len(frame)) % 4 / 2, name="size")], axis=1)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"t.{suffix}")
        write_table(frame, path)
        options = {"header": True, "delimiter": ",", "decimal": ".", "date_order": "day-first"}
        table = encode(read_table(path, **options))
    assert_sound(table, len(frame))
    assert_array_equal(table.values[:, -1], frame["size"])


@seeded
@given(st.lists(st.text('019.,;"\t -a#\r', max_size=9), min_size=1, max_size=30))
def test_any_text_file_is_encoded_or_refused(lines):
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(TableError):
        path = Path(folder, "t.csv")
        path.write_text("\n".join(lines * 3))
        assert np.isfinite(encode(path).values).all()
