from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from outselect_py.cli.main import main
from outselect_py.research import feature_table, save_results

DATA = Path(__file__).parents[2] / "data"


@pytest.fixture(autouse=True)
def in_folder(saved, monkeypatch):
    monkeypatch.chdir(saved)


@pytest.mark.parametrize(
    ("arguments", "said", "rows", "column"),
    [
        ("space --features features.csv", "z1 follows f", 40, "z2"),
        ("scaling", "(1 | family)", 2, "p_holm"),
        ("clusters", "Clusters", 4, "cluster"),
        ("difficulty", "Hardest", 40, "diversity"),
    ],
)
def test_each_analysis_prints_writes_and_draws(arguments, said, rows, column, capsys):
    command = f"analyse {arguments} performance.csv -o out.csv --plot out.png"
    assert main(command.split()) == 0
    assert said in capsys.readouterr().out
    assert pd.read_csv("out.csv")[column].count() == rows
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


def test_families_come_from_a_file(capsys):
    Path("families.csv").write_text("Table;Family\nt0;a\nt1;a\nt2;a\nt3;\n")
    assert main(["analyse", "difficulty", "performance.csv", "--families", "families.csv"]) == 0
    assert "40 tables in 38 families" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("rows", "status", "message"),
    [
        ("t0,iris\nt1,Iris\n", 1, "['iris', 'Iris']"),
        ("t0,a\nt0,b\n", 1, "in two families"),
        ("t0,\nt1,\n", 1, "no table a family"),
        ("t0,a\nT1,a\n", 0, "'T1', which have no results"),
    ],
)
def test_slips_in_the_families_do_not_pass_in_silence(rows, status, message, capsys):
    Path("kin.csv").write_text(f"table,family\n{rows}")
    assert main(["analyse", "difficulty", "performance.csv", "--families", "kin.csv"]) == status
    assert message in capsys.readouterr().err


def test_a_table_of_the_study_is_placed_on_its_own_point():
    rng = np.random.default_rng(0)
    for n in range(5):
        pd.DataFrame(rng.exponential(size=(40 + 9 * n, 2 + n))).add_prefix("c").to_csv(
            f"t{n}.csv", index=False
        )
    features = feature_table([f"t{n}.csv" for n in range(5)], groups="statistical", n_jobs=1)
    save_results(features, "real.parquet")
    command = "analyse space performance.csv --features real.parquet --place t2.csv -o out.csv"
    assert main(command.split()) == 0
    own, placed = pd.read_csv("out.csv").set_index("table").loc["t2", ["z1", "z2"]].to_numpy()
    assert placed == pytest.approx(own)


def test_a_table_is_placed_among_the_shipped_tasks(capsys):
    table = str(DATA / "tumours.csv")
    assert main(["analyse", "space", "--place", table, "--label", "outlier"]) == 0
    assert "tumours lies at" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("difficulty performance.csv -o performance.csv", "also an input"),
        ("difficulty performance.csv --plot out.txt", "End its name"),
        ("difficulty performance.csv --metric f1", "no metric 'f1'"),
        ("difficulty performance.csv --families features.csv", "one named family"),
        ("clusters features.csv", "this is a feature table"),
        ("space performance.csv", "--features"),
        ("space performance.csv --features performance.csv", "Expected a feature table"),
    ],
)
def test_mistakes_are_explained(arguments, message, capsys):
    before = Path("performance.csv").read_bytes()
    assert main(["analyse", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert Path("performance.csv").read_bytes() == before
