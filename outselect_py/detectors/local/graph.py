"""Each distinct row's nearest rows. All that tie with the last one count, as the papers define."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.utils import check_array

from outselect_py.detectors.drawing import distinct, row_keys
from outselect_py.detectors.nearest import Neighbourhood
from outselect_py.threads import blocks, in_threads

TIE = 1 + 1e-12  # Sums of the same squares differ by less, in whatever order they are added.
NEAREST = 1e-100  # Closer rows count as this far apart, so that no density is infinite.


@dataclass(frozen=True, eq=False)
class Links:
    """From each of `n_rows` rows to some fitted rows. A search gives them by row, nearest first."""

    n_rows: int
    rows: np.ndarray
    others: np.ndarray
    distances: np.ndarray

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.rows, minlength=self.n_rows)

    @cached_property
    def starts(self) -> np.ndarray:
        return self.counts.cumsum() - self.counts

    @property
    def radii(self) -> np.ndarray:
        return self.distances[self.starts + self.counts - 1]

    def total(self, values: np.ndarray) -> np.ndarray:
        """For each row, from a value per link."""
        return np.bincount(self.rows, values, self.n_rows)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.total(values) / self.counts

    def nearest(self, k: int) -> "Links":
        return self.keep(self.distances <= self.distances[self.starts + k - 1][self.rows] * TIE)

    def keep(self, is_kept: np.ndarray) -> "Links":
        return Links(self.n_rows, self.rows[is_kept], self.others[is_kept], self.distances[is_kept])


def nearest_links(fitted: Neighbourhood, X: np.ndarray, k: int, is_own: bool = False) -> Links:
    """With `is_own`, `X` holds the fitted points, and none is its own neighbour."""
    index, n_points, k = fitted.index, len(fitted.points), k + is_own

    def search(block: slice) -> list[tuple[np.ndarray, ...]]:
        rows, wanted = np.arange(block.start, block.stop), k + 1
        parts: list[tuple[np.ndarray, ...]] = []
        while len(rows):
            distances, found = index.query(X[rows], wanted)
            is_near = distances <= distances[:, [k - 1]] * TIE
            has_more = is_near[:, -1] & (wanted < n_points)
            is_near &= ~has_more[:, None] & ((found != rows[:, None]) | (not is_own))
            parts.append((rows.repeat(is_near.sum(axis=1)), found[is_near], distances[is_near]))
            rows, wanted = rows[has_more], 2 * wanted
        return parts

    return _joined(len(X), in_threads(search, blocks(len(X), 16 * k)))


def reverse_links(points: np.ndarray, radii: np.ndarray, X: np.ndarray) -> Links:
    """To the fitted points that would have each row of `X` among their neighbours."""

    def search(block: slice) -> list[tuple[np.ndarray, ...]]:
        distances = cdist(X[block], points)
        rows, others = np.nonzero(distances <= radii * TIE)
        return [(rows + block.start, others, distances[rows, others])]

    return _joined(len(X), [*map(search, blocks(len(X), len(points)))])


def _joined(n_rows: int, found: list[list[tuple[np.ndarray, ...]]]) -> Links:
    parts = (part for parts in found for part in parts)
    rows, others, distances = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(rows, kind="stable")
    return Links(n_rows, rows[order], others[order], distances[order].clip(min=NEAREST))


class NeighbourGraph:
    """One exact search, for any number of detectors. Copies of a row count as one row."""

    fitted: Neighbourhood
    k: int
    links: Links

    def __init__(self, X: np.ndarray, n_neighbors: int = 20) -> None:
        X = check_array(X, dtype=float)
        rows, self.codes = distinct(row_keys(X))
        if not isinstance(n_neighbors, Integral) or n_neighbors < 2:
            raise ValueError(f"n_neighbors is a whole number of 2 or more, not {n_neighbors!r}.")
        if len(rows) < 3:
            raise ValueError(f"Neighbours need at least 3 distinct rows, and X has {len(rows)}.")
        self.fitted, self.k = Neighbourhood(X[rows]), min(int(n_neighbors), len(rows) - 1)
        self.links = nearest_links(self.fitted, self.fitted.points, self.k, is_own=True)
