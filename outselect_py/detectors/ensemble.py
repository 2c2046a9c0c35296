"""Fit a candidate's members on a table, and score rows with each."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from operator import call
from typing import Any

import numpy as np

from outselect_py.detectors.candidates import Member
from outselect_py.detectors.cells.judge import CellJudge, convene, score_rows
from outselect_py.detectors.drawing import distinct, places_among, row_keys
from outselect_py.detectors.freezing import freeze
from outselect_py.detectors.sample import Sample
from outselect_py.scalings import Scaled, narrowed
from outselect_py.tables import Table
from outselect_py.tables.table import FEW_ROWS
from outselect_py.threads import in_threads, serial_libraries

ROWS_PER_CHUNK = 8_192
CELLS_PER_CHUNK = 1 << 19
THREADED_FIT_CELLS = 5_000


class FittedMember:
    """A fitted pyod detector behind its scaling."""

    def __init__(self, member: Member, sample: Sample) -> None:
        recipe = member.recipe
        if obstacle := sample.obstacle(recipe):
            raise ValueError(f"{recipe.name} {obstacle}. Choose another detector for this table.")
        self.name, self.spacing = member.name, recipe.spacing
        self.steps = [sample.transform(member.scaling)]
        points, keys = sample.rows_to_fit(recipe, member.scaling)
        if recipe.max_columns and points.shape[1] > recipe.max_columns:
            self.steps.append(narrowed(points, recipe.max_columns))
            points = self.steps[-1](points)
        self.detector = recipe.build(points, sample.seed).fit(points)
        self.scorer = freeze(recipe, self.detector, points) if recipe.scores_new_rows else None
        self.fitted_keys, first = np.unique(keys, return_index=True)
        self.fitted_scores = np.asarray(self.detector.decision_scores_, dtype=float)[first]

    def score(self, scaled: Scaled, keys: np.ndarray) -> np.ndarray:
        # A fitted row keeps its fitted score. Scored anew, it would be its own nearest neighbour.
        position = places_among(self.fitted_keys, keys)
        scores = self.fitted_scores[position]
        if (is_new := position < 0).any():
            if self.scorer is None:
                raise ValueError(f"{self.name} cannot score new rows. Refit with them.")
            points = scaled.by(self.steps[0]).compress(is_new, axis=0)
            for step in self.steps[1:]:
                points = step(points)
            scores[is_new] = self.scorer.decision_function(points)
        if not np.isfinite(scores := self._like_distances(scores)).all():
            raise ValueError(
                f"{self.name} gave scores that are not finite. Choose another detector."
            )
        return scores

    def _like_distances(self, scores: np.ndarray) -> np.ndarray:
        match self.spacing:
            case "squared":
                excess = scores - self.fitted_scores.min()
                return np.sign(excess) * np.sqrt(abs(excess))
            case "ratio":
                return np.log(scores)
            case "negative":
                return -np.log(np.maximum(-scores, 1e-300))
        return scores


class Ensemble:
    """Members fitted on one sample. Scores have a line for each, in the order of the members."""

    def __init__(self, members: Sequence[Member], sample: Sample) -> None:
        self.is_judge = np.array([member.recipe.judges_cells for member in members])
        self.view = sample.view
        recipes = [member.recipe for member in members if member.recipe.judges_cells]
        self.judges: list[CellJudge] = [recipe.build(sample.table.cells, 0) for recipe in recipes]
        fits: list[Any] = [partial(convene, self.judges, sample.table)] * bool(self.judges)
        fits += [partial(FittedMember, m, sample) for m in members if not m.recipe.judges_cells]
        with serial_libraries():
            fitted = in_threads(call, fits, worthwhile=sample.all_values.size > THREADED_FIT_CELLS)
        self.members: list[FittedMember] = fitted[bool(self.judges) :]

    def score(self, table: Table) -> np.ndarray:
        """A judge's log odds, and the other members' scores as they come."""
        scores = np.empty((len(self.is_judge), len(table)))
        with serial_libraries() if len(table) > FEW_ROWS else nullcontext():
            if self.judges:
                scores[self.is_judge] = score_rows(self.judges, table)
            if self.members:
                scores[~self.is_judge] = self._of_rows(self.view(table))
        return scores

    def _of_rows(self, values: np.ndarray) -> np.ndarray:
        """Repeated rows are scored once, so they tie exactly."""
        representative, codes = distinct(keys := row_keys(values))
        step = max(1, min(ROWS_PER_CHUNK, CELLS_PER_CHUNK // values.shape[1]))
        scores = np.empty((len(self.members), len(representative)))

        def score_chunk(start: int) -> None:
            rows = representative[chunk := slice(start, start + step)]
            taken = values.take(rows, axis=0) if values.flags.c_contiguous else values[rows]
            scaled, their_keys = Scaled(taken), keys[rows]
            for number, member in enumerate(self.members):
                scores[number, chunk] = member.score(scaled, their_keys)

        in_threads(score_chunk, range(0, len(representative), step))
        return scores if len(representative) == len(codes) else scores[:, codes]
