"""Fit a candidate's members on a numeric table, and score rows with them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from outselect_py.detectors.candidates import Candidate, Member
from outselect_py.detectors.recipes import RECIPES
from outselect_py.detectors.sample import Sample, row_keys
from outselect_py.detectors.scalings import Affine, narrowed
from outselect_py.threads import in_threads, serial_libraries

SHARPNESS = 0.5
MOST_TRUST = 0.9
ROWS_PER_CHUNK = 8_192
CELLS_PER_CHUNK = 1 << 19
THREADED_FIT_CELLS = 5_000


class FittedMember:
    """A fitted pyod detector behind its scaling."""

    def __init__(self, member: Member, sample: Sample) -> None:
        recipe = member.recipe
        if obstacle := sample.obstacle(recipe):
            raise ValueError(f"{recipe.name} {obstacle}. Choose another detector for this table.")
        self.member = member
        self.steps = [sample.transform(member.scaling)]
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
            if not self.member.recipe.scores_new_rows:
                raise ValueError(
                    f"{self.member.recipe.name} cannot score new rows. Refit with them."
                )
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


def fit_members(members: Sequence[Member], sample: Sample) -> list[FittedMember]:
    with serial_libraries():
        for member in members:  # here, so that threads do not each work out a shared scaling
            sample.transform(member.scaling)
        is_large = sample.values.size > THREADED_FIT_CELLS
        return in_threads(partial(FittedMember, sample=sample), members, worthwhile=is_large)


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

    with serial_libraries():
        in_threads(score_chunk, range(0, len(keys), step))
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


def combine(standardised: np.ndarray, shares: np.ndarray | None = None) -> np.ndarray:
    """A soft maximum over members: near their mean, but one sure member is not outvoted."""
    if len(standardised) == 1:
        return standardised[0]
    if shares is None:
        shares = np.full(len(standardised), 1 / len(standardised))
    highest = standardised.max(axis=0)
    closeness = np.exp(SHARPNESS * (standardised - highest))
    return highest + np.log((shares[:, None] * closeness).sum(axis=0)) / SHARPNESS


def guides(sample: Sample, examples: np.ndarray) -> list[FittedMember]:
    """Members that look for rows like the known outliers."""
    settings = {"examples": sample.transform("blend")(examples)}
    recipes = (replace(RECIPES[name], settings=settings) for name in ("Contrast", "Kinship"))
    return fit_members([Member(recipe, "blend") for recipe in recipes], sample)


def lean_towards_examples(scores: np.ndarray, guided: np.ndarray, n_examples: int) -> np.ndarray:
    """More examples count for more, but a row that is odd in a new way still scores high."""
    trust = min(n_examples / (n_examples + 1), MOST_TRUST)
    return combine(np.array([scores, guided.mean(axis=0)]), np.array([1 - trust, trust]))


class Ensemble:
    """A candidate's fitted members, any guides, and their combined scores."""

    def __init__(self, candidate: Candidate, sample: Sample, examples: np.ndarray | None) -> None:
        self.members = fit_members(candidate.members, sample)
        self.n_own = len(self.members)
        self.n_examples = 0 if examples is None else len(examples)
        if examples is not None:
            self.members += guides(sample, examples)
        self.typical_row: Affine | None = None

    def calibrate(self, values: np.ndarray, sample: Sample) -> np.ndarray:
        """Learn the scale of each member's scores from the whole table, and return its scores."""
        scores = member_scores(self.members, values)
        self.standardise = standardiser(scores)
        if np.isfinite(self.standardise.spread).any():
            return self._combine(scores)
        # The members cannot tell the rows apart, as in a balanced design. Distance can.
        spread = sample.columns.standard.spread
        gaps = abs((sample.values - sample.columns.median) / spread).sum(axis=1)
        self.typical_row = Affine(sample.values[gaps.argmin()], spread)
        return self.score(values)

    def score(self, values: np.ndarray) -> np.ndarray:
        if self.typical_row is not None:
            return np.linalg.norm(self.typical_row(values), axis=1)
        return self._combine(member_scores(self.members, values))

    def _combine(self, scores: np.ndarray) -> np.ndarray:
        own, guided = np.split(self.standardise(scores), [self.n_own])
        if not self.n_examples:
            return combine(own)
        return lean_towards_examples(combine(own), guided, self.n_examples)
