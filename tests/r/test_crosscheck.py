"""The cross-check from end to end, in real R."""

import numpy as np
import pandas as pd
import pytest

from outselect_py.cli.main import main
from outselect_py.features import Original
from outselect_py.r import crosscheck, noise, original, uncertainty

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


def test_another_sign_in_r_makes_only_the_densities_noise(r, monkeypatch):
    assert noise.find_noise(X, y, Original()) == {}
    monkeypatch.setattr(noise, "r_principal_axes", lambda table: -original.r_principal_axes(table))
    reasons = noise.find_noise(X, y, Original())
    assert len(reasons) == 140
    assert all("Den" in name for name in reasons)


def test_only_a_difference_in_the_last_bit_excuses_another_neighbour():
    ours = np.array([[1], [0], [0]])
    theirs = np.array([[2], [0], [0]])
    for third, is_excused in [(-1.0, False), (np.nextafter(-1, -2), True), (-1.001, False)]:
        table = np.array([[0], [1], [third]])
        assert uncertainty.overlooked_neighbours(table, ours, theirs).any() == is_excused


def test_a_neighbour_that_r_overlooked_makes_its_features_noise(r, monkeypatch):
    def first_entry(table, ours, theirs):
        theirs[0] = np.arange(ours.shape[1])
        return ours != theirs

    monkeypatch.setattr(uncertainty, "overlooked_neighbours", first_entry)
    reasons = noise.find_noise(X, y, Original())
    assert {"OPO_LocDen_Out_Mean_1", "OPO_GDeg_Out_Mean_3", "MAX_PROD_MM"} <= set(reasons)
    assert not {"OPO_Den_Out_Mean_1", "OPO_Res_Out_Mean_1", "Angle_MM_IQR"} & set(reasons)


@pytest.mark.parametrize("table", ["smallest", "duplicates", "collinear", "long_ties"])
def test_against_the_original(outselect, table):
    result = crosscheck(*TABLES[table])
    assert result, result.report()
    assert result.families["match"].sum() >= 120
