"""Run the original and our own features on one table, and judge each feature."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from outselect_py.features import ORIGINAL_LAYOUT, catalogue, meta_features
from outselect_py.r.noise import TOLERANCE, agree, find_noise
from outselect_py.r.original import definition_for, find_original, labelled_table, run_original
from outselect_py.tables import as_table

MATCH, DIFFERS, NOT_REPRODUCIBLE = STATUSES = ("match", "differs", "not reproducible")

# Differences of terms near 1, which cancel on centred, symmetric or independent columns.
_CANCELLING = r"SNR|Mean_Abs_Corr|Mean_Mutual_Info|Skew_.+"
_CANCELLED = 1e-12


@dataclass(frozen=True, eq=False)
class CrossCheck:
    """What `crosscheck` found. Print it for a report. It is true if no feature differs.

    `features` has a row for each feature, with the columns `family`, `python`, `r`,
    `relative_difference`, `status` (one of `STATUSES`) and `reason` (why it is not reproducible).
    """

    features: pd.DataFrame
    python_seconds: float
    r_seconds: float
    versions: dict[str, str]

    @property
    def mismatches(self) -> pd.DataFrame:
        return self.features[self.features["status"] == DIFFERS]

    @property
    def passed(self) -> bool:
        return self.mismatches.empty

    @property
    def families(self) -> pd.DataFrame:
        """How many features of each family have each status."""
        has_status = pd.DataFrame({each: self.features["status"] == each for each in STATUSES})
        return has_status.groupby(self.features["family"], sort=False).sum()

    def report(self, *, every_feature: bool = False) -> str:
        """The counts by family, the features that differ or all of them, times and versions."""
        totals = self.families.sum()
        by_family = pd.concat([self.families, totals.to_frame("all").T])
        parts = [by_family.to_string()]
        reasons = self.features.loc[self.features["status"] == NOT_REPRODUCIBLE, "reason"]
        if len(reasons):
            lines = [f"{count:5d}  {reason}" for reason, count in reasons.value_counts().items()]
            parts.append("\n".join(["Not reproducible by R on this table:", *lines]))
        listed = self.features if every_feature else self.mismatches
        if len(listed):
            parts.append(_feature_lines(listed))
        versions = ", ".join(f"{name} {version}" for name, version in self.versions.items())
        parts.append(
            f"R took {self.r_seconds:.3g} s and Python {self.python_seconds:.3g} s.\n{versions}"
        )
        parts.append(
            f"{'PASSED' if self.passed else 'FAILED'}: {totals[MATCH]} of the "
            f"{totals[MATCH] + totals[DIFFERS]} reproducible features match to a relative "
            f"{TOLERANCE:g}."
        )
        return "\n\n".join(parts)

    def __repr__(self) -> str:
        return self.report()

    def __bool__(self) -> bool:
        return self.passed


def crosscheck(X: Any, y: Any) -> CrossCheck:
    """Compare `meta_features(X, y, definition="r")` with the original, run through rpy2.

    Our side follows the versions of R and ks that are installed. Each feature matches, differs,
    or is one that R is shown not to reproduce on this table. A difference does not raise: test
    the result, as in `assert crosscheck(X, y)`.
    """
    X = as_table(X)
    frame, is_outlier = labelled_table(X, y)
    find_original()
    # R's time leaves out loading its packages, so this loads our compiled code. It also refuses
    # a table that is too large before R spends hours on it.
    meta_features(X, y, definition="r")
    run = run_original(frame, is_outlier)
    definition = definition_for(run.versions)
    started = perf_counter()
    ours = meta_features(X, y, definition=definition)
    seconds = perf_counter() - started
    verdicts = compare(ours, run.features, partial(find_noise, frame, is_outlier, definition))
    return CrossCheck(verdicts, seconds, run.seconds, run.versions)


def compare(
    ours: pd.Series, theirs: pd.Series, excuses: Callable[[pd.DataFrame], Mapping[str, str]]
) -> pd.DataFrame:
    """Judge our features against the original's 346. `excuses` gets the rows that disagree."""
    if tuple(theirs.index) != ORIGINAL_LAYOUT:
        raise ValueError(
            "The R code did not return the 346 features of outselect 0.0.0.9000 in their order. "
            "Use that version of the original."
        )
    table = pd.DataFrame({"family": catalogue()["group"], "python": ours}).loc[ours.index]
    table["r"] = theirs[~theirs.index.duplicated()]
    python, r = table["python"], table["r"]
    is_same = (python == r) | (python.isna() & r.isna())
    table["relative_difference"] = ((python - r) / r).abs().mask(is_same, 0)

    is_match = agree(python, r)
    is_match |= table.index.str.fullmatch(_CANCELLING) & ((python - r).abs() < _CANCELLED)
    reason = pd.Series(excuses(table[~is_match]), index=table.index, dtype=object).fillna("")
    table["status"] = np.select([is_match, reason != ""], [MATCH, NOT_REPRODUCIBLE], DIFFERS)
    table["reason"] = reason
    return table.rename_axis("feature")


def _feature_lines(features: pd.DataFrame) -> str:
    formats = {"python": "{:.9g}", "r": "{:.9g}", "relative_difference": "{:.1e}"}
    shown = features.drop(columns="reason").rename_axis(None)
    return shown.to_string(formatters={name: text.format for name, text in formats.items()})
