import pickle
import random
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numba import config
from pyod.models.base import BaseDetector
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from outselect_py import AutoDetector, TableDetector, TableError, recommend_detector

NOT_APPLICABLE = {
    "check_outliers_train": "pyod labels rows 0 and 1, where scikit-learn has 1 and -1",
    "check_outliers_fit_predict": "the same",
    "check_fit2d_predict1d": "a one-dimensional array is one new row",
    "check_estimator_sparse_array": "it takes anything with predict_proba for a classifier",
    "check_estimator_sparse_matrix": "the same",
}


@parametrize_with_checks(
    [TableDetector("KNN(k=6%, core) on asinh + Contrast on blend"), AutoDetector()],
    expected_failed_checks=lambda _: NOT_APPLICABLE,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_works_with_clone_pipeline_and_joblib(orders, tmp_path):
    detector = recommend_detector(orders).build()
    assert isinstance(detector, BaseDetector)
    pipeline = make_pipeline(FunctionTransformer(), clone(detector)).fit(orders)
    joblib.dump(pipeline, tmp_path / "detector.joblib")
    scores = joblib.load(tmp_path / "detector.joblib").decision_function(orders)
    np.testing.assert_array_equal(scores, detector.fit(orders).decision_scores_)
    assert scores.argmax() == 7


@pytest.mark.parametrize("known", [None, [7, 9]])
def test_auto_detector_is_the_recommendation_fitted(orders, known):
    auto = AutoDetector(known_outliers=known, random_state=3).fit(orders)
    built = recommend_detector(orders, known, random_state=3).build().fit(orders)
    np.testing.assert_array_equal(auto.decision_scores_, built.decision_scores_)
    assert auto.recommendation_.name == auto.name_ == built.name_
    assert pickle.loads(pickle.dumps(auto)).predict(orders)[7] == 1


def test_new_rows_as_people_have_them(orders):
    detector = AutoDetector().fit(orders)
    new = orders.head(5).assign(price=[50, 51, 49, 400, 52])
    scores = detector.decision_function(new)
    np.testing.assert_array_equal(detector.decision_function(new[new.columns[::-1]]), scores)
    assert detector.decision_function(new.iloc[3].to_dict()) == pytest.approx(scores[3])
    assert detector.predict(new).tolist() == [0, 0, 0, 1, 0]
    assert (detector.decision_function(new.assign(region="moon")) > scores)[:3].all()
    assert detector.decision_function(new.head(0)).shape == (0,)
    with pytest.raises(TableError, match="'weight'"):
        detector.decision_function(new.drop(columns="weight"))


@pytest.mark.parametrize("name", [None, "LOF(k=1%) on whitened", "CBLOF on asinh"])
def test_threads_do_not_change_a_result(name, monkeypatch):
    X = np.random.default_rng(0).normal(size=(17_000, 12)).round(1)

    def scores(threads):
        monkeypatch.setattr(config, "NUMBA_NUM_THREADS", threads)
        monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
        with threadpool_limits(threads):
            return recommend_detector(X).build(name).fit(X).decision_scores_

    np.testing.assert_array_equal(scores(1), scores(3))


@pytest.mark.parametrize("random_state", [0, None, np.random.RandomState(0)])
def test_global_state_and_the_callers_data_are_untouched(planted, random_state):
    X, _ = planted
    X.flags.writeable = False
    AutoDetector(known_outliers=[0]).fit(X)  # imports may add warning filters

    def state():
        return pickle.dumps((np.random.get_state(), random.getstate(), warnings.filters))  # noqa: NPY002

    before = state()
    clone(AutoDetector(known_outliers=planted[1], random_state=random_state)).fit(X)
    assert state() == before


def test_the_threshold_follows_the_data(planted):
    X, y = planted
    clean = AutoDetector().fit(np.random.default_rng(0).normal(size=(3_000, 8)))
    assert clean.contamination_ < 0.02
    assert "chance" in clean.threshold_method_
    flags = AutoDetector().fit(X).labels_
    assert flags[y].all()
    assert flags[~y].mean() < 0.04


def test_a_given_rate_is_kept(planted):
    detector = AutoDetector(0.05)
    assert detector.fit_predict(planted[0]).sum() == 15
    np.testing.assert_array_equal(detector.predict(planted[0]), detector.labels_)


@pytest.mark.parametrize("rate", [0, 5, 0.7, "auto", float("nan")])
def test_an_impossible_rate_is_refused(planted, rate):
    with pytest.raises(ValueError, match="share of rows"):
        AutoDetector(rate).fit(planted[0])


def test_pyods_other_methods_work_without_a_rate(planted):
    X, y = planted
    detector = AutoDetector().fit(X)
    assert detector.predict_proba(X, method="unify")[y, 1].min() > 0.9
    labels, confidence = detector.predict(X, return_confidence=True)
    assert labels[y].all()
    assert confidence[~y].mean() > 0.9
    with pytest.warns(UserWarning, match="cost of rejection"):
        assert set(detector.predict_with_rejection(X)) <= {-2, 0, 1}


def test_names_the_unusual_columns(orders):
    orders["tax"] = orders["weight"].fillna(3) * 10 + orders["price"].clip(0, 70) / 100
    orders.loc[20, ["weight", "tax"]] = 2.0, 40.0  # each is possible, but not both
    detector = AutoDetector().fit(orders)
    spike, mismatch = detector.unusual_columns(orders.loc[[7, 20]])
    assert spike == ["price"]
    assert set(mismatch[:2]) == {"weight", "tax"}


@pytest.mark.parametrize(
    "X",
    [
        np.tile([[0.0], [1.0]], (20, 1)),
        np.tile(np.eye(4), (10, 1)),
        np.indices((2, 2, 2)).reshape(3, -1).T.repeat(5, axis=0),
    ],
)
def test_scores_vary_even_in_a_balanced_design(X):
    detector = AutoDetector().fit(X)
    assert np.ptp(detector.decision_scores_) > 1e-3


def test_one_odd_row_among_many_equal_ones():
    X = np.zeros((60_000, 3))
    X[41_234, 1] = 1
    assert np.flatnonzero(AutoDetector().fit(X).labels_).tolist() == [41_234]


def test_the_largest_floats_count_as_infinite(planted):
    X, _ = planted
    X[[50, 60], 0] = np.finfo(float).min, np.finfo(float).max
    scores = AutoDetector().fit(X).decision_scores_
    X[[50, 60], 0] = -np.inf, np.inf
    np.testing.assert_array_equal(scores, AutoDetector().fit(X).decision_scores_)


def test_columns_without_real_variation_are_constant():
    with pytest.raises(TableError, match="constant"):
        AutoDetector().fit(np.tile([[np.inf, 0.0], [np.inf, 5e-324]], (10, 1)))


CELLS = [
    st.floats(),
    st.floats(-1, 1) | st.none(),
    st.integers(-(2**63), 2**63 - 1),
    st.integers(0, 2),
    st.booleans(),
    st.sampled_from(["a", "b", "n/a", "", None]),
    st.text(max_size=4),
    st.dates(),
    st.integers(0, 9) | st.sampled_from(["?", "1,5", float("inf")]),
]


@st.composite
def mixed_tables(draw):
    n = draw(st.integers(8, 40))
    kinds = draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=4))
    return pd.DataFrame(
        {f"c{i}": draw(st.lists(cells, min_size=n, max_size=n)) for i, cells in enumerate(kinds)}
    )


@settings(max_examples=120, derandomize=True, deadline=None, phases=[Phase.generate])
@given(mixed_tables(), st.sampled_from([None, None, None, [0]]))
def test_any_table_gives_finite_scores_or_a_clear_error(table, known):
    try:
        recommendation = recommend_detector(table, known)
    except TableError as error:
        assert ". " in str(error)  # a cause, then a remedy
        return
    scores = recommendation.build().fit(table).decision_scores_
    assert scores.shape == (len(table),)
    assert np.isfinite(scores).all()
    assert np.ptp(scores) > 0
    assert np.isfinite(recommendation.ranking.to_numpy()).all()
    assert recommendation.explain()
