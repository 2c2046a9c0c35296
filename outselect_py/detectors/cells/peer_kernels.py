"""The loops that find a cell's nearest peers, and that compare it with any peers."""

from typing import Any

import numpy as np

from odm.jit import kernel, subroutine
from odm.scan import cut_above, fold, fold_width, within

FARTHEST_BINS = 64  # one facet adds no more to a distance, so that one wrong cell cannot decide
MOST_FACETS = 256
NEIGHBOURS = 6
ROW_BITS, PART_BITS = 12, 6  # A sort key holds a distance, then one facet's part, then the row.
TILE, BUNCH = 144, 8  # rows that are compared at a time, and peers of each
# The lines of `compare_with_peers`'s working memory. One array shows the compiler that they do not
# overlap, and it then handles many rows at once.
UNIT, COUNT, TOTAL, SAME, AGREED, FIRST, LAST, CLOSE, NEAR, ABOVE, SPREAD, LEAST, VALUES = range(
    0, 13 * TILE, TILE
)
_byte: Any = np.uint8
_key: Any = np.uint32
_real: Any = np.float32


@subroutine
def _gap(first: int, second: int, is_category: bool | np.bool_) -> Any:
    gap = _byte(max(first, second) - min(first, second))
    return min(_byte(gap | _byte(FARTHEST_BINS) * (is_category & (gap != 0))), _byte(FARTHEST_BINS))


@subroutine
def _distances(
    reference: np.ndarray, query: np.ndarray, is_category: np.ndarray, total: np.ndarray
) -> None:
    no, f = np.False_, 0
    for j in range(len(total)):
        total[j] = 0
    while f < len(reference):
        if f + 2 < len(reference) and not is_category[f] | is_category[f + 1] | is_category[f + 2]:
            a, b, c = query[f], query[f + 1], query[f + 2]
            for j in range(len(total)):  # Three gaps still fit in a byte.
                pair = _gap(a, reference[f, j], no) + _gap(b, reference[f + 1, j], no)
                total[j] += _byte(pair + _gap(c, reference[f + 2, j], no))
            f += 3
        else:
            a, is_level = query[f], is_category[f] != 0
            for j in range(len(total)):
                total[j] += _gap(a, reference[f, j], is_level)
            f += 1


@kernel
def nearest_peers(
    reference: np.ndarray,
    bins: np.ndarray,
    is_category: np.ndarray,
    own: np.ndarray,
    shortlist: int,
) -> np.ndarray:
    """By facet and row, the nearest reference rows when that facet is disregarded.

    They come from the `shortlist` nearest in all facets, or from a few more. -1 pads a list.
    """
    (n_facets, size), unused = reference.shape, _key(2**32 - 1)
    peers, wanted = np.empty((n_facets, len(own), NEIGHBOURS), np.int16), min(shortlist, size)
    width = (n_facets + 7) // 8 * 8  # whole vectors
    by_row, query = np.zeros((size, width), _byte), np.zeros(width, _byte)
    is_level, best = np.zeros(width, _byte), np.empty(NEIGHBOURS * MOST_FACETS, _key)
    total, keys = np.empty(size, np.uint16), np.empty(size, np.int32)
    places, minima = np.empty(size, np.int32), np.empty(fold_width(wanted, size), np.int32)
    folds, near = np.empty(size + 1, np.uint32), np.empty(size + 1, np.uint32)
    for f in range(n_facets):
        is_level[f] = is_category[f]
        for j in range(size):
            by_row[j, f], places[j] = reference[f, j], j
    for i in range(len(own)):
        for f in range(n_facets):
            query[f] = bins[f, i]
        _distances(reference, query, is_level, total)
        for j in range(size):
            keys[j] = total[j] << ROW_BITS | places[j]
        if own[i] >= 0:
            keys[own[i]] |= 1 << 27
        fold(keys, minima)
        n_near = within(keys, minima, cut_above(minima, wanted, np.int64(0)), folds, near)
        for f in range(width):
            for rank in range(NEIGHBOURS):
                best[rank * MOST_FACETS + f] = unused
        for place in range(n_near):
            row = near[place]
            whole = _key(total[row] << PART_BITS + ROW_BITS | row)
            for f in range(width * (row != own[i])):
                part = _key(_gap(query[f], by_row[row, f], is_level[f] != 0))
                key = _key(whole - (part << PART_BITS + ROW_BITS) + (part >> 1 << ROW_BITS))
                for rank in range(NEIGHBOURS):
                    kept = best[rank * MOST_FACETS + f]
                    best[rank * MOST_FACETS + f], key = min(kept, key), max(kept, key)
        for f in range(n_facets):
            for rank in range(NEIGHBOURS):
                key = best[rank * MOST_FACETS + f]
                peers[f, i, rank] = -1 if key == unused else np.int64(key) % (1 << ROW_BITS)
    return peers


@subroutine
def _sum_up(work: np.ndarray, size: int, n_bunches: int, is_category: bool) -> None:
    """Fill the lines of `work` from those of the peers' values, in which NaN is no value."""
    zero, one = _real(0), _real(1)
    for i in range(COUNT, VALUES):
        work[i] = 0
    for i in range(size):
        work[FIRST + i], work[LAST + i], work[LEAST + i] = np.nan, np.nan, 8
    for bunch in range(n_bunches):
        values = work[VALUES + bunch * BUNCH * TILE :]
        for i in range(size):
            unit, first, last = work[UNIT + i], work[FIRST + i], work[LAST + i]
            count, total = work[COUNT + i], work[TOTAL + i]
            same, agreed = work[SAME + i], work[AGREED + i]
            for place in range(BUNCH):
                value = values[place * TILE + i]
                count, total = count + _real(value == value), total + _or(value, zero)
                same, agreed = same + _real(value == unit), agreed + _real(value == last)
                first, last = _or(first, value), _or(value, last)
            work[COUNT + i], work[TOTAL + i], work[FIRST + i] = count, total, first
            work[SAME + i], work[AGREED + i], work[LAST + i] = same, agreed, last
    for i in range(size):
        work[TOTAL + i] /= max(work[COUNT + i], one)
    for bunch in range(0 if is_category else n_bunches):
        values = work[VALUES + bunch * BUNCH * TILE :]
        for i in range(size):
            unit, centre, least = work[UNIT + i], work[TOTAL + i], work[LEAST + i]
            close, near = work[CLOSE + i], work[NEAR + i]
            above, spread = work[ABOVE + i], work[SPREAD + i]
            for place in range(BUNCH):
                value = values[place * TILE + i]
                gap = _or(abs(value - unit), _real(np.inf))
                close += one / (one + _real(400) * gap * gap)
                near += one / (one + _real(16) * gap * gap)
                above, spread = above + _real(value > unit), spread + _or(abs(value - centre), zero)
                least = gap if gap < least else least
            work[CLOSE + i], work[NEAR + i], work[LEAST + i] = close, near, least
            work[ABOVE + i], work[SPREAD + i] = above, spread


@subroutine
def _or(value: float, otherwise: float) -> float:
    return value if value == value else otherwise


@kernel
def compare_with_peers(
    units: np.ndarray,
    reference: np.ndarray,
    peers: np.ndarray,
    own: np.ndarray,
    is_category: np.ndarray,
) -> np.ndarray:
    """Nine measures of how each cell sits among its peers' values, as (facets, measures, rows)."""
    n_facets, n_rows, n_peers = peers.shape
    found = np.empty((n_facets, 9, n_rows), np.float32)
    n_bunches, known = (n_peers + BUNCH - 1) // BUNCH, np.empty(reference.shape[1] + 1, _real)
    work = np.full(VALUES + n_bunches * BUNCH * TILE, np.nan, _real)
    zero, one, gap_mark = _real(0), _real(1), _real(np.nan)
    for f in range(n_facets):
        known[0] = gap_mark  # where the padding of a list leads
        for peer in range(reference.shape[1]):
            known[peer + 1] = reference[f, peer]
        for start in range(0, n_rows, TILE):
            size = min(TILE, n_rows - start)
            for i in range(size):
                row, itself = np.uint64(start + i), np.uint64(own[start + i] + 1)
                work[UNIT + i], kept, known[itself] = units[f, row], known[itself], gap_mark
                for place in range(n_peers):
                    at = np.uint64(VALUES + i + place * TILE)
                    work[at] = known[np.uint16(peers[f, row, place] + 1)]
                known[itself] = kept
            _sum_up(work, size, n_bunches, is_category[f])
            out, is_number = found[f], zero if is_category[f] else one
            for i in range(size):
                row, count, same = np.uint64(start + i), work[COUNT + i], work[SAME + i]
                share, above = one / max(count, one), work[ABOVE + i]
                agreed = work[AGREED + i] + (one if work[FIRST + i] == work[LAST + i] else zero)
                out[0, row], out[1, row], out[2, row] = same * share, agreed * share, count
                out[3, row], out[4, row] = work[CLOSE + i] * share, work[NEAR + i] * share
                out[5, row] = min(above, count - above - same) * share
                out[6, row], out[7, row] = work[SPREAD + i] * share, work[LEAST + i] * is_number
                out[8, row] = (work[UNIT + i] - work[TOTAL + i]) * is_number
    return found
