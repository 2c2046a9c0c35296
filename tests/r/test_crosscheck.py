"""The cross-check from end to end, in real R."""

import pandas as pd
import pytest

from outselect_py.cli.main import main
from outselect_py.r import crosscheck

from .tables import TABLES

X, y = TABLES["plain"]


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "table.csv"
    pd.DataFrame(X).add_prefix("x").assign(outlier=y.astype(int)).to_csv(path, index=False)
    return str(path)


def test_a_passing_report(stand_in, r):
    stand_in()
    result = crosscheck(X, y)
    assert result
    assert result.families.sum().to_dict() == {"match": 342, "differs": 0, "not reproducible": 0}
    assert result.families.loc["graph", "match"] == 82
    assert "ks " + r('format(packageVersion("ks"))')[0] in str(result)
    assert "R took" in str(result)
    assert "PASSED: 342 of the 342" in str(result)


def test_a_wrong_value_fails_the_check_and_the_command(stand_in, file, capsys):
    stand_in('features["Kuto_Max"] <- features["Kuto_Max"] * 1.00001')
    result = crosscheck(X, y)
    assert not result
    assert list(result.mismatches.index) == ["Kuto_Max"]
    assert main(["crosscheck", file, "--label", "outlier"]) == 1
    printed = capsys.readouterr().out
    assert "Kuto_Max" in printed
    assert "Kuto_Med" not in printed
    assert "FAILED: 341 of the 342" in printed


def test_the_command_lists_and_writes_every_feature(stand_in, file, tmp_path, capsys):
    stand_in()
    output = tmp_path / "verdicts.csv"
    assert main(["crosscheck", file, "--label", "outlier", "--all", "-o", str(output)]) == 0
    assert "Kuto_Med" in capsys.readouterr().out
    written = pd.read_csv(output, index_col="feature")
    assert written["status"].tolist() == ["match"] * 342
    assert written.loc["Num_Observations", ["python", "r"]].tolist() == [120, 120]


@pytest.mark.parametrize("message", ["--label", "also an input"])
def test_the_command_refuses_before_it_starts_r(file, capsys, message):
    options = [] if message == "--label" else ["--label", "outlier", "-o", file]
    assert main(["crosscheck", file, *options]) == 1
    assert message in capsys.readouterr().err


def test_the_command_keeps_a_column_that_equals_the_labels(stand_in, tmp_path, capsys):
    stand_in('stopifnot("twin" %in% names(table))')
    frame = pd.DataFrame(X).add_prefix("x").assign(twin=y.astype(int), known=y.astype(int))
    frame.to_csv(tmp_path / "twin.csv", index=False)
    main(["crosscheck", str(tmp_path / "twin.csv"), "--label", "known", "-o", f"{tmp_path}/o.csv"])
    assert pd.read_csv(tmp_path / "o.csv", index_col=0).loc["Num_Attributes", "python"] == 5


@pytest.mark.parametrize(
    ("table", "least"),
    [("data_frame", 342), ("tied_local_densities", 342), ("collinear", 130), ("long_ties", 200)],
)
def test_against_the_original(outselect, table, least):
    result = crosscheck(*TABLES[table])
    assert result, result.report()
    assert result.families["match"].sum() >= least
