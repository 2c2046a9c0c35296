import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from outselect_py.cli.main import build_parser, main
from outselect_py.detectors.candidates import MEASURED_ON
from outselect_py.detectors.recipes import RECIPES
from outselect_py.research import load_results

QUICK = ["--groups", "simple", "--jobs", "1"]


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tables").mkdir()
    rng = np.random.default_rng(0)
    for name in "ab":
        table = pd.DataFrame(rng.normal(size=(40, 5)), columns=["u", "v", "w", "x", "size, cm"])
        table.assign(bad=[1] * 4 + [0] * 36).to_csv(f"tables/{name}.csv", index=False)


def test_ignore_takes_lists_and_names_with_commas():
    ignoring = ["--ignore", "size, cm", "--ignore", "u,bad"]
    assert main(["features", "tables", "-o", "f.csv", *ignoring, *QUICK]) == 0
    assert load_results("f.csv")["Num_Attributes"].tolist() == [3, 3]


def test_results_among_the_tables_are_not_taken_for_one(capsys):
    for _ in range(2):
        assert main(["features", "tables", "-o", "tables/f.csv", *QUICK]) == 0
    assert load_results("tables/f.csv").index.tolist() == ["a", "b"]
    assert main(["features", "tables", "-o", "tables/a.csv", *QUICK]) == 1
    assert main(["features", "tables", "-o", "g.csv", *QUICK]) == 1
    assert "results of a study" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("features tables -o features.parquet --label typo --jobs 1", "nothing was written"),
        ("features tables -o features.parquet --time-limit -1", "above 0"),
        ("features tables -o features.parquet --jobs 0", "cannot be 0"),
        ("measure tables --label bad -o features.parquet", "is a file"),
        ("measure tables --label bad -o .", "would replace"),
        ("measure tables --label bad -o tables", "also an input"),
        ("measure tables --label bad -o study --families families.csv", "not among the tables"),
        ("measure tables --label bad -o study --derive 0", "1 or more"),
        ("recommend tables/a.csv --known-outliers 9-3", "a range is written"),
    ],
)
def test_a_slip_is_named_and_costs_no_file(words, message, capsys):
    Path("features.parquet").write_text("earlier work")
    Path("families.csv").write_text("table,family\na.csv,one\nb.csv,one\n")
    assert main(words.split()) == 1
    assert message in capsys.readouterr().err
    assert Path("features.parquet").read_text() == "earlier work"


def test_candidates_are_split_at_commas_outside_brackets():
    words = ["recommend", "a.csv", "--candidates", "KNN, GMM(1, core),LOF", "--candidates", "PCA"]
    assert build_parser().parse_args(words).candidates == ["KNN", "GMM(1, core)", "LOF", "PCA"]


def test_known_outliers_can_be_a_range(capsys):
    printed = []
    for rows in ("0-3", "0,1,2,3"):
        assert main(["recommend", "tables/a.csv", "--known-outliers", rows]) == 0
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1]


def test_register_finds_a_module_in_the_working_folder(monkeypatch):
    monkeypatch.setattr(sys, "path", [path for path in sys.path if path])
    Path("my_own.py").write_text("from pyod.models.knn import KNN\nclass Own(KNN): pass\n")
    words = "performance tables/a.csv --label bad -o p.csv --register my_own:Own --candidates"
    try:
        assert main([*words.split(), "Own on standard"]) == 0
    finally:
        RECIPES.pop("Own", None)
        MEASURED_ON.pop("Own", None)
    assert load_results("p.csv")["roc_auc"].notna().all()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_a_detector_that_would_never_finish():
    Path("endless.py").write_text(
        "import os, signal, threading\n"
        "from pyod.models.knn import KNN\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "class Endless(KNN):\n"
        "    def fit(self, X, y=None):\n"
        "        os.kill(os.getppid(), signal.SIGINT)\n"
        "        threading.Event().wait()\n"
    )
    words = "-m outselect_py performance tables/a.csv --label bad -o p.csv"
    words += " --register endless:Endless --candidates"
    done = subprocess.run([sys.executable, *words.split(), "Endless on standard"], timeout=90)
    assert done.returncode == 130
