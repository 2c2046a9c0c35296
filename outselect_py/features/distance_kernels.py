"""The compiled loops over pairs of points. They call each other, so they share a file."""

from typing import NamedTuple

import numpy as np

from odm.jit import kernel
from outselect_py.features.points import Points

QUERIES_AT_ONCE = 8
TILE = 512  # candidates whose coordinates stay in cache while those queries pass over them


class Batch(NamedTuple):
    """Groups of query points, each with the candidate points that it is compared with."""

    queries: np.ndarray
    query_starts: np.ndarray
    candidates: np.ndarray
    candidate_starts: np.ndarray
    weights: np.ndarray  # how many rows each candidate stands for


@kernel
def _by_column(points: Points, chosen: np.ndarray) -> np.ndarray:
    """Coordinates with one row per column, padded with zeros to a multiple of four columns."""
    n_columns = points.table.shape[1]
    columns = np.zeros(((n_columns + 3) // 4 * 4, len(chosen)))
    for j in range(len(chosen)):
        row = points.table[points.rows[chosen[j]]]
        for c in range(n_columns):
            columns[c, j] = row[c]
    for c in range(n_columns):
        column, centre, spread = columns[c], points.centre[c], points.spread[c]
        for j in range(len(column)):
            column[j] = (column[j] - centre) / spread
    return columns


@kernel
def _squared_distances(
    queries: np.ndarray, first: int, candidates: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` for the queries from `first` on, summing the columns strictly in order."""
    n_candidates = np.uint64(candidates.shape[1])
    for tile in range(0, candidates.shape[1], TILE):
        start = np.uint64(tile)  # unsigned indices let the innermost loop vectorise
        stop = min(start + np.uint64(TILE), n_candidates)
        for q in range(min(len(out), queries.shape[1] - first)):
            for j in range(start, stop):
                out[q, j] = 0.0
            for c in range(0, len(candidates), 4):
                x0, x1 = queries[c, first + q], queries[c + 1, first + q]
                x2, x3 = queries[c + 2, first + q], queries[c + 3, first + q]
                for j in range(start, stop):
                    d0, d1 = candidates[c, j] - x0, candidates[c + 1, j] - x1
                    d2, d3 = candidates[c + 2, j] - x2, candidates[c + 3, j] - x3
                    out[q, j] = out[q, j] + d0 * d0 + d1 * d1 + d2 * d2 + d3 * d3


@kernel
def _upper_bound(squared: np.ndarray, wanted: int, minima: np.ndarray) -> float:
    """A value with at least `wanted` of `squared` at or below it, and not many more."""
    if len(squared) <= wanted:
        return np.inf
    width = min(len(minima), len(squared))
    for j in range(width):
        minima[j] = squared[j]
    for start in range(width, len(squared), width):
        stretch = squared[start : start + width]
        for j in range(len(stretch)):
            minima[j] = stretch[j] if stretch[j] < minima[j] else minima[j]
    # Non-negative floats order as their bits do, so this bisects on a logarithmic scale.
    bits = minima.view(np.int64)
    low, high = 0, 0
    for j in range(width):
        high = max(high, bits[j])
    step = 1 << 52
    for _ in range(24):
        middle = max(high - step, low + (high - low) // 2)
        step = min(2 * step, 1 << 61)
        count = 0
        for j in range(width):
            count += bits[j] <= middle
        if count < wanted:
            low = middle
        else:
            high = middle
            if count <= wanted + wanted // 16 + 1:
                break
    bits[0] = high
    return minima[0]


@kernel
def _within(squared: np.ndarray, limit: float, found: np.ndarray) -> int:
    """List the positions at or below `limit`, and return how many there are."""
    count = np.uint64(0)
    for tile in range(0, len(squared), 64):
        start, stop = np.uint64(tile), np.uint64(min(tile + 64, len(squared)))
        hits = 0
        for j in range(start, stop):
            hits += squared[j] <= limit
        if hits:
            for j in range(start, stop):
                found[count] = j
                count += np.uint64(squared[j] <= limit)
    return np.int64(count)  # type: ignore[return-value]


@kernel
def _sort_into(
    squared: np.ndarray, found: np.ndarray, keys: np.ndarray, order: np.ndarray, work: np.ndarray
) -> None:
    """Sort the found positions by distance: into even buckets first, then by insertion."""
    count = len(found)
    largest = 1e-300
    for j in range(count):
        largest = max(largest, squared[found[j]])
    n_buckets = min(4 * count, len(work) - 2)
    scale = n_buckets / largest
    for b in range(n_buckets + 2):
        work[b] = 0
    for j in range(count):
        work[np.uint32(squared[found[j]] * scale) + np.uint32(1)] += 1
    total = 0
    for b in range(n_buckets + 1):
        total += work[b]
        work[b] = total
    for j in range(count):
        key = squared[found[j]]
        bucket = np.uint32(key * scale)
        keys[work[bucket]], order[work[bucket]] = key, found[j]
        work[bucket] += 1
    one = np.uint64(1)
    for j in range(1, count):
        if keys[j] < keys[j - 1]:
            key, position, slot = keys[j], order[j], np.uint64(j)
            while slot and keys[slot - one] > key:
                keys[slot], order[slot] = keys[slot - one], order[slot - one]
                slot -= one
            keys[slot], order[slot] = key, position


@kernel
def find_nearest(
    points: Points,
    batch: Batch,
    n_rows: int,
    tie: float,
    starts: np.ndarray,
    nearest: np.ndarray,
    nearest_squared: np.ndarray,
) -> bool:
    """List each query's nearest candidates until they hold `n_rows` rows, then those that tie.

    `nearest` receives positions in `batch.candidates`. Returns False if it is too short.
    """
    minima = np.empty(max(64, 4 * n_rows))
    work = np.empty(8 * n_rows + 64, dtype=np.uint32)
    end = 0
    for group in range(len(batch.query_starts) - 1):
        first_query, offset = batch.query_starts[group], batch.candidate_starts[group]
        queries = _by_column(points, batch.queries[first_query : batch.query_starts[group + 1]])
        chosen = batch.candidates[offset : batch.candidate_starts[group + 1]]
        weights = batch.weights[offset : offset + len(chosen)]
        candidates = _by_column(points, chosen)
        lightest = np.inf
        for weight in weights:
            lightest = min(lightest, weight)
        wanted = int(np.ceil(n_rows / lightest))
        distances = np.empty((QUERIES_AT_ONCE, len(chosen)))
        found = np.empty(len(chosen) + 1, dtype=np.uint32)
        order = np.empty(len(chosen), dtype=np.uint32)
        keys = np.empty(len(chosen))
        for q in range(queries.shape[1]):
            if q % QUERIES_AT_ONCE == 0:
                _squared_distances(queries, q, candidates, distances)
            squared = distances[q % QUERIES_AT_ONCE]
            limit = _upper_bound(squared, wanted, minima[: max(64, 4 * wanted)]) * (1 + tie)
            count = _within(squared, limit, found)
            if end + count > len(nearest):
                return False
            _sort_into(squared, found[:count], keys, order, work)
            held = 0.0
            for j in range(count):
                if keys[j] > limit:
                    break
                if held < n_rows <= held + weights[order[j]]:
                    limit = keys[j] * (1 + tie)
                held += weights[order[j]]
                nearest[np.uint64(end)] = offset + order[j]
                nearest_squared[np.uint64(end)] = keys[j]
                end += 1
            starts[first_query + q + 1] = end
    return True


@kernel
def _root(parents: np.ndarray, point: int | np.int64) -> int:
    while parents[point] != point:
        parents[point] = parents[parents[point]]
        point = parents[point]
    return int(point)


@kernel
def link_edges(starts: np.ndarray, targets: np.ndarray, parents: np.ndarray) -> None:
    """Join the ends of every edge of a sparse graph, in a union-find forest."""
    for source in range(len(parents)):
        for target in targets[starts[source] : starts[source + 1]]:
            first, second = _root(parents, source), _root(parents, np.int64(target))
            parents[max(first, second)] = min(first, second)


@kernel
def link_within(
    points: Points, batch: Batch, limit: float, is_core: np.ndarray, parents: np.ndarray
) -> None:
    """Join core queries to the candidates within the squared `limit`, in a union-find forest.

    The candidates are core points, and a tree's root is its first point. A query that is not
    core gets as its parent the first root in reach, so those queries must come last.
    """
    for group in range(len(batch.query_starts) - 1):
        asking = batch.queries[batch.query_starts[group] : batch.query_starts[group + 1]]
        chosen = batch.candidates[batch.candidate_starts[group] : batch.candidate_starts[group + 1]]
        # Most pairs in reach are in one tree already, and the roots last seen rule them out.
        seen = np.empty(len(chosen), dtype=np.int64)
        for j in range(len(chosen)):
            seen[j] = _root(parents, chosen[j])
        queries, candidates = _by_column(points, asking), _by_column(points, chosen)
        distances = np.empty((QUERIES_AT_ONCE, len(chosen)))
        found = np.empty(len(chosen) + 1, dtype=np.uint32)
        for q in range(len(asking)):
            if q % QUERIES_AT_ONCE == 0:
                _squared_distances(queries, q, candidates, distances)
            point, squared = asking[q], distances[q % QUERIES_AT_ONCE]
            root = _root(parents, point) if is_core[point] else len(parents)
            for j in range(len(squared)):
                squared[j] = np.inf if seen[j] == root else squared[j]
            for j in found[: _within(squared, limit, found)]:
                other = _root(parents, chosen[j])
                if is_core[point] and other != root:
                    parents[max(root, other)] = min(root, other)
                root = min(root, other)
                seen[j] = _root(parents, other)
            if root < len(parents):
                parents[point] = root
