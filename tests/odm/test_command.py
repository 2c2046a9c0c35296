import io

import numpy as np
import pandas as pd
import pytest

from outselect_py.cli.main import main


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "radius": np.r_[rng.normal(1000, 5, 150), rng.normal(3000, 5, 50)],
            "mass": np.r_[rng.normal(0.1, 0.001, 150), rng.normal(0.9, 0.001, 50)],
            "site": ["=north"] * 150 + ["south"] * 50,
            "day": pd.to_datetime(["2024-01-01", "2024-01-03"] * 75 + ["2024-09-01"] * 50),
            "shift": np.tile([1, 2], 100),
        }
    )


@pytest.fixture
def file(tmp_path, frame):
    frame.to_csv(tmp_path / "parts.csv", index=False)
    return str(tmp_path / "parts.csv")


def test_observers_are_in_the_files_units(file, frame, capsys):
    assert main(["coreset", file, "--max-observers", "2", "--ignore", "shift"]) == 0
    result = pd.read_csv(io.StringIO(capsys.readouterr().out)).sort_values("radius")
    measures = ["observer_radius", "population", "spread"]
    assert list(result) == ["radius", "mass", "site", "day", *measures]
    assert list(result.population) == [150, 50]
    assert np.allclose(result[["radius", "mass"]], frame.groupby("site")[["radius", "mass"]].mean())
    assert list(result.site) == ["'=north", "south"]
    assert [day[:10] for day in result.day] == ["2024-01-02", "2024-09-01"]
    assert result.spread.max() < 0.1  # in scaled units


def test_each_class_gets_a_coreset(file, tmp_path):
    output = tmp_path / "coreset.parquet"
    assert (
        main(["coreset", file, "--label", "shift", "--max-observers", "3", "-o", str(output)]) == 0
    )
    by_class = pd.read_parquet(output).groupby("shift", observed=True).population
    assert by_class.sum().to_dict() == {1: 100, 2: 100}
    assert list(by_class.size()) == [3, 3]


def test_dropped_rows_are_reported(file, capsys):
    assert main(["coreset", file, "--n-observers", "1"]) == 0
    out, err = capsys.readouterr()
    (population,) = pd.read_csv(io.StringIO(out)).population
    assert f"for {population} of 200 rows" in err


def test_the_input_is_not_overwritten(file, frame, capsys):
    assert main(["coreset", file, "-o", file]) == 1
    assert "also an input" in capsys.readouterr().err
    assert len(pd.read_csv(file)) == len(frame)


def test_a_stray_word_does_not_stop_a_column_from_being_averaged(tmp_path, frame, capsys):
    dirty = frame.astype({"mass": object, "day": str})
    dirty.loc[0, ["mass", "day"]] = "about 3", "last week"
    dirty.to_csv(tmp_path / "dirty.csv", index=False)
    assert main(["coreset", str(tmp_path / "dirty.csv"), "--max-observers", "1"]) == 0
    result = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert result.mass[0] == pytest.approx(frame.mass[1:].mean())
    assert result.day[0][:10] == str(frame.day[1:].mean())[:10]
