"""A clean history: the false alarm rate, long histories, and batches that have changed."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import kstest
from sklearn.metrics import roc_auc_score

from outselect_py import AutoDetector, BatchChangedWarning, TableDetector, recommend_detector
from outselect_py.detectors.nearest import Nearest, Sparsity
from outselect_py.selector.model import as_selector

QUICK = "Nearest on normal + Rarity on standard"


def sales(n, seed):
    rng = np.random.default_rng(seed)
    count, price = rng.integers(1, 9, n), rng.lognormal(3, 0.4, n).round(2)
    return pd.DataFrame(
        {
            "order": [f"A{seed}-{number}" for number in range(n)],
            "day": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(400 * seed + np.arange(n) // 9, "D"),
            "count": count,
            "price": price,
            "total": (count * price).round(2),
            "region": rng.choice(["north", "south", "east"], n),
            "currency": "EUR",
        }
    )


@pytest.fixture(scope="module")
def watching():
    return AutoDetector(clean=True).fit(sales(3_000, 0))


def test_normal_rows_have_uniform_p_values_and_keep_to_the_rate(watching):
    later = sales(10_000, 1)
    p_values = watching.p_values(later)
    assert kstest(p_values, "uniform", alternative="greater").statistic < 0.02  # never too small
    assert kstest(p_values, "uniform").statistic < 0.1
    assert 0.004 < watching.predict(later).mean() < 0.015
    assert_array_equal(watching.predict(later), p_values <= 0.01)


@pytest.mark.parametrize("name", [QUICK, "GMM(4) on standard", "Contrast on standard"])
def test_a_detector_that_flatters_its_own_rows_keeps_to_the_rate_too(name):
    rng, alarms = np.random.default_rng(0), []
    for _ in range(8):
        detector = TableDetector(name, clean=True, false_alarm_rate=0.05)
        detector.fit(rng.normal(size=(150, 12)))
        alarms.append(
            (detector.decision_function(rng.normal(size=(1_000, 12))) > detector.threshold_).mean()
        )
    assert 0.01 < np.mean(alarms) < 0.065


def test_a_low_rate_holds_on_a_long_skewed_history():
    rng = np.random.default_rng(0)
    detector = TableDetector(QUICK, clean=True, false_alarm_rate=0.001)
    detector.fit(rng.lognormal(size=(40_000, 3)))
    assert 0.0003 < detector.predict(rng.lognormal(size=(60_000, 3))).mean() < 0.0016


@pytest.mark.parametrize("seed", range(4))
def test_rows_that_nearly_all_tie_do_not_cross_the_threshold_together(seed):
    rng = np.random.default_rng(seed)
    draw = lambda n: (rng.random((n, 2)) < [0.03, 0.002]).astype(float)  # noqa: E731
    detector = AutoDetector(clean=True).fit(draw(2_500))
    assert (detector.decision_function(draw(5_000)) > detector.threshold_).mean() < 0.015
    assert detector.predict([0.0, 7.0]).tolist() == [1]


def test_rare_gaps_and_levels_of_the_history_count_toward_the_rate():
    def draw(n, seed):
        rng = np.random.default_rng(seed)
        rare = rng.random((n, 150)) < 0.0004
        return np.column_stack([rng.normal(size=(n, 3)), rare])

    detector = TableDetector(QUICK, clean=True).fit(draw(1_500, 0))
    assert (detector.decision_function(draw(5_000, 1)) > detector.threshold_).mean() < 0.02


def test_new_customers_are_no_alarm_where_they_are_routine():
    def draw(n, seed):
        rng = np.random.default_rng(seed)
        names = [f"customer {number}" for number in rng.zipf(1.3, n) + rng.integers(0, 400, n)]
        return pd.DataFrame({"customer": names, "amount": rng.normal(50, 5, n)})

    detector, later = AutoDetector(clean=True).fit(draw(1_000, 0)), draw(3_000, 1)
    assert (~later["customer"].isin(draw(1_000, 0)["customer"])).mean() > 0.15
    assert detector.predict(later).mean() < 0.025
    assert detector.changes(later).empty


def test_a_few_more_rare_levels_are_flagged_but_are_no_change_of_the_batch():
    def draw(seed, n_rare):
        batch = sales(1_000, seed)
        batch.loc[: n_rare - 1, "region"] = [f"isle {seed}-{n}" for n in range(n_rare)]
        return batch

    detector = TableDetector(QUICK, clean=True).fit(draw(0, 4))
    assert detector.predict(draw(1, 5))[:5].all() and detector.changes(draw(1, 5)).empty
    assert "new levels" in detector.changes(draw(1, 60))["change"].tolist()


def test_a_short_history_says_how_many_rows_it_needs(planted):
    X = planted[0][6:]
    with pytest.raises(ValueError, match=r"0\.1% needs a history of at least 999 rows.*has 294"):
        TableDetector(QUICK, clean=True, false_alarm_rate=0.001).fit(X)
    with pytest.warns(UserWarning, match="at least 99 rows"):
        assert TableDetector(QUICK, clean=True).fit(X[:49]).false_alarm_rate_ == 0.02
    assert TableDetector(QUICK, clean=True, false_alarm_rate=0.01).fit(X[:99]).threshold_ < np.inf


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"false_alarm_rate": 0.01}, "clean=True"),
        ({"clean": True, "contamination": 0.1}, "false alarm rate"),
        ({"clean": True, "false_alarm_rate": 1}, "such as 0.01"),
        ({"clean": True, "selector": as_selector(None)}, "without clean=True"),
    ],
)
def test_settings_that_contradict_each_other_are_refused(planted, settings, message):
    with pytest.raises(ValueError, match=message):
        AutoDetector(**settings).fit(planted[0])


def test_p_values_need_a_clean_history(planted):
    with pytest.raises(ValueError, match="clean=True"):
        TableDetector(QUICK).fit(planted[0]).p_values(planted[0])


@pytest.mark.parametrize(
    ("column", "cell", "words"),
    [
        ("total", 99_999.0, "99999"),
        ("price", "call us", "cannot be read"),
        ("price", None, "missing"),
        ("region", "west side", "no fitted row"),
        ("region", "North", "a slip for north"),
        ("currency", "USD", "all have EUR"),
    ],
)
def test_a_wrong_value_in_one_new_row_is_flagged_and_named(watching, column, cell, words):
    row = sales(1, 2).iloc[0].to_dict()
    assert watching.predict(row).tolist() == [0]
    found = watching.findings(row | {column: cell})
    assert found["column"][0] == column
    assert words in found["reason"][0]


def test_a_gap_does_not_put_the_blame_on_sound_cells(watching):
    batch = sales(30, 2).assign(price=np.nan)
    batch.loc[0, "total"] = 99_999
    named = watching.findings(batch).groupby("row")["column"].agg(list)
    assert named[0] == ["total", "price"] and (named[1:].str.len() == 1).mean() > 0.9


def test_a_row_alone_scores_as_it_does_in_a_batch(watching):
    batch = sales(40, 3)
    batch.loc[2, "price"], batch.loc[3, "region"] = np.nan, "west"
    together = watching.decision_function(batch)
    for as_row in (lambda r: batch[r : r + 1], lambda r: batch.iloc[r].to_dict()):
        alone = [watching.decision_function(as_row(r))[0] for r in range(len(batch))]
        assert_allclose(alone, together, rtol=1e-5, atol=1e-5)


def test_a_few_strays_in_the_history_do_not_hide_new_outliers():
    rng = np.random.default_rng(0)
    history, new = rng.normal(size=(2_000, 6)), rng.normal(size=(1_000, 6))
    history[:20] *= 6
    new[:50] *= 6
    detector = AutoDetector(clean=True).fit(history)
    assert roc_auc_score(np.arange(1_000) < 50, detector.decision_function(new)) > 0.99


def test_a_long_history_is_bounded_and_its_rare_region_survives(tmp_path):
    rng = np.random.default_rng(0)

    def draw(n, n_rare):
        X = rng.normal(size=(n, 4))
        X[:n_rare] = X[:n_rare] * 0.2 + [9, -9, 9, 0]
        return X

    sizes = []
    for n_rows in (30_000, 120_000):
        detector = AutoDetector(clean=True).fit(history := draw(n_rows, 15))
        detector.save(tmp_path / "model.npz")
        sizes.append((tmp_path / "model.npz").stat().st_size)
        is_flagged = detector.decision_function(draw(200, 200)) > detector.threshold_
        assert is_flagged.mean() < 0.05
        assert detector.predict([-9.0, 9, 9, 0]).tolist() == [1]
    assert sizes[1] < 1.2 * sizes[0]
    expected = detector.decision_function(history)
    history[:] = 0  # scores that are put off must not see this
    assert_array_equal(detector.decision_scores_, expected)


def test_the_pick_for_a_history_neither_trims_nor_draws_few_rows():
    rec = recommend_detector(sales(500, 0), clean=True)
    assert "Nearest" in rec.name and "core" not in rec.name
    assert rec.build().clean and "clean history" in rec.explain()


@pytest.mark.parametrize("copies", [1, 3])
def test_nearest_rows_match_a_full_distance_matrix(copies):
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(80, 4)), rng.normal(size=(20, 4))
    X = np.vstack([X, *[X[:10]] * (copies - 1)])
    own, others = np.sort(cdist(X, X, "cityblock"))[:, 1:], cdist(new, X, "cityblock")
    fitted = Nearest().fit(X)
    assert_allclose(fitted.decision_scores_, own[:, :3].mean(axis=1))
    assert_allclose(fitted.decision_function(new), np.sort(others)[:, :3].mean(axis=1))
    if copies == 1:
        reach = own[:, :5].mean(axis=1)
        floor, theirs = 0.1 * reach.mean() + 1e-3, reach[others.argsort()[:, :5]].mean(axis=1)
        ratio = (np.sort(others)[:, :5].mean(axis=1) + floor) / (theirs + floor)
        assert_allclose(Sparsity().fit(X).decision_function(new), np.log(ratio))


@pytest.mark.parametrize("size", [1, 5, 30, 300, 3_000])
def test_a_later_batch_like_the_history_has_no_changes(watching, size):
    for seed in range(1, 7):
        assert watching.changes(sales(size, seed)).empty
    with warnings.catch_warnings(action="error"):
        watching.predict(sales(size, 1))


@pytest.mark.parametrize(
    ("edit", "column", "change", "words"),
    [
        (lambda b: b.assign(price=b["price"] * 1.5), "price", "shifted", "shifted up"),
        (lambda b: b.assign(count=1), "count", "shifted", "100% of its values are at most 1"),
        (lambda b: b.assign(price=np.nan), "price", "emptied", "missing in 100%"),
        (lambda b: b.assign(price="ask"), "price", "unreadable", "no number in 100%"),
        (lambda b: b.assign(region="east"), "region", "shifted", "east in 100%"),
        (lambda b: b.replace("east", "west"), "region", "new levels", "'west'"),
        (lambda b: b.assign(total=b["total"].mask(b.index < 40, -5)), "total", "alarms", "mostly"),
    ],
)
def test_a_change_is_named_with_its_column(watching, edit, column, change, words):
    batch = edit(sales(400, 1))
    reasons = watching.changes(batch).set_index(["column", "change"])["reason"]
    assert words in reasons[column, change]
    with pytest.warns(BatchChangedWarning, match=column):
        watching.predict(batch)


@pytest.mark.parametrize("clean", [True, False])
def test_a_batch_without_its_numbers_is_not_silent(clean):
    history = sales(600, 0)
    history.loc[::7, ["count", "price", "total"]] = np.nan  # so that no gap is a fault alone
    detector = AutoDetector(clean=clean).fit(history)
    with pytest.warns(BatchChangedWarning, match="count is missing in 100%"):
        detector.predict(sales(50, 1).assign(count=np.nan, price=np.nan, total=np.nan))
