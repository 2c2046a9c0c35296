"""Exact nearest-observer searches."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils import check_array

from odm import _kernels
from odm._checks import check_choice, check_magnitude
from odm._kernels import BLOCK_ROWS, MAX_LEVELS, Search, Tree
from odm._lanes import LANES
from odm.jit import kernel

METRICS = ("euclidean", "manhattan")
_CHUNK_CELLS = 1 << 16


def chunks(n_rows: int, width: int) -> Iterator[slice]:
    """Cut rows into runs small enough to copy and still stay in the processor's cache."""
    step = max(256, _CHUNK_CELLS // width)
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def kernel_array(values: np.ndarray) -> np.ndarray:
    """Give rows the one array type that the kernels are compiled for."""
    return np.require(values, np.float64, ["C", "W", "A", "E"])


def build_tree(points: np.ndarray, count: int, metric: str) -> Tree:
    """Index the first `count` points, with room for the others. The tree shares `points`."""
    tree = _build_tree(points, count, metric, np.float32)
    return _build_tree(points, count, metric, np.float64) if _is_blurred(tree) else tree


def _is_blurred(tree: Tree) -> bool:
    """Whether rounding hides the gaps inside many leaves, as in a tight cluster very far out.

    Searches would still be exact, but would check every observer in that cluster.
    """
    pairs = tree.points[tree.children[tree.is_leaf & (tree.sizes > 1), :2]]
    gaps = np.abs(pairs[:, 0] - pairs[:, 1]).sum(axis=1)
    margins = 8 * tree.epsilon * np.abs(pairs[:, 0] - tree.origin).sum(axis=1)
    return int(np.count_nonzero((gaps > 0) & (gaps < margins))) > max(2, len(pairs) // 16)


def _build_tree(points: np.ndarray, count: int, metric: str, dtype: type[np.floating]) -> Tree:
    capacity, n_columns = points.shape
    n_leaves = 2 * capacity // LANES + 2  # a split leaves nodes half full
    n_nodes = n_leaves + 8 * n_leaves // LANES + 2 * MAX_LEVELS
    sample = points[: count : 1 + count // 16]
    origin = np.sort(sample, axis=0)[len(sample) // 2]
    extents = np.sort(np.abs(sample - origin).max(axis=1))
    extent = float(extents[len(extents) // 2] or extents[-1] or 1)
    tree = Tree(
        points=points,
        planes=_aligned_planes(n_nodes, n_columns, dtype),
        children=np.zeros((n_nodes, LANES), np.int64),
        sizes=np.zeros(n_nodes, np.int64),
        is_leaf=np.zeros(n_nodes, np.bool_),
        node_places=np.zeros(n_nodes, np.int64),
        point_places=np.zeros(capacity, np.int64),
        state=np.zeros(3, np.int64),
        split_space=(np.empty((LANES, n_columns)), np.arange(LANES), np.arange(LANES)),
        origin=origin,
        scale=1 / max(extent, 1e-150),
        epsilon=float(np.finfo(dtype).eps),
        manhattan=metric == "manhattan",
    )
    _kernels.build(tree, np.arange(count), LANES if count == capacity else LANES * 7 // 8)
    return tree


def _aligned_planes(n_nodes: int, n_columns: int, dtype: type[np.floating]) -> np.ndarray:
    """A vector load that straddles two cache lines costs double."""
    size = n_nodes * n_columns * LANES
    memory = np.zeros(size + 16, dtype)
    start = -memory.ctypes.data % 64 // memory.itemsize
    return memory[start : start + size].reshape(n_nodes, n_columns, LANES)


def new_search(tree: Tree, wanted: int = 1) -> Search:
    n_nodes, n_columns, _ = tree.planes.shape
    return Search(
        queries=np.empty((BLOCK_ROWS, n_columns), tree.planes.dtype),
        leaf_gaps=np.empty((BLOCK_ROWS, n_nodes), np.float32),
        state=np.zeros(4, np.int64),
        gaps=_aligned_planes(1, MAX_LEVELS, np.float32)[0],
        path=np.empty(MAX_LEVELS, np.int64),
        found=np.empty(wanted + 1, np.int64),
        distances=np.empty(wanted + 1),
    )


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
        observers = check_array(observers, dtype=np.float64, copy=True, input_name="observers")
        check_magnitude(observers)
        self._arguments = observers, metric, populations, spreads
        count, self._n_columns = observers.shape
        if spreads is not None:  # one more coordinate, in which every row is zero
            observers = np.column_stack([observers, spreads])
        self._tree = build_tree(kernel_array(observers), count, metric)
        self._weights = np.array(np.ones(count) if populations is None else populations, np.int64)
        if self._weights.shape != (count,) or self._weights.min() < 1:
            raise ValueError("populations must hold a count of at least 1 for each observer.")
        self._n_rows = int(self._weights.sum())

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), self._arguments  # the tree is large, and soon rebuilt

    def query(self, X: np.ndarray, k: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Return distances and observers, nearest first, with a line for each row of `X`.

        Lines have `k` places, or one for each observer if those are fewer. Places that a row
        does not need hold infinity and -1.
        """
        n_columns = self._n_columns
        if X.ndim != 2 or X.shape[1] != n_columns or k < 1:
            raise ValueError(
                f"Cannot find {k} neighbours of rows of shape {X.shape}. "
                f"Pass k of at least 1, and a table with the observers' {n_columns} columns."
            )
        shape = len(X), min(k, len(self._weights))
        distances, found = np.full(shape, np.inf), np.full(shape, -1, np.int64)
        search = new_search(self._tree, k)
        for chunk in chunks(*X.shape):
            rows = np.zeros((chunk.stop - chunk.start, self._tree.points.shape[1]))
            rows[:, :n_columns] = X[chunk]
            check_magnitude(rows)
            results = found[chunk], distances[chunk]
            _kernels.nearest(self._tree, search, rows, self._weights, int(k), *results)
        return distances, found

    def distance_to_rows(
        self, X: np.ndarray, k: int, own: np.ndarray | None = None, *, mean: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean or largest distance to the nearest `k` rows, and their observers as in `query`.

        `own` names the observer that holds each row, which then stands for one row fewer.
        """
        if k + (own is not None) > self._n_rows:
            raise ValueError(f"The observers stand for too few rows to find {k} neighbours.")
        distances, found = self.query(X, k + (own is not None))
        holders = np.full(len(X), -1) if own is None else own
        return _summarise(distances, found, self._weights, holders, k, mean), found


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
