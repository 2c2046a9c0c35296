"""What R users do: read our tables, and call us through reticulate."""

import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from outselect_py import TableError, meta_features
from outselect_py.r import export_rds, to_original_layout

from .tables import RECORDED, TABLES

ORIGINAL = pd.read_csv(RECORDED / "r4_2.csv", index_col="feature")
ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "r.md").read_text(encoding="utf-8")


def test_r_reads_the_originals_layout(rscript, tmp_path):
    tables = {'a"); stop("b': "plain", "one outlier": "one_outlier"}
    rows = {name: meta_features(*TABLES[table], definition="r") for name, table in tables.items()}
    export_rds(pd.DataFrame(rows).T, tmp_path / "features.rds")
    lines = rscript(
        "f <- readRDS(commandArgs(TRUE)); stopifnot(is.data.frame(f), sapply(f, is.double)); "
        'writeLines(c(rownames(f), names(f), sprintf("%.17g", unlist(f))))',
        tmp_path / "features.rds",
    )
    assert lines[:348] == [*tables, *ORIGINAL.index]
    assert lines.count("NA") == 8
    values = np.reshape([float(line.replace("NA", "nan")) for line in lines[348:]], (346, 2))
    np.testing.assert_allclose(values, ORIGINAL[list(tables.values())], rtol=1e-6)


def test_without_labels_the_other_columns_are_na(rscript, tmp_path):
    export_rds(meta_features(TABLES["plain"][0], definition="r"), tmp_path / "features.rds")
    code = "f <- readRDS(commandArgs(TRUE)); cat(dim(f), sum(is.na(f)), rownames(f))"
    assert rscript(code, tmp_path / "features.rds") == ["1 346 187 1"]


def test_columns_that_the_original_lacks_are_left_out():
    features = meta_features(*TABLES["plain"])
    layout = to_original_layout(features)
    assert list(layout.columns) == list(ORIGINAL.index)
    assert layout["OPO_Out_KNOut_1_1"].iloc[0].tolist() == [features["OPO_Out_KNOut_1_1"]] * 2
    pd.testing.assert_frame_equal(to_original_layout(layout), layout)


@pytest.mark.parametrize(
    ("features", "name", "message"),
    [
        (pd.DataFrame({"SNR": [1.0]}), "features.csv", r"\.rds"),
        (pd.DataFrame({"height": [1.0]}), "features.rds", "No column"),
        (pd.DataFrame({"SNR": [1.0, 2.0]}, index=["a", "a"]), "features.rds", "named 'a'"),
    ],
)
def test_what_cannot_be_exported(tmp_path, features, name, message):
    with pytest.raises(TableError, match=message):
        export_rds(features, tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("number", range(PAGE.count("```python")))
def test_each_python_example_runs_alone(number, request, monkeypatch):
    example = re.findall(r"```python\n(.*?)```", PAGE, flags=re.DOTALL)[number]
    if "r_features" in example:
        request.getfixturevalue("outselect")
    monkeypatch.chdir(ROOT)
    assert "assert " in example
    exec(example, {})


@pytest.fixture
def run_example(rscript, monkeypatch, tmp_path):
    is_old = rscript("cat(packageVersion('reticulate') < '1.29')", needs="reticulate") == ["TRUE"]
    if is_old and sys.version_info >= (3, 12):
        pytest.skip("this reticulate needs the imp module, which Python 3.12 removed")
    monkeypatch.setenv("RETICULATE_PYTHON", sys.executable)

    def run(page, last_line):
        [example] = re.findall(r"```r\n(library\(reticulate\).*?)```", page, flags=re.DOTALL)
        (script := tmp_path / "example.R").write_text(f"{example}\n{last_line}")
        return rscript("source(commandArgs(TRUE))", script, needs="reticulate")

    return run


def test_the_documented_reticulate_example(rscript, run_example):
    expected = rscript("cat(mean(sapply(iris[1:4], function(x) mean(x) / sd(x))))")
    printed = run_example(PAGE, "cat(length(features), features[['SNR']], sep = '\\n')")
    assert printed == ["342", *expected]


def test_a_study_from_r_trains_a_selector_and_is_exported(run_example):
    page = (ROOT / "docs" / "research.md").read_text(encoding="utf-8")
    assert run_example(page, "cat(length(dir(file.path(tempdir(), 'scenario'))))") == ["7"]
