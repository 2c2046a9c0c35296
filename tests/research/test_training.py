import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.linear_model import Ridge

from outselect_py.detectors.candidates import BASELINE
from outselect_py.research import (
    GoodnessForests,
    MetaDataset,
    build_metadataset,
    cross_validate,
    derive_tasks,
    evaluation,
    load_metadataset,
    train_selector,
)
from outselect_py.research.forests import is_good
from outselect_py.research.ridge import tuned_ridge

LEFT, RIGHT = "KNN(k=3%) on robust", "LOF(k=10%) on standard"


def study(signal, seed=0):
    """200 tasks in 100 families. With a signal, skewness says which candidate wins."""
    rng = np.random.default_rng(seed)
    index = pd.Index([f"t{i}" for i in range(200)], name="table")
    family = [f"f{i // 2}" for i in range(200)]
    tasks = pd.DataFrame({"family": family, "kind": "native", "n_columns": 5}, index)
    tasks["n_rows"] = rng.integers(100, 20_000, 200)
    features = pd.DataFrame(rng.normal(size=(200, 2)), index, ["Skew_Max", "duplicates"])
    tilt = signal * np.sign(features["Skew_Max"])
    roc_auc = pd.DataFrame({BASELINE: 0.7, LEFT: 0.76 + tilt, RIGHT: 0.73 - tilt})
    roc_auc = (roc_auc + rng.normal(0, 0.02, (200, 3))).rename_axis(columns="candidate").stack()
    seconds = np.repeat(tasks["n_rows"].to_numpy() * 1e-4, 3)
    performance = {"roc_auc": roc_auc, "average_precision": roc_auc / 2, "seconds": seconds}
    return MetaDataset(tasks, features, pd.DataFrame(performance), {}, 0)


def test_a_real_signal_is_learned_from_the_right_features():
    found = cross_validate(study(0.1), n_folds=5)
    summary = found.summary()["roc_auc"]
    assert summary.loc["Best fixed candidate", "low"] > 0.04
    assert summary.loc["Best fixed candidate", "p_holm"] < 0.001
    assert 0.8 < found.coverage().loc["pool", "roc_auc"] < 0.97
    assert all("Skew_Max" in selector.features for selector in found.selectors.values())


def test_without_a_signal_it_keeps_the_best_fixed_candidate():
    assert (cross_validate(study(0), n_folds=5).picks["Selector"] == LEFT).all()


def test_no_family_is_judged_by_a_selector_that_saw_it(monkeypatch):
    seen = {}

    def spy(data, **settings):
        selector = train_selector(data, **settings)
        seen[id(selector)] = set(data.tasks["family"])
        return selector

    monkeypatch.setattr(evaluation, "train_selector", spy)
    found = cross_validate(data := study(0.1), n_folds=3)
    assert set(found.selectors) == set(data.tasks.index)
    for task, selector in found.selectors.items():
        assert data.tasks.loc[task, "family"] not in seen[id(selector)]


def test_costs_extrapolate():
    assert train_selector(study(0)).seconds(1_000_000, 5) == pytest.approx(100, rel=0.01)


def test_ridge_equals_scikit_learn():
    rng = np.random.default_rng(0)
    X, weight = rng.normal(size=(90, 4)), rng.dirichlet(np.ones(90))
    Y = X[:, :2] + rng.normal(size=(90, 2))
    fit = tuned_ridge(X, Y, weight, np.arange(90) % 3)
    np.testing.assert_allclose(fit.slopes, Ridge(fit.penalty).fit(X, Y, weight).coef_.T)


def test_derived_tasks_keep_normal_and_outlying_classes_apart():
    X, classes = load_digits(return_X_y=True)
    tasks = list(derive_tasks(np.column_stack([X, classes]), classes, name="digits", count=30))
    assert len(tasks) == 30
    assert {task.kind for task in tasks} == {"clustered", "scattered"}
    for task in tasks:
        assert not set(task.X[task.is_outlier, -1]) & set(task.X[~task.is_outlier, -1])
        assert 0.004 < task.is_outlier.mean() <= 0.25
        assert task.family == "digits"


def test_a_meta_dataset_comes_back_whole(tables, tmp_path):
    data = build_metadataset(
        tables, [LEFT], families={"t2": "a", "t3": "a"}, time_limit=None, n_jobs=1
    )
    assert data.tasks["family"].tolist() == ["a", "a", "t4"]
    assert data.by_candidate().columns.tolist() == [BASELINE, LEFT]
    data.save(tmp_path)
    loaded = load_metadataset(tmp_path)
    for part in ("tasks", "features", "performance"):
        pd.testing.assert_frame_equal(getattr(loaded, part), getattr(data, part))
    with pytest.raises(ValueError, match="at least 3 families"):
        train_selector(data)
    (tmp_path / "about.json").write_text('{"format": 2}')
    with pytest.raises(ValueError, match="newer format"):
        load_metadataset(tmp_path)


def test_absolute_and_relative_goodness():
    roc_auc = pd.DataFrame([[0.9, 0.85, 0.8], [0.6, 0.5, np.nan]])
    assert is_good(roc_auc).to_numpy().tolist() == [[1, 1, 1], [0, 0, 0]]
    assert is_good(roc_auc, "relative").to_numpy().tolist() == [[1, 1, 0], [1, 0, 0]]


def test_forests_give_the_chance_that_a_detector_is_good():
    data = study(0.1)
    features = data.features.assign(overflowing=np.inf, undefined=np.nan)
    forests = GoodnessForests(n_estimators=20, n_jobs=1).fit(features[::-1], data.by_candidate())
    chances = forests.predict_proba(features.iloc[:2].assign(Skew_Max=[2, -2]))
    assert chances[LEFT].round().tolist() == [1, 0]
    assert chances[BASELINE].tolist() == [0, 0]
    with pytest.raises(ValueError, match="features are missing"):
        forests.predict_proba(data.features)
