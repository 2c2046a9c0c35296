"""Feature and performance tables: values, workers, resuming and failures."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from diskcache import Cache
from hypothesis import given, settings
from hypothesis import strategies as st
from pyod.models.knn import KNN
from sklearn.metrics import average_precision_score, roc_auc_score

from outselect_py import TableDetector, feature_table, meta_features
from outselect_py.detectors import candidates, recipes
from outselect_py.research import (
    FailedWorkWarning,
    feature_tables,
    load_results,
    performance_table,
    register_detector,
    save_results,
)
from outselect_py.research.metrics import ranking_metrics

QUICK = ["simple", "statistical", "information"]
PAIR = ["KNN(k=3%) on robust", "KNN(k=3%) on robust + GMM(1) on standard"]


@pytest.fixture(autouse=True)
def forget_registered_detectors():
    yield
    for name in [name for name, recipe in recipes.RECIPES.items() if recipe.kind == "custom"]:
        del recipes.RECIPES[name], candidates.MEASURED_ON[name]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), max_size=30))
def test_metrics_equal_scikit_learn_under_ties(rows):
    scores, y = (np.array(part) for part in zip(*rows, (1, True), (2, False), strict=True))
    roc_auc, precision, *_ = ranking_metrics(scores, y)
    assert roc_auc == pytest.approx(roc_auc_score(y, scores))
    assert precision == pytest.approx(average_precision_score(y, scores))


def test_precision_at_n_and_the_adjusted_forms():
    y = np.array([1, 0, 1, 0, 0, 0, 0, 0]) == 1
    assert ranking_metrics(-np.arange(8), y)[2:] == pytest.approx([1 / 2, 7 / 9, 1 / 3])
    assert ranking_metrics(np.zeros(8), y) == pytest.approx([0.5, 0.25, 0.25, 0, 0])


def test_a_row_is_that_tables_meta_features(tables, tmp_path):
    X, y = tables["t3"]
    pd.DataFrame(X, columns=list("abc")).to_csv(tmp_path / "file.csv", index=False)
    given = {"bare": X, "labelled": (X, y), "file": tmp_path / "file.csv"}
    table = feature_table(given, n_jobs=1, timings=True)
    labelled, bare = meta_features(X, y), meta_features(X)
    assert table.index.tolist() == list(given)
    np.testing.assert_array_equal(table.loc["labelled", labelled.index], labelled)
    np.testing.assert_array_equal(table.loc[["bare", "file"], bare.index], [bare, bare])
    assert np.isnan(table.loc["bare", "Mean_Mutual_Info"])
    assert (table["seconds_kde"] > 0).all()


def test_performance_is_that_of_the_detector_that_users_get(tables):
    table = performance_table(tables, PAIR, n_jobs=1, time_limit=None)
    for (name, candidate), row in table.iterrows():
        X, y = tables[name]
        scores = TableDetector(candidate).fit(X).decision_scores_
        assert row["roc_auc"] == pytest.approx(roc_auc_score(y, scores))
        assert row["average_precision"] == pytest.approx(average_precision_score(y, scores))


def test_processes_and_dask_give_identical_values(tables):
    distributed = pytest.importorskip("distributed")

    def both(**running):
        performance = performance_table(tables, PAIR, **running).drop(columns="seconds")
        return feature_table(tables, **running), performance

    expected = both(n_jobs=1, time_limit=None)
    cluster = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.Client(host="127.0.0.1", **cluster) as client:
        for found in (both(n_jobs=2), both(client=client)):
            for ours, theirs in zip(found, expected, strict=True):
                pd.testing.assert_frame_equal(ours, theirs, check_exact=True)


def test_only_new_work_is_done(tables, tmp_path, monkeypatch):
    calls = []
    compute = feature_tables.compute_features
    monkeypatch.setattr(
        feature_tables, "compute_features", lambda *a, **k: calls.append(1) or compute(*a, **k)
    )

    def work(given, **settings):
        calls.clear()
        table = feature_table(given, cache=tmp_path, n_jobs=1, **{"groups": QUICK, **settings})
        return len(calls), table

    first, again = work(tables), work(tables)
    assert (first[0], again[0]) == (3, 0)
    pd.testing.assert_frame_equal(first[1], again[1], check_exact=True)
    X, y = tables["t2"]
    assert work(tables | {"t2": (X + 1, y), "t5": (X, ~y)})[0] == 2
    assert work(tables, groups=["simple"])[0] == work(tables, random_state=1)[0] == 3


def test_finished_work_survives_a_kill(tmp_path):
    (folder := tmp_path / "tables").mkdir()
    for number in range(60):
        np.save(folder / f"{number}.npy", np.random.default_rng(number).random((600, 8)))
    command = [sys.executable, "-m", "outselect_py", "features", folder, "-o", tmp_path / "f.csv"]

    def stored():
        if not (tmp_path / "f.csv.cache" / "cache.db").exists():
            return {}
        with Cache(tmp_path / "f.csv.cache") as cache:
            return {key: cache[key] for key in cache}

    with subprocess.Popen(command) as process:
        while len(stored()) < 3 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    kept = stored()
    assert 3 <= len(kept) < 60
    subprocess.run(command, check=True)
    assert kept.items() <= stored().items()  # redone work would have other timings
    pd.testing.assert_frame_equal(load_results(tmp_path / "f.csv"), feature_table(folder, n_jobs=1))


def test_failures_are_named_while_the_rest_completes(tables, tmp_path):
    class Raises(KNN):
        def fit(self, X, y=None):
            raise RuntimeError("no luck")

    class Crashes(KNN):
        def fit(self, X, y=None):
            os._exit(3)

    class Hangs(KNN):
        def fit(self, X, y=None):
            time.sleep(600)

    class Prints(KNN):
        def fit(self, X, y=None):
            print("fitting")  # noqa: T201
            return super().fit(X)

    kinds = (Raises, Crashes, Hangs, Prints)
    names = [name for kind in kinds for name in register_detector(kind.__name__, kind())]
    given = {"good": tables["t2"], "gone": (tmp_path / "gone.csv", "y"), "bare": tables["t2"][0]}
    with pytest.warns(FailedWorkWarning, match="good / Hangs on standard: ran past 3 s"):
        table = performance_table(given, names, time_limit=3)
    assert table["roc_auc"].dropna().index.tolist() == [("good", "Prints on standard")]
    failures = table.attrs["failures"]
    assert "no luck" in failures["good / Raises on standard"]
    assert "crashed" in failures["good / Crashes on standard"]
    assert "gone.csv" in failures["gone"]
    assert "no labels" in failures["bare"]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet", ".rds"])
def test_results_come_back_whole(tables, tmp_path, suffix):
    given = {"=cmd()": tables["t2"], "007": tables["t3"], "NA": ([[1, 2]], [0])}
    with pytest.warns(FailedWorkWarning):
        features = feature_table(given, groups=QUICK, random_state=4, n_jobs=1)
        performance = performance_table(given, PAIR, n_jobs=1, time_limit=None)
    for table in (features, performance):
        save_results(table, tmp_path / f"out{suffix}")
        loaded = load_results(tmp_path / f"out{suffix}")
        pd.testing.assert_frame_equal(loaded, table, check_exact=True, check_index_type=False)
        assert {"seed", "versions", "errors"} <= loaded.attrs.keys()
        assert loaded.attrs.items() <= table.attrs.items()


def test_a_newer_result_format_is_refused(tables, tmp_path):
    save_results(feature_table(tables, groups="simple", n_jobs=1), path := tmp_path / "f.csv")
    pd.read_csv(path).assign(format=2).to_csv(path, index=False)
    with pytest.raises(ValueError, match="newer format"):
        load_results(path)


@pytest.mark.parametrize("wrong", [{"groups": "colour"}, {"definition": "x"}, {"coreset": 1.5}])
def test_wrong_settings_are_refused_at_once(tables, wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        feature_table(tables, **wrong)


def test_an_unseeded_run_records_the_seed_that_it_used(tables, tmp_path):
    table = feature_table(tables, groups="simple", random_state=None, n_jobs=1)
    save_results(table, tmp_path / "f.csv")
    assert load_results(tmp_path / "f.csv").attrs["seed"] == table.attrs["seed"] >= 0
