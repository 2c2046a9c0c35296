"""Faults put into our code on purpose fail the cross-check, and only R's own noise is excused."""

import numpy as np
import pytest

from outselect_py.features import Original, clustering, summaries
from outselect_py.features.original import extended, fnn, ks, regression, space, table
from outselect_py.features.original.dataset import OriginalDataset
from outselect_py.features.registry import FEATURES
from outselect_py.r import crosscheck, noise

from .tables import TABLES

FAMILIES = {f.family: name for name, f in reversed(FEATURES.items()) if f.family.in_r is not None}


@pytest.fixture
def alter(monkeypatch):
    """Pass a function's results through `change`."""

    def patch(owner, name, change):
        right = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, **named: change(right(*given, **named)))

    return patch


@pytest.mark.parametrize("faulty", FAMILIES, ids=FAMILIES.values())
def test_a_fault_in_a_formula(stand_in, monkeypatch, faulty):
    stand_in(recorded="smallest")
    right = Original.compute

    def compute(self, family, data, source):
        values = np.asarray(right(self, family, data, source), dtype=float)
        return values * 1.00001 + 1e-5 if family is faulty else values

    monkeypatch.setattr(Original, "compute", compute)
    verdicts = crosscheck(*TABLES["smallest"]).features
    is_faulty = np.array([FEATURES[name].family is faulty for name in verdicts.index])
    is_wrong = is_faulty & np.isfinite(verdicts["r"])
    assert is_wrong.any()
    assert verdicts["status"].tolist() == np.where(is_wrong, "differs", "match").tolist()


def plain_means(density, lists):
    return density[lists].mean(axis=1)


FAULTS = {
    "bandwidth": ("smallest", "kde", ks, "plugin_bandwidth", lambda H: H * 1.0001),
    "thin tails": ("tied_densities", "kde", ks, "kernel_density", lambda v: v * (v > 1e-20)),
    "residuals": ("smallest", "residual", regression, "absolute_residuals", lambda e: e + 1e-5),
    "clusters": ("plain", "dbscan", space, "dbscan", lambda labels: labels * 0),
    "bins": ("plain", "information", OriginalDataset, "cut_ranks", lambda ranks: ranks + 1),
    "gaps": ("tied_gaps", "normalisation", extended, "row_sums", lambda sums: sums + 1e-5),
    "quantiles": ("smallest", "graph", summaries, "_summarise", lambda found: found[:, ::-1]),
    "roots": ("ties", "unscaled", clustering, "_roots", lambda roots: np.arange(len(roots))),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_a_step(stand_in, alter, monkeypatch, fault):
    monkeypatch.setattr(noise, "_MOST_REPEATS", 3)
    name, group, *where = FAULTS[fault]
    stand_in(recorded=name)
    alter(*where)
    counts = crosscheck(*TABLES[name]).families
    assert counts.loc[group, "differs"]
    assert not counts["not reproducible"].any()


@pytest.mark.parametrize(
    ("name", "group", "owner", "attribute", "wrong"),
    [
        ("tied_local_densities", "local_density", extended, "listed_means", plain_means),
        ("ties", "graph", fnn, "_order_ties", lambda *lists: None),
        ("data_frame", "simple", table, "NO_FEATURES", ("outlier",)),
        ("data_frame", "residual", regression, "fits", lambda named: [[0, 1], [1, 0]]),
    ],
    ids=["mean of tied densities", "order of tied neighbours", "id is kept", "regressions"],
)
def test_a_fault_in_ties_or_columns(stand_in, monkeypatch, name, group, owner, attribute, wrong):
    stand_in(recorded=name)
    monkeypatch.setattr(owner, attribute, wrong)
    counts = crosscheck(*TABLES[name]).families
    assert counts.loc[group, "differs"]
    assert not counts["not reproducible"].any()


class TestAnExactFit:
    """Three columns lie in a plane, so their residuals are noise. The fourth's are sound."""

    FEATURE = "OPO_Res_Out_Mean_1"
    random = np.random.default_rng(0)
    X = random.normal(size=(50, 4))
    X[:, 2] = X[:, 0] + X[:, 1]
    y = np.arange(50) < 5

    @pytest.fixture
    def status(self, stand_in, monkeypatch):
        def as_another_blas_rounds(columns, is_named_y):
            return right(columns[::-1], is_named_y)[:, ::-1]

        right = regression.absolute_residuals
        monkeypatch.setattr(regression, "absolute_residuals", as_another_blas_rounds)

        def judge(factor=1):
            stand_in(f"""
                set.seed(101)
                z <- sapply(table[sample(4)], function(x) (x - min(x)) / (max(x) - min(x)))
                is_outlier <- table$outlier == "yes"
                ratio <- function(target) {{
                  errors <- abs(resid(lm(z[, target] ~ z[, -target])))
                  mean(errors[is_outlier]) / mean(errors[!is_outlier])
                }}
                features["{self.FEATURE}"] <- mean(sapply(1:4, ratio)) * {factor}
            """)
            return crosscheck(self.X, self.y).features.loc[self.FEATURE, "status"]

        return judge

    def test_is_excused(self, status):
        assert status() == "not reproducible"

    def test_excuses_no_value_that_rs_residuals_do_not_give(self, status):
        assert status(1.00001) == "differs"

    def test_hides_no_fault_in_the_sound_fit(self, status, alter):
        alter(regression, "absolute_residuals", lambda residuals: residuals * 1.00001)
        assert status() == "differs"

    def test_is_not_excused_if_r_repeats_itself(self, status, monkeypatch):
        monkeypatch.setattr(noise, "_LAST_BITS", 0)
        assert status() == "differs"


def test_a_density_that_breaks_one_of_rs_ties_is_not_excused(stand_in, alter, monkeypatch):
    """The fault is as small as rounding, but R keeps its ties however it is shaken."""
    monkeypatch.setattr(noise, "_MOST_REPEATS", 5)
    stand_in(recorded="all_binary")
    alter(ks, "kernel_density", lambda v: v * (1 + np.arange(len(v)) % 2 * 2.0**-52))
    counts = crosscheck(*TABLES["all_binary"]).families
    assert counts.loc["kde", "differs"]
    assert not counts["not reproducible"].any()
