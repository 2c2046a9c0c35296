"""No odd cell is erased, and no column that measures is left out."""

import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from outselect_py import AutoDetector, TableDetector, meta_features, read_table, recommend_detector
from outselect_py.cli.main import main
from outselect_py.tables import encode, write_table

seeded = settings(
    derandomize=True,
    deadline=None,
    max_examples=25,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
N = 200
ROWS = st.integers(0, N - 1)
FORMATS = st.sampled_from(["frame", "csv", "tsv", "parquet", "rds", "xlsx", "jsonl"])
DETECTORS = st.sampled_from([AutoDetector(), TableDetector("GMM(1, core) on standard")])
SPELLINGS = {
    "number": lambda v: f"{v:.2f}",
    "comma": lambda v: f"{v:.2f}".replace(".", ","),
    "weight": lambda v: f"{v:.1f} kg",
    "złoty": lambda v: f"{v:.2f} zł",
    "krona": lambda v: f"kr {v:.0f}",
    "won": lambda v: f"₩{v * 100:,.0f}",
    "density": lambda v: f"{v:.1f} mg/m3",
    "date": lambda v: str(np.datetime64("2020-01-01") + int(v)),
    "duration": lambda v: f"{int(v) // 60}:{int(v) % 60:02}:00",
}


def base(n=N, seed=0):
    return pd.DataFrame(
        np.random.default_rng(seed).normal(10, 1, (n, 3)).round(2), columns=[*"abc"]
    )


def amounts(n=N):
    return np.random.default_rng(1).normal(500, 40, n)


def through(frame, suffix, folder):
    path = folder / f"t.{suffix}"
    if suffix == "xlsx":
        frame.to_excel(path, index=False)
    elif suffix == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    elif suffix != "frame":
        write_table(frame, path)
    return frame if suffix == "frame" else path


@seeded
@given(
    st.sampled_from(list(SPELLINGS)),
    st.sampled_from(["25k", "12 lb", "4O1.5", "20244-03-01", "2024-13-01", "1.2.3", "see note"]),
    ROWS,
    FORMATS,
    DETECTORS,
)
def test_an_unreadable_cell_is_flagged_and_changes_nothing_else(
    tmp_path, spelling, typo, row, suffix, detector
):
    frame = base().assign(v=[SPELLINGS[spelling](v) for v in amounts()])
    clean = encode(frame)
    frame.loc[row, "v"] = typo
    X = through(frame, suffix, tmp_path)
    table = encode(X)
    assert table.encoder.columns[3].kind == clean.encoder.columns[3].kind != "category"
    assert np.argwhere(table.unreadable).tolist() == [[row, 3]]
    assert not table.missing.any()
    assert_array_equal(np.delete(table.cells, row, 0), np.delete(clean.cells, row, 0))
    assert table.typed(row, 3) == typo
    assert detector.fit(X).labels_[row] == 1
    assert detector.unusual_columns(frame.iloc[[row]])[0][0] == "v"


@seeded
@given(ROWS, st.sampled_from([*"abc"]), st.floats(0.4, 0.95), FORMATS, DETECTORS)
def test_a_gap_is_unusual_only_where_gaps_are(tmp_path, row, column, emptiness, suffix, detector):
    is_present = np.random.default_rng(2).random(N) > emptiness
    frame = base().assign(lab=np.where(is_present, amounts(), np.nan))
    frame.loc[row, column] = np.nan
    detector.fit(through(frame, suffix, tmp_path))
    assert detector.labels_[row] == 1
    ranks = pd.Series(detector.decision_scores_).rank(pct=True)
    assert ranks[is_present].mean() < 0.72
    assert detector.labels_[is_present].sum() <= 2 + 0.05 * is_present.sum()


@pytest.mark.parametrize("gaps", [0, 0.2])
def test_an_empty_row_is_flagged(gaps):
    frame = base().mask(np.random.default_rng(0).random((N, 3)) < gaps)
    frame.loc[7] = np.nan
    assert AutoDetector().fit(frame).labels_[7] == 1


@seeded
@given(
    st.sampled_from(["y", "target", "score", "rank", "flag", "frauds", "index_value"]),
    st.sampled_from(["counts", "sparse", "zeros"]),
    ROWS,
    FORMATS,
)
def test_a_column_that_measures_stays_in(tmp_path, name, shape, row, suffix):
    rng = np.random.default_rng(3)
    values = {
        "counts": rng.poisson(4, N).astype(float),
        "sparse": np.where(rng.random(N) < 0.07, amounts().round(), np.nan),
        "zeros": np.zeros(N),
    }[shape]
    values[row] = 99_999
    detector = AutoDetector().fit(through(base().assign(**{name: values}), suffix, tmp_path))
    assert detector.decision_scores_.argmax() == row
    assert detector.labels_[row] == 1


@pytest.mark.parametrize("detector", [AutoDetector(), TableDetector("IForest on minmax")])
def test_what_never_varied_is_still_watched(detector):
    history = base().assign(errors=0, shop=[f"shop {n % 20 * 'x'}" for n in range(N)])
    new = history.iloc[[1, 1]].assign(errors=[0, 1e9], a=10, b=10, c=10)
    assert detector.fit(history).predict(new).tolist() == [0, 1]
    assert detector.unusual_columns(new)[1][0] == "errors"
    assert detector.predict(new.drop(columns="errors")).tolist() == [0, 0]
    assert "shop" in [column.name for column in encode(history).encoder.columns]


@pytest.mark.parametrize("order", ["sorted", "by station", "shuffled", "with a typo"])
def test_a_later_date_is_not_unusual(order):
    def weather(start, seed):
        at = pd.Series(pd.date_range(start, periods=1_000, freq="4h"))
        at = {
            "by station": pd.concat([at[::2], at[1::2]]),
            "shuffled": at.sample(frac=1, random_state=0),
        }.get(order, at)
        at = at.reset_index(drop=True)
        return base(1_000, seed).assign(at=at, year=at.dt.year, month=at.dt.month)

    history = weather("2013-01-01", 0)
    if order == "with a typo":
        history.loc[7, "at"] = pd.Timestamp("2103-01-02")
    detector = AutoDetector().fit(history)
    later = weather("2014-07-15", 1)
    assert detector.predict(later).mean() < 0.04
    assert detector.predict(later.head(3).assign(at=pd.Timestamp("2213-01-01"))).all()
    assert detector.labels_[7] == (order == "with a typo")


def test_our_own_output_is_never_data_and_a_users_score_is(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    marks = pd.Series(amounts().round(1))
    mine = base().assign(score=marks, rank=marks.rank(ascending=False), flag=(marks > 550) * 1)
    mine.to_csv("0.csv", index=False)
    for turn in range(3):
        assert main(["score", f"{turn}.csv", "-o", f"{turn + 1}.csv", "--explain"]) == 0
        assert_array_equal(encode(f"{turn + 1}.csv").values, mine)


def test_ignore_works_as_on_the_command_line(tmp_path):
    frame = base().assign(when=["01/02/2024", "03/04/2024"] * 100, Cost=amounts())
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    expected = AutoDetector().fit(base()).decision_scores_
    for X in (frame, path):
        for ignore in ("when,cost", ["when", 4]):
            built = recommend_detector(X, ignore=ignore).build()
            assert_array_equal(built.fit(X).decision_scores_, expected)
            assert_array_equal(AutoDetector(ignore=ignore).fit(X).decision_scores_, expected)
            found = meta_features(X, groups="simple", ignore=ignore)
            assert_array_equal(found, meta_features(base(), groups="simple"))


def test_a_files_spelling_is_remembered(save):
    lines = [f"{n * 7 % 13},5;{n * 3 % 7};{13 + n % 9}/02/2024" for n in range(20)]
    table = encode(read_table(save("\n".join(["size;count;day", *lines]))))
    new = table.encoder.read({"size": "1,250", "count": "1,250", "day": "01/02/1970"})
    assert new.cells.tolist() == [[1.25, 1.25, 31]]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["68.6 kg", "70 Kg", "9000KG"], [68.6, 70, 9000]),
        (["1 year", "2 years", "30 years"], [1, 2, 30]),
        (["Rs.120", "Rs. 1,300.50", "Rs.9"], [120, 1300.5, 9]),
        (["12,- €", "13,50 €", "-€4"], [12, 13.5, -4]),
        (["450:00:00", "-0:30", "1:00:00,5"], [1_620_000, -1_800, 3_600.5]),
        (["12:30 AM", "12:30 pm", "1:00 PM"], [1_800, 45_000, 46_800]),
    ],
)
def test_more_spellings(cells, expected):
    if cells[0].startswith("Rs"):
        cells = cells + [f"Rs. {n}.25" for n in range(20)]
    assert_allclose(encode({"a": cells * 4}).cells[:3, 0], expected)


@pytest.mark.parametrize("spelling", ["%m/%d/%y", "%d-%b-%y", "%b %d, %y %H:%M"])
@pytest.mark.parametrize(("first", "last"), [(1955, 1999), (1938, 2015), (2019, 2030)])
def test_two_digit_years_get_their_century(spelling, first, last):
    days = pd.Series(pd.date_range(str(first), str(last), 150).normalize()).sample(frac=1)
    assert_array_equal(
        encode({"born": days.dt.strftime(spelling), "a": amounts(150)}).cells[:, 0],
        encode({"born": days, "a": amounts(150)}).cells[:, 0],
    )


@pytest.mark.parametrize(
    "levels",
    [
        ["<38", ">38"],
        ["<5", "5", "5+"],
        ["None", "Mild", "Severe"],
        ["NA", "EU", "AS"],
        ["+", "-"],
        ["Q1", "Q2", "Q3"],
        ["3A", "3B", "4A"],
        ["1Story", "2Story"] * 4 + ["1.5Fin", "SLvl"],
        ["0_no"] * 9 + ["1_yes"],
        [f"W{n}.{n % 3}" for n in range(12)],
    ],
)
def test_levels_that_look_like_something_else(levels):
    table = encode({"a": (levels * 20)[:40]})
    assert len(table.encoder.columns[0].coder.levels) == len(set(levels))
    assert not table.missing.any()


def test_a_word_that_many_cells_have_marks_a_gap():
    table = encode(base().assign(v=np.where(np.arange(N) % 3, amounts().astype(str), "pending")))
    assert table.missing[:, 3].sum() == 67
    assert not table.unreadable.any()


def test_dask_keeps_names_and_r_keeps_gaps():
    frame = base().assign(outlier=np.arange(N) % 20 == 0)
    assert encode(dd.from_pandas(frame, npartitions=3)).sources == ("a", "b", "c")
    counts = np.random.default_rng(0).poisson(9, (N, 2)).astype(np.int32)
    counts[7, 1] = -(2**31)
    for X in (counts, pd.DataFrame(counts, columns=["a", "b"])):
        assert np.argwhere(encode(X).missing).tolist() == [[7, 1]]
        assert np.asarray(X)[7, 1] == -(2**31)


def test_scoring_in_threads_leaves_warnings_on():
    detector = TableDetector("KNN(k=3%) on asinh + GMM(1) on standard").fit(base())
    before, new = list(warnings.filters), base(3_000, 1)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(detector.decision_function, [new] * 64))
    assert warnings.filters == before


def test_a_guided_detector_keeps_no_identifier():
    names = [f"secret-{chr(97 + n % 26)}{n}" for n in range(N)]
    frame = base().assign(email=names).set_axis(names)
    guided = [
        recommend_detector(frame, [3, 5]).build(),
        AutoDetector(known_outliers=[3, 5]),
        TableDetector("GMM(1) on standard", examples=frame.iloc[[3, 5]]),
    ]
    for detector in guided:
        saved = pickle.dumps(detector.fit(frame))
        assert b"secret" not in saved
        assert_array_equal(
            pickle.loads(saved).fit(frame).decision_scores_, detector.decision_scores_
        )


def test_codes_that_only_resemble_dates_raise_no_question_of_order():
    codes = ["1/2/10", "3/4/11", "5/6/12", "1/2/7", "3/4/8"] * 6
    table = encode(pd.DataFrame({"code": codes, "size": np.arange(30) % 7 / 2}))
    assert table.encoder.columns[0].kind == "category"
