"""Our features and the cross-check's verdicts, against outputs recorded from the original."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest

from outselect_py import meta_features
from outselect_py.features import Original
from outselect_py.r.comparison import DIFFERS, compare
from outselect_py.r.original import definition_for

from .tables import RECORDED, TABLES

STACKS = ("r4_2", "r4_5")
DENSITIES = ("kde", "local_density")
# Where rounding decides some values, which then depend on the machine. test_faults.py asks R.
NOISY = {
    "collinear": DENSITIES,
    "balanced_design": DENSITIES,
    "centred": DENSITIES,
    "wide_gaps": ("unscaled",),
    "long": DENSITIES,
    "long_ties": DENSITIES,
}
# The newer stack was recorded on OpenBLAS, whose rounding of these residuals we do not follow.
TIED_RESIDUALS = ("collinear", "balanced_design", "centred", "two_points")


@cache
def sides(table, stack="r4_2", definition=None):
    """Our features and R's."""
    definition = definition or definition_for(json.loads((RECORDED / f"{stack}.json").read_text()))
    return (
        meta_features(*TABLES[table], definition=definition),
        pd.read_csv(RECORDED / f"{stack}.csv", index_col="feature")[table],
    )


def differing(ours, theirs):
    verdicts = compare(ours, theirs, lambda rows: {})
    return verdicts[verdicts["status"] == DIFFERS]


@pytest.mark.parametrize("stack", STACKS)
@pytest.mark.parametrize("table", TABLES)
def test_no_feature_differs(table, stack):
    found = differing(*sides(table, stack))
    noisy = [*NOISY.get(table, ()), *["residual"] * (stack == "r4_5" and table in TIED_RESIDUALS)]
    assert list(found.index[~found["family"].isin(noisy)]) == []


@pytest.mark.parametrize("table", TABLES)
def test_a_slightly_wrong_value_is_caught_in_every_feature(table):
    ours, theirs = sides(table)
    is_plain = np.isfinite(ours) & (ours.abs() > 1e-6)
    assert len(differing((ours * (1 + 3e-6)).where(is_plain, 1.234e-3), theirs)) == 342


def test_a_missing_or_tiny_value_is_no_match():
    ours, theirs = (side.copy() for side in sides("plain"))
    ours["SNR"] = np.nan
    ours["OPO_Den_Out_Min_1"], theirs["OPO_Den_Out_Min_1"] = 1e-200, 2e-200
    assert list(differing(ours, theirs).index) == ["SNR", "OPO_Den_Out_Min_1"]


@pytest.mark.parametrize("stack", STACKS)
def test_sound_densities_above_500_rows_match_only_their_own_version_of_ks(stack):
    sound = {f"OPO_Den_Out_{name}_{scaling}" for name in ("Mean", "SD", "Max") for scaling in "13"}
    other = Original(newer_ks=stack == "r4_2")
    assert not sound & set(differing(*sides("long", stack)).index)
    assert sound <= set(differing(*sides("long", stack, other)).index)


def test_other_features_than_the_originals_are_refused():
    ours, theirs = sides("plain")
    with pytest.raises(ValueError, match="346 features"):
        differing(ours, theirs[:178])
