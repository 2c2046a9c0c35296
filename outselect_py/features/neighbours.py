"""Neighbourhoods of weighted points, in which rows that tie share the last places."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from odm import ObserverIndex
from odm.jit import kernel
from odm.scan import Batch, Cloud, as_cloud, one_group, scan
from outselect_py.features.points import LONG, TIE, Points
from outselect_py.threads import blocks, in_threads, serial_libraries

Result = TypeVar("Result")

QUERIES_PER_BATCH = 512


class Neighbourhoods(NamedTuple):
    """Ragged lists, nearest first. List i is starts[i]:starts[i + 1], and holds its own query."""

    queries: np.ndarray
    starts: np.ndarray
    positions: np.ndarray  # in the batch's candidates
    squared: np.ndarray
    batch: Batch
    n_points: int

    def squared_radius(self, k: int) -> np.ndarray:
        """The squared distance from each query to the k-th nearest other row."""
        return self.squared[_kth(self.starts, self.positions, self.batch.weights, k)]

    def links(self, k: int, *, only_last: bool = False) -> csr_array:
        """How many of each query's k nearest other rows lie at each point.

        Rows that tie for the last places share them equally. `only_last` keeps just those.
        """
        last = _kth(self.starts, self.positions, self.batch.weights, k)
        arrays = _share_places(
            self.starts, self.positions, self.squared, self.batch, last, k, only_last
        )
        return csr_array(arrays, shape=(len(self.queries), self.n_points))


@kernel
def _kth(starts: np.ndarray, positions: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    last = np.empty(len(starts) - 1, dtype=np.int64)
    for q in range(len(last)):
        held = 0.0
        for entry in range(np.uint64(starts[q]), np.uint64(starts[q + 1])):
            held += weights[positions[entry]]
            if held > k:
                break
        last[q] = entry
    return last


@kernel
def _share_places(
    starts: np.ndarray,
    positions: np.ndarray,
    squared: np.ndarray,
    batch: Batch,
    last: np.ndarray,
    k: int,
    only_last: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    tied = np.empty((len(last), 2), dtype=np.int64)
    size = 0
    for q in range(len(last)):
        low, high = last[q], last[q] + 1
        while low > starts[q] and squared[low - 1] >= squared[last[q]] * (1 - TIE):
            low -= 1
        while high < starts[q + 1] and squared[high] <= squared[last[q]] * (1 + TIE):
            high += 1
        tied[q, 0], tied[q, 1] = low, high
        size += high - (low if only_last else starts[q])
    shares, targets = np.empty(size), np.empty(size, dtype=np.int32)
    ends = np.zeros(len(starts), dtype=np.int32)
    end = np.uint64(0)
    for q in range(len(last)):
        nearer, tying = 0.0, 0.0
        first_tied = end
        for entry in range(np.uint64(starts[q]), np.uint64(tied[q, 1])):
            target = batch.candidates[positions[entry]]
            rows = batch.weights[positions[entry]] - (target == batch.queries[q])
            is_nearer = entry < np.uint64(tied[q, 0])
            if rows > 0 and not (is_nearer and only_last):
                shares[end], targets[end] = rows, target
                end += np.uint64(1)
            if is_nearer:
                nearer += rows
                first_tied = end
            else:
                tying += rows
        for entry in range(first_tied, end):
            shares[entry] *= (k - nearer) / tying
        ends[q + 1] = end
    return shares[:end], targets[:end], ends


def weighted_sums(links: csr_array, values: np.ndarray) -> np.ndarray:
    """`links @ values`, without widening all of `values` if it has single precision."""
    return _weighted_sums(links.indptr, links.indices, links.data, values)


@kernel
def _weighted_sums(
    starts: np.ndarray, targets: np.ndarray, weights: np.ndarray, values: np.ndarray
) -> np.ndarray:
    sums = np.zeros((len(starts) - 1, values.shape[1]))
    for q in range(len(sums)):
        for column in range(values.shape[1]):
            total = 0.0
            for link in range(np.uint64(starts[q]), np.uint64(starts[q + 1])):
                total += weights[link] * values[np.uint32(targets[link]), column]
            sums[q, column] = total
    return sums


class Coordinates:
    """Scaled points as the scan takes them. Those of a long table are made batch by batch."""

    def __init__(self, points: Points) -> None:
        self.points = points
        self.whole = as_cloud(points.take()) if len(points.rows) <= LONG else None

    def of(self, batch: Batch) -> tuple[Cloud, Batch]:
        """A cloud, and the batch with its points numbered as they are there."""
        if self.whole is not None:
            return self.whole, batch
        places, used = pd.factorize(np.concatenate([batch.candidates, batch.queries]))
        candidates, queries = np.split(places, [len(batch.candidates)])
        placed = batch._replace(queries=queries, candidates=candidates)
        return as_cloud(self.points.take(used)), placed


class Search:
    """Compares every query with every point, so it is exact in any number of dimensions."""

    def thorough(self) -> "Search | None":
        """A slower search that misses fewer neighbours, if this one misses any."""
        return None

    def parts(self, queries: np.ndarray) -> list[np.ndarray]:
        """Cut the queries into the parts that are searched together."""
        return np.array_split(queries, -(-len(queries) // QUERIES_PER_BATCH))

    def batch(self, queries: np.ndarray, counts: np.ndarray, *, wide: bool) -> Batch:
        """Pair one part with its candidates. Points with a count of 0 are left out.

        Only if `wide` may a candidate stand in for other points than itself.
        """
        candidates = np.flatnonzero(counts)
        return one_group(queries, candidates, counts[candidates])

    def visit(
        self,
        points: Points,
        k: int,
        use: Callable[[Neighbourhoods], Result],
        *,
        queries: np.ndarray | None = None,
        tie: float = TIE,
        wide: bool = True,
    ) -> list[Result]:
        """Hand `use` the k nearest other rows of each part's queries, then let them go."""

        def search(part: np.ndarray) -> Result:
            batch = self.batch(part, points.counts, wide=wide)
            cloud, placed = coordinates.of(batch)
            lists = scan(cloud, cloud, placed, k + 1, tie)
            return use(Neighbourhoods(part, *lists, batch, len(points.rows)))

        coordinates = Coordinates(points)
        queries = np.arange(len(points.rows)) if queries is None else queries
        return in_threads(search, self.parts(queries))

    def squared_radii(self, points: Points, *ranks: int, wide: bool = True) -> np.ndarray:
        """Each point's `squared_radius`, one row for each k in `ranks`."""
        radii = np.empty((len(ranks), len(points.rows)))

        def record(found: Neighbourhoods) -> None:
            radii[:, found.queries] = [found.squared_radius(k) for k in ranks]

        self.visit(points, max(ranks), record, wide=wide)
        return radii

    def graph(self, points: Points, k: int) -> csr_array:
        """Every point's `links`, as a square matrix."""
        size = len(points.rows)
        # The first k links of a point go straight to their place, so a long table's are held once.
        shares, targets = np.zeros((size, k)), np.zeros((size, k), dtype=np.int32)

        def record(found: Neighbourhoods) -> tuple[np.ndarray, ...]:
            links = found.links(k)
            query = np.repeat(np.arange(len(found.queries)), np.diff(links.indptr))
            source, place = found.queries[query], np.arange(links.nnz) - links.indptr[query]
            fits = place < k
            shares[source[fits], place[fits]] = links.data[fits]
            targets[source[fits], place[fits]] = links.indices[fits]
            return links.data[~fits], source[~fits].astype(np.int32), links.indices[~fits]

        parts = self.visit(points, k, record, wide=False)
        starts = np.arange(size + 1, dtype=np.int32) * k
        graph = csr_array((shares.ravel(), targets.ravel(), starts), shape=(size, size))
        graph.eliminate_zeros()
        more, *ends = map(np.concatenate, zip(*parts, strict=True))
        return graph + csr_array((more, ends), shape=graph.shape) if len(more) else graph


def nearest_neighbours(values: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The Euclidean distances to each row's k nearest other rows, and their positions.

    The search is exact. Both arrays have shape (n, k), nearest first and earlier row first.
    """
    values = np.asarray(values, dtype=np.float64)
    if not 1 <= k < len(values):
        raise ValueError(f"k must be from 1 to {len(values) - 1} for {len(values)} rows, not {k}.")
    if not np.abs(values).max() < 1e145:
        raise ValueError("Distances need finite values below 1e145. Encode and scale the table.")
    index, shape = ObserverIndex(values), (len(values), k)
    distances, positions = np.empty(shape), np.empty(shape, dtype=np.int64)

    def search(rows: slice) -> None:
        lengths, found = index.query(values[rows], k + 1)
        is_other = found != np.arange(rows.start, rows.stop)[:, None]
        is_other[is_other.all(axis=1), -1] = False  # earlier twins crowded the row itself out
        distances[rows], positions[rows] = (a[is_other].reshape(-1, k) for a in (lengths, found))

    with serial_libraries():
        in_threads(search, blocks(len(values), max(k, QUERIES_PER_BATCH)))
    return distances, positions
