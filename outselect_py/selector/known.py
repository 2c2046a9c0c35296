"""Update the ranking from a few known outliers.

A candidate's mean percentile of the known rows is a noisy reading of its ROC AUC. The prior,
learned across tasks, says how far to trust it and what it implies about the other candidates.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from outselect_py.detectors.candidates import Candidate, members_of
from outselect_py.detectors.cells.hearing import REFERENCE_ROWS
from outselect_py.detectors.ensemble import (
    candidate_score,
    fit_judge,
    fit_members,
    member_scores,
    standardiser,
)
from outselect_py.detectors.sample import Sample
from outselect_py.selector.model import METRICS, Selector

COMPARED_ROWS = 2_000
MOST_KNOWN_ROWS = 500
# One outlier's percentiles vary as ROC AUC does between tasks, only more: the prior is worth this
# many known rows. Each candidate has a little variance of its own besides.
PRIOR_WORTH = 10
OWN_NOISE = 0.005


class Evidence(NamedTuple):
    percentiles: np.ndarray
    """Each candidate's mean percentile of the known rows."""
    n_known: int


def align_known(known_outliers: Any, X: Any) -> Any:
    """Match a pandas Index or mask to a DataFrame's rows by label, as pandas itself would."""
    if not isinstance(X, pd.DataFrame):
        return known_outliers
    if isinstance(known_outliers, pd.Index):
        if missing := known_outliers.difference(X.index).tolist():
            raise ValueError(
                f"Known outliers {missing[:5]} are not in the table's index. To fit on a part of "
                "a table, as in cross-validation, mark them with a boolean Series."
            )
        if X.index.isin(known_outliers).sum() > known_outliers.nunique():
            raise ValueError("The index repeats a known outlier's label. Give a boolean mask.")
        return X.index.isin(known_outliers)
    if isinstance(marks := known_outliers, pd.Series) and marks.isin([0, 1]).all():
        is_aligned = marks.index.is_unique and X.index.isin(marks.index).all()
        return marks.reindex(X.index).to_numpy(dtype=bool) if is_aligned else marks
    return known_outliers


def refuse_shifted_positions(known_outliers: Any, X: Any) -> None:
    """An estimator's parameters outlive a table, and in a fold, positions name other rows."""
    if not (isinstance(X, pd.DataFrame) and pd.api.types.is_integer_dtype(X.index)):
        return
    given = np.asarray(_listed(align_known(known_outliers, X)))
    if given.dtype.kind in "iu" and given.size != len(X):
        rows = known_rows(given, len(X))
        if not np.array_equal(X.index[rows], rows):
            raise ValueError(
                "known_outliers gives positions, but the index shows that rows were dropped or "
                "reordered, as in cross-validation. Mark them with a boolean Series instead."
            )


def known_rows(known_outliers: Any, n_rows: int) -> np.ndarray:
    """Row positions, from positions or a boolean mask."""
    given = np.atleast_1d(np.asarray([] if known_outliers is None else _listed(known_outliers)))
    if given.ndim > 1 or (given.size and given.dtype.kind not in "biu"):
        raise ValueError("known_outliers must be row positions (whole numbers) or a boolean mask.")
    if given.dtype == bool:
        if len(given) != n_rows:
            raise ValueError(
                f"The mask of known outliers has {len(given)} entries for {n_rows} rows. "
                "Give one per row, or give row positions."
            )
        given = np.flatnonzero(given)
    elif len(given) == n_rows and set(given.tolist()) <= {0, 1}:
        given = np.flatnonzero(given)  # as positions, these would name two rows many times over
    if outside := given[(given < 0) | (given >= n_rows)].tolist():
        raise ValueError(
            f"Known outliers {outside[:5]} are not in the table. Positions run from 0 to "
            f"{n_rows - 1}, whatever the index or the ids."
        )
    rows = np.unique(given).astype(np.intp)
    if 2 * len(rows) > n_rows:
        raise ValueError(
            f"{len(rows)} of {n_rows} rows are marked as known outliers. Mark the rare rows."
        )
    return rows


def at_most(known: np.ndarray, seed: int) -> np.ndarray:
    """Past a few hundred, more known rows add only time."""
    return np.sort(np.random.default_rng(seed).permutation(known)[:MOST_KNOWN_ROWS])


def _listed(given: Any) -> Any:
    return sorted(given) if isinstance(given, set | frozenset) else given


def gather_evidence(candidates: Sequence[Candidate], sample: Sample, known: np.ndarray) -> Evidence:
    """Fit the candidates as `build()` would, and score the known rows beside a sample of others."""
    rows = np.concatenate([known, sample.rows[~np.isin(sample.rows, known)][:COMPARED_ROWS]])
    judges = [member for member in members_of(candidates) if member.recipe.judges_cells]
    members = [member for member in members_of(candidates) if member not in judges]
    # A judge scores all that it is fitted on, so it is given no more rows than it needs.
    part = sample.table.take(np.union1d(rows, sample.rows[:REFERENCE_ROWS]))
    found = {m: fit_judge(m, part).decision_function(sample.table.take(rows)) for m in judges}
    if members:
        scores = member_scores(fit_members(members, sample), sample.all_values[rows])
        found |= dict(zip(members, standardiser(scores[:, len(known) :])(scores), strict=True))
    is_mixed = sample.table.encoder.has_categories
    combined = [candidate_score(c, [found[m] for m in c.members], is_mixed) for c in candidates]
    return evidence_from(*np.split(np.array(combined), [len(known)], axis=1))


def evidence_from(known: np.ndarray, others: np.ndarray) -> Evidence:
    """From each candidate's scores for the known rows and for other rows."""
    ordered = np.sort(others, axis=1)
    below = [
        np.searchsorted(row, scores, "left") + np.searchsorted(row, scores, "right")
        for row, scores in zip(ordered, known, strict=True)
    ]
    return Evidence(np.mean(below, axis=1) / (2 * others.shape[1]), known.shape[1])


def update(
    selector: Selector, scores: np.ndarray, metric: str, observed: np.ndarray, evidence: Evidence
) -> tuple[np.ndarray, np.ndarray]:
    """The Gaussian posterior of every candidate, given evidence on those at positions `observed`.

    Returns their expected performance, and the factor by which each one's interval narrows.
    """
    prior = selector.covariance[METRICS.index("roc_auc")][np.ix_(observed, observed)]
    total = prior + (PRIOR_WORTH * prior + OWN_NOISE * np.eye(len(prior))) / evidence.n_known
    surprise = evidence.percentiles - selector.expected(scores, "roc_auc")[observed]
    link = selector.covariance[METRICS.index(metric)][:, observed]
    expected = selector.expected(scores, metric) + link @ np.linalg.solve(total, surprise)

    gains = link - link[selector.baseline]
    explained = (gains * np.linalg.solve(total, gains.T).T).sum(axis=1)
    variance = selector.gain_variances[METRICS.index(metric)] + 1e-12
    return expected, np.sqrt(np.clip(1 - explained / variance, 0, 1))
