"""Decision trees as plain arrays."""

from typing import NamedTuple

import numpy as np

from odm.jit import kernel


class Forest(NamedTuple):
    """The first `n_trees` nodes are the roots, and any other node comes after its parent."""

    n_trees: int
    columns: np.ndarray
    """The column that each node splits, or -1 for a leaf."""
    cuts: np.ndarray
    children: np.ndarray
    """(nodes, 2): for values up to the cut, and above it."""
    leaves: np.ndarray
    """(nodes, outputs)"""

    def mean(self, points: np.ndarray) -> np.ndarray:
        """From (columns, rows) in float32, the mean of the leaves reached as (outputs, rows)."""
        return _sum_leaves(points, *self) / self.n_trees


@kernel
def _sum_leaves(
    points: np.ndarray,
    n_trees: int,
    columns: np.ndarray,
    cuts: np.ndarray,
    children: np.ndarray,
    leaves: np.ndarray,
) -> np.ndarray:
    """All rows go down a tree together, sorted at each node, which needs no branch per row."""
    n_rows = points.shape[1]
    sums, waiting = np.zeros((leaves.shape[1], n_rows)), np.empty((len(columns) + 1, 3), np.int64)
    rows = np.arange(n_rows).astype(np.uint32)
    for root in range(n_trees):
        waiting[0, 0], waiting[0, 1], waiting[0, 2], n_waiting = root, 0, n_rows, 1
        while n_waiting:
            n_waiting -= 1
            node, start, end = waiting[n_waiting, 0], waiting[n_waiting, 1], waiting[n_waiting, 2]
            here = rows[start:end]
            if columns[node] < 0:
                for output, total in enumerate(sums):
                    value = leaves[node, output]
                    for row in here[: len(here) * (value != 0)]:
                        total[row] += value
            elif start < end:
                line, cut, middle = points[columns[node]], cuts[node], np.uint64(0)
                for place in range(len(here)):
                    row = here[place]
                    here[place], here[middle] = here[middle], row
                    middle += np.uint64(line[row] <= cut)
                ends = start, start + np.int64(middle), end
                for side in range(2):
                    waiting[n_waiting, 0] = children[node, side]
                    waiting[n_waiting, 1], waiting[n_waiting, 2] = ends[side], ends[side + 1]
                    n_waiting += 1
    return sums
