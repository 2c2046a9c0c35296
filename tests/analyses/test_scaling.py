import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from outselect_py.research import performance_table
from outselect_py.research.analyses import as_study, rank_test, scaling_sensitivity

SCALINGS = ["minmax", "standard", "robust", "mad", "none"]

LME4 = """
arguments <- commandArgs(TRUE)
cells <- read.csv(arguments[1])
for (name in c("scaling", "detector")) cells[[name]] <- factor(cells[[name]], unique(cells[[name]]))
fit <- suppressMessages(lme4::lmer(as.formula(arguments[2]), cells))
parts <- as.data.frame(lme4::VarCorr(fit))
cat(signif(c(coef(summary(fit))[, 1:2], parts$sdcor[order(tolower(parts$grp))]), 6))
"""
# From lme4 1.1-31 on R 4.2.2: the estimates, their errors, and the deviations by name.
RECORDED = {
    "crossed": """
        0.763096 0.0305956 0.0298097 0.0219763 -0.0410929 -0.00869813 -0.0136036 0.0196863
        0.00687134 0.00687134 0.00687134 0.00687134 0.00613356 0.00613356 0.0831065 0.0190809
        0.021259 0.00778609
    """,
    "one detector": """
        0.75709 0.0311066 0.0313509 0.0205382 -0.0417132 0.0205914 0.00681387 0.00681387
        0.00681387 0.00681387 0.0895313 0.0215474
    """,
    "no interaction": """
        0.754861 0.0306854 0.0313502 0.02615 -0.0471678 -0.000434544 -0.000592875 0.0195838
        0.00133405 0.00133405 0.00133405 0.00133405 0.00103335 0.00103335 0.0874391 1.18323e-07
        2.13764e-07 0.00730689
    """,
}


def simulated(case):
    """Twenty families of two tables. RandomState's stream never changes, so records stay valid."""
    rng = np.random.RandomState(0)
    detectors = ["A"] if case == "one detector" else ["A", "B", "C"]
    size = 0 if case == "no interaction" else 0.02
    values = (
        0.7
        + np.array([0, 0.03, 0.03, 0.025, -0.05])
        + rng.normal(0, 0.1, (20, 1, 1, 1))
        + rng.normal(0, size, (20, 1, 1, 5))
        + rng.normal(0, size, (20, 1, len(detectors), 1))
        + rng.normal(0, 0.01, (20, 2, len(detectors), 5))
    )
    names = [f"{detector} on {scaling}" for detector in detectors for scaling in SCALINGS]
    table = pd.DataFrame(values.reshape(40, -1), columns=names)
    return as_study(table, families={row: f"family {row // 2}" for row in range(40)})


def assert_agrees(model, printed):
    expected = np.array(printed.split(), dtype=float)
    estimates, errors, deviations = np.split(expected, np.array([1, 2]) * len(model.effects))
    assert model.effects["estimate"].to_numpy() == pytest.approx(estimates, abs=1e-6)
    assert model.effects["error"].to_numpy() == pytest.approx(errors, rel=0.005)
    assert model.deviations.sort_index().to_numpy() == pytest.approx(deviations, abs=2e-4)


def run_lme4(cells, formula, folder):
    probe = ["Rscript", "-e", 'quit(status = !nzchar(system.file(package = "lme4")))']
    if not shutil.which("Rscript") or subprocess.run(probe, check=False).returncode:
        (pytest.fail if os.environ.get("OUTSELECT_REQUIRE_R") else pytest.skip)("no R with lme4")
    cells.to_csv(folder / "cells.csv", index=False)
    (folder / "fit.R").write_text(LME4)
    command = ["Rscript", folder / "fit.R", folder / "cells.csv", formula]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("case", RECORDED)
def test_the_mixed_model_agrees_with_lme4s_record(case):
    assert_agrees(scaling_sensitivity(simulated(case)).mixed_model(), RECORDED[case])


def test_the_mixed_model_agrees_with_lme4_on_unbalanced_data(tmp_path):
    study = simulated("crossed")
    study.performance.iloc[:12, 0] = np.nan
    found = scaling_sensitivity(study)
    model = found.mixed_model()
    assert len(found.cells) == (20 * 3 - 6) * 5
    assert_agrees(model, run_lme4(found.cells, model.formula, tmp_path))


def test_the_planted_effects_are_found():
    found = scaling_sensitivity(simulated("crossed"))
    assert found.overall.n_blocks == 20
    assert found.overall.mean_ranks.index[-2:].tolist() == ["minmax", "none"]
    assert set(found.overall.cliques()[0]) == {"standard", "robust", "mad"}
    assert (found.detectors["worst"] == "none").all()
    model = found.mixed_model()
    assert model.effects.loc["scaling: none", "low"] < -0.05
    assert model.effects.loc["scaling: none", "high"] > -0.05
    assert model.p_value < 1e-6


def test_friedman_and_the_post_hoc_tests_match_their_references():
    blocks = pd.DataFrame(np.random.default_rng(0).integers(0, 6, (14, 4)) + np.arange(4))
    test, reference = rank_test(blocks), stats.friedmanchisquare(*blocks.to_numpy().T)
    assert (test.statistic, test.p_value) == pytest.approx(tuple(reference))
    assert test.critical_difference == pytest.approx(2.569 * np.sqrt(4 * 5 / (6 * 14)), abs=1e-3)
    raw = pd.Series(
        {p: stats.wilcoxon(blocks[p[0]], blocks[p[1]]).pvalue for p in test.pairs.index}
    )
    assert test.pairs["p_wilcoxon_holm"].min() == pytest.approx(6 * raw.min())
    for (better, worse), p in test.pairs["p_nemenyi"].items():
        is_joined = any({better, worse} <= set(clique) for clique in test.cliques())
        assert is_joined == (p > 0.05)


def test_scalings_that_change_nothing_are_one_clique():
    same = pd.DataFrame({f"A on {scaling}": [0.6, 0.7, 0.9] for scaling in SCALINGS})
    found = scaling_sensitivity(same)
    assert found.overall.p_value == 1
    assert found.overall.cliques() == [SCALINGS]
    with pytest.raises(ValueError, match="nothing to model"):
        found.mixed_model()


def test_what_cannot_be_compared_is_refused(planted):
    with pytest.raises(ValueError, match="one detector on at least two"):
        scaling_sensitivity(planted[1][["A on minmax", "B on robust"]])
    with pytest.raises(ValueError, match="'mad' was not measured"):
        scaling_sensitivity(planted[1], ["minmax", "mad"])
    with pytest.raises(ValueError, match="two or more families"):
        scaling_sensitivity(planted[1].head(1))


def test_no_scaling_loses_when_a_noisy_column_has_large_units():
    rng, y = np.random.default_rng(0), np.arange(100) < 5
    tables = {
        f"t{n}": (rng.normal(size=(100, 2)) * [1e4, 1] + np.c_[0 * y, 5 * y], y) for n in range(5)
    }
    names = [f"KNN(k=12%) on {scaling}" for scaling in SCALINGS]
    found = scaling_sensitivity(performance_table(tables, names, n_jobs=1, time_limit=None))
    assert found.overall.mean_ranks["none"] == 5
    assert found.detectors["sensitive"].item() == 1
