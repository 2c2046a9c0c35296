"""The counterparts of the original's analyses, on a made-up study in the original's layout."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import rdata
from numpy.testing import assert_allclose
from scipy import stats

from outselect_py import research
from outselect_py.cli.main import main
from outselect_py.research import analyses

N = 240
NAMES = [f"set{n // 4}_C{n % 2 + 1}_P02_V0{n % 4}_CA0" for n in range(N - 2)]
NAMES += ["Set0_withoutdupl_norm_02_v01", "Other_withoutdupl_05"]
SPELLINGS = {
    "Mean_SD": "standard",
    "Median_IQR": "robust",
    "Median_MAD": "mad",
    "Min_Max": "minmax",
}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """Only KNN cares about scaling, where SNR is high. Skew_Mean then says which is best."""
    folder, rng = tmp_path_factory.mktemp("outselect"), np.random.default_rng(0)
    features = pd.DataFrame({"filename": NAMES, "SNR": rng.random(N), "Skew_Mean": rng.random(N)})
    features["Num_Observations"] = rng.random(N)
    columns = [
        f"{method}_{scaling}" for method in ("FAST_ABOD", "KNN", "LOF") for scaling in SPELLINGS
    ]
    roc = pd.DataFrame(0.6 + rng.normal(0, 0.005, (N, 12)), columns=columns)
    roc = roc.add(0.35 * features["Num_Observations"], axis=0)
    gain = 0.1 * (features["SNR"] > 0.5)
    roc["KNN_Min_Max"] += gain * (features["Skew_Mean"] > 0.3)
    roc["KNN_Median_IQR"] += gain * (features["Skew_Mean"] <= 0.3)
    raw = roc.filter(like="Mean_SD").rename(columns=lambda n: n.replace("Mean_SD", "Original"))
    objects = {
        "filenames_roc": np.array(NAMES),
        "filenames_pr": np.array(NAMES[:0:-1]),
        "filenames_mm": np.array(NAMES),
        "perf_vals_roc_all": roc,
        "perf_vals_roc_subset": roc[["KNN_Median_IQR"]],
        "perf_vals_mm": roc[["LOF_Min_Max"]].add_prefix("PERF_"),
        "perf_vals_pr_all": roc[:0:-1] ** 3,
        "perf_vals_pr_subset": roc[:0:-1][["KNN_Median_IQR"]] ** 3,
        "not_normed_perfs_roc_14": (raw - rng.normal(0.02, 0.02, raw.shape)).assign(filename=NAMES)[
            ::-1
        ],
        "features_all": features,
        "features_all_pr": features[:0:-1],
    }
    (folder / "data").mkdir()
    for name, value in objects.items():
        if isinstance(value, pd.DataFrame):
            value = value.reset_index(drop=True).astype(
                {c: object for c in value if c == "filename"}
            )
        rdata.write_rda(folder / "data" / f"{name}.rda", {name: value})
    (folder / "DESCRIPTION").write_text("Package: outselect\nVersion: 0.0.1\nLazyData: true\n")
    return folder, roc.set_axis(NAMES)


@pytest.fixture(scope="module")
def data(package):
    return research.load_original_study(package[0])


def test_names_families_and_values_line_up(data, package):
    roc = package[1]
    assert_allclose(data.by_candidate().loc[NAMES, "FAST_ABOD on mad"], roc["FAST_ABOD_Median_MAD"])
    precision = data.by_candidate("average_precision").loc[NAMES, "KNN on minmax"]
    assert np.isnan(precision.iloc[0])
    assert_allclose(precision[1:], roc["KNN_Min_Max"][1:] ** 3)
    assert data.by_candidate().shape == (N, 15) and data.definition == "r"
    assert data.tasks["family"][[NAMES[5], *NAMES[-2:]]].tolist() == ["set1", "set0", "other"]
    assert data.features.columns.tolist() == ["Num_Observations", "SNR", "Skew_Mean"]
    assert research.train_selector(data).rank(data.features.iloc[0]).shape == (15, 3)


def test_an_incomplete_copy_is_named_and_a_wrong_folder_refused(package, tmp_path, capsys):
    shutil.copytree(package[0], tmp_path / "part", ignore=shutil.ignore_patterns("features*"))
    with pytest.warns(UserWarning, match="lacks 'features_all.rda'"):
        assert research.load_original_study(tmp_path / "part").features.shape == (N, 0)
    assert main(["analyse", "clusters", str(tmp_path), "--original"]) == 1
    assert main(["analyse", "clusters", str(package[0]), "--original"]) == 0
    printed = capsys.readouterr()
    assert "none of outselect's results" in printed.err and "in 61 families" in printed.out


def test_an_installed_package_gives_the_same_study(data, package, tmp_path):
    pytest.importorskip("rpy2")
    (tmp_path / "library").mkdir()
    shutil.copytree(package[0], tmp_path / "outselect")
    (tmp_path / "outselect" / "NAMESPACE").touch()
    command = ["R", "CMD", "INSTALL", "--no-test-load", "-l", "library", "outselect"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert not list((tmp_path / "library").rglob("*.rda"))
    installed = research.load_original_study(tmp_path / "library" / "outselect")
    pd.testing.assert_frame_equal(installed.performance, data.performance)
    pd.testing.assert_frame_equal(installed.features, data.features)


def test_scalings_are_compared_by_family(data):
    means = data.by_candidate().groupby(data.tasks["family"]).mean()
    found = analyses.compare_scalings(data).loc["LOF", "mad"]
    paired = stats.ttest_rel(means["LOF on mad"], means["LOF on none"])
    assert_allclose(
        found[["low", "high", "p_value"]], [*paired.confidence_interval(), paired.pvalue]
    )
    found = analyses.compare_scalings(data, "robust", share=0.6).loc["KNN", "minmax"]
    wins = int((means["KNN on minmax"] > means["KNN on robust"]).sum())
    assert_allclose(found[["wins", "p_wins"]], [wins / 61, stats.binomtest(wins, 61, 0.6).pvalue])


def test_the_sensitive_detector_and_its_interaction_are_found(data):
    found = analyses.scaling_sensitivity(data, list(SPELLINGS.values()))
    assert found.compare_detectors().mean_ranks.index[0] == "KNN"
    assert found.mixed_model(interaction=True).p_value < 1e-6
    test, is_high = found.compare_families(), data.features["SNR"] > 0.5
    assert (test.tables == is_high[test.tables.index]).all()
    groups = [own for _, own in is_high.groupby(data.tasks["family"])]
    assert test.p_value == pytest.approx(stats.kruskal(*groups).pvalue)
    alike = analyses.as_study(data, candidates=data.by_candidate().filter(regex="LOF|ABOD").columns)
    assert analyses.scaling_sensitivity(alike, ["mad", "robust"]).mixed_model(True).p_value > 0.01


def test_forests_predict_sensitivity_the_best_scaling_and_goodness(data):
    given, settings = (data.features, data.by_candidate()), {"n_estimators": 15, "n_jobs": 1}
    both = ["minmax", "robust"]
    models = (
        analyses.SensitivityForests(both, **settings),
        analyses.ScalingForests(both, **settings),
    )
    for model in models:
        found = model.cross_validate(*given, data.tasks["family"], n_folds=3).loc["KNN"]
        assert found["accuracy"] > 0.9 and found["default_accuracy"] < 0.8
    new = pd.Series({"SNR": 0.9, "Skew_Mean": 0.1, "Num_Observations": 0.5})
    assert models[0].fit(*given).predict_proba(new).round().iloc[0].tolist() == [0, 1, 0]
    assert models[1].fit(*given).predict(new).iloc[0].to_dict() == {"KNN": "robust"}
    shuffled = data.features.sample(frac=1, random_state=0).set_axis(data.features.index)
    goodness = research.GoodnessForests(**settings)
    sound, blind = (
        goodness.cross_validate(f, given[1][["LOF on mad"]]) for f in (given[0], shuffled)
    )
    assert sound["accuracy"].item() > 0.9 and blind["accuracy"].item() < 0.65


def test_an_instance_space_is_cross_validated(data):
    found = analyses.instance_space(data).cross_validate().loc["LOF on mad"]
    assert found["accuracy"] > 0.85 and found["default_accuracy"] < 0.65


def test_two_metrics_are_correlated_table_by_table(data, package):
    roc = package[1]["LOF_Min_Max"][1:]
    assert analyses.metric_correlations(data)["LOF on minmax"] == pytest.approx(roc.corr(roc**3))
    assert_allclose(analyses.metric_correlations(data, method="spearman"), np.ones(12))
