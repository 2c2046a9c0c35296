"""Wrong values are found and named, and flags need evidence."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import average_precision_score

from outselect_py import AutoDetector, TableDetector, read_table, recommend_detector
from outselect_py.cli.main import main
from outselect_py.detectors.cells.judge import JUDGES
from outselect_py.research import derive_error_tasks
from outselect_py.research.generated import generate_table

N = 900
WRONG = np.arange(5) * 100 + 7


def one_cell_of_many(rng):
    X = pd.DataFrame(rng.normal(size=(400, 500))).add_prefix("m")
    X.loc[7, "m321"] = 9
    return X, "m321"


def wrong_for_its_group(rng):
    group = rng.integers(4, size=N)
    size = rng.normal(20 * 2.0**group, 2.0**group)
    size[WRONG] = 20 * 2.0 ** ((group[WRONG] + 2) % 4)
    return pd.DataFrame(
        {"item": np.array([*"abcd"])[group], "size": size, "age": rng.random(N)}
    ), "size|item"


def wrong_for_its_season(rng):
    day = pd.Series(pd.date_range("2020-01-01", periods=N, freq="2D"))
    heat = 10 - 12 * np.cos(2 * np.pi * day.dt.day_of_year / 365) + rng.normal(0, 1, N)
    heat[WRONG] += np.where(heat[WRONG] > 10, -11, 11)
    return pd.DataFrame({"day": day, "heat": heat.round(1)}), "heat"


def wrong_for_the_night(rng):
    hours = rng.normal(0.5, 0.8, N)
    hours[WRONG] = rng.uniform(9, 15, len(WRONG))
    start = (pd.Timestamp(0) + pd.to_timedelta(hours % 24, "h")).strftime("%H:%M")
    return pd.DataFrame({"start": start, "length": rng.normal(30, 4, N)}), "start"


def too_small_among_skewed(rng):
    price = rng.lognormal(9, 0.8, N).round()
    price[WRONG] = (price[WRONG] / 1_000).round()
    return pd.DataFrame({"price": price, "age": rng.integers(1, 30, N)}), "price"


def broken_sum(rng):
    X = pd.DataFrame(rng.normal(100, 20, (N, 3)).round(), columns=["a", "b", "c"])
    X["total"] = X.sum(axis=1)
    X.loc[WRONG, "total"] += 40
    return X, "total|a|b|c"


def impossible_pair(rng):
    city = rng.integers(6, size=N)
    land = city // 2
    land[WRONG] = (land[WRONG] + 1) % 3
    columns = {"city": city, "land": land, "plan": rng.integers(3, size=N)}
    return pd.DataFrame({k: np.array([*"uvwxyz"])[v] for k, v in columns.items()}), "city|land"


def misspelt_level(rng):
    state = rng.choice(["shipped", "pending", "type A"], N).astype(object)
    state[WRONG] = ["shiped", "Pending", "pendnig", "shippedd", "pemding"]
    state[8] = "type B"
    return pd.DataFrame({"state": state, "size": rng.normal(size=N)}), "state"


@pytest.mark.parametrize(
    "make",
    [
        one_cell_of_many,
        wrong_for_its_group,
        wrong_for_its_season,
        wrong_for_the_night,
        too_small_among_skewed,
        broken_sum,
        impossible_pair,
        misspelt_level,
    ],
)
def test_the_wrong_cell_is_flagged_and_named(make):
    X, column = make(np.random.default_rng(0))
    is_wrong = X.index.isin(WRONG[:1] if make is one_cell_of_many else WRONG)
    detector = AutoDetector().fit(X)
    assert detector.labels_[is_wrong].mean() >= 0.8
    assert detector.labels_[~is_wrong].mean() <= 0.01
    first = detector.findings(X).drop_duplicates("row").set_index("row")["column"]
    assert first[first.index.isin(X.index[is_wrong])].str.fullmatch(column).all()


@pytest.mark.parametrize("looking_for", ["anything", "errors", "groups"])
@pytest.mark.parametrize("n_columns", [1, 4, 50])
def test_a_clean_table_gets_almost_no_flags(looking_for, n_columns):
    rng, shape = np.random.default_rng(1), (1_000, n_columns)
    for X in (rng.normal(size=shape), rng.lognormal(3, 1, shape).round(2), rng.poisson(3, shape)):
        limit = 0.02 if looking_for == "groups" else 0.01
        assert AutoDetector(looking_for=looking_for).fit(X).contamination_ <= limit


def test_a_rare_but_valid_level_is_no_outlier():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(N, 3))).assign(grade=rng.choice([*"abc"], N))
    X.loc[WRONG, "grade"] = "flawless"
    assert not AutoDetector().fit(X).labels_[WRONG].any()


@pytest.mark.parametrize("candidate", [None, "KNN(k=12%) on standard"])
def test_a_dense_group_is_described_and_flagged_only_on_request(candidate):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(20, 1, (N, 3)), columns=["depth", "mass", "heat"])
    X.loc[:69, ["depth", "mass"]] -= 9
    X.loc[500, "heat"] = 45
    for looking_for in ("anything", "groups"):
        detector = recommend_detector(X, looking_for=looking_for).build(candidate).fit(X)
        (group,) = detector.groups_
        assert group.startswith(("70 rows", "71 rows")) and "depth is 9" in group
        assert detector.labels_[:70].mean() == pytest.approx(int(looking_for == "groups"), abs=0.05)
        assert detector.labels_[500] and detector.labels_[70:].mean() < 0.01
        assert_array_equal(detector.predict(X), detector.labels_)


def test_flags_depend_on_neither_the_seed_nor_the_order_of_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_t(3, (5_000, 4))).assign(kind=rng.choice([*"abc"], 5_000))
    flags = AutoDetector().fit(X).labels_
    shuffled = X.sample(frac=1, random_state=0)
    assert flags.any()
    assert_array_equal(AutoDetector(random_state=5).fit(shuffled).labels_, flags[shuffled.index])


def test_findings_read_as_sentences_and_agree_with_the_columns():
    rng = np.random.default_rng(0)
    carat = rng.uniform(0.3, 2, N).round(2)
    X = pd.DataFrame({"carat": carat, "z": (4 * carat ** (1 / 3)).round(2), "cut": "fine"})
    X.loc[7, ["carat", "z"]] = 1.0, 0.0
    X = X.astype({"z": object})
    X.loc[9, "z"] = "3,9x"
    detector = pickle.loads(pickle.dumps(AutoDetector().fit(X)))
    found = detector.findings(X)
    assert list(found.columns) == ["row", "column", "value", "expected", "reason"]
    assert set(found["row"]) == set(np.flatnonzero(detector.labels_))
    row, column, value, expected, reason = found.iloc[0]
    low, high = map(float, expected.split(" to "))
    assert (row, column, value, reason) == (7, "z", 0, f"z is 0; similar rows have {expected}")
    assert 3.8 < low < high < 4.2
    assert "z is 3,9x, which cannot be read" in found.set_index("row")["reason"][9]
    named = found.groupby("row")["column"].agg(list)
    assert detector.unusual_columns(X.iloc[named.index]) == named.tolist()
    assert detector.findings(
        X.iloc[20:22].assign(z=4 * carat[20:22].round(2) ** (1 / 3)).round(2)
    ).empty


def test_the_command_writes_the_findings(tmp_path):
    X, _ = wrong_for_its_group(np.random.default_rng(0))
    X.to_csv(path := tmp_path / "in.csv", index=False)
    words = ["score", path, "--looking-for", "errors", "--explain", "-o", tmp_path / "out.csv"]
    assert main(list(map(str, words))) == 0
    found = AutoDetector(looking_for="errors").fit(path).findings(path)
    written = pd.read_csv(tmp_path / "out.csv").dropna()
    assert (
        written["outlier_reason"].to_dict()
        == found.groupby("row")["reason"].agg(". ".join).to_dict()
    )


@pytest.mark.parametrize("judge", JUDGES)
def test_each_judge_beats_plain_neighbours_on_planted_errors(judge):
    def mean_precision(name):
        return np.mean(
            [
                average_precision_score(
                    task.is_outlier, TableDetector(name).fit(task.X).decision_scores_
                )
                for task in tasks
            ]
        )

    tables = [generate_table(np.random.default_rng(10**6 + n), 8).head(600) for n in range(8)]
    tasks = [task for X in tables for task in derive_error_tasks(X, name=str(len(X)), count=1)]
    assert mean_precision(f"{judge} on cells") > mean_precision("KNN(k=3, mean) on standard") + 0.1


def test_a_pythresh_object_sets_the_threshold(planted):
    from pythresh.thresholds.iqr import IQR

    detector = AutoDetector(IQR()).fit(planted[0])
    assert_array_equal(detector.labels_, IQR().eval(detector.decision_scores_))
    assert_array_equal(detector.predict(planted[0]), detector.labels_)


def test_an_unknown_aim_is_refused(planted):
    with pytest.raises(ValueError, match="looking_for is one of"):
        recommend_detector(planted[0], looking_for="typos")


def test_the_reference_cases(shared):
    for path in sorted((shared / "cases" / "tables").glob("*.csv")):
        X = read_table(path)
        if "outlier" in X and path.stem != "tied-densities":
            history = read_table(str(path).replace("-new", "-fit"))
            flags, is_wrong = AutoDetector().fit(history).predict(X), X["outlier"] == 1
            assert flags[is_wrong].sum() >= 0.8 * is_wrong.sum(), path.name
            assert flags[~is_wrong].mean() <= 0.02, path.name
