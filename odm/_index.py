"""The one neighbour search. It walks a tree or scans all pairs, whichever is the quicker."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from odm import _kernels
from odm._checks import check_choice, check_magnitude
from odm._tree import build_tree, new_walk
from odm.jit import kernel
from odm.scan import Cloud, as_cloud, kth_squares, one_group, scan

METRICS = ("euclidean", "manhattan")
_CHUNK_CELLS = 1 << 16
_ALWAYS_SCANNED = 1_024


def chunks(n_rows: int, width: int) -> Iterator[slice]:
    """Cut rows into runs small enough to copy and still stay in the processor's cache."""
    step = max(256, _CHUNK_CELLS // width)
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


class ObserverIndex:
    """Finds the observers nearest to rows. Threads may share one index.

    With `populations`, a search stops once the observers found stand for `k` rows. With
    `spreads` too, a Euclidean distance `d` becomes `hypot(d, spread)`: the root mean square
    distance to the observer's rows.
    """

    def __init__(
        self,
        observers: np.ndarray,
        metric: str = "euclidean",
        populations: np.ndarray | None = None,
        spreads: np.ndarray | None = None,
    ) -> None:
        check_choice("metric", metric, METRICS)
        observers = np.array(observers, np.float64, order="C")
        if observers.ndim != 2 or not observers.size:
            raise ValueError(
                f"Expected observers in rows, not an array of shape {observers.shape}."
            )
        check_magnitude(observers)
        self._arguments = observers, metric, populations, spreads
        count, self._n_columns = observers.shape
        # A spread is one more coordinate, in which every row is zero.
        self._points = observers if spreads is None else np.column_stack([observers, spreads])
        self._weights = np.array(np.ones(count) if populations is None else populations, np.int64)
        if self._weights.shape != (count,) or self._weights.min() < 1:
            raise ValueError("populations must hold a count of at least 1 for each observer.")
        self._metric, self._n_rows = metric, int(self._weights.sum())

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), self._arguments  # the rest is large, and soon rebuilt

    @cached_property
    def _tree(self) -> _kernels.Tree:
        return build_tree(self._points, len(self._points), self._metric)

    @cached_property
    def _cloud(self) -> Cloud:
        return as_cloud(self._points)

    def _scans(self, k: int) -> bool:
        """A tree pays for each neighbour that it finds, and rules out little in many columns."""
        count, n_columns = self._points.shape
        is_plain = self._metric == "euclidean" and self._n_rows == count
        return is_plain and count <= max(_ALWAYS_SCANNED, 10 * n_columns * k**1.5)

    def query(self, X: np.ndarray, k: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Return distances and observers, nearest first, with a line for each row of `X`.

        Lines have `k` places, or one for each observer if those are fewer. Places that a row
        does not need hold infinity and -1.
        """
        shape = len(X), max(0, min(k, len(self._weights)))
        distances, found = np.empty(shape), np.empty(shape, np.int64)
        fill = self._scan if self._scans(k) else self._walk
        for chunk, rows in self._chunks(X, k):
            fill(rows, int(k), found[chunk], distances[chunk])
        return distances, found

    def mean_distance(
        self, X: np.ndarray, k: int, own: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean distance to the nearest `k` rows, and their observers as in `query`.

        `own` names the observer that holds each row, which then stands for one row fewer, or is -1.
        """
        self._require_rows(k + (own is not None))
        distances, found = self.query(X, k + (own is not None))
        holders = np.full(len(X), -1) if own is None else own
        return _summarise(distances, found, self._weights, holders, k, True), found

    def kth_distance(self, X: np.ndarray, k: int, own: np.ndarray | None = None) -> np.ndarray:
        """The distance to the k-th nearest row. `own` is as in `mean_distance`."""
        self._require_rows(k + (own is not None))
        if own is not None or not self._scans(k):
            holders = np.full(len(X), -1) if own is None else own
            found = self.query(X, k + (own is not None))
            return _summarise(*found, self._weights, holders, k, False)
        squares = np.empty(len(X))
        for chunk, rows in self._chunks(X, 1):
            squares[chunk] = kth_squares(as_cloud(rows, self._cloud), self._cloud, int(k))
        return np.sqrt(squares)

    def _require_rows(self, count: int) -> None:
        if count > self._n_rows:
            raise ValueError(f"The observers stand for too few rows to find {count} of them.")

    def _chunks(self, X: np.ndarray, k: int) -> Iterator[tuple[slice, np.ndarray]]:
        n_columns = self._n_columns
        if X.ndim != 2 or X.shape[1] != n_columns or k < 1:
            raise ValueError(
                f"Cannot find {k} neighbours of rows of shape {X.shape}. "
                f"Pass k of at least 1, and a table with the observers' {n_columns} columns."
            )
        for chunk in chunks(len(X), max(n_columns, k)):
            rows = np.zeros((chunk.stop - chunk.start, self._points.shape[1]))
            rows[:, :n_columns] = X[chunk]
            check_magnitude(rows)
            yield chunk, rows

    def _walk(self, rows: np.ndarray, k: int, found: np.ndarray, distances: np.ndarray) -> None:
        found[:], distances[:], walk = -1, np.inf, new_walk(self._tree, k)
        _kernels.nearest(self._tree, walk, rows, self._weights, k, found, distances)

    def _scan(self, rows: np.ndarray, k: int, found: np.ndarray, distances: np.ndarray) -> None:
        count = len(self._points)
        batch = one_group(np.arange(len(rows)), np.arange(count), np.ones(count))
        lists = scan(as_cloud(rows, self._cloud), self._cloud, batch, k)
        found[:] = lists.positions.reshape(found.shape)
        np.sqrt(lists.squared.reshape(found.shape), out=distances)


@kernel
def _summarise(
    distances: np.ndarray,
    found: np.ndarray,
    populations: np.ndarray,
    own: np.ndarray,
    k: int,
    mean: bool,
) -> np.ndarray:
    """Reduce each row's observers to a score, with one row fewer in the observer `own[row]`."""
    scores = np.zeros(len(found))
    for row in range(len(found)):
        missing, rank = k, 0
        while missing:
            observer = found[row, rank]
            taken = min(populations[observer] - (observer == own[row]), missing)
            if mean:
                scores[row] += distances[row, rank] * taken / k
            else:
                scores[row] = distances[row, rank]
            missing, rank = missing - taken, rank + 1
    return scores
