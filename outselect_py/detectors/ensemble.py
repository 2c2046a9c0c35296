"""Fit a candidate's members on a numeric table, and score rows with them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from outselect_py.detectors.candidates import Candidate, Member
from outselect_py.detectors.cells.judge import CellJudge
from outselect_py.detectors.drawing import row_keys
from outselect_py.detectors.recipes import RECIPES
from outselect_py.detectors.sample import Sample
from outselect_py.detectors.scalings import Affine, narrowed
from outselect_py.detectors.threshold import FLAGGED, odds_as_scores, row_fence, wrong_then_rare
from outselect_py.tables import Table
from outselect_py.threads import in_threads, serial_libraries

SHARPNESS = 0.5
MOST_TRUST = 0.9
MOST_FOR_ZEROS = 4.0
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


def fit_judge(member: Member, table: Table) -> CellJudge:
    return member.recipe.build(table.cells, 0).fit(table)


def combine_members(members: Sequence[Member], standardised: np.ndarray) -> np.ndarray:
    """Where few rows have a 0, each lies very many deviations out, yet that is only a hint."""
    limits = [[MOST_FOR_ZEROS if member.recipe.name == "Zeros" else np.inf] for member in members]
    is_limited = len(members) > 1 and min(limits) < [np.inf]
    return combine(standardised.clip(np.negative(limits), limits) if is_limited else standardised)


def merge(of_rows: np.ndarray | None, log_odds: Sequence[np.ndarray], fence: float) -> np.ndarray:
    if not len(log_odds):
        return np.asarray(of_rows)
    of_cells = odds_as_scores(np.mean(log_odds, axis=0))
    return of_cells if of_rows is None else wrong_then_rare(of_cells, of_rows, fence)


def candidate_score(
    candidate: Candidate, scores: Sequence[np.ndarray], has_categories: bool
) -> np.ndarray:
    """From each member's scores: standardised ones, or a judge's log odds."""
    is_judge = np.array([member.recipe.judges_cells for member in candidate.members])
    stacked = np.array(scores, dtype=float)
    if is_judge.all():
        return merge(None, list(stacked), np.inf)
    of_rows = combine_members(list(compress(candidate.members, ~is_judge)), stacked[~is_judge])
    fence = row_fence(of_rows, has_categories) if is_judge.any() else np.inf
    return merge(of_rows, list(stacked[is_judge]), fence)


def guides(sample: Sample, examples: np.ndarray) -> list[FittedMember]:
    """Members that look for rows like the known outliers."""
    settings = {"examples": sample.transform("blend")(examples)}
    recipes = (replace(RECIPES[name], settings=settings) for name in ("Contrast", "Kinship"))
    return fit_members([Member(recipe, "blend") for recipe in recipes], sample)


def lean_towards_examples(scores: np.ndarray, guided: np.ndarray, n_examples: int) -> np.ndarray:
    """More examples count for more, but a row that is odd in a new way still scores high."""
    trust = min(n_examples / (n_examples + 1), MOST_TRUST)
    return combine(np.array([scores, guided.mean(axis=0)]), np.array([1 - trust, trust]))


class Scores(NamedTuple):
    total: np.ndarray
    of_rows: np.ndarray
    """By the row detectors alone, or by the judges if there are none."""
    has_wrong_cell: np.ndarray | bool


class Ensemble:
    """A candidate's fitted members, any guides, and their combined scores."""

    def __init__(self, candidate: Candidate, sample: Sample, examples: np.ndarray | None) -> None:
        members = candidate.members
        self.judges = [fit_judge(m, sample.table) for m in members if m.recipe.judges_cells]
        self.members = fit_members([m for m in members if not m.recipe.judges_cells], sample)
        self.n_own = len(self.members)
        self.n_examples = 0 if examples is None else len(examples)
        if examples is not None:
            self.members += guides(sample, examples)
        self.view, self.row_fence = sample.view, np.inf
        self.typical_row: Affine | None = None

    def calibrate(self, sample: Sample) -> Scores:
        """Learn the scale of each member's scores from the whole table, and return its scores."""
        log_odds = [judge.decision_scores_ for judge in self.judges]
        if not self.members:
            return self._combine(np.empty((0, sample.n_rows)), log_odds)
        scores = member_scores(self.members, sample.all_values)
        self.standardise = standardiser(scores)
        if not np.isfinite(self.standardise.spread).any():
            # The members cannot tell the rows apart, as in a balanced design. Distance can.
            spread = sample.columns.standard.spread
            gaps = abs((sample.values - sample.columns.median) / spread).sum(axis=1)
            self.typical_row = Affine(sample.values[gaps.argmin()], spread)
            return self.score(sample.table)
        standardised = self.standardise(scores)
        if self.n_own and self.judges:
            of_rows = self._own(standardised)
            self.row_fence = row_fence(of_rows, sample.table.encoder.has_categories)
        return self._combine(standardised, log_odds)

    def score(self, table: Table) -> Scores:
        log_odds = [judge.decision_function(table) for judge in self.judges]
        if self.typical_row is not None:
            distances = np.linalg.norm(self.typical_row(self.view(table)), axis=1)
            return Scores(merge(distances, log_odds, np.inf), distances, bool(log_odds))
        if not self.members:
            return self._combine(np.empty((0, len(table))), log_odds)
        scores = member_scores(self.members, self.view(table))
        return self._combine(self.standardise(scores), log_odds)

    def _own(self, standardised: np.ndarray) -> np.ndarray:
        members = [fitted.member for fitted in self.members[: self.n_own]]
        return combine_members(members, standardised[: self.n_own])

    def _combine(self, standardised: np.ndarray, log_odds: list[np.ndarray]) -> Scores:
        of_rows = self._own(standardised) if self.n_own else None
        total = merge(of_rows, log_odds, self.row_fence)
        of_cells = merge(None, log_odds, np.inf) if log_odds else np.full(len(total), -np.inf)
        if self.n_examples:
            # Rows like the known ones should pass a mere suspicion, so no row starts raised.
            own = total if of_rows is None else of_rows
            total = lean_towards_examples(own, standardised[self.n_own :], self.n_examples)
            total = np.where(of_cells > FLAGGED, np.maximum(total, of_cells), total)
        return Scores(total, total if of_rows is None else of_rows, of_cells > FLAGGED)
