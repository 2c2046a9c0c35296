"""Neighbour search through an ODM coreset, which spares comparing every pair of rows.

Every row keeps its own neighbourhood, and so its own label. It is compared with the members of
the observers nearest to its own. Observers farther off take part as one weighted point each.
"""

import numpy as np

from odm.jit import kernel
from outselect_py.features.distance_kernels import Batch
from outselect_py.features.neighbours import Search, nearest_neighbours
from outselect_py.features.points import Points
from outselect_py.features.threads import blocks

MOST_MEMBERS = 64
"""A fuller observer is halved into cells, so that dense regions cost no more per row."""

NEAR_CELLS = 224
"""How many other cells a row looks at. They must hold the 200 neighbours that features use."""

OPENED_POINTS = 384
"""The nearest cells are opened until they have given this many points."""

QUERIES_PER_BATCH = 1024


def _halve(points: Points, members: np.ndarray) -> list[np.ndarray]:
    """Cut at the median of the widest column until every part is small enough."""
    if len(members) <= MOST_MEMBERS:
        return [members]
    sample = points.take(members[:: len(members) // MOST_MEMBERS])
    column = np.abs(sample - sample.mean(axis=0)).sum(axis=0).argmax()
    members = members[np.argsort(points.table[points.rows[members], column], kind="stable")]
    middle = len(members) // 2
    return _halve(points, members[:middle]) + _halve(points, members[middle:])


@kernel
def _candidates(
    near: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    populations: np.ndarray,
    counts: np.ndarray,
    wide: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    room = len(near) * (OPENED_POINTS + MOST_MEMBERS + near.shape[1])
    candidates, weights = np.empty(room, dtype=np.int64), np.empty(room)
    ends = np.zeros(len(near) + 1, dtype=np.int64)
    end = 0
    for group in range(len(near)):
        for cell in near[group]:
            is_open = end - ends[group] < OPENED_POINTS
            if not (is_open or wide):
                break
            for point in members[starts[cell] : starts[cell + 1]]:
                if counts[point]:
                    candidates[end] = point
                    weights[end] = counts[point] if is_open else populations[cell]
                    end += 1
                    if not is_open:
                        break
        ends[group + 1] = end
    return candidates[:end], ends, weights[:end]


class CoresetSearch(Search):
    def __init__(self, points: Points, max_observers: int, seed: int) -> None:
        from odm import ODM

        labels = ODM(max_observers=max_observers, random_state=seed).fit(points.take()).labels_
        by_observer = np.argsort(labels, kind="stable")
        observers = np.split(by_observer, np.flatnonzero(np.diff(labels[by_observer])) + 1)
        cells = [cell for members in observers for cell in _halve(points, members)]
        sizes = np.array([len(cell) for cell in cells])
        self.n_observers = len(observers)
        self.starts = np.append(0, sizes.cumsum())
        self.cell_of = np.empty(len(labels), dtype=np.int32)
        self.cell_of[np.concatenate(cells)] = np.repeat(np.arange(len(cells)), sizes)
        # A closed cell is represented by its first member, which must be a random one.
        shuffled = np.random.default_rng(seed).permutation(len(labels))
        self.members = shuffled[np.argsort(self.cell_of[shuffled], kind="stable")]
        self.populations = np.bincount(self.cell_of, points.counts)
        self.near = np.arange(len(cells), dtype=np.int32)[:, None]
        if len(cells) > 1:
            others = nearest_neighbours(self._centres(points), min(NEAR_CELLS, len(cells) - 1))[1]
            self.near = np.hstack([self.near, others], dtype=np.int32)

    def _centres(self, points: Points) -> np.ndarray:
        sums = []
        for block in blocks(len(self.populations), MOST_MEMBERS * points.shape[1]):
            starts = self.starts[block.start : block.stop + 1]
            coordinates = points.take(self.members[starts[0] : starts[-1]])
            sums.append(np.add.reduceat(coordinates, starts[:-1] - starts[0]))
        return np.concatenate(sums) / np.diff(self.starts)[:, None]

    def parts(self, queries: np.ndarray) -> list[np.ndarray]:
        queries = queries[np.argsort(self.cell_of[queries], kind="stable")]
        return np.array_split(queries, -(-len(queries) // QUERIES_PER_BATCH))

    def batch(self, queries: np.ndarray, counts: np.ndarray, *, wide: bool) -> Batch:
        cells, query_starts = np.unique(self.cell_of[queries], return_index=True)
        candidates = _candidates(
            self.near[cells], self.starts, self.members, self.populations, counts, wide
        )
        return Batch(queries, np.append(query_starts, len(queries)), *candidates)
