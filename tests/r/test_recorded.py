"""Our features and the cross-check's verdicts, against outputs recorded from the original."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest

from outselect_py.features import Original, compute_features
from outselect_py.r import noise
from outselect_py.r.comparison import CANCELLED, DIFFERS, MATCH, NOT_REPRODUCIBLE, compare
from outselect_py.r.original import definition_for

from .tables import RECORDED, TABLES

STACKS = ("r4_2", "r4_5")
FULLY_REPRODUCIBLE = (
    "plain",
    "smallest",
    "ties",
    "constant_column",
    "one_outlier",
    "no_outliers",
    "mostly_outliers",
)


@cache
def sides(table, stack="r4_2", definition=None):
    """Our features, R's, and the reasons for noise."""
    definition = definition or definition_for(json.loads((RECORDED / f"{stack}.json").read_text()))
    return (
        compute_features(*TABLES[table], definition=definition),
        pd.read_csv(RECORDED / f"{stack}.csv", index_col="feature")[table],
        noise.find_noise(*TABLES[table], definition, ask_r=False),
    )


def with_status(verdicts, status):
    return verdicts[verdicts["status"] == status]


@pytest.mark.parametrize("stack", STACKS)
@pytest.mark.parametrize("table", TABLES)
def test_no_feature_differs(table, stack):
    verdicts = compare(*sides(table, stack))
    assert list(with_status(verdicts, DIFFERS).index) == []
    assert len(with_status(verdicts, MATCH)) >= (342 if table in FULLY_REPRODUCIBLE else 120)


@pytest.mark.parametrize("table", TABLES)
def test_a_slightly_wrong_value_is_caught_in_every_matching_feature(table):
    ours, theirs, reasons = sides(table)
    wrong = (ours * (1 + 3e-6)).where(np.isfinite(ours) & (ours != 0), 1e-3)
    matching = with_status(compare(ours, theirs, reasons), MATCH).index
    assert set(compare(wrong, theirs, reasons).loc[matching, "status"]) == {DIFFERS}


def test_a_missing_or_tiny_value_is_no_match():
    ours, theirs, reasons = sides("plain")
    ours, theirs = ours.copy(), theirs.copy()
    ours["SNR"] = np.nan
    ours["OPO_Den_Out_Min_1"], theirs["OPO_Den_Out_Min_1"] = 1e-200, 2e-200
    differing = with_status(compare(ours, theirs, reasons), DIFFERS)
    assert list(differing.index) == ["SNR", "OPO_Den_Out_Min_1"]


@pytest.mark.parametrize(
    ("table", "feature", "reason"),
    [
        ("wide_gaps", "Density_Disparity", noise.FLAT_DENSITY),
        ("collinear", "OPO_Res_Out_Mean_1", noise.CLOSE_RESIDUALS),
        ("collinear", "OPO_Den_Out_Mean_3", noise.EMPTY_COMPONENT),
        ("balanced_design", "OPO_LocDen_Out_Mean_1", noise.ARBITRARY_COMPONENTS),
        ("long", "OPO_Den_DenOut_Mean_1", noise.FFT_NOISE),
        ("centred", "SNR", CANCELLED),
    ],
)
def test_noise_is_no_match_even_when_both_sides_give_the_same(table, feature, reason):
    ours, theirs, reasons = sides(table)
    ours, theirs = ours.copy(), theirs.copy()
    ours[feature] = theirs[feature] = ours[feature] or 1e-17
    verdict = compare(ours, theirs, reasons).loc[feature]
    assert (verdict["status"], verdict["reason"]) == (NOT_REPRODUCIBLE, reason)


def test_sound_densities_above_500_rows_tell_the_versions_of_ks_apart():
    verdicts = compare(*sides("long", "r4_5", Original(newer_density=True)))
    assert set(with_status(verdicts, DIFFERS)["family"]) == {"kde", "local_density"}


def test_other_features_than_the_originals_are_refused():
    ours, theirs, reasons = sides("plain")
    with pytest.raises(ValueError, match="346 features"):
        compare(ours, theirs[:178], reasons)


@pytest.mark.parametrize("name", ["glass", "WBC", "wine", "Arrhythmia", "breastw"])
def test_verdicts_agree_with_the_reference_flags(name, shared):
    folder = shared / "outselect-reference"
    with np.load(
        shared / pd.read_csv(folder / "index.csv", index_col="name")["data"][name]
    ) as data:
        X, y = data["X"].astype(float), data["y"] == 1
    reference = pd.read_csv(folder / f"{name}.csv", index_col="feature")
    ours = compute_features(X, y, definition="r")
    reasons = noise.find_noise(X, y, Original(), ask_r=False)
    status = compare(ours, reference["value"], reasons)["status"][reference.index]
    is_flagged = reference["reproducible"] == 0
    assert set(status[~is_flagged]) == {MATCH}
    # Above 500 rows the reference flags all the densities, although some are sound.
    assert set(status[is_flagged]) <= {NOT_REPRODUCIBLE, *([MATCH] if len(X) > 500 else [])}
