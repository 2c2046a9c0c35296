"""The guide's loops. Arrays have one line per column, and one place in it per row."""

import numpy as np

from odm.jit import kernel

MOST_DEPTH = 8
TRIES = 6


@kernel
def distances(points: np.ndarray, others: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted Manhattan distances, with a line for each of `others`."""
    found = np.zeros((others.shape[1], points.shape[1]), np.float32)
    last = len(weights) - 1
    for other, total in enumerate(found):
        values = others[:, other]
        for a in range(0, len(weights), 4):  # Four columns in one pass spare most of the stores.
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            wa, wb, wc, wd = (
                weights[a],
                weights[b] * (b > a),
                weights[c] * (c > b),
                weights[d] * (d > c),
            )
            va, vb, vc, vd = values[a], values[b], values[c], values[d]
            pa, pb, pc, pd = points[a], points[b], points[c], points[d]
            for row in range(len(total)):
                pair = wa * abs(pa[row] - va) + wb * abs(pb[row] - vb)
                total[row] += pair + (wc * abs(pc[row] - vc) + wd * abs(pd[row] - vd))
    return found


@kernel
def shared(points: np.ndarray, others: np.ndarray, worth: np.ndarray) -> np.ndarray:
    """The summed worth of the cells that are equal, with a line for each of `others`."""
    found = np.zeros((others.shape[1], points.shape[1]), np.float32)
    for other, total in enumerate(found):
        for column in range(len(others)):
            value, gain, line = others[column, other], worth[column, other], points[column]
            for row in range(len(line)):
                total[row] += gain if line[row] == value else np.float32(0)
    return found


@kernel
def look_up(tables: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """From (columns, bins, outputs), each row's sum over its columns as (rows, outputs)."""
    sums = np.zeros((bins.shape[1], tables.shape[2]), np.float32)
    for table, line in zip(tables, bins):  # noqa: B905 (numba's zip has no `strict`)
        for row, place in enumerate(line):
            for output in range(tables.shape[2]):
                sums[row, output] += table[place, output]
    return sums


@kernel
def grow_forest(
    points: np.ndarray, votes: np.ndarray, chances: np.ndarray, draws: np.ndarray, n_trees: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Extremely randomised trees that part the real outliers from all other rows.

    `votes` are each row's weight as an outlier, as a harmless row and as an unchecked one, and
    `chances` the cumulative ones of the columns. Returns the arrays of a `Forest`, with each
    node's summed votes as its leaves.
    """
    n_rows = points.shape[1]
    size = n_trees * min(2 * n_rows, 2 << MOST_DEPTH)
    columns, cuts, children = np.full(size, -1), np.zeros(size), np.zeros((size, 2), np.int64)
    sums, spans = np.zeros((size, 3)), np.zeros((size, 3), np.int64)
    rows, weights = np.arange(n_trees * n_rows) % n_rows, votes[0] + votes[1] + votes[2]
    for tree in range(n_trees):
        spans[tree, 0], spans[tree, 1] = tree * n_rows, (tree + 1) * n_rows
    node, n_nodes, drawn = 0, n_trees, 0
    while node < n_nodes:
        here, best = rows[spans[node, 0] : spans[node, 1]], -1.0
        for row in here:
            for kind in range(3):
                sums[node, kind] += votes[kind, row]
        real, total = sums[node, 0], sums[node, 0] + sums[node, 1] + sums[node, 2]
        for attempt in range(TRIES * (0 < real < total and spans[node, 2] < MOST_DEPTH)):
            drawn = (drawn + 3) % (len(draws) - 3)
            column = np.searchsorted(chances, draws[drawn])
            line, first, second = points[column], draws[drawn + 1], draws[drawn + 2]
            low, high = line[here[int(first * len(here))]], line[here[int(second * len(here))]]
            cut = (low + high) / 2.0 + 1e-3
            if attempt % 2:  # anywhere in the range, which reaches the tails too
                for row in here:
                    low, high = min(low, line[row]), max(high, line[row])
                cut = low + first * (high - low)
            real_below = below = 0.0
            for row in here:
                real_below += votes[0, row] * (line[row] <= cut)
                below += weights[row] * (line[row] <= cut)
            if 1e-6 < below < total - 1e-6:
                gain = real_below**2 / below + (real - real_below) ** 2 / (total - below)
                if gain > best:
                    best, columns[node], cuts[node] = gain, column, cut
        if best >= 0:
            line, middle = points[columns[node]], 0
            for place in range(len(here)):
                row = here[place]
                here[place], here[middle] = here[middle], row
                middle += line[row] <= cuts[node]
            ends = spans[node, 0], spans[node, 0] + middle, spans[node, 1]
            for side in range(2):
                children[node, side], spans[n_nodes, 2] = n_nodes, spans[node, 2] + 1
                spans[n_nodes, 0], spans[n_nodes, 1] = ends[side], ends[side + 1]
                n_nodes += 1
        node += 1
    return (
        columns[:n_nodes].copy(),
        cuts[:n_nodes].copy(),
        children[:n_nodes].copy(),
        sums[:n_nodes],
    )
