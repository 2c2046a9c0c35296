"""Exact Euclidean neighbours by comparing every pair, where a tree would rule out too little.

A float32 matrix product gives rough squared distances, which only rule candidates out, with a
margin for rounding. The rest are measured in float64, column by column in order, as R does. So a
result depends neither on the processor nor on the other queries, and the earlier point wins a tie.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.linalg  # noqa: F401 (numba multiplies with SciPy's BLAS, which thread limits must see)

from odm._tree import kernel_array, sample_and_origin
from odm.jit import kernel, subroutine

_EPSILON = float(np.finfo(np.float32).eps)
_EXTENT = 2.0**20  # of the rough points, which leaves float32 room for small gaps and far queries
_CLIP = 1e15  # from there, all candidates lie within the margin of each other
_UNDERFLOW = 1e-30
_BLOCK_CELLS = 1 << 16
_whole: Any = np.int32
_place: Any = np.uint64  # an unsigned index needs no test for a negative one


class Cloud(NamedTuple):
    points: np.ndarray  # (point, column), float64
    rough: np.ndarray  # float32: (point - origin) * scale, then its squared length, then 1
    origin: np.ndarray
    scale: float


class Batch(NamedTuple):
    """Groups of queries, each with the candidates that it is compared with."""

    queries: np.ndarray
    query_starts: np.ndarray
    candidates: np.ndarray
    candidate_starts: np.ndarray
    weights: np.ndarray  # how many rows each candidate stands for


class Lists(NamedTuple):
    """Ragged, nearest first. The list of query i is starts[i]:starts[i + 1]."""

    starts: np.ndarray
    positions: np.ndarray  # in the batch's candidates
    squared: np.ndarray


def as_cloud(points: np.ndarray, like: Cloud | None = None) -> Cloud:
    """Queries must be made `like` the cloud of their candidates."""
    points = kernel_array(points)
    if like is None:
        _, origin = sample_and_origin(points)
        scale = _EXTENT / float(max(points.max(), -points.min(), 1e-100))
    else:
        origin, scale = like.origin, like.scale
    cloud = Cloud(points, np.empty((len(points), len(origin) + 2), np.float32), origin, scale)
    _round(cloud)
    return cloud


def one_group(queries: np.ndarray, candidates: np.ndarray, weights: np.ndarray) -> Batch:
    ends = np.array([0, len(queries)]), np.array([0, len(candidates)])
    return Batch(queries, ends[0], candidates, ends[1], weights)


def scan(asking: Cloud, cloud: Cloud, batch: Batch, n_rows: int, tie: float = -1.0) -> Lists:
    """Each query's nearest candidates, until they hold `n_rows` rows.

    With a `tie` of 0 or more, also those within that share of the last one's squared distance.
    """
    starts = np.zeros(len(batch.queries) + 1, np.int64)
    room = len(batch.queries) * (min(n_rows, len(batch.candidates)) + 16 * (tie >= 0))
    while True:
        lists = Lists(starts, np.empty(room, np.uint32), np.empty(room))
        if _fill_lists(asking, cloud, batch, int(n_rows), tie, lists):
            return lists
        room *= 4


@kernel
def _round(cloud: Cloud) -> None:
    points, rough, origin, scale = cloud
    for point in range(len(points)):
        length = 0.0
        for column in range(len(origin)):
            value = min(max((points[point, column] - origin[column]) * scale, -_CLIP), _CLIP)
            rough[point, column] = value
            length += value * value
        rough[point, -2], rough[point, -1] = length, 1


@kernel
def gathered(rough: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """`rough[chosen]`, without a copy if that is all of it."""
    n_in_place = 0
    for place in range(len(chosen)):
        n_in_place += chosen[place] == place
    if n_in_place == len(chosen):
        return rough[:n_in_place]
    taken = np.empty((len(chosen), rough.shape[1]), np.float32)
    for place in range(len(chosen)):
        source = _place(chosen[place])
        for column in range(rough.shape[1]):
            taken[place, column] = rough[source, column]
    return taken


@kernel
def rough_squares(rough: np.ndarray, queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """For as many of the first queries as suit the cache, a line of squared distances each."""
    width = rough.shape[1]
    size = min(len(queries), max(_BLOCK_CELLS // max(len(candidates), 1), min(4 * width, 256)))
    factors = np.empty((size, width), np.float32)
    for slot in range(size):
        query = _place(queries[slot])
        for column in range(width - 2):
            factors[slot, column] = np.float32(-2) * rough[query, column]
        factors[slot, -2], factors[slot, -1] = 1, rough[query, -2]
    return np.dot(factors, candidates.T)


@subroutine
def with_margin(squared: float, rough: np.ndarray, query: int) -> float:
    """The most that a rough square can be if the true one is `squared`, or the other way round."""
    error = _EPSILON * (rough.shape[1] + 8)
    return (max(squared, 0.0) + 3 * error * rough[query, -2] + _UNDERFLOW) / max(1 - 2 * error, 0.0)


@subroutine
def measure(
    rows: np.ndarray, row: int, points: np.ndarray, chosen: np.ndarray, squared: np.ndarray
) -> None:
    """Fill in the row's squared distances to the chosen points. Four sums run side by side."""
    last, query = len(chosen) - 1, _place(row)
    for first in range(0, len(chosen), 4):
        second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
        a, b = _place(chosen[_place(first)]), _place(chosen[_place(second)])
        c, d = _place(chosen[_place(third)]), _place(chosen[_place(fourth)])
        to_a = to_b = to_c = to_d = 0.0
        for column in range(rows.shape[1]):
            value = rows[query, column]
            to_a += (points[a, column] - value) ** 2
            to_b += (points[b, column] - value) ** 2
            to_c += (points[c, column] - value) ** 2
            to_d += (points[d, column] - value) ** 2
        squared[_place(first)], squared[_place(second)] = to_a, to_b
        squared[_place(third)], squared[_place(fourth)] = to_c, to_d


@subroutine
def fold_width(wanted: int, n_keys: int) -> int:
    """Enough minima that few of them hide a second wanted key, in whole vectors."""
    return min((max(3 * wanted, int(np.sqrt(wanted * n_keys))) + 63) // 64 * 64, n_keys)


@subroutine
def fold(keys: np.ndarray, minima: np.ndarray) -> None:
    """Set each of `minima` to the least of the keys that lie a multiple of their number from it."""
    for j in range(len(minima)):
        minima[j] = keys[j]
    for start in range(len(minima), len(keys), len(minima)):
        stretch = keys[start:]
        for j in range(min(len(stretch), len(minima))):
            minima[j] = min(minima[j], stretch[j])


@subroutine
def cut_above(keys: np.ndarray, wanted: int, spare: int | np.int64) -> int:
    """A value with `wanted` of the int32 keys at or below it and, but for ties, `spare` more."""
    low, high = -1, _whole(0)
    for j in range(len(keys)):
        high = max(high, keys[j])
    step = 1 << 23  # Floats order as their bits do, and this halves one.
    while high - low > 1:
        middle, count = _whole(max(high - step, (low + high) >> 1)), _whole(0)
        for j in range(len(keys)):
            count = _whole(count + (keys[j] <= middle))
        if count < wanted:
            low = middle
        elif count <= wanted + spare:
            return middle
        else:
            high, step = middle, 2 * step
    return high


@subroutine
def within(
    keys: np.ndarray, minima: np.ndarray, limit: int, folds: np.ndarray, found: np.ndarray
) -> int:
    """List the positions of the keys up to `limit` in order, and return how many there are."""
    n_folds = count = _place(0)
    for j in range(len(minima)):
        folds[n_folds] = j
        n_folds += _place(minima[j] <= limit)
    n_listed = n_folds
    for start in range(0, len(keys), len(minima)):
        while n_listed and start + folds[n_listed - _place(1)] >= len(keys):
            n_listed -= _place(1)
        for j in range(n_listed):
            position = _place(start) + folds[j]
            found[count] = position
            count += _place(keys[position] <= limit)
    return np.int64(count)  # type: ignore[return-value]


@subroutine
def _sort(
    keys: np.ndarray, found: np.ndarray, ordered: np.ndarray, order: np.ndarray, ends: np.ndarray
) -> None:
    """A stable sort: into even buckets first, then by insertion."""
    least, largest = np.inf, 0.0
    for j in range(len(keys)):
        least, largest = min(least, keys[j]), max(largest, keys[j])
    n_buckets = 2 * len(keys)
    scale = n_buckets / max(largest - least, 1e-290)
    for bucket in range(n_buckets + 2):
        ends[bucket] = 0
    for j in range(len(keys)):
        ends[np.uint32((keys[j] - least) * scale) + np.uint32(1)] += 1
    total = 0
    for bucket in range(n_buckets + 1):
        total += ends[bucket]
        ends[bucket] = total
    for j in range(len(keys)):
        own = np.uint32((keys[j] - least) * scale)
        ordered[ends[own]], order[ends[own]] = keys[j], found[j]
        ends[own] += 1
    one = _place(1)
    for j in range(1, len(keys)):
        if ordered[j] < ordered[_place(j - 1)]:
            key, position, slot = ordered[j], order[j], _place(j)
            while slot and ordered[slot - one] > key:
                ordered[slot], order[slot] = ordered[slot - one], order[slot - one]
                slot -= one
            ordered[slot], order[slot] = key, position


@kernel
def _fill_lists(
    asking: Cloud, cloud: Cloud, batch: Batch, n_rows: int, tie: float, lists: Lists
) -> bool:
    """Returns False if the lists are too short."""
    starts, nearest, nearest_squared = lists
    most = 1
    for group in range(len(batch.query_starts) - 1):
        most = max(most, batch.candidate_starts[group + 1] - batch.candidate_starts[group] + 1)
    minima, found, order = np.empty(most, _whole), np.empty(most, "u4"), np.empty(most, "u4")
    keys, ordered, work = np.empty(most), np.empty(most), np.empty(2 * most, "u4")
    chosen, cut = np.empty(most, "u4"), np.empty(1, np.float32)
    cut_bits, key_bits, widening = cut.view(_whole), keys.view(np.int64), 1 + max(tie, 0.0)

    end = 0
    for group in range(len(batch.query_starts) - 1):
        query, stop = batch.query_starts[group], batch.query_starts[group + 1]
        offset, last = batch.candidate_starts[group], batch.candidate_starts[group + 1]
        candidates, weights = batch.candidates[offset:last], batch.weights[offset:last]
        lightest = np.inf
        for weight in weights:
            lightest = min(lightest, weight)
        wanted = min(int(np.ceil(n_rows / lightest)), len(weights))
        width = fold_width(wanted, len(weights))
        rough, folded = gathered(cloud.rough, candidates), minima[:width]
        while query < stop:
            block = rough_squares(asking.rough, batch.queries[query:stop], rough).view(_whole)
            for slot in range(len(block)):
                bits, row, count = block[slot], batch.queries[query], 0
                if width:
                    fold(bits, folded)
                    cut_bits[0] = cut_above(folded, wanted, wanted // 16 + 1)
                    true_cut = with_margin(np.float64(cut[0]), asking.rough, row) * widening
                    cut[0] = with_margin(true_cut, asking.rough, row)
                    count = within(bits, folded, cut_bits[0], work, found)
                for j in range(count):
                    chosen[j] = candidates[found[j]]
                measure(asking.points, row, cloud.points, chosen[:count], keys)
                if count > 2 * wanted + 32:  # Rounding hid their order, as in a tight, far cluster.
                    for j in range(count):
                        minima[j] = key_bits[j] >> 32
                    highest, n_kept = cut_above(minima[:count], wanted, wanted) + 1, 0
                    for j in range(count):
                        keys[n_kept], found[n_kept] = keys[j], found[j]
                        n_kept += minima[j] <= highest
                    count = n_kept
                _sort(keys[:count], found, ordered, order, work)
                held, size = 0.0, 0
                while size < count and held < n_rows:
                    held, size = held + weights[order[size]], size + 1
                limit = ordered[size - 1] * widening
                while tie >= 0 and size < count and ordered[size] <= limit:
                    size += 1
                if end + size > len(nearest):
                    return False
                for j in range(size):
                    nearest[_place(end + j)] = offset + order[j]
                    nearest_squared[_place(end + j)] = ordered[j]
                query, end = query + 1, end + size
                starts[query] = end
    return True


@kernel
def kth_squares(asking: Cloud, cloud: Cloud, k: int) -> np.ndarray:
    """Each query's squared distance to its k-th nearest point, without measuring nearer ones."""
    n_queries, size = len(asking.points), len(cloud.points)
    result, queries, query = np.empty(n_queries), np.arange(n_queries), 0
    found, order, work = (
        np.empty(size + 1, "u4"),
        np.empty(size, "u4"),
        np.empty(2 * size + 2, "u4"),
    )
    keys, ordered, cuts = np.empty(size), np.empty(size), np.empty(2, np.float32)
    cut_bits = cuts.view(_whole)
    while query < n_queries:
        block = rough_squares(asking.rough, queries[query:], cloud.rough).view(_whole)
        for slot in range(len(block)):
            bits, kth = block[slot], _whole(0)
            cut = _whole(cut_above(bits, k, np.int64(0)))
            for j in range(size):
                kth = max(kth, _whole(bits[j] * (bits[j] <= cut)))
            cut_bits[0] = kth
            highest = with_margin(np.float64(cuts[0]), asking.rough, query)
            highest = with_margin(highest, asking.rough, query)
            cuts[0], cuts[1] = 2 * np.float64(cuts[0]) - highest, highest
            low, high = cut_bits[0] if cuts[0] > 0 else _whole(-(2**31)), cut_bits[1]
            n_nearer, count = _whole(0), _place(0)
            for start in range(0, size, 32):
                tile, n_below, n_through = bits[start : start + 32], _whole(0), _whole(0)
                for j in range(len(tile)):
                    n_below = _whole(n_below + (tile[j] < low))
                    n_through = _whole(n_through + (tile[j] <= high))
                n_nearer = _whole(n_nearer + n_below)
                for j in range(len(tile) * (n_through > n_below)):
                    found[count] = start + j
                    count += _place((low <= tile[j]) & (tile[j] <= high))
            measure(asking.points, query, cloud.points, found[:count], keys)
            _sort(keys[:count], found, ordered, order, work)
            result[query], query = ordered[k - 1 - n_nearer], query + 1
    return result
