"""Fit a candidate's members on a numeric table, and score rows with them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from outselect_py.detectors.candidates import Candidate, Member
from outselect_py.detectors.sample import Sample, row_keys
from outselect_py.detectors.scalings import Affine, narrowed
from outselect_py.detectors.threads import quietly, thread_map

SHARPNESS = 0.5
ROWS_PER_CHUNK = 8_192
CELLS_PER_CHUNK = 1 << 21


class FittedMember:
    """A fitted pyod detector behind its scaling."""

    def __init__(self, member: Member, sample: Sample) -> None:
        recipe = member.recipe
        if obstacle := sample.obstacle(recipe):
            raise ValueError(f"{recipe.name} {obstacle}. Choose another detector for this table.")
        self.member = member
        self.steps = [sample.transform(member.scaling)]
        with quietly():
            points, keys = sample.rows_to_fit(recipe, member.scaling)
            if recipe.max_columns and points.shape[1] > recipe.max_columns:
                self.steps.append(narrowed(points, recipe.max_columns))
                points = self.steps[-1](points)
            self.detector = recipe.build(points, sample.seed).fit(points)
        self.fitted_keys, first = np.unique(keys, return_index=True)
        self.fitted_scores = np.asarray(self.detector.decision_scores_, dtype=float)[first]

    def score(self, values: np.ndarray, keys: np.ndarray) -> np.ndarray:
        # A fitted row keeps its fitted score. Scored anew, it would be its own nearest neighbour.
        position = np.searchsorted(self.fitted_keys[:-1], keys)
        scores = self.fitted_scores[position]
        if (is_new := self.fitted_keys[position] != keys).any():
            points = values[is_new]
            for step in self.steps:
                points = step(points)
            scores[is_new] = self.detector.decision_function(points)
        return self._like_distances(scores)

    def _like_distances(self, scores: np.ndarray) -> np.ndarray:
        match self.member.recipe.spacing:
            case "squared":
                excess = scores - self.fitted_scores.min()
                return np.sign(excess) * np.sqrt(abs(excess))
            case "ratio":
                return np.log(scores)
            case "negative":
                return -np.log(np.maximum(-scores, 1e-300))
        return scores


def member_scores(members: Sequence[FittedMember], values: np.ndarray) -> np.ndarray:
    """One row of scores per member. Repeated rows are scored once, so they tie exactly."""
    codes, keys = pd.factorize(row_keys(values))
    representative = np.empty(len(keys), np.intp)
    representative[codes] = np.arange(len(codes))
    step = max(1, min(ROWS_PER_CHUNK, CELLS_PER_CHUNK // values.shape[1]))
    scores = np.empty((len(members), len(keys)))

    def score_chunk(start: int) -> None:
        chunk = slice(start, start + step)
        rows = values[representative[chunk]]
        for number, member in enumerate(members):
            scores[number, chunk] = member.score(rows, keys[chunk])

    with quietly():
        thread_map(score_chunk, range(0, len(keys), step))
    for member, row in zip(members, scores, strict=True):
        if not np.isfinite(row).all():
            raise ValueError(
                f"{member.member.name} gave scores that are not finite. Choose another detector."
            )
    return scores[:, codes]


def standardiser(scores: np.ndarray) -> Affine:
    """Put each member's scores in mean absolute deviations from their median.

    Unlike ranks this keeps how far an outlier stands out, and unlike the MAD it survives ties.
    """
    centre = np.median(scores, axis=1, keepdims=True)
    spread = abs(scores - centre).mean(axis=1, keepdims=True)
    is_noise = np.ptp(scores, axis=1, keepdims=True) <= 1e-6 * (abs(centre) + 1)
    return Affine(centre, np.where(is_noise, np.inf, spread))


def combine(standardised: np.ndarray) -> np.ndarray:
    """A soft maximum over members: near their mean, but one sure member is not outvoted."""
    if len(standardised) == 1:
        return standardised[0]
    highest = standardised.max(axis=0)
    weights = np.exp(SHARPNESS * (standardised - highest))
    return highest + np.log(weights.mean(axis=0)) / SHARPNESS


class Ensemble:
    """A candidate's fitted members, and their combined scores."""

    def __init__(self, candidate: Candidate) -> None:
        self.candidate = candidate

    def fit_score(self, values: np.ndarray, sample: Sample) -> np.ndarray:
        self.members = [FittedMember(member, sample) for member in self.candidate.members]
        scores = member_scores(self.members, values)
        self.standardise = standardiser(scores)
        self.typical_row: Affine | None = None
        if np.isinf(self.standardise.spread).all():
            # The members cannot tell the rows apart, as in a balanced design. Distance can.
            spread = sample.columns.standard.spread
            gaps = abs((sample.values - sample.columns.median) / spread).sum(axis=1)
            self.typical_row = Affine(sample.values[gaps.argmin()], spread)
            return self.score(values)
        return combine(self.standardise(scores))

    def score(self, values: np.ndarray) -> np.ndarray:
        if self.typical_row is not None:
            return np.linalg.norm(self.typical_row(values), axis=1)
        return combine(self.standardise(member_scores(self.members, values)))
