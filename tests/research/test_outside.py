"""A researcher's own features, detectors, metrics and results."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pyod.models.iforest import IForest
from pyod.models.knn import KNN
from pyod.models.lof import LOF
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import scale

from outselect_py import AutoDetector, TableDetector, feature_table, recommend_detector, research
from outselect_py.cli.main import main
from outselect_py.detectors.candidates import as_candidate
from outselect_py.detectors.recipes import RECIPES
from outselect_py.research import Selector, as_metadataset

HERE = {"n_jobs": 1, "time_limit": None}


def labelled(seed, n=120):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    X[:10] *= 2.5
    return X, np.arange(n) < 10


@pytest.fixture
def elsewhere():
    """The deep net is good where `zeros` is high, and the other where it is low. In percent."""
    rng = np.random.default_rng(0)
    names = pd.Index([f"{n:03}" for n in range(90)])
    features = pd.DataFrame({"zeros": rng.random(90), "noise": rng.random(90)}, names)
    results = {"deep net (v2)": 40 + 50 * features["zeros"], "R::lof": 90 - 50 * features["zeros"]}
    return pd.DataFrame(results).assign(poor=30.0) + rng.normal(size=(90, 3)), features


def test_names_with_settings_and_objects_give_their_librarys_own_figures():
    X, y = labelled(0)
    points, listed = scale(X), dict(RECIPES)
    expected = {
        "KNN(k=5) on standard": KNN(n_neighbors=5).fit(points).decision_scores_,
        "LOF(k=7) on standard": LOF(n_neighbors=7).fit(points).decision_scores_,
        "KNN(k=4, method='median') on none": KNN(n_neighbors=4, method="median")
        .fit(X)
        .decision_scores_,
        "KNN(n_neighbors=9) on standard": KNN(n_neighbors=9).fit(points).decision_scores_,
        "LocalOutlierFactor() on standard": -LocalOutlierFactor()
        .fit(points)
        .negative_outlier_factor_,
        "sklearn.PCA(n_components=2) on standard": -PCA(2).fit(points).score_samples(points),
    }
    given = ["KNN(k=5)", *list(expected)[1:3], KNN(n_neighbors=9), LocalOutlierFactor(), PCA(2)]
    found = research.performance_table({"t": (X, y)}, given, **HERE).loc["t", "roc_auc"]
    assert found.index.tolist() == list(expected)
    assert_allclose(found, [roc_auc_score(y, scores) for scores in expected.values()])
    assert listed == RECIPES
    assert TableDetector(LocalOutlierFactor()).fit(X).decision_function(X[:2] + 30).min() > 20


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("KNN(k=0)", "Cannot read|n_neighbors"),
        ("KNN(colour=3)", "Cannot read the settings"),
        ("KNN(p=__import__('os'))", "Cannot read the settings"),
        ("Nonesuch(k=3)", "no detector"),
        (KNN, "unfitted"),
        (LogisticRegression(), "classifier"),
    ],
)
def test_a_bad_candidate_is_named(given, message):
    with pytest.raises((ValueError, TypeError), match=message):
        TableDetector(given).fit(labelled(0)[0])


def test_seeds_and_a_metric_of_ones_own_are_measured_stored_and_averaged(tmp_path):
    def top(is_outlier, scores):
        return is_outlier[np.argsort(-scores)[:10]].mean()

    tables, forests = {"a": labelled(0), "b": labelled(1)}, [IsolationForest(n_estimators=5)]
    found = research.performance_table(tables, forests, metrics=[top], seeds=[4, 9], **HERE)
    alone = research.performance_table(tables, forests, random_state=9, **HERE)
    assert_allclose(found.xs(9, level="seed")["roc_auc"], alone["roc_auc"])
    assert found["roc_auc"].nunique() == 4
    assert_allclose(found["top"], found["precision_at_n"])
    research.save_results(found, tmp_path / "p.csv")
    pd.testing.assert_frame_equal(
        research.load_results(tmp_path / "p.csv"), found, check_index_type=False
    )
    means = as_metadataset(tmp_path / "p.csv").by_candidate("top").iloc[:, 0]
    assert_allclose(means, found["top"].groupby("table").mean())
    data = research.build_metadataset(tables, forests, metrics=top, seeds=[4, 9], **HERE)
    assert_allclose(data.by_candidate("top").iloc[:, 1], means)


def test_own_features_join_the_table_and_an_edit_is_never_served_from_the_cache(tmp_path):
    tables, options = {"a": labelled(0), "b": labelled(1)}, {"groups": "simple", "cache": tmp_path}
    own = {"widest": lambda X: np.ptp(X), "far": lambda X, y: {"mean": abs(X[y]).mean()}}
    found = feature_table(tables, features=own, **options)
    assert_allclose(found["widest"], [np.ptp(X) for X, _ in tables.values()])
    assert_allclose(found["far.mean"], [abs(X[y]).mean() for X, y in tables.values()])
    edited = feature_table(tables, features={"widest": lambda X: 7}, **options, n_jobs=1)
    assert edited["widest"].tolist() == [7, 7]
    with pytest.warns(research.FailedWorkWarning, match="Return one number"):
        feature_table(tables, features={"all": lambda X: X}, **options, n_jobs=1)
    with pytest.raises(ValueError, match="Choose other names"):
        feature_table(tables, features={"SNR": np.mean})


def test_a_selector_learns_from_results_under_any_names(elsewhere, tmp_path):
    data = as_metadataset(*elsewhere, metric="f1", families=lambda name: name[:2])
    research.train_selector(data).save(tmp_path / "s.npz")
    selector = Selector.load(tmp_path / "s.npz")
    assert selector.features == ["zeros"] and data.tasks["family"].nunique() == 9
    high, low = (selector.rank({"zeros": value}) for value in (0.95, 0.05))
    assert (high.index[0], low.index[0]) == ("deep net (v2)", "R::lof")
    assert high["expected_gain"].diff().iloc[1] < -3  # in the user's unit
    found = research.cross_validate(data, n_folds=3)
    summary = found.summary()["f1"]
    assert summary.loc["Best fixed candidate", "low"] > 5 and found.coverage().shape == (2, 1)
    assert research.ablation(data, n_folds=3)["f1"].drop("noise").drop("none").min() > 70


def test_such_a_selector_recommends_once_it_has_the_detectors_and_the_feature(elsewhere):
    selector, (X, _) = research.train_selector(as_metadataset(*elsewhere)), labelled(0)
    with pytest.raises(ValueError, match=r"selector\.using\(candidates="):
        recommend_detector(X, selector=selector)
    detectors = {"deep net (v2)": IForest(), "R::lof": LOF(n_neighbors=9), "poor": "HBOS"}
    selector = selector.using(candidates=detectors)
    with pytest.raises(ValueError, match=r"your own features \['zeros'\]"):
        recommend_detector(X, selector=selector)
    selector = selector.using(features={"zeros": lambda X: (X == 0).mean()})
    sparse = X * (np.random.default_rng(0).random(X.shape) < 0.2)
    recs = [recommend_detector(table, selector=selector) for table in (X, sparse)]
    assert [rec.name for rec in recs] == ["R::lof", "deep net (v2)"]
    assert any("zeros (" in " ".join(rec.explain().split()) for rec in recs)
    assert "Isolation Forest." not in recs[0].explain() and "R::lof" in recs[0].report()
    detector = pickle.loads(pickle.dumps(recs[0])).build().fit(X)
    assert detector.detectors_[0].n_neighbors == 9
    assert AutoDetector(selector=selector, known_outliers=[0]).fit(X).labels_[0]


def test_objects_and_functions_go_from_measuring_to_recommending(tmp_path):
    tables = {f"t{seed}": labelled(seed, 60) for seed in range(4)}
    detectors = {"HBOS on robust": LocalOutlierFactor(), "near": KNN(n_neighbors=3)}
    data = research.build_metadataset(tables, detectors, features={"top": np.max}, **HERE)
    assert_allclose(data.features["top"], [X.max() for X, _ in tables.values()], rtol=1e-6)
    selector, X = research.train_selector(data, groups=["top"]), tables["t0"][0]
    built = recommend_detector(X, selector=selector).build("HBOS on robust").fit(X)
    assert built.name_ == "LocalOutlierFactor() on robust"
    data.save(tmp_path / "study")
    stored = research.train_selector(research.load_metadataset(tmp_path / "study"))
    assert stored.own.find("HBOS on robust") is None  # and not the listed one of that name
    assert as_candidate("KNN(n_neighbors=3)").members == selector.own.find("near").members


def test_a_column_joins_a_meta_dataset_and_labelled_features_are_left_out(elsewhere):
    results, features = elsewhere
    labelled_name = "Mean_Mutual_Info"
    data = as_metadataset(results, features.rename(columns={"zeros": labelled_name}))
    assert labelled_name not in research.train_selector(data).features
    assert research.train_selector(data.with_features(features["zeros"][::-1])).features == [
        "zeros"
    ]
    with pytest.raises(ValueError, match="share 0 tables"):
        data.with_features(features.reset_index(drop=True))


def test_files_in_any_layout_give_the_same_selector(elsewhere, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    results, features = (frame.rename_axis("Table") for frame in elsewhere)
    features.rename_axis("dataset").to_csv("features.csv", sep=";", decimal=",")
    results.rename_axis(None).to_csv("wide.csv")
    long = results.rename_axis(columns="Candidate").stack().rename("f1").reset_index()
    repeats = [long.assign(seed=seed, f1=long["f1"] + step) for seed, step in ((0, 1), (1, -1))]
    pd.concat(repeats).to_csv("long.csv")
    pd.DataFrame({"table": results.index, "family": results.index.str[:2]}).to_csv("families.csv")
    more = ["--features", "features.csv", "--families", "families.csv", "--metric", "f1"]
    for name in ("wide", "long"):
        assert main(["train", f"{name}.csv", *more, "-o", f"{name}.npz"]) == 0
    wide, long = (Selector.load(f"{name}.npz").rank({"zeros": 0.8}) for name in ("wide", "long"))
    pd.testing.assert_frame_equal(wide, long)
    assert as_metadataset("long.csv").metrics == ["f1"]
    assert main(["evaluate", "long.csv", *more, "--folds", "3"]) == 0
    assert main(["analyse", "difficulty", "long.csv", *more]) == 0
    assert "90 tables in 9 families" in capsys.readouterr().out


def test_a_column_of_families_counts_and_remarks_do_not(elsewhere):
    results, features = elsewhere
    data = as_metadataset(results.assign(Family=results.index.str[:2], remark="ok"), features)
    assert data.tasks["family"].nunique() == 9
    pd.testing.assert_frame_equal(data.performance, as_metadataset(results).performance)
    with pytest.raises(ValueError, match="'about 3' among the numbers of its column 'poor'"):
        as_metadataset(results.assign(poor=["about 3", *results["poor"][1:]]))


def test_commands_take_functions_by_name(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tables").mkdir()
    (tmp_path / "ideas.py").write_text("def peak(X): return X.max()\ndef one(y, s): return 1\n")
    for seed in range(3):
        X, y = labelled(seed, 60)
        pd.DataFrame(X, columns=[*"abc"]).assign(outlier=y).to_csv(
            f"tables/{seed}.csv", index=False
        )
    (tmp_path / "f.csv").write_text("table,family\n0,x\n1,y\n2,z\n")
    words = "measure tables --label outlier -o study --candidates KNN(k=5) --families f.csv"
    own = "--feature ideas:peak --add-metric ideas:one --seeds 2"
    assert main(f"{words} {own}".split()) == 0
    data = research.load_metadataset("study")
    assert data.tasks["family"].tolist() == [*"xyz"] and data.features["peak"].min() > 2
    assert (data.performance["one"] == 1).all()
