"""Which columns set a whole row apart, and which rows form a group."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from sklearn.metrics import euclidean_distances

from odm import ObserverIndex
from outselect_py.detectors.sample import Sample
from outselect_py.detectors.screening import lowest
from outselect_py.detectors.wording import usual_cells
from outselect_py.threads import blocks

SHOWN_ROWS = 1_024
NORMAL_SHARE = 0.85
NEIGHBOURS = 10
SMALLEST_PART = 0.25  # of the leading column's
GROUP_SHARE, GROUP_ROWS = 0.05, 30
LARGEST_GROUP = 0.4
GROUP_COLUMNS = 3
LEAST_GAP, GAP_RATIO = 1.0, 1.3  # in robust deviations, and in distances within the group


class Group(NamedTuple):
    """Rows that are like each other and unlike the rest."""

    share: float
    description: str
    members: np.ndarray
    """Their places among the sampled rows."""
    reach: float
    """How far from the nearest member a row may be, to belong."""


class NormalRows:
    """A sample of the table, to compare rows with. `scores` are those of the row detectors."""

    def __init__(self, sample: Sample, scores: np.ndarray) -> None:
        rows = sample.rows[:SHOWN_ROWS]
        self.shown, self.scores, self.n_rows = sample.table.excerpt(rows), scores[rows], len(scores)
        self.transform = sample.transform("asinh")
        self.points = self.transform(sample.values[:SHOWN_ROWS])
        self.normal = np.flatnonzero(lowest(self.scores, NORMAL_SHARE))

    def compare(self, values: np.ndarray, top: int) -> list[tuple[list[int], np.ndarray]]:
        """For each row, the normal rows most like it, and the columns in which it differs most.

        Comparing with those, and not with the whole table, also finds a value that is ordinary
        alone but does not fit the rest of its row.
        """
        found: list[tuple[list[int], np.ndarray]] = []
        index = ObserverIndex(self.points[self.normal])
        for rows in blocks(len(values), NEIGHBOURS * values.shape[1]):
            points = self.transform(values[rows])
            nearest = self.normal[index.query(points, NEIGHBOURS)[1]]
            squares = ((points[:, None] - self.points[nearest]) ** 2).mean(axis=1)
            found += zip(self._leading_columns(squares, top), nearest, strict=True)
        return found

    def _leading_columns(self, squares: np.ndarray, top: int) -> list[list[int]]:
        columns, starts = np.unique(self.shown.encoder.origins, return_index=True)
        parts = np.add.reduceat(squares, starts, axis=1)
        order = np.argsort(-parts, axis=1, kind="stable")[:, :top]
        ranked = np.take_along_axis(parts, order, axis=1)
        matters = ranked > SMALLEST_PART * ranked[:, :1]
        return [columns[best[kept]].tolist() for best, kept in zip(order, matters, strict=True)]

    @cached_property
    def groups(self) -> list[Group]:
        """The dense clusters of at least 5% and 30 rows that score above nearly all the rest."""
        from sklearn.cluster import HDBSCAN

        n = len(self.points)
        least = max(GROUP_SHARE, GROUP_ROWS / self.n_rows)
        # A sample may hold fewer than its share of a group.
        size = int(np.ceil(least * n - np.sqrt(least * n * (1 - n / self.n_rows))))
        if size > LARGEST_GROUP * n:
            return []
        distances = euclidean_distances(self.points)
        distances = (distances + distances.T) / 2
        model = HDBSCAN(size, min_samples=NEIGHBOURS, metric="precomputed", copy=True)
        labels = model.fit_predict(distances)
        groups: list[Group] = []
        np.fill_diagonal(distances, np.inf)
        sizes = np.bincount(labels + 1)[1:]
        is_rest = np.isin(labels, np.flatnonzero(sizes > LARGEST_GROUP * n))
        for label in np.argsort([np.median(self.scores[labels == k]) for k in range(len(sizes))]):
            members = np.flatnonzero(labels == label)
            is_high = is_rest.sum() > LARGEST_GROUP * n and (
                np.quantile(self.scores[members], 0.2) > np.quantile(self.scores[is_rest], 0.98)
            )
            if is_high and len(members) <= LARGEST_GROUP * n and _is_apart(distances, members):
                gaps = distances[np.ix_(members, members)].min(axis=1)
                reach = 2.5 * np.quantile(gaps, 0.9) + 1e-6
                text = self._describe(members, np.flatnonzero(is_rest))
                groups.insert(0, Group(len(members) / n, text, members, reach))
            else:
                is_rest[members] = True
        return groups

    def _describe(self, members: np.ndarray, rest: np.ndarray) -> str:
        apart = np.median(self.points[members], axis=0) - np.median(self.points[rest], axis=0)

        def usual(column: int, rows: np.ndarray) -> str:
            is_empty = np.isnan(self.shown.cells[rows, column]).mean() > 0.5
            return "mostly missing" if is_empty else usual_cells(self.shown, column, rows)

        traits = [
            f"{self.shown.encoder.columns[c].name} is {usual(c, members)} "
            f"(elsewhere {usual(c, rest)})"
            for c in self._leading_columns(apart[None] ** 2 + 1e-12, GROUP_COLUMNS)[0]
        ]
        share = len(members) / len(self.points)
        about = "About " if len(self.points) < self.n_rows else ""
        count = f"{about}{round(share * self.n_rows):,} rows ({share:.0%})"
        return f"{count} form a group: {'; '.join(traits)}."

    def in_a_group(self, values: np.ndarray, scores: np.ndarray | float) -> np.ndarray:
        belongs = np.zeros(len(values), bool)
        rows = np.flatnonzero(belongs | (scores >= np.median(self.scores)))
        for group in self.groups:
            index = ObserverIndex(self.points[group.members])
            for part in blocks(len(rows), values.shape[1]):
                gaps = index.kth_distance(self.transform(values[rows[part]]), 1)
                belongs[rows[part]] |= gaps <= group.reach
        return belongs


def _is_apart(distances: np.ndarray, members: np.ndarray) -> bool:
    """Whether there is a gap around the cluster. A stretch of a long tail has none."""
    inside, outside = distances[np.ix_(members, members)], np.delete(distances[members], members, 1)
    within, across = (
        np.sort(part, axis=1)[:, min(NEIGHBOURS, len(members) - 2)] for part in (inside, outside)
    )
    return bool(np.quantile(across, 0.1) > max(LEAST_GAP, GAP_RATIO * np.median(within)))
