"""The mixed model of performance on scaling, with the family as random effect."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

FEWEST_FAMILIES = 3


@dataclass(frozen=True, eq=False)
class MixedModel:
    formula: str
    """The same model as lme4 spells it."""
    effects: pd.DataFrame
    """Each fixed effect against the first level: estimate, error, 95% interval and Wald's p."""
    deviations: pd.Series
    """The standard deviation of each random effect, and of the residual."""
    p_value: float
    """Wald's test that no scaling differs from any other, or that none does so by detector."""


def fit_mixed_model(cells: pd.DataFrame, interaction: bool = False) -> MixedModel:
    """Fit by REML to rows of `family`, categorical `detector` and `scaling`, and `value`.

    Detectors react to a scaling alike within a family. Without a random effect for that, each
    would count as fresh evidence, and the errors would be far too small.
    """
    from statsmodels.regression.mixed_linear_model import MixedLM

    if cells["family"].nunique() < FEWEST_FAMILIES:
        raise ValueError(f"A mixed model needs at least {FEWEST_FAMILIES} families. Measure more.")
    if np.allclose(cells.groupby(["family", "detector"], observed=True)["value"].std(), 0):
        raise ValueError("Every scaling gave the same results, so there is nothing to model.")
    factors = ["scaling", "detector"] if cells["detector"].nunique() > 1 else ["scaling"]
    within = factors if len(factors) > 1 else []
    if interaction and not within:
        raise ValueError("An interaction needs at least two detectors. Measure more.")
    fixed = f"value ~ {(' * ' if interaction else ' + ').join(factors)}"
    components = {name: f"0 + {name}" for name in within}
    model = MixedLM.from_formula(
        fixed, cells, re_formula="1", vc_formula=components or None, groups="family"
    )
    with warnings.catch_warnings():
        # It warns of any variance under 0.01, as all are here. Convergence is checked below.
        warnings.simplefilter("ignore")
        fit = model.fit(method=["bfgs", "powell"], maxiter=500)
    if not fit.converged:
        warnings.warn("The mixed model did not converge. Rely on the rank tests.", stacklevel=3)

    variances = {
        "family": fit.cov_re.iloc[0, 0],
        **{f"family:{name}": v for name, v in zip(model.exog_vc.names, fit.vcomp, strict=True)},
        "residual": fit.scale,
    }
    estimate = fit.fe_params
    covariance = _covariance(cells, model.exog, variances)
    error = np.sqrt(np.diag(covariance))
    margin = stats.norm.ppf(0.975) * error
    effects = pd.DataFrame({"estimate": estimate, "error": error})
    effects = effects.assign(low=estimate - margin, high=estimate + margin)
    effects["p_value"] = 2 * stats.norm.sf(abs(estimate) / error)
    is_crossed = effects.index.str.contains("]:detector[", regex=False)
    names = effects.index.str.replace("]:detector[T.", ", detector: ", regex=False)
    effects.index = names.str.replace(r"^(\w+)\[T\.(.*)\]$", r"\1: \2", regex=True)

    chosen = is_crossed if interaction else effects.index.str.startswith("scaling: ")
    shifts = estimate.to_numpy()[chosen]
    wald = shifts @ np.linalg.solve(covariance[np.ix_(chosen, chosen)], shifts)
    random = [f"(1 | {name})" for name in variances if name != "residual"]
    return MixedModel(
        " + ".join([fixed, *random]),
        effects,
        pd.Series(variances) ** 0.5,
        float(stats.chi2.sf(wald, len(shifts))),
    )


def _covariance(cells: pd.DataFrame, design: np.ndarray, variances: dict[str, float]) -> np.ndarray:
    """Of the fixed effects, given the variances, as in lme4.

    statsmodels inverts the Hessian of all the parameters, which fails when a variance is near 0.
    """
    codes = {name: pd.factorize(cells[name])[0] for name in ("scaling", "detector")}
    information = np.zeros((design.shape[1], design.shape[1]))
    for rows in cells.groupby("family").indices.values():
        block = variances["family"] + variances["residual"] * np.eye(len(rows))
        for name, code in codes.items():
            block += variances.get(f"family:{name}", 0) * (code[rows, None] == code[rows])
        information += design[rows].T @ np.linalg.solve(block, design[rows])
    return np.linalg.inv(information)
