"""Answers of both kinds, through `Review` and through the detectors."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler

from outselect_py import AutoDetector, Review, TableDetector, load_detector, recommend_detector
from outselect_py.detectors.guide import kernels, rounds
from outselect_py.detectors.guide.guide import N_SIGNS

HARMLESS, REAL, NOVEL = np.arange(20), np.arange(20, 40), 40
QUICK = {"candidates": "KNN(k=3%) on standard"}


@pytest.fixture(scope="module")
def X():
    """Two kinds of outlier, of which the harmless one lies farther out, and one of a third kind."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2_000, 6))
    X[HARMLESS, 0] = rng.uniform(11, 14, 20)
    X[REAL, 1:3] = rng.normal(3.5, 0.3, (20, 2))
    X[NOVEL, 5] = -12
    return X


def review_all(review, is_real, n_rounds):
    shown = []
    for _ in range(n_rounds):
        rows = review.next(5)
        review.answer({row: bool(is_real(row)) for row in rows})
        shown += rows
    return shown


def test_harmless_rows_fall_real_ones_rise_and_a_new_oddity_stays(X):
    before = AutoDetector(**QUICK).fit(X)
    after = AutoDetector(known_outliers=REAL[:3], known_inliers=HARMLESS[:9], **QUICK).fit(X)
    assert before.labels_[HARMLESS].all() and not after.labels_[HARMLESS].any()
    assert after.labels_[REAL[:3]].all() and after.labels_[REAL].mean() > 0.7
    assert after.labels_[NOVEL] and after.labels_[41:].mean() < 0.01
    assert_allclose(after.decision_function(X[::-1])[::-1], after.decision_scores_, atol=1e-3)


def test_known_inliers_alone_are_enough(X):
    detector = recommend_detector(X, known_inliers=HARMLESS[:6]).build().fit(X)
    assert detector.labels_[HARMLESS].mean() < 0.15 and detector.labels_[NOVEL]


def test_known_inliers_move_the_ranking_away_from_the_candidates_that_raise_them():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 1)) + rng.normal(size=(800, 4)) / 20
    X[:30, 0] *= -1  # only a detector of relations sees these
    X[:30] = X[:30] / abs(X[:30]).max(axis=1, keepdims=True) * rng.uniform(0.2, 0.9, (30, 1))
    names = ["KNN(k=0.5%) on whitened", "HBOS on standard"]
    leads = [
        -recommend_detector(X, known_inliers=rows, candidates=names)
        .ranking["expected_gain"][names]
        .diff()
        .iloc[1]
        for rows in (None, range(30))
    ]
    assert leads[1] < leads[0] - 0.02


def test_a_review_leaves_the_harmless_kind_and_finds_the_others(X):
    review = Review(X)
    shown = review_all(review, lambda row: row in REAL or row == NOVEL, 8)
    assert len(set(shown)) == 40 and NOVEL in shown
    assert np.isin(REAL, shown).sum() >= 18 and np.isin(HARMLESS, shown).sum() <= 6


def test_a_changed_answer_leaves_no_trace(X):
    first, second = Review(X, **QUICK), Review(X, **QUICK)
    first.answer({0: True, 20: False, 77: True})
    first.next(5)
    first.answer({0: False, 20: True, 77: None})
    second.answer({20: True, 0: False})
    assert first.answers == {0: False, 20: True} and first.next(9) == second.next(9)
    assert_array_equal(first.detector().decision_scores_, second.detector().decision_scores_)


def test_the_detector_of_a_review_saves_and_clones(X, tmp_path):
    review = Review(X, known_outliers=[20], **QUICK)
    assert 20 not in review_all(review, lambda row: row in REAL, 2)
    detector = review.detector()
    detector.save(tmp_path / "model.npz")
    for other in (load_detector(tmp_path / "model.npz"), clone(detector).fit(X)):
        assert_allclose(other.decision_function(X), detector.decision_scores_, atol=1e-3)


def test_copies_wait_until_every_other_row_was_shown(planted):
    X = np.vstack([planted[0][:40], *[planted[0][:1]] * 9])
    review, copies = Review(X, **QUICK), {0, *range(40, 49)}
    shown = review_all(review, lambda row: row in copies, 12)
    assert sorted(shown) == list(range(49)) and len(copies.intersection(shown[:40])) == 1
    assert review.next(5) == []


def test_in_a_long_table_rows_like_a_real_one_are_fetched(monkeypatch):
    monkeypatch.setattr(rounds, "POOL_ROWS", 400)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8_000, 4))
    X[:30] = 0.8 + rng.normal(size=(30, 4)) / 50  # ordinary, so hardly any is in the pool
    review = Review(X, **QUICK)
    review.answer({0: True, 1: True})
    assert (np.array(review_all(review, lambda row: row < 30, 4)) < 30).sum() >= 14


@pytest.mark.parametrize("answers", [{2_000: True}, {-1: True}, {1.5: True}, {3: "no"}, {3: -1}])
def test_a_bad_answer_changes_nothing(X, answers):
    review = Review(X, **QUICK)
    with pytest.raises(ValueError, match="row"):
        review.answer({5: True} | answers)
    assert review.answers == {}


def test_a_false_alarm_is_silenced_for_good_and_nothing_else_is(tmp_path):
    def batch(seed, n=2_000):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(n, 4)), columns=list("abcd"))
        table["site"] = rng.choice(["x", "y"], n)
        if seed:
            table.loc[:2, "a"] = rng.normal(8, 0.2, 3)
            table.loc[3, "site"], table.loc[4, "site"] = "opened", "typo"
            table.loc[5, "c"], table.loc[6, "a"], table.loc[7, "d"] = 8, 900, np.nan
        return table

    AutoDetector(clean=True).fit(batch(0)).save(path := tmp_path / "model.npz")
    assert load_detector(path).predict(batch(3))[:8].all()
    for seed, answers in ((1, {0: False, 7: False}), (2, {3: False})):  # on two days
        review = Review(batch(seed, 100), path)
        review.answer(answers)
        review.detector().save(path)
    detector = load_detector(path)
    is_flagged = detector.decision_function(batch(3, 6_000)) > detector.threshold_
    assert is_flagged[:8].tolist() == [0, 0, 0, 0, 1, 1, 1, 0]
    assert is_flagged[8:].mean() < 0.016


def test_known_outliers_are_no_part_of_a_clean_history(X):
    history = np.delete(X, [*REAL, NOVEL], axis=0)
    detector = AutoDetector(clean=True, known_outliers=HARMLESS).fit(history)
    assert detector.predict(X[0] + 0.1).tolist() == [1]
    assert AutoDetector(clean=True).fit(history).predict(X[0] + 0.1).tolist() == [0]


def test_a_row_cannot_be_both(X):
    with pytest.raises(ValueError, match=r"Rows \[3\] are marked as outliers and as inliers"):
        recommend_detector(X, [3, 4], known_inliers=[3])


@pytest.mark.parametrize("name", ["known_outliers", "known_inliers"])
def test_under_cross_validation_labels_are_right_or_refused(X, name):
    def validate(table, detector, **params):
        settings = {"scoring": lambda *_: 0, "error_score": "raise", "return_estimator": True}
        return cross_validate(detector, table, cv=KFold(3), params=params, **settings)["estimator"]

    rows, mask = [20, 700], np.isin(np.arange(len(X)), [20, 700])
    framed = make_pipeline(
        StandardScaler().set_output(transform="pandas"), AutoDetector(**{name: rows})
    )
    for detector in (AutoDetector(**{name: rows}), AutoDetector(**{name: mask}), framed):
        with pytest.raises(ValueError, match="boolean mask to fit"):
            validate(X, detector)
    with pytest.raises(ValueError, match="boolean mask"):
        validate(X, AutoDetector(), **{name: rows})
    folds = validate(X, AutoDetector(**QUICK), **{name: mask})
    for fitted, kept in zip(folds, ([700], [20], [20, 700]), strict=True):
        examples = getattr(
            fitted.recommendation_, "examples" if "out" in name else "inlier_examples"
        )
        assert_array_equal(examples, X[kept])


def test_positions_are_refused_when_one_detector_moves_on_to_other_rows(X):
    detector = AutoDetector(known_outliers=[20], **QUICK).fit(X).fit(X[:900])
    assert clone(detector).fit(X).labels_[20]
    with pytest.raises(ValueError, match="dropped or reordered"):
        detector.fit(X[500:])


@pytest.mark.parametrize(
    "scaler", [StandardScaler(), MinMaxScaler(), FunctionTransformer(np.arcsinh)]
)
def test_after_a_transformer_labels_are_right_or_refused(X, scaler):
    raw, is_real = X * [1, 50, 50, 1, 1, 1] + 100, np.isin(np.arange(len(X)), REAL)
    with pytest.raises(ValueError, match="transformer"):
        make_pipeline(scaler, recommend_detector(raw, REAL[:3], **QUICK).build()).fit(raw)
    if not isinstance(scaler, FunctionTransformer):
        with pytest.raises(ValueError, match="transformer"):
            make_pipeline(scaler, TableDetector(QUICK["candidates"], examples=raw[20:23])).fit(raw)
    pipeline = make_pipeline(scaler, AutoDetector(known_outliers=REAL[:3], **QUICK)).fit(raw)
    assert roc_auc_score(is_real, pipeline.decision_function(raw)) > 0.98


def test_examples_from_elsewhere_in_the_same_units_are_taken(X):
    assert recommend_detector(X, REAL[:3], **QUICK).build().fit(X[23:]).labels_[:17].mean() > 0.5


def test_the_guides_loops_match_numpy(X):
    rng = np.random.default_rng(0)
    points, others = (rng.integers(0, 4, (5, n)).astype("f4") for n in (70, 9))
    weights, worth = rng.random(5, "f4"), rng.random((5, 9), "f4")
    offsets = points[:, None] - others[..., None]
    expected = np.einsum("c,cap->ap", weights, abs(offsets))
    assert_allclose(kernels.distances(points, others, weights), expected, rtol=1e-5)
    expected = np.einsum("ca,cap->ap", worth, offsets == 0)
    assert_allclose(kernels.shared(points, others, worth), expected, rtol=1e-5)
    tables, bins = rng.random((5, 4, 3), "f4"), points.astype("u1")
    assert_allclose(kernels.look_up(tables, bins), tables[np.arange(5)[:, None], bins].sum(0), 1e-5)
    assert len(Review(X, **QUICK)._rounds.weigh({3: True})[1]) == N_SIGNS
