"""Rows as a guide compares them: by their ranks in each column, and in each member's scores."""

from typing import NamedTuple

import numpy as np

from outselect_py.detectors.drawing import row_keys
from outselect_py.scalings import Columns, Transform, blend, narrowed, normal

MOST_COLUMNS = 64
MOST_MEASURES = 256
REACH = 4.0
BINS = 96


class Scores(NamedTuple):
    """A model's scores before any answers."""

    total: np.ndarray
    parts: np.ndarray
    """One line per member."""

    def take(self, rows: np.ndarray | slice) -> "Scores":
        return Scores(self.total[rows], self.parts[:, rows])


class Seen(NamedTuple):
    """The last axis of each array runs over the rows."""

    points: np.ndarray
    """Normal scores of the columns, then of each member's score, and last of the total."""
    measures: np.ndarray
    """The columns on the `blend` scaling, which keeps how far out a value lies."""
    margin: np.ndarray
    """How far the total is above the threshold."""
    opinions: np.ndarray
    """The mean normal score from the judges, and from the other members."""
    keys: np.ndarray

    def take(self, rows: np.ndarray) -> "Seen":
        return Seen(*(array.take(rows, axis=-1) for array in self))

    @property
    def bins(self) -> np.ndarray:
        return ((self.points + np.float32(REACH)) * np.float32(BINS / REACH / 2)).astype(np.uint8)


class RowView:
    def __init__(
        self, values: np.ndarray, scores: Scores, is_judge: np.ndarray, cut: float
    ) -> None:
        columns, lines = Columns(values), _lines(scores)
        self.to_points = _narrowing(normal(columns), values, MOST_COLUMNS)
        self.to_measures = _narrowing(blend(columns), values, MOST_MEASURES)
        points = _through(self.to_points, values)
        self.n_columns, self.scale = points.shape[1], 1.0
        if len(self.to_points) > 1:
            self.scale = float(1 / (points.std(axis=0).mean() + 1e-9))
        self.rank_scores = normal(Columns(lines))
        self.is_judge, self.cut = is_judge, cut

    def __call__(self, values: np.ndarray, scores: Scores, cells: np.ndarray) -> Seen:
        ranks = self.rank_scores(_lines(scores)).T
        points = np.vstack([_through(self.to_points, values).T * self.scale, ranks])
        kinds = (ranks[:-1][is_kind] for is_kind in (self.is_judge, ~self.is_judge))
        return Seen(
            np.ascontiguousarray(points.clip(0.01 - REACH, REACH - 0.01), np.float32),
            np.ascontiguousarray(_through(self.to_measures, values).T, np.float32),
            scores.total - self.cut,
            np.array([sum(kind) / len(kind) if len(kind) else ranks[-1] for kind in kinds], "f4"),
            row_keys(cells),
        )


def _lines(scores: Scores) -> np.ndarray:
    return np.column_stack([*scores.parts, scores.total])


def _narrowing(first: Transform, values: np.ndarray, width: int) -> list[Transform]:
    return [first, narrowed(first(values), width)] if values.shape[1] > width else [first]


def _through(steps: list[Transform], values: np.ndarray) -> np.ndarray:
    for step in steps:
        values = step(values)
    return values
