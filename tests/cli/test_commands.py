import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

from outselect_py import AutoDetector, meta_features, read_table, recommend_detector
from outselect_py.cli import choosing
from outselect_py.cli.main import COMMANDS, main
from outselect_py.research import load_results
from outselect_py.tables import read_cells, write_table


@pytest.fixture
def run(capsys, tmp_path, monkeypatch, orders):
    monkeypatch.chdir(tmp_path)
    orders.to_csv("orders.csv", index=False)

    def run(*words, status=0):
        found = main([str(word) for word in words])
        output = capsys.readouterr()
        assert found == status, output.err
        return output.err if status else output.out

    return run


def test_recommend_agrees_with_the_library(run, orders):
    expected = recommend_detector(orders, [7], "average_precision")
    options = ["--known-outliers", "7", "--metric", "average_precision"]
    printed = json.loads(run("recommend", "orders.csv", "--json", *options))
    assert printed["name"] == expected.name
    assert [row["name"] for row in printed["ranking"]] == expected.ranking.index.tolist()
    assert expected.explain() in run("recommend", "orders.csv", *options)


def test_known_outliers_can_be_a_column(run, orders):
    orders.assign(checked=["yes" if row == 7 else "" for row in orders.index]).to_csv(
        "marked.csv", index=False
    )
    by_column = run("recommend", "marked.csv", "--known-outliers", "checked")
    assert by_column == run("recommend", "orders.csv", "--known-outliers", "7")


def test_score_keeps_every_cell_and_adds_three_columns(run, orders):
    assert "Flagged" in run("score", "orders.csv", "-o", "out.csv")
    written, detector = read_cells("out.csv"), AutoDetector().fit(orders)
    pd.testing.assert_frame_equal(written.iloc[:, :-3], read_cells("orders.csv"))
    added = written[["score", "rank", "flag"]].astype(float)
    np.testing.assert_allclose(added["score"], detector.decision_scores_)
    np.testing.assert_array_equal(added["rank"], added["score"].rank(ascending=False, method="min"))
    np.testing.assert_array_equal(added["flag"], detector.labels_)


def test_score_explains_and_loses_no_column(run, orders):
    orders.rename(columns={"price": "score"}).assign(id="=1+1").to_csv("in.csv", index=False)
    run("score", "in.csv", "-o", "out.csv", "--explain", "--contamination", "0.01")
    written = pd.read_csv("out.csv")
    assert written["input_score"].equals(orders["price"])
    assert written["flag"].sum() == written["unusual_columns"].count() == 2
    assert written.loc[7, ["id", "rank", "unusual_columns"]].tolist() == ["'=1+1", 1, "score"]


def test_scoring_an_output_again_gives_the_same_scores(run):
    run("score", "orders.csv", "-o", "once.csv")
    run("score", "once.csv", "-o", "twice.csv")
    assert pd.read_csv("twice.csv")["score"].equals(pd.read_csv("once.csv")["score"])


def test_a_long_parquet_file_is_streamed(run, monkeypatch):
    X = np.random.default_rng(0).normal(size=(5_000, 4))
    X[[10, 2_000, 4_999]] += 9
    pd.DataFrame(X, columns=list("abcd")).to_parquet("long.parquet")
    monkeypatch.setattr(choosing, "STREAMED_ABOVE_ROWS", 500)
    monkeypatch.setattr("outselect_py.tables.parquet.BATCH_CELLS", 4_000)
    options = ["--known-outliers", "10", "--contamination", "0.01", "--explain"]
    run("score", "long.parquet", "-o", "out.parquet", *options)
    written = pd.read_parquet("out.parquet")
    np.testing.assert_array_equal(written[list("abcd")], X)
    assert set(written.nsmallest(3, "rank").index) == {10, 2_000, 4_999}
    assert written["flag"].sum() == 50


FORMS = {
    "semicolons.csv": lambda f, p: f.to_csv(p, index=False, sep=";", decimal=","),
    "windows.csv": lambda f, p: f.to_csv(
        p, index=False, encoding="utf-8-sig", lineterminator="\r\n"
    ),
    "titled.csv": lambda f, p: p.write_text("Orders\n\n" + f.to_csv(index=False) + "\n\n"),
    "indexed.csv": lambda f, p: f.to_csv(p),
    "stray.csv": lambda f, p: f.to_csv(p, index=False, na_rep="?", quoting=1),
    "table.tsv": lambda f, p: f.to_csv(p, index=False, sep="\t"),
    "table.xlsx": lambda f, p: f.to_excel(p, index=False),
    "table.parquet": lambda f, p: f.to_parquet(p),
    "table.rds": write_table,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_command_reads_every_form_alike(run, orders, tmp_path, form):
    orders["outlier"] = np.where(orders.index % 20 == 7, "yes", "no")
    orders.to_csv("clean.csv", index=False)
    FORMS[form](orders, tmp_path / form)

    def results(file):
        run("score", file, "-o", "s.csv")
        run("features", file, "-o", "f.csv", "--groups", "statistical")
        run("coreset", file, "-o", "c.csv", "--ignore", "region,gift")
        chosen = ["--candidates", "GMM(1) on standard", "--label", "outlier"]
        run("performance", file, "-o", "p.csv", *chosen)
        return [
            json.loads(run("recommend", file, "--json"))["ranking"],
            pd.read_csv("s.csv")["score"].tolist(),
            load_results("f.csv").to_numpy().tolist(),
            pd.read_csv("c.csv").to_numpy().tolist(),
            load_results("p.csv")["roc_auc"].tolist(),
        ]

    assert results(form) == results("clean.csv")


def test_features_writes_a_row_per_file_and_names_a_broken_one(run, orders, tmp_path):
    (tmp_path / "broken.csv").write_text("a,b\n1,2\n")
    assert "broken: " in run("features", ".", "-o", "f.parquet", "--jobs", "1", status=1)
    table = load_results("f.parquet")
    np.testing.assert_array_equal(table.loc["orders"], meta_features(orders))
    assert table.loc["broken"].isna().all()


def test_from_class_tables_to_a_custom_selector(run, tmp_path):
    (tmp_path / "classes").mkdir()
    for seed in range(6):
        X, classes = make_blobs(240, 3, random_state=seed)
        frame = pd.DataFrame(X, columns=list("abc")).assign(species=[f"s{c}" for c in classes])
        frame.to_csv(f"classes/{seed}.csv", index=False)
    wanted = ["--candidates", "GMM(1) on standard", "--candidates", "KNN(k=12%) on robust"]
    run("measure", "classes", "--label", "species", "--derive", 2, "-o", "data", *wanted)
    assert "trained on 12 tasks" in run("train", "data", "-o", "mine.npz")
    assert "Best fixed candidate" in run("evaluate", "data", "--folds", 3)
    printed = json.loads(run("recommend", "orders.csv", "--selector", "mine.npz", "--json"))
    assert {row["name"] for row in printed["ranking"]} == {*wanted[1::2], "IForest on minmax"}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("recommend missing.csv", "missing.csv"),
        ("recommend orders.csv --label nothing", "no column 'nothing'"),
        ("recommend orders.csv --known-outliers 999", "from 0 to 199"),
        ("recommend orders.csv --selector orders.csv", "not a selector"),
        ("recommend orders.csv --register json:loads", "Cannot register"),
        ("score orders.csv -o orders.csv", "also an input"),
        ("score orders.csv -o out.txt", "Cannot write"),
        ("score orders.csv -o out.csv --contamination 5", "share of rows"),
        ("features orders.csv -o orders.csv", "also an input"),
        ("performance orders.csv -o out.csv", "--label"),
        ("train . -o out.npz", "not a saved meta-dataset"),
    ],
)
def test_errors_name_their_cause_and_write_nothing(run, tmp_path, words, cause):
    assert cause in run(*words.split(), status=1)
    assert [path.name for path in tmp_path.iterdir()] == ["orders.csv"]
    assert len(read_table("orders.csv")) == 200


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"outselect {command}" in capsys.readouterr().out


def test_help_imports_no_heavy_library():
    code = "import sys, outselect_py.cli.main as m; m.build_parser(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "numba", "sklearn"} & set(modules)


def test_column_names_are_found_in_any_letter_case(run):
    ignoring = ["recommend", "orders.csv", "--ignore"]
    assert run(*ignoring, "PRICE") == run(*ignoring, "price") != run(*ignoring, "weight")
