"""The model of a history that is known to be normal, for rows that arrive later."""

import math
import warnings

import numpy as np

from outselect_py.detectors.candidates import Candidate
from outselect_py.detectors.drawing import distinct, row_keys
from outselect_py.detectors.ensemble import Ensemble
from outselect_py.detectors.faults import WEIGHTS, Faults
from outselect_py.detectors.guide.guide import log_odds_of
from outselect_py.detectors.guide.space import Scores
from outselect_py.detectors.history import History
from outselect_py.detectors.mixing import soft_maximum, standardiser
from outselect_py.detectors.model import Model
from outselect_py.detectors.nearest import Neighbourhood
from outselect_py.detectors.normal_rows import NormalRows
from outselect_py.detectors.sample import Sample
from outselect_py.detectors.threshold import Threshold
from outselect_py.scalings import Scaling
from outselect_py.tables import Table
from outselect_py.threads import in_threads

DEFAULT_RATE = 0.01
LEAST_SPREAD = 1e-3
KNEE = 2.0
ORDINARY = 2.5  # in damped deviations
PRECEDENTS = 5
DECILES = np.arange(1, 10) / 10


class Precedents:
    """What is odd to a member is not held against a row if its nearest normal rows share it.

    Most members are fitted on a sample, to which a rare normal region looks like outliers.
    """

    def __init__(self, ensemble: Ensemble, sample: Sample, history: History) -> None:
        table, populations = sample.kept
        self.view, self.steps = history.condense.view, history.condense.steps
        rows, codes = distinct(row_keys(points := self._points(table)))
        counts = np.bincount(codes, populations).astype(int)
        self.rows = Neighbourhood(points[rows], "manhattan", counts)
        scores = ensemble.score(table.bare(rows))
        # A member's scores move with the number of fitted rows. From here, those of fits compare.
        deciles = np.quantile(scores, DECILES, axis=1, weights=counts, method="inverted_cdf")
        self.origin = deciles.mean(axis=0)[:, None]
        self.scores = scores - self.origin

    def _points(self, table: Table) -> np.ndarray:
        points = self.view(table)
        for step in self.steps:
            points = step(points)
        return points

    def excused(self, raw: np.ndarray, table: Table, standardise: Scaling) -> np.ndarray:
        """The members' scores in damped deviations, less what has a precedent."""
        parts = damped(standardise(raw - self.origin))
        if len(rows := np.flatnonzero((parts > ORDINARY).any(axis=0))):
            found = self.rows.index.query(self._points(table.bare(rows)), PRECEDENTS)[1]
            least = np.where(found >= 0, self.scores[:, found], np.inf).min(axis=2)
            shared = (damped(standardise(least)) - ORDINARY).clip(min=0)
            excess = (parts[:, rows] - ORDINARY).clip(min=0)
            parts[:, rows] -= np.minimum(shared, 0.9 * excess)
        return parts


def normal_standardiser(scores: np.ndarray) -> Scaling:
    """From the scores of normal rows. If those all tie, any other score is far out."""
    scale = standardiser(scores)
    return Scaling(scale.centre, np.nan_to_num(scale.spread, posinf=0).clip(min=LEAST_SPREAD))


def damped(deviations: np.ndarray) -> np.ndarray:
    """So that one member with a long tail does not drown the others."""
    return KNEE * np.arcsinh(deviations / KNEE)


class Watch(Model):
    """Its threshold comes from normal rows that were scored by a model fitted without them."""

    def __init__(self, candidate: Candidate, history: History, rate: float | None) -> None:
        self.rate = _attainable(rate, history.n_held)
        table, held = history.table, history.drawn[: history.n_held]

        def fit(fold: np.ndarray) -> tuple[Sample, Ensemble, Precedents]:
            ensemble = Ensemble(candidate.members, sample := history.sample(fold))
            return sample, ensemble, Precedents(ensemble, sample, history)

        folds, trials, faults = history.folds(), [], []
        *others, (sample, self.ensemble, self.precedents) = in_threads(fit, [*folds, held[:0]])
        for fold, (_, ensemble, precedents) in zip(folds, others, strict=True):
            rows = table.bare(held[fold])
            trials.append((precedents, ensemble.score(rows), rows))
            rest = table.bare(np.delete(np.arange(len(table)), held[fold]))
            faults.append(Faults(rest, is_normal=True).by_kind(rows))
        self.standardise = normal_standardiser(np.hstack([raw - p.origin for p, raw, _ in trials]))
        parts = np.hstack([p.excused(raw, rows, self.standardise) for p, raw, rows in trials])
        self.background = table.bare(held)
        self.background_faults = np.hstack(faults)
        self.faults = Faults(table, is_normal=True)
        self.normal_rows = NormalRows(sample, np.zeros(sample.n_rows))
        # Where many rows tie, a slightly different fit could carry them all over the threshold.
        order = np.argsort(total := soft_maximum(parts), kind="stable")
        total = total.copy()
        total[order] = np.maximum(total[order], np.sort(self.unguided(self.background).total))
        self.background_scores = Scores(total, parts)
        self._calibrate(total)
        self.cut = self.threshold.value

    def unguided(self, table: Table) -> Scores:
        parts = self.precedents.excused(self.ensemble.score(table), table, self.standardise)
        return Scores(soft_maximum(parts), parts)

    def lift(self, scores: np.ndarray, table: Table) -> np.ndarray:
        return self._lifted(scores, self.faults.by_kind(table))

    def p_values(self, scores: np.ndarray) -> np.ndarray:
        n_as_high = len(self.calibration) - np.searchsorted(self.calibration, scores)
        return (n_as_high + 1) / (len(self.calibration) + 1)

    def _set_guided_threshold(self) -> None:
        assert self.guide is not None
        # Rows like the real outliers may use up half of the alarms, and no more.
        signs = self.guide.signs(self.seen_background)
        usual = self.guide.score(self.seen_background._replace(margin=0 * signs[0]), signs)
        self.guide.level = max(0.0, float(log_odds_of(np.quantile(usual, 1 - self.rate / 2))))
        self._calibrate(self.guide.score(self.seen_background, signs))

    def _calibrate(self, scores: np.ndarray) -> None:
        # A fault is as alarming as its kind is rare among normal rows.
        ordered, counts = np.sort(scores), self.background_faults.sum(axis=1)
        self.floors = ordered[np.minimum(-counts, -1)] + (counts == 0)
        self.calibration = np.sort(self._lifted(scores, self.background_faults))
        n_above = math.floor(self.rate * (len(scores) + 1) + 1e-9)
        self.threshold = Threshold(
            float(self.calibration[-n_above]),
            f"a false alarm rate of {100 * self.rate:.2g}%, measured on {len(scores):,} normal "
            "rows that were held out",
        )

    def _lifted(self, scores: np.ndarray, faults: np.ndarray) -> np.ndarray:
        if not faults.any():
            return scores
        weights = np.array([*WEIGHTS.values()])
        floors = np.where(faults, (self.floors + weights / 100)[:, None], -np.inf).max(axis=0)
        return np.maximum(scores, floors + np.arctan(scores) / 1e4)  # they keep their order


def _attainable(rate: float | None, n_rows: int) -> float:
    """Of n normal rows, a new one is the highest with a chance of 1 in n + 1."""
    needed = math.ceil(1 / (rate or DEFAULT_RATE) - 1 - 1e-9)
    if n_rows >= needed:
        return rate or DEFAULT_RATE
    shortfall = (
        f"A false alarm rate of {100 * (rate or DEFAULT_RATE):g}% needs a history of at least "
        f"{needed:,} rows, and this one has {n_rows:,}."
    )
    least = f"{math.ceil(1e5 / (n_rows + 1)) / 1e3:g}%"
    if rate is not None:
        raise ValueError(f"{shortfall} Give more rows, or a rate of at least {least}.")
    warnings.warn(f"{shortfall} The rate is {least} instead.", stacklevel=5)
    return 1 / (n_rows + 1)
