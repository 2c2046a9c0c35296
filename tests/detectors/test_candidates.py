"""Every candidate against pyod itself, and against the tables on which pyod's detectors fail."""

import numpy as np
import pytest
from pyod.models import copod, ecod, knn
from scipy.stats import norm, rankdata
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from outselect_py import TableDetector, recommend_detector
from outselect_py.detectors import candidate_names, tails
from outselect_py.detectors.candidates import as_candidate
from outselect_py.detectors.drawing import row_keys
from outselect_py.detectors.knn import KNN
from outselect_py.detectors.sample import Sample
from outselect_py.scalings import SCALINGS

SINGLES = candidate_names(ensembles=False)
ONE_PER_RECIPE = list({as_candidate(n).members[0].recipe.name: n for n in SINGLES}.values())
DEPLOYABLE = [name for name in ONE_PER_RECIPE if not name.startswith("COF")]


def traps():
    rng = np.random.default_rng(0)
    normal = rng.normal(size=(200, 4))
    return {
        "mostly duplicates": np.vstack([np.ones((188, 4)), normal[:12]]),
        "every row repeated": np.repeat(normal[:25], 8, axis=0),
        "evenly sized clusters": rng.random((200, 4)),
        "large unscaled values": normal * 1e9,
        "a constant timestamp": np.column_stack([normal, np.full(200, 1.7e18)]),
        "mostly zeros": normal * (rng.random((200, 4)) < 0.05),
        "collinear columns": np.column_stack([normal, normal.sum(axis=1), normal[:, 0]]),
        "one column": normal[:, :1],
        "ten rows": normal[:10],
        "wide": rng.normal(size=(20, 250)),
    }


def test_candidates_cover_every_kind():
    kinds = {as_candidate(name).members[0].recipe.kind for name in SINGLES}
    assert kinds >= {"isolation", "distance", "density", "histogram", "covariance"}
    assert len(SINGLES) == len(set(SINGLES)) >= 20


@pytest.mark.parametrize("name", [n for n in SINGLES if not n.startswith(("Contrast", "GMM(4"))])
def test_finds_planted_outliers(name, planted):
    X, y = planted
    assert roc_auc_score(y, TableDetector(name).fit(X).decision_scores_) > 0.9


@pytest.mark.parametrize("trap", traps())
@pytest.mark.parametrize("name", DEPLOYABLE)
def test_scores_are_finite_and_vary(name, trap):
    X = traps()[trap]
    detector = TableDetector(name).fit(X)
    assert np.ptp(detector.decision_scores_) > 0
    assert abs(detector.decision_scores_).max() < 1e3
    assert np.isfinite(detector.decision_function(X[:3] * 1e200 + 1e250)).all()


@pytest.mark.parametrize("name", DEPLOYABLE)
def test_a_score_does_not_depend_on_its_batch(name, planted):
    X, _ = planted
    detector = TableDetector(name).fit(X[50:])
    alone = [detector.decision_function(row)[0] for row in X[:12]]
    np.testing.assert_allclose(detector.decision_function(X[:50])[:12], alone, atol=1e-7)
    np.testing.assert_array_equal(detector.decision_function(X[50:]), detector.decision_scores_)


@pytest.mark.parametrize("name", [name for name in DEPLOYABLE if not name.endswith("cells")])
def test_units_do_not_matter(name, planted):
    X, _ = planted
    rescaled = TableDetector(name).fit(X * [1e150, 1e-150, 1, 3600, 1e-3]).decision_scores_
    np.testing.assert_allclose(rescaled, TableDetector(name).fit(X).decision_scores_, atol=1e-4)


def test_detectors_that_ignore_the_fitted_rows_are_never_recommended(planted):
    with pytest.raises(ValueError, match="cannot recommend"):
        recommend_detector(planted[0], candidates="COF")
    with pytest.raises(ValueError, match="COF cannot score more than 500 rows"):
        TableDetector("COF on standard").fit(np.random.default_rng(0).random((501, 2)))
    with pytest.raises(ValueError, match="COF on standard cannot score new rows"):
        TableDetector("COF on standard").fit(planted[0]).decision_function(planted[0] + 1)


def test_too_few_distinct_rows_rule_a_detector_out():
    X = np.repeat([[0.0, 1], [1, 0], [5, 5]], [50, 45, 5], axis=0)
    ranking = recommend_detector(X, single=True).ranking
    assert not ranking.index.str.match("LOF|ABOD|MCD|CBLOF").any()
    with pytest.raises(ValueError, match="needs at least 10 distinct rows"):
        recommend_detector(X, candidates="LOF")


def test_a_single_candidate_is_the_pyod_detector(planted):
    X, _ = planted
    ours = TableDetector("KNN(k=3%) on standard").fit(X).decision_scores_
    theirs = knn.KNN(n_neighbors=9).fit(StandardScaler().fit_transform(X)).decision_scores_
    assert np.corrcoef(ours, theirs)[0, 1] == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("method", ["mean", "largest"])
def test_quick_knn_equals_pyod(p, method, planted):
    X, _ = planted
    settings = {"n_neighbors": 7, "p": p, "method": method}
    ours, theirs = (kind(**settings).fit(X[100:]) for kind in (KNN, knn.KNN))
    np.testing.assert_allclose(ours.decision_function(X[:100]), theirs.decision_function(X[:100]))


@pytest.mark.parametrize(("ours", "theirs"), [(tails.ECOD, ecod.ECOD), (tails.COPOD, copod.COPOD)])
def test_fitted_tails_equal_pyod(ours, theirs, planted):
    X = planted[0].round(1)
    np.testing.assert_allclose(ours().fit(X).decision_scores_, theirs().fit(X).decision_scores_)


@pytest.mark.parametrize(
    ("scaling", "expected"),
    [
        ("standard", StandardScaler().fit_transform),
        ("minmax", MinMaxScaler().fit_transform),
        ("robust", RobustScaler(unit_variance=True).fit_transform),
        ("normal", lambda X: norm.ppf((rankdata(X, axis=0) - 0.5) / len(X))),
    ],
)
def test_scalings_equal_their_textbook_form(scaling, expected, planted):
    X = planted[0][:200].round(1)
    np.testing.assert_allclose(
        Sample(X, 0).transform(scaling)(X), expected(X), rtol=1e-4, atol=1e-9
    )


@pytest.mark.parametrize("scaling", SCALINGS)
def test_a_column_that_varies_only_outside_the_sample(scaling):
    X = np.zeros((50, 2))
    X[:, 0] = np.arange(50) * 3
    X[0, 1] = 1
    samples = (Sample(X, seed, size=20) for seed in range(9))
    scaled = next(sample for sample in samples if 0 not in sample.rows).transform(scaling)(X)
    assert np.isfinite(scaled).all()
    assert np.ptp(scaled[:, 1]) > 0.9


def test_row_keys_match_equal_rows_only():
    grid = np.indices((2,) * 14, dtype=float).reshape(14, -1).T
    assert len(set(row_keys(grid))) == len(grid)
    np.testing.assert_array_equal(row_keys(np.where(grid == 0, -0.0, grid)), row_keys(grid))


@pytest.mark.parametrize(
    ("name", "message"),
    [("KNM on standard", "no detector 'KNM'"), ("IForest on tall", "no scaling")],
)
def test_unknown_names_are_refused(name, message, planted):
    with pytest.raises(ValueError, match=message):
        TableDetector(name).fit(planted[0])


def test_a_few_huge_values_rule_mcd_out():
    X = np.append(np.arange(38.0) * 3, [1e9, -1e9])[:, None]
    assert not recommend_detector(X, [39]).ranking.index.str.contains("MCD").any()
    with pytest.raises(ValueError, match="half are nearly equal"):
        TableDetector("MCD on standard").fit(X)
