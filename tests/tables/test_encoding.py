import datetime
import decimal
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from outselect_py.tables import TableError, encode, split_labels


def treatments(table):
    return dict(table.notes)


def test_a_clean_array_is_used_as_it_is(numeric):
    X = np.ascontiguousarray(numeric, dtype=float)
    table = encode(X)
    assert table.values is X
    assert table.sources == ("x0", "x1", "x2")
    assert table.notes == ()


def test_an_array_loses_only_constants_and_row_counters():
    rows = np.arange(30.0)
    X = np.column_stack([rows, rows + 1, rows + 2, rows[::-1], np.full(30, 7.0), rows % 2])
    assert_array_equal(encode(X).values, X[:, [2, 3, 5]])


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.astype(np.uint8),
        lambda X: X.astype(np.float16),
        lambda X: X.astype(np.longdouble),
        lambda X: X.astype(object),
        lambda X: X.astype(str),
        np.asfortranarray,
        np.ma.array,
        np.ndarray.tolist,
        scipy.sparse.csr_matrix,
        scipy.sparse.coo_array,
        lambda X: np.rec.fromarrays(X.T),
        lambda X: pd.DataFrame(X).astype("Int64"),
        lambda X: pd.DataFrame(X).astype("int64[pyarrow]"),
        lambda X: pd.DataFrame(X).astype(pd.SparseDtype(int, 0)),
        lambda X: pd.DataFrame(X).map(lambda cell: decimal.Decimal(int(cell))),
        lambda X: pl.DataFrame(X),
        lambda X: pa.table(list(X.T), list("abc")),
        lambda X: dict(zip("abc", X.T, strict=True)),
        lambda X: [dict(zip("abc", row, strict=True)) for row in X],
    ],
)
def test_every_container_gives_the_same_numbers(convert):
    X = np.random.default_rng(0).integers(0, 9, (20, 3))
    table = encode(convert(X))
    assert_array_equal(table.values, X)
    assert table.values.dtype == np.float64 and table.values.flags.c_contiguous
    assert_array_equal(table.encoder.transform(convert(X)), X)


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype({"city": "category", "paid": "category"}),
        lambda frame: frame.astype(str),
        lambda frame: frame.astype(object),
        lambda frame: frame.assign(day=frame["day"].dt.date),
        lambda frame: frame.assign(
            day=frame["day"].dt.tz_localize("UTC").dt.tz_convert("Etc/GMT-2")
        ),
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).cast({"city": pl.Categorical, "day": pl.Date}),
    ],
)
def test_column_types_do_not_change_the_result(mixed, convert):
    expected = encode(mixed)
    assert_array_equal(encode(convert(mixed)).values, expected.values)
    assert_array_equal(expected.encoder.transform(convert(mixed)), expected.values)


def test_gaps_are_filled_without_touching_the_input():
    X = np.array([[1, 2, 3, 4, 5, 6, 11, np.nan, np.inf, -np.inf]]).T
    before = X.copy()
    table = encode(X)
    assert table.values[7:, 0].tolist() == [4, 21, -9]
    assert "1 missing cell" in treatments(table)["x0"]
    assert "2 infinite cells" in treatments(table)["x0"]
    assert_array_equal(X, before)


@pytest.mark.parametrize("unit", [1e150, 1e-150, 1e300])
@pytest.mark.parametrize("spell", [float, str])
def test_units_only_scale_the_values(numeric, unit, spell):
    X = numeric.astype(float)
    X.iloc[3, 0], X.iloc[4, 1] = np.nan, np.inf
    assert_allclose(encode((X * unit).astype(spell)).values, encode(X).values * unit)


@pytest.mark.parametrize("n_levels", [2, 5, 40])
def test_rare_and_unseen_levels_lie_far_out_and_a_gap_does_not(n_levels):
    common = np.random.default_rng(0).integers(0, n_levels - 1, 2000)
    table = encode({"kind": [f"level {n}" for n in common] + ["rare"] * 3})
    new = table.encoder.transform({"kind": [None, "rare", "unseen"]})
    mean, spread = table.values.mean(axis=0), table.values.std(axis=0)
    usual = np.linalg.norm((table.values[:-3] - mean) / spread, axis=1).max()
    gap, rare, unseen = np.linalg.norm((new - mean) / spread, axis=1)
    assert gap <= usual < rare < unseen
    assert table.values.shape[1] == (5 if n_levels == 5 else 1)


def test_a_common_gap_in_text_is_a_level_of_its_own():
    table = encode({"remark": [None] * 18 + ["late"] * 2})
    assert table.values[:, 0].tolist() == [0] * 18 + [1] * 2


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("site", ["north"] * 40, "constant"),
        ("blank", [None] * 40, "empty"),
        ("blank", [np.nan] * 40, "empty"),
        ("email", [f"user{n}@example.org" for n in range(40)], "identifier"),
        ("customerID", np.arange(40) * 7 % 41, "identifier"),
        ("id", np.arange(40.0) * 7 % 41, "identifier"),
        ("parcel", [str(10**19 + n * 7 % 41) for n in range(40)], "identifier"),
        ("Unnamed: 0", np.arange(40) % 13, "numbers the rows"),
        ("case", np.arange(1001, 1041), "numbers the rows"),
        ("logged", pd.date_range("2024-01-01", periods=40), "time axis"),
        ("outlier", ["yes"] * 3 + ["no"] * 37, "label"),
        ("Is Anomaly", [True] * 3 + [False] * 37, "label"),
        ("Class", [1, 2, 3, 4] * 10, "label"),
        ("status", ["Anomaly"] * 3 + ["fine"] * 37, "label"),
        ("y", [0, 1] * 20, "label"),
    ],
)
def test_columns_that_measure_nothing_are_left_out(numeric, name, cells, reason):
    table = encode(numeric.assign(**{name: cells}))
    assert_array_equal(table.values, numeric)
    assert reason in treatments(table)[name]


@pytest.mark.parametrize("name", ["y", "target", "index", "ID", "humid", "score"])
def test_a_measurement_is_kept_whatever_its_name(numeric, name):
    assert encode(numeric.rename(columns={"length": name})).sources[0] == name


def test_a_wild_date_keeps_a_sorted_column_in():
    days = pd.to_datetime(["1900-01-01"] + [f"2024-01-{day}" for day in range(10, 29)])
    assert encode({"day": days}).values[0, 0] == -25567


def test_repeated_ids_are_categories(numeric):
    table = encode(numeric.assign(store_id=[10, 20, 9000, 10] * 10))
    assert table.sources.count("store_id") == 3


def test_repeated_names_are_told_apart(numeric):
    twice = numeric.set_axis(["a", "a", "a.1"], axis=1)
    table = encode(twice)
    assert table.sources == ("a", "a.2", "a.1")
    assert "renamed" in treatments(table)["a.2"]
    assert_array_equal(table.encoder.transform(twice), numeric)
    assert encode(twice, ignore="a").sources == ("a.1",)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "2.000,25", "-3"], [1.5, 2000.25, -3]),
        (["1,234", "987", "12,34,567"], [1234, 987, 1234567]),
        (["$1,200.50", "($3.00)", "-$4"], [1200.5, -3, -4]),
        (["1 200,5 €", "3,5-", "\N{MINUS SIGN}4 €"], [1200.5, -3.5, -4]),
        (["12%", "7.5 %", "100%"], [0.12, 0.075, 1]),
        (["<0.5", "3+", "\N{FULLWIDTH DIGIT TWO}"], [0.5, 3, 2]),
        (["12 kg", "7.5kg", "3"], [12, 7.5, 3]),
        ([" 007 ", "'8", "+1E2"], [7, 8, 100]),
        (["0:01", "01:00:30", "1 days 00:00:00"], [60, 3630, 86400]),
        ([datetime.timedelta(minutes=n) for n in (1, 3, 2)], [60, 180, 120]),
        (["13/01/1970", "02/01/70", "1970-01-03"], [12, 1, 2]),
        (["1/13/1970", "1/2/1970 6:00 PM", "Jan 3, 1970"], [12, 1.75, 2]),
        (["03.01.1970", "02.01.1970", "1970-01-05T02:00:00+02:00"], [2, 1, 4]),
    ],
)
def test_spellings(cells, expected):
    assert_allclose(encode({"a": cells * 4}).values[:3, 0], expected)


@pytest.mark.parametrize("stray", ["n/a", "?", "#DIV/0!", "broken"])
def test_a_stray_word_leaves_a_column_numeric(numeric, stray):
    expected = encode(numeric.mask(numeric == numeric.iloc[0, 0]))
    table = encode(numeric.astype(object).mask(numeric == numeric.iloc[0, 0], stray))
    assert_array_equal(table.values, expected.values)
    assert ("'broken'" in treatments(table)["length"]) == (stray == "broken")


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([], "empty"),
        (pd.DataFrame(), "empty"),
        (np.empty((20, 0)), "empty"),
        (np.eye(9), "only 9 rows.*at least 10"),
        (np.ones((20, 2)), "no usable column.*constant"),
        (np.arange(20.0), r"shape \(20,\).*reshape\(-1, 1\)"),
        (np.ones((20, 2, 2)), r"shape \(20, 2, 2\)"),
        ([[1, 2], [3]] * 10, "differ in length"),
        (np.eye(12) * 1j, "Complex"),
        (pd.DataFrame(np.eye(12) * 1j), "Complex"),
        (None, "not a table"),
        ({"a": [1, 2], "b": [1]}, "one length"),
        ({"day": ["01/02/2024", "03/04/2024"] * 6}, "'day'.*--date-order"),
        ({"size": ["1.234", "987"] * 6}, "'size'.*--decimal"),
        (scipy.sparse.coo_array((10, 300_000)), "limit is 200,000"),
        (scipy.sparse.coo_array((100_000, 100_000)), "80 GB"),
        (np.broadcast_to(0.0, (200_000_000, 1)), "limit is 100,000,000"),
    ],
)
def test_bad_input_names_its_cause(X, message):
    with pytest.raises(TableError, match=message):
        encode(X)


def test_ignoring_an_unknown_column_lists_the_real_ones(numeric):
    with pytest.raises(TableError, match=r"no column 'weight'.*'mass'"):
        encode(numeric, ignore=["weight"])


class TestNewRows:
    def test_column_order_and_extras_do_not_matter(self, mixed):
        table = encode(mixed.assign(id=range(40)))
        encoder = pickle.loads(pickle.dumps(table.encoder))
        assert_array_equal(encoder.transform(mixed.iloc[:, ::-1].assign(extra="?")), table.values)

    @pytest.mark.parametrize(
        "convert", [pd.Series.copy, pd.Series.to_dict, pd.Series.to_numpy, pd.Series.tolist]
    )
    def test_one_row(self, mixed, convert):
        table = encode(mixed)
        for row in (0, 5):
            assert_array_equal(
                table.encoder.transform(convert(mixed.iloc[row]))[0], table.values[row]
            )

    def test_a_series_for_a_table_of_one_column(self, numeric):
        encoder = encode(numeric["mass"]).encoder
        assert encoder.transform(numeric["mass"]).shape == (40, 1)
        assert encoder.transform(numeric.iloc[3]).tolist() == [[numeric["mass"][3]]]

    def test_no_rows(self, mixed):
        table = encode(mixed)
        assert table.encoder.transform(mixed[:0]).shape == (0, len(table.sources))

    def test_a_missing_column_is_named(self, mixed):
        with pytest.raises(TableError, match="'city'"):
            encode(mixed).encoder.transform(mixed.drop(columns="city"))

    def test_an_array_must_be_as_wide(self, numeric):
        with pytest.raises(TableError, match=r"2 features.*expecting 3"):
            encode(numeric).encoder.transform(np.ones((4, 2)))

    def test_a_word_in_place_of_a_number_warns(self, numeric):
        with pytest.warns(UserWarning, match="'mass'.*'heavy'"):
            encode(numeric).encoder.transform({"length": 1, "mass": "heavy", "count": 2})

    def test_a_level_is_recognised_however_it_was_typed(self):
        table = encode({"grade": ["01", "A", "B", "C"] * 5})
        assert_array_equal(table.encoder.transform({"grade": 1.0})[0], table.values[0])


class TestLabels:
    mask = np.arange(40) % 9 == 0

    @pytest.mark.parametrize(
        "pair", [(0, 1), (0.0, 1.0), (False, True), ("No", "YES "), ("n", "o")]
    )
    def test_spellings(self, numeric, pair):
        labels = [pair[int(flag)] for flag in self.mask]
        labelled = numeric.assign(truth=labels)
        for X, y in [(labelled, "truth"), (labelled, labelled["truth"]), (labelled, labels)]:
            features, found = split_labels(X, y)
            assert list(features.columns) == list(numeric.columns)
            assert_array_equal(found, self.mask)

    def test_an_array_is_left_whole(self, numeric):
        X = np.column_stack([numeric, self.mask])
        assert split_labels(X, self.mask[:, np.newaxis])[0] is X
        assert split_labels(X, None) == (X, None)

    @pytest.mark.parametrize(
        ("y", "message"),
        [
            ([1, -1] * 20, "do not say which"),
            ([0, 1], "2 labels for 40 rows"),
            ([0, None] * 20, "missing"),
            (np.zeros((40, 2)), "shape"),
            ("truth", "no column 'truth'"),
        ],
    )
    def test_bad_labels(self, numeric, y, message):
        with pytest.raises(TableError, match=message):
            split_labels(numeric, y)


def test_a_no_break_space_does_not_make_a_new_level():
    cities = ["New York", "Oslo"] * 10 + ["New\N{NO-BREAK SPACE}York"]
    values = encode(pd.DataFrame({"city": cities})).values
    assert_array_equal(values[-1], values[0])
