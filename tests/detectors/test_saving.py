"""Saved detectors: the same scores, no pickle, and none of the user's identifiers."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyod.models.knn import KNN

from outselect_py import AutoDetector, TableDetector, load_detector
from outselect_py.detectors import candidates, recipes
from outselect_py.detectors.ensemble import FittedMember
from outselect_py.detectors.sample import Sample
from outselect_py.detectors.saving import SCHEMA
from outselect_py.scalings import SCALINGS

RELEASED = Path(__file__).parent.parent / "released"
BUILT_IN = [r for r in recipes.RECIPES.values() if r.scores_new_rows and r.kind != "custom"]
NAMES = [f"{r.name} on {'cells' if r.judges_cells else 'standard'}" for r in BUILT_IN]


@pytest.fixture
def new_rows(orders):
    rng = np.random.default_rng(5)
    later = orders[:40].assign(price=rng.normal(50, 9, 40), weight=rng.normal(3, 1, 40))
    return later.assign(region=later["region"].mask(later.index == 4, "west"))


def reloaded(detector, folder):
    detector.save(folder / "model.npz")
    return load_detector(folder / "model.npz")


@pytest.mark.parametrize("name", [*NAMES, *(f"KNN(k=3%) on {scaling}" for scaling in SCALINGS)])
def test_every_candidate_scores_the_same_after_saving(name, orders, new_rows, tmp_path):
    detector = TableDetector(name).fit(orders)
    loaded, rows = reloaded(detector, tmp_path), pd.concat([new_rows, orders])
    assert_array_equal(loaded.decision_function(rows), detector.decision_function(rows))
    assert (loaded.threshold_, loaded.name_) == (detector.threshold_, name)


@pytest.mark.parametrize("name", [name for name in NAMES if "cells" not in name])
@pytest.mark.parametrize("is_coarse", [False, True])
def test_the_plain_formulas_give_the_scores_of_pyod(name, is_coarse, planted):
    member = candidates.as_candidate(name).members[0]
    if is_coarse and member.recipe.algorithm in ("LOF", "ABOD"):
        pytest.skip("between equally near rows, either search may take any")
    X = planted[0].round(1 if is_coarse else 9)
    fitted = FittedMember(member, Sample(X, 0))
    points = fitted.steps[0](
        np.vstack([X[:50] * 1.3, X[::-1][:, ::-1][:50], X[:50] + 9 * np.eye(5)[0]])
    )
    expected = fitted.detector.decision_function(points)
    assert_allclose(fitted.scorer.decision_function(points), expected, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"looking_for": "groups"},
        {"contamination": 0.1},
        {"known_outliers": [7], "known_inliers": [3]},
        {"clean": True, "false_alarm_rate": 0.05},
        {"clean": True, "known_outliers": [7]},
    ],
    ids=str,
)
def test_flags_findings_and_changes_survive(settings, orders, new_rows, tmp_path):
    detector = AutoDetector(**settings).fit(orders)
    loaded = reloaded(reloaded(detector, tmp_path), tmp_path)
    assert_array_equal(loaded.decision_function(new_rows), detector.decision_function(new_rows))
    assert len(detector.findings(new_rows)) > 0
    for method in ("findings", "changes"):
        pd.testing.assert_frame_equal(
            getattr(loaded, method)(new_rows), getattr(detector, method)(new_rows)
        )
    assert loaded.predict_proba(new_rows).shape == (40, 2)


def test_dates_durations_and_wide_tables_survive(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(150, 270))).add_prefix("m")
    table["seen"] = pd.Timestamp("2024", tz="Europe/Oslo") + pd.to_timedelta(
        rng.integers(0, 1e7, 150), "s"
    )
    table["typed"] = [f"{day}/03/2024" for day in rng.integers(1, 29, 150)]
    table["took"] = pd.to_timedelta(rng.integers(60, 600, 150), "s")
    table["kind"] = pd.Categorical(rng.choice([1, 2, 3], 150))
    name = "Trees on cells + Nearest on normal"
    detector = TableDetector(name, examples=table[:1]).fit(table[:120])
    later = table[120:].assign(took=pd.Timedelta(hours=9))
    pd.testing.assert_frame_equal(
        reloaded(detector, tmp_path).findings(later), detector.findings(later)
    )


@pytest.mark.parametrize("clean", [False, True])
def test_the_file_holds_no_identifier_free_text_or_pickle(clean, orders, tmp_path):
    table = orders.assign(
        id=[f"SECRET-{n}" for n in range(200)],
        remark=[f"SECRET call {n * 7919} about it" for n in range(200)],
        owner="SECRET owner",
        weight=orders["weight"].astype(object).mask(orders.index == 9, "SECRET ask Dr Who"),
    ).set_axis([f"SECRET row {n}" for n in range(200)])
    marks = np.arange(200) == 7
    detector = AutoDetector(clean=clean, ignore="owner", known_outliers=marks).fit(table)
    detector.save(tmp_path / "model.npz")
    with zipfile.ZipFile(tmp_path / "model.npz") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert b"north" in content and b"SECRET" not in content
    with np.load(tmp_path / "model.npz", allow_pickle=False) as arrays:
        assert all(arrays[key].dtype.kind in "biuf" for key in arrays)


def test_a_detector_of_the_users_own_is_refused_and_nothing_is_written(
    planted, tmp_path, monkeypatch
):
    own = recipes.Recipe("Mine", "custom", KNN())
    detector = TableDetector(candidates.Candidate((candidates.Member(own, "standard"),)))
    with pytest.raises(ValueError, match="Mine cannot be saved"):
        detector.fit(planted[0]).save(tmp_path / "model.npz")
    assert not list(tmp_path.iterdir())


def test_other_files_are_refused_by_name(planted, tmp_path):
    TableDetector("HBOS on standard").fit(planted[0]).save(path := tmp_path / "model.npz")
    arrays = dict(np.load(path))
    manifest = json.loads(arrays["manifest"].tobytes())
    foreign = manifest | {"parts": [{"kind": "os.system", "fields": {}}]}
    for edited, message in ((manifest | {"version": 2}, "Upgrade"), (foreign, "damaged")):
        np.savez(path, **arrays | {"manifest": np.frombuffer(json.dumps(edited).encode(), "u1")})
        with pytest.raises(ValueError, match=message):
            load_detector(path)
    with pytest.raises(ValueError, match="not a saved detector"):
        load_detector(RELEASED / "selector-1.npz")


def test_files_of_format_1_give_the_scores_that_they_gave_when_written():
    """`tests/released/write_detectors.py` wrote them. Between them they hold every kind of part."""
    expected = pd.read_csv(
        RELEASED / "detector-1-scores.csv", dtype=str
    )  # so that no float is rounded
    kinds = set()
    for name in ("survey", "watch", "groups"):
        path = RELEASED / f"detector-1-{name}.npz"
        scores = load_detector(path).decision_function(expected)
        assert_allclose(scores, expected[name].astype(float), rtol=1e-4, atol=1e-4)
        kinds |= {part["kind"] for part in json.loads(np.load(path)["manifest"].tobytes())["parts"]}
    assert kinds == set(SCHEMA)
