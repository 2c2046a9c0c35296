"""Neighbours in the order of R's FNN package, where a k-d tree's visits break the ties."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from odm.jit import kernel
from outselect_py.features.neighbours import Neighbourhoods, Search
from outselect_py.features.points import as_points, distinct_rows


class FnnTree(NamedTuple):
    """Node s splits its stretch of leaves just before leaf s. The root is `low[0]`."""

    leaf_of_row: np.ndarray
    axis: np.ndarray
    cut: np.ndarray
    low: np.ndarray
    high: np.ndarray
    sides: np.ndarray  # where the node's cell starts and ends on its axis


class Found(NamedTuple):
    """For each row, with one line for each rank that was asked for."""

    rows: np.ndarray
    squared: np.ndarray
    radii: np.ndarray  # the true squared distances, also where FNN overlooks a row
    used: np.ndarray


_NEAR = 1e-12  # more than rounding adds to the distance from a query to a cell


@kernel
def _bring_forward(rows: np.ndarray, column: np.ndarray, left: int | np.int64, limit: float) -> int:
    """Swap the rows below `limit` to the front of rows[left:], and return where they end."""
    right = len(rows) - 1
    while True:
        while left < len(rows) and column[rows[left]] < limit:
            left += 1
        while right >= left and column[rows[right]] >= limit:
            right -= 1
        if left > right:
            return int(left)
        rows[left], rows[right] = rows[right], rows[left]


@kernel
def _split(columns: np.ndarray, rows: np.ndarray, cell: np.ndarray) -> tuple[int, float, int]:
    """Rearrange a node's rows. Returns the axis, the cut and the size of the low child."""
    longest = 0.0
    for c in range(len(columns)):
        longest = max(longest, cell[1, c] - cell[0, c])
    axis, least, most = 0, 1.0, 0.0
    for c in range(len(columns)):
        if cell[1, c] - cell[0, c] >= (1 - 0.001) * longest:
            low, high = np.inf, -np.inf
            for row in rows:
                low, high = min(low, columns[c, row]), max(high, columns[c, row])
            if high - low > most - least:
                axis, least, most = c, low, high
    middle = (cell[0, axis] + cell[1, axis]) / 2
    cut = min(max(middle, least), most)
    below = _bring_forward(rows, columns[axis], np.int64(0), cut)
    up_to = _bring_forward(rows, columns[axis], below, np.nextafter(cut, np.inf))
    if middle != cut:
        return axis, cut, 1 if middle < cut else len(rows) - 1
    return axis, cut, min(max(len(rows) // 2, below), up_to)


@kernel
def _grow(columns: np.ndarray, box: np.ndarray, rows: np.ndarray, tree: FnnTree) -> None:
    pending = [(0, len(rows), 0, box)]  # a stretch of leaves, its parent and its cell
    while pending:
        start, stop, parent, cell = pending.pop()
        axis, cut, size = _split(columns, rows[start:stop], cell)
        node = start + size
        tree.axis[node], tree.cut[node] = axis, cut
        tree.sides[node, 0], tree.sides[node, 1] = cell[0, axis], cell[1, axis]
        (tree.high if 0 < parent == start else tree.low)[parent] = node
        for side, first, last in ((1, start, node), (0, node, stop)):
            if last - first > 1:
                child = cell.copy()
                child[side, axis] = cut
                pending.append((first, last, node, child))


def _tree(values: np.ndarray) -> FnnTree:
    n_rows = len(values)
    leaf_of_row, axis, low, high = np.zeros((4, n_rows), dtype=np.int64)
    tree = FnnTree(leaf_of_row, axis, np.zeros(n_rows), low, high, np.zeros((n_rows, 2)))
    rows = np.arange(n_rows)
    _grow(values.T.copy(), np.array([values.min(axis=0), values.max(axis=0)]), rows, tree)
    leaf_of_row[rows] = np.arange(n_rows)
    return tree


@kernel
def _visit_number(tree: FnnTree, query: np.ndarray, row: int) -> int:
    """How many leaves a search for `query` passes before it reaches `row`."""
    leaf, node = tree.leaf_of_row[row], tree.low[0]
    start, stop, earlier = 0, len(tree.cut), 0
    while stop - start > 1:
        low_first = query[tree.axis[node]] < tree.cut[node]
        if leaf < node:
            earlier += 0 if low_first else stop - node
            stop, node = node, tree.low[node]
        else:
            earlier += node - start if low_first else 0
            start, node = node, tree.high[node]
    return earlier


@kernel
def _order_ties(
    tree: FnnTree,
    queries: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    squared: np.ndarray,
    ranks: np.ndarray,
) -> None:
    """Put each run of equal distances that holds one of `ranks` into the order of the visits."""
    visits = np.empty(ranks[-1] + 1, dtype=np.int64)
    for q in range(len(queries)):
        stop = starts[q]
        for rank in ranks:
            start = starts[q] + rank
            if start < stop:
                continue
            stop = start + 1
            while start > starts[q] and squared[start - 1] == squared[start]:
                start -= 1
            while stop < starts[q + 1] and squared[stop] == squared[start]:
                stop += 1
            room = min(stop, starts[q] + len(visits)) - start  # later places are never read
            for entry in range(start, stop if stop - start > 1 else start):
                row, slot = rows[entry], min(entry - start, room)
                visit = _visit_number(tree, queries[q], row)
                while slot and visits[slot - 1] > visit:
                    if slot < room:
                        visits[slot], rows[start + slot] = visits[slot - 1], rows[start + slot - 1]
                    slot -= 1
                if slot < room:
                    visits[slot], rows[start + slot] = visit, row


@kernel
def _walk(
    tree: FnnTree, leaves: np.ndarray, query: np.ndarray, nearest: np.ndarray, squared: np.ndarray
) -> None:
    """Fill in the nearest leaves as FNN does. It skips a cell by a rounded distance."""
    squared[:] = np.inf
    pending = [(tree.low[0], 0, len(leaves), 0.0)]  # a node, its leaves and its cell's distance
    while pending:
        node, start, stop, to_cell = pending.pop()
        if to_cell >= squared[-1]:
            continue
        while stop - start > 1:
            at = query[tree.axis[node]]
            to_cut = at - tree.cut[node]
            outside = max(tree.sides[node, 0] - at if to_cut < 0 else at - tree.sides[node, 1], 0)
            to_other = to_cell + (to_cut * to_cut - outside * outside)
            if to_cut < 0:
                pending.append((tree.high[node], node, stop, to_other))
                node, stop = tree.low[node], node
            else:
                pending.append((tree.low[node], start, node, to_other))
                node, start = tree.high[node], node
        distance, slot = 0.0, len(squared) - 1
        for c in range(len(query)):
            distance += (query[c] - leaves[start, c]) ** 2
        if distance < squared[-1]:
            while slot and squared[slot - 1] > distance:
                nearest[slot], squared[slot] = nearest[slot - 1], squared[slot - 1]
                slot -= 1
            nearest[slot], squared[slot] = start, distance


@kernel
def _walk_close_calls(
    tree: FnnTree,
    leaves: np.ndarray,
    queries: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    squared: np.ndarray,
    row_of_leaf: np.ndarray,
    k: int,
) -> None:
    """Replace the lists whose k-th distance nearly ties, since FNN may overlook the nearer row."""
    for q in range(len(queries)):
        start, stop = starts[q], starts[q] + k + 1
        last = squared[stop - 1]
        for entry in range(start, starts[q + 1]):
            if 0 < abs(squared[entry] - last) <= _NEAR * last:
                _walk(tree, leaves, queries[q], rows[start:stop], squared[start:stop])
                for place in range(start, stop):
                    rows[place] = row_of_leaf[rows[place]]
                break


def find_neighbours(
    values: np.ndarray,
    search: Search,
    ranks: Sequence[int],
    radii: Sequence[int],
    use: Callable[[np.ndarray], np.ndarray] | None = None,
) -> Found:
    """Ask FNN for as many neighbours as the highest rank. `use` gets the whole lists, in order.

    The nearest row is discarded, although with duplicates it need not be the row itself.
    """
    tree, distinct, k = _tree(values), distinct_rows(values), max(ranks)
    row_of_leaf = np.argsort(tree.leaf_of_row)
    leaves, ordered_ranks = values[row_of_leaf], np.unique([0, *ranks])

    def record(found: Neighbourhoods) -> tuple[np.ndarray, ...]:
        rows = found.batch.candidates.astype(np.int32)[found.positions[: found.starts[-1]]]
        first = found.starts[:-1, None]
        true_radii = found.squared[first + radii]
        lists = values[found.queries], found.starts, rows, found.squared
        _order_ties(tree, *lists, np.arange(k + 1) if use else ordered_ranks)
        _walk_close_calls(tree, leaves, *lists, row_of_leaf, k)
        windows = np.lib.stride_tricks.sliding_window_view(rows, k)
        used = use(windows[found.starts[:-1] + 1]) if use else first[:, :0]
        return found.queries, rows[first + ranks], found.squared[first + ranks], true_radii, used

    most = max(k, *radii)
    parts = search.visit(
        as_points(values), most, record, queries=distinct.rows, tie=_NEAR, wide=False
    )
    queries, *columns = map(np.concatenate, zip(*parts, strict=True))
    of_row = np.argsort(distinct.point_of_row[queries])[distinct.point_of_row]
    return Found(*(column[of_row].T for column in columns))
