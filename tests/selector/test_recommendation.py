import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score

from outselect_py import AutoDetector, TableError, read_table, recommend_detector
from outselect_py.detectors.candidates import BASELINE
from outselect_py.detectors.marks import known_rows
from outselect_py.detectors.sample import Sample
from outselect_py.selector import description, landmarks


def test_the_example_table(request):
    table = read_table(request.config.rootpath / "data" / "tumours.csv")
    y, X = table["outlier"] == "yes", table.drop(columns="outlier")
    scores = recommend_detector(table, looking_for="groups").build().fit(table).decision_scores_
    np.testing.assert_array_equal(
        AutoDetector(looking_for="groups").fit(X).decision_scores_, scores
    )
    assert roc_auc_score(y, scores) > 0.85


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision"])
def test_the_ranking_is_best_first_relative_to_isolation_forest(planted, metric):
    recommendation = recommend_detector(planted[0], metric=metric)
    ranking = recommendation.ranking
    assert ranking.index[0] == recommendation.name
    assert ranking["expected_gain"].is_monotonic_decreasing
    assert ranking["expected_gain"].between(ranking["gain_low"], ranking["gain_high"]).all()
    assert ranking.loc[BASELINE].iloc[:3].tolist() == [0, 0, 0]
    assert (ranking["seconds"] > 0).all()


def test_the_form_and_units_of_a_table_do_not_matter(planted):
    X, _ = planted
    expected = recommend_detector(X).ranking
    for same in (X.tolist(), pd.DataFrame(X), sparse.csr_array(X), X * [1e150, 1e-150, 1, 60, 1]):
        pd.testing.assert_frame_equal(recommend_detector(same).ranking, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        ([], "empty"),
        (np.ones((5, 3)), "5 rows"),
        (np.ones((50, 3)), "no usable column"),
        (np.ones((20, 3, 2)), "shape"),
    ],
)
def test_bad_tables_are_refused(X, cause):
    with pytest.raises(TableError, match=cause):
        recommend_detector(X)


@pytest.mark.parametrize(
    ("wish", "cause"),
    [
        ({"metric": "f1"}, "no metric 'f1'"),
        ({"time_budget": -1}, "positive number"),
        ({"time_budget": 1e-9}, "No candidate fits"),
        ({"candidates": ["KNN", "magic"]}, r"cannot recommend \['magic'\]"),
        ({"random_state": -1}, "seed"),
        ({"known_outliers": [300]}, "from 0 to 299"),
        ({"known_outliers": [-1]}, "from 0 to 299"),
        ({"known_outliers": [1.5]}, "row positions"),
        ({"known_outliers": [True, False]}, "2 entries for 300 rows"),
        ({"known_outliers": range(200)}, "Mark the rare rows"),
    ],
)
def test_bad_wishes_are_refused(planted, wish, cause):
    with pytest.raises(ValueError, match=cause):
        recommend_detector(planted[0], **wish)


def test_the_pool_can_be_restricted(planted):
    def names(**wish):
        return recommend_detector(planted[0], **wish).ranking.index

    assert not names(single=True).str.contains(" + ", regex=False).any()
    assert set(names(candidates=["lof", "isolation"]).str[:3]) == {"LOF", "IFo", "INN"}
    assert names(candidates="ECOD on standard").tolist() == ["ECOD on standard"]


def test_a_time_budget_rules_slow_candidates_out():
    X = np.random.default_rng(0).normal(size=(50_000, 10))
    budget = recommend_detector(X).ranking["seconds"].iloc[0] / 2
    recommendation = recommend_detector(X, time_budget=budget)
    assert recommendation.ranking["seconds"].max() <= budget
    assert "would take about" in recommendation.explain()


def test_every_form_of_known_outliers_means_the_same():
    mask = np.isin(np.arange(20), [3, 5])
    for form in ([5, 3, 3], {3, 5}, mask, mask.astype(int), pd.Series(mask), pd.Index([3, 5])):
        assert known_rows(form, 20).tolist() == [3, 5]
    assert known_rows(4, 20).tolist() == [4]
    assert known_rows([], 20).size == known_rows(np.zeros(20, bool), 20).size == 0


def test_known_outliers_move_the_ranking_to_the_detectors_that_find_them():
    rng = np.random.default_rng(0)
    tight, loose = rng.normal(0, 0.02, (500, 4)), rng.normal(6, 1.5, (500, 4))
    X = np.vstack([rng.normal(0, 0.15, (30, 4)), tight, loose])  # odd only beside the tight cluster
    y = np.arange(len(X)) < 30

    def roc_auc(known):
        detector = (
            recommend_detector(X, known, looking_for="groups").build().set_params(examples=None)
        )
        return roc_auc_score(y[8:], detector.fit(X).decision_scores_[8:])

    assert roc_auc(range(8)) > roc_auc(None) + 0.1


def test_more_known_outliers_help_more():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1_000, 15)), np.arange(1_000) < 60
    X[y, :2] += 1.8
    found = []
    for count in (0, 1, 10):
        scores = recommend_detector(X, range(count)).build().fit(X).decision_scores_
        found.append(roc_auc_score(y[10:], scores[10:]))
    assert found == sorted(found)
    assert found[2] > found[0] + 0.1


def test_explanations_say_what_they_should(orders):
    def explained(X, **wish):
        return " ".join(recommend_detector(X, **wish).explain().split())

    text = explained(orders)
    for part in ("Isolation Forest", "default for finding wrong values first", "Column 'id'"):
        assert part in text
    assert "unlike the training" not in text
    assert "unlike the training" in explained(np.random.default_rng(0).random((60, 2_000)))
    assert "1 known outlier above 100%" in explained(orders, known_outliers=[7])


def test_only_the_features_that_the_model_uses_are_computed(planted, monkeypatch):
    monkeypatch.setattr(description, "landmarks", None)
    found = description.describe_sample(Sample(planted[0], 0), ["Skew_Max", "Num_Attributes"])
    assert found["Num_Attributes"] == 5
    assert len(found) == 2


def test_landmark_distances_equal_plain_neighbours():
    points = np.random.default_rng(0).normal(size=(200, 3))
    rows = np.arange(200)
    near, far, _ = landmarks._neighbour_scores(points, rows, points, rows)
    distances = np.sort(np.linalg.norm(points[:, None] - points, axis=2))[:, 1:]
    np.testing.assert_allclose(near, distances[:, :2].mean(axis=1))
    np.testing.assert_allclose(far, distances[:, :20].mean(axis=1))


def test_landmarks_on_the_coreset_are_close_to_exact_ones():
    sample = Sample(np.random.default_rng(0).standard_t(3, size=(2_000, 4)), 0)
    gaps = abs(landmarks.landmarks(sample) - landmarks.landmarks(sample, coreset=False))
    assert 0 < gaps.median() < 0.05


def test_the_report_never_replaces_a_table_and_a_pickle_holds_no_table(orders, tmp_path):
    orders.to_csv(tmp_path / "orders.csv", index=False)
    recommendation = recommend_detector(tmp_path / "orders.csv")
    with pytest.raises(ValueError, match=r"\.html"):
        recommendation.report(tmp_path / "orders.csv")
    assert recommendation.report(tmp_path / "r.html") == (tmp_path / "r.html").read_text("utf-8")
    assert b"00199" not in pickle.dumps(recommendation)
