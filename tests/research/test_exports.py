"""ASlib scenarios and MATILDA metadata, against the rules of their specifications."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose
from scipy.io import arff

from outselect_py.cli.main import main
from outselect_py.research import as_metadataset, export_aslib, export_matilda

CANDIDATES = ["KNN(k=3%) on standard", "KNN(k=3%) on standard + LOF", "größe, 'neu'", "1"]


@pytest.fixture
def study():
    rng = np.random.default_rng(0)
    tables = ["a b", "a,b", "=sum(A1)", "表", *(f"t{n}" for n in range(26))]
    results = pd.DataFrame(rng.random((30, 4)), tables, CANDIDATES)
    names = ["SNR", "Skew_Mean", "my.a", "my.b", "repetition", "flat"]
    features = pd.DataFrame(rng.random((30, 6)), tables, names).assign(flat=1.0)
    results.iloc[0, 0], features.iloc[1, 0], features.iloc[2, 2] = np.nan, np.inf, np.nan
    return as_metadataset(results, features, families=lambda name: name[-1])


def read(path):
    """By SciPy's parser, which has no strings, so they are declared as levels first."""
    head, rows = path.read_text("ascii").split("@DATA\n")
    cells = pd.DataFrame([line.split(",") for line in rows.splitlines()])
    for position, name in enumerate(re.findall(r"@ATTRIBUTE (\S+)", head)):
        head = head.replace(f"{name} STRING", f"{name} {{{','.join(set(cells[position]))}}}")
    path.with_suffix(".txt").write_text(f"{head}@DATA\n{rows}")
    frame = pd.DataFrame(arff.loadarff(path.with_suffix(".txt"))[0])
    return frame.map(lambda cell: cell.decode() if isinstance(cell, bytes) else cell)


def test_a_scenario_keeps_to_the_specification_and_holds_the_study(study, tmp_path):
    export_aslib(study, folder := tmp_path / "my study")
    export_aslib(study, folder)  # again, over itself
    about = yaml.safe_load((folder / "description.txt").read_text())
    names = ("algorithm_runs", "feature_values", "feature_runstatus", "cv")
    runs, values, status, folds = (read(folder / f"{name}.arff") for name in names)
    assert runs.columns.tolist() == [
        "instance_id",
        "repetition",
        "algorithm",
        "roc_auc",
        "runstatus",
    ]
    assert about["scenario_id"] == "my_study" and about["maximize"] == [True]
    assert set(runs["algorithm"]) == about["metainfo_algorithms"].keys()
    assert runs["algorithm"].nunique() == 4 and runs["algorithm"].str.len().max() <= 15
    assert values["instance_id"].is_unique and runs.notna().all(axis=None)
    for frame in (status, folds, runs.drop_duplicates("instance_id")):
        assert frame["instance_id"].tolist() == values["instance_id"].tolist()
    provided = [name for step in about["feature_steps"].values() for name in step["provides"]]
    assert sorted(provided) == sorted(values.columns[2:]) == sorted(about["features_deterministic"])
    for step, about_step in about["feature_steps"].items():
        assert (
            values[about_step["provides"]].notna().eq(status[step] == "ok", axis=0).all(axis=None)
        )

    expected = study.by_candidate().to_numpy(copy=True)
    expected[0, 0] = np.nanmin(expected[0])
    assert_allclose(runs["roc_auc"], expected.ravel())
    assert runs["runstatus"].tolist() == ["other"] + ["ok"] * 119
    assert_allclose(values.iloc[:, 2:], study.features.replace(np.inf, np.nan))
    assert (folds["fold"].groupby(study.tasks["family"].to_numpy()).nunique() == 1).all()
    assert set(folds["fold"]) == set(range(1, 11))
    listed = pd.read_csv(folder / "names.csv").query("kind == 'candidate'")
    assert listed["original"].tolist() == CANDIDATES


def test_matilda_gets_plain_names_and_numbers(study, tmp_path):
    export_matilda(study, path := tmp_path / "metadata.csv")
    table = pd.read_csv(path, na_values=["NaN"], keep_default_na=False)
    assert table.columns[:2].tolist() == ["instances", "source"] and table["instances"].is_unique
    assert table.columns[2:].str.fullmatch(r"(feature|algo)_[A-Za-z]\w{0,54}").all()
    assert table["source"].nunique() == study.tasks["family"].nunique()
    assert_allclose(table.filter(like="algo_"), study.by_candidate())
    assert_allclose(
        table.filter(like="feature_"), study.features.iloc[:, :5].replace(np.inf, np.nan)
    )


def test_nothing_of_the_users_is_replaced(study, tmp_path, capsys):
    (tmp_path / "readme.txt").write_text("mine")
    with pytest.raises(ValueError, match="holds something else"):
        export_aslib(study, tmp_path)
    study.by_candidate().to_csv(path := tmp_path / "results.csv")
    assert main(["export", "matilda", str(path), "-o", str(path)]) == 1
    assert main(["export", "aslib", str(path), "-o", str(tmp_path / "new")]) == 1
    assert re.search("also an input.*needs features", capsys.readouterr().err, re.S)
    assert (tmp_path / "readme.txt").read_text() == "mine"
