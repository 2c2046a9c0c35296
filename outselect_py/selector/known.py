"""Update the ranking from a few answers.

A candidate's mean percentile of the known outliers is a noisy reading of its ROC AUC. The prior,
learned across tasks, says how far to trust it and what it implies about the other candidates.
A harmless row counts against the candidates that put it at the very top.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from outselect_py.detectors.answers import Answers, at_most
from outselect_py.detectors.candidates import Candidate, members_of
from outselect_py.detectors.drawing import row_keys
from outselect_py.detectors.ensemble import Ensemble
from outselect_py.detectors.mixing import candidate_score, rows_standardiser
from outselect_py.detectors.sample import Sample
from outselect_py.detectors.watch import damped, normal_standardiser
from outselect_py.selector.model import Selector

COMPARED_ROWS = 2_000
# One outlier's percentiles vary as ROC AUC does between tasks, only more: the prior is worth this
# many known rows. Each candidate has a little variance of its own besides.
PRIOR_WORTH = 10
OWN_NOISE = 0.005
INLIER_WORTH = 0.25  # of a known outlier
TOP_POWER = 10  # a percentile to this power tells the very top from the rest


class Evidence(NamedTuple):
    percentiles: np.ndarray
    """Each candidate's mean percentile of the known outliers."""
    n_known: int
    false_leads: np.ndarray | float = 0.0
    """How near to its top each candidate puts the known inliers, from 0 to 1."""
    n_inliers: int = 0


class Trial:
    """Candidates fitted as `build()` would fit them, to see how they rank answered rows."""

    def __init__(self, candidates: Sequence[Candidate], sample: Sample, clean: bool) -> None:
        self.candidates, self.members, self.clean = candidates, members_of(candidates), clean
        self.ensemble = Ensemble(self.members, sample)
        self.others = sample.table.bare(sample.rows[:COMPARED_ROWS])
        self.usual = self.ensemble.score(self.others)

    def evidence(self, answers: Answers) -> Evidence:
        used = at_most(answers.is_outlier)
        is_open = ~np.isin(row_keys(self.others.cells), row_keys(answers.table.cells))
        usual = self.usual[:, is_open | ~is_open.any()]
        raw = np.hstack([self.ensemble.score(answers.table.bare(used)), usual])
        if self.clean:
            parts = damped(normal_standardiser(usual)(raw))
        else:
            parts = rows_standardiser(usual, self.ensemble.is_judge)(raw)
        found, is_mixed = (
            dict(zip(self.members, parts, strict=True)),
            self.others.encoder.has_categories,
        )
        combined = [
            candidate_score(c.members, [found[m] for m in c.members], is_mixed, self.clean)
            for c in self.candidates
        ]
        return evidence_from(
            *np.split(np.array(combined), [len(used)], axis=1), answers.is_outlier[used]
        )  # type: ignore[call-arg]


def evidence_from(known: np.ndarray, others: np.ndarray, is_outlier: np.ndarray) -> Evidence:
    """From each candidate's scores for the answered rows and for other rows."""
    below = [
        np.searchsorted(row, scores, "left") + np.searchsorted(row, scores, "right")
        for row, scores in zip(np.sort(others, axis=1), known, strict=True)
    ]
    percentiles = np.array(below) / (2 * others.shape[1])
    n_outliers, n_inliers = int(is_outlier.sum()), int((~is_outlier).sum())
    return Evidence(
        percentiles[:, is_outlier].sum(axis=1) / max(n_outliers, 1),
        n_outliers,
        (percentiles[:, ~is_outlier] ** TOP_POWER).sum(axis=1) / max(n_inliers, 1),
        n_inliers,
    )


def update(
    selector: Selector, scores: np.ndarray, metric: str, observed: np.ndarray, evidence: Evidence
) -> tuple[np.ndarray, np.ndarray]:
    """The Gaussian posterior of every candidate, given evidence on those at positions `observed`.

    Returns their expected performance, and the factor by which each one's interval narrows.
    """
    index = selector.metrics.index(metric)
    prior = selector.covariance[0][np.ix_(observed, observed)]
    worth = evidence.n_known + INLIER_WORTH * evidence.n_inliers
    total = prior + (PRIOR_WORTH * prior + OWN_NOISE * np.eye(len(prior))) / worth
    surprise = evidence.percentiles - selector.expected(scores, selector.metrics[0])[observed]
    if selector.metrics[0] != "roc_auc":  # Of another metric, only the differences are a guide.
        surprise -= surprise.mean()
    against = evidence.false_leads - np.mean(evidence.false_leads)
    surprise = (evidence.n_known * surprise - INLIER_WORTH * evidence.n_inliers * against) / worth
    link = selector.covariance[index][:, observed]
    expected = selector.expected(scores, metric) + link @ np.linalg.solve(total, surprise)

    gains = link - link[selector.baseline]
    explained = (gains * np.linalg.solve(total, gains.T).T).sum(axis=1)
    variance = selector.gain_variances[index] + 1e-12
    return expected, np.sqrt(np.clip(1 - explained / variance, 0, 1))
