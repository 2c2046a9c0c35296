"""Neighbour search through an ODM coreset, which spares comparing every pair of rows.

Every row keeps its own neighbourhood, and so its own label. It is compared with the members of
the observers nearest to its own. Observers farther off take part as one weighted point each.
"""

from copy import copy
from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from odm import ODM
from odm.jit import kernel
from odm.scan import Batch
from outselect_py.features.neighbours import Search, nearest_neighbours
from outselect_py.features.points import LONG, TIE, Points, as_points
from outselect_py.threads import blocks, in_threads

MOST_MEMBERS = 64
"""A fuller observer is halved into cells, so that dense regions cost no more per row."""

NEAR_CELLS = 224
"""How many other cells a row looks at. They must hold the 200 neighbours that features use."""

OPENED_POINTS = 384
"""The nearest cells are opened until they have given this many points."""

EXACT_SECOND_LOOK = 20_000
"""Up to this many points, scattered queries are quicker to compare with all of them."""
QUERIES_PER_BATCH, POINTS_PER_BATCH = 1_536, 32_768
MOST_COLUMNS, AXES = 128, 32
"""The observers of a wider table are placed along this many of its principal axes."""


class Cells(NamedTuple):
    """Cell c holds members[starts[c]:starts[c + 1]], the first of them a random one."""

    starts: np.ndarray
    members: np.ndarray
    populations: np.ndarray


@kernel
def _widest_columns(
    points: Points, members: np.ndarray, starts: np.ndarray, stops: np.ndarray
) -> np.ndarray:
    """For each stretch of members, the column with the largest mean difference in a sample."""
    widest = np.zeros(len(starts), dtype=np.int64)
    for stretch in range(len(starts)):
        sample = members[starts[stretch] : stops[stretch]]
        sample = sample[:: len(sample) // MOST_MEMBERS]
        half, totals = len(sample) // 2, np.zeros(len(points.spread))
        for j in range(half):
            first, second = points.rows[sample[j]], points.rows[sample[j + half]]
            for c in range(len(totals)):
                totals[c] += (
                    abs(points.table[first, c] - points.table[second, c]) / points.spread[c]
                )
        for c in range(len(totals)):
            if totals[c] > totals[widest[stretch]] * (1 + TIE):
                widest[stretch] = c
    return widest


def _observe(points: Points, max_observers: int, seed: int) -> np.ndarray:
    """The observer of each point. A long table is streamed, so that it is never copied whole."""
    model, take = ODM(max_observers=max_observers, random_state=seed), points.take
    if points.shape[1] > MOST_COLUMNS:
        sample = points.take(slice(None, None, len(points.rows) // 1_000 + 1))
        axes = randomized_svd(sample - sample.mean(axis=0), AXES, n_iter=2, random_state=seed)[2].T
        take = as_points(points.project(sample[0], axes)).take
    if len(points.rows) <= LONG:
        return model.fit(take()).labels_
    shuffled = np.random.default_rng(seed).permutation(len(points.rows))
    parts = blocks(*points.shape, least=16 * max_observers)
    for part in parts:
        model.partial_fit(take(shuffled[part]))
    return np.concatenate(in_threads(lambda part: model.predict(take(part)), parts))


def _grouped(labels: np.ndarray) -> np.ndarray:
    """A stable argsort, which NumPy does by radix when the labels fit in 16 bits."""
    return np.argsort(labels.astype(np.min_scalar_type(labels.max())), kind="stable")


def _cut_into_cells(points: Points, labels: np.ndarray) -> np.ndarray:
    """Halve each full observer at the median of its widest column. Returns each point's cell."""
    members, sizes = _grouped(labels), np.bincount(labels)
    bounds = np.unique(np.append(0, sizes.cumsum()))
    while len(full := np.flatnonzero(np.diff(bounds) > MOST_MEMBERS)):
        starts, stops = bounds[full], bounds[full + 1]
        columns = _widest_columns(points, members, starts, stops)
        for start, stop, column in zip(
            starts.tolist(), stops.tolist(), columns.tolist(), strict=True
        ):
            stretch = members[start:stop]
            stretch[:] = stretch[points.table[points.rows[stretch], column].argsort(kind="stable")]
        bounds = np.sort(np.append(bounds, (starts + stops) // 2))
    cell_of = np.empty(len(labels), dtype=np.int32)
    cell_of[members] = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    return cell_of


@kernel
def _candidates(
    cells: Cells, near: np.ndarray, counts: np.ndarray, opened: int, wide: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A batch's candidates, their starts and their weights, for each row of `near` cells."""
    starts, members, populations = cells
    room = len(near) * (opened + MOST_MEMBERS + near.shape[1])
    candidates, weights = np.empty(room, dtype=np.int64), np.empty(room)
    ends = np.zeros(len(near) + 1, dtype=np.int64)
    end = 0
    for group in range(len(near)):
        rank = 0
        while rank < near.shape[1] and end - ends[group] < opened:
            for member in range(starts[near[group, rank]], starts[near[group, rank] + 1]):
                candidates[end], weights[end] = members[member], counts[members[member]]
                end += weights[end] > 0
            rank += 1
        for closed in range(rank, near.shape[1] if wide else rank):
            cell = near[group, closed]
            candidates[end], weights[end] = members[starts[cell]], populations[cell]
            end += counts[candidates[end]] > 0
        ends[group + 1] = end
    return candidates[:end], ends, weights[:end]


class CoresetSearch(Search):
    opened = OPENED_POINTS

    def __init__(self, points: Points, max_observers: int, seed: int) -> None:
        labels = _observe(points, max_observers, seed)
        self.n_observers = int(labels.max()) + 1
        self.cell_of = _cut_into_cells(points, labels)
        shuffled = np.random.default_rng(seed).permutation(len(labels))
        self.cells = Cells(
            starts=np.append(0, np.bincount(self.cell_of).cumsum()),
            members=shuffled[_grouped(self.cell_of[shuffled])],
            populations=np.bincount(self.cell_of, points.counts),
        )
        n_cells = len(self.cells.populations)
        self.near = np.arange(n_cells, dtype=np.uint16 if n_cells < 2**16 else np.int32)[:, None]
        if n_cells > 1:
            others = nearest_neighbours(self._centres(points), min(NEAR_CELLS, n_cells - 1))[1]
            self.near = np.hstack([self.near, others.astype(self.near.dtype)])

    def _centres(self, points: Points) -> np.ndarray:
        sums = []
        for block in blocks(len(self.cells.populations), MOST_MEMBERS * points.shape[1]):
            starts = self.cells.starts[block.start : block.stop + 1]
            coordinates = points.take(self.cells.members[starts[0] : starts[-1]])
            sums.append(np.add.reduceat(coordinates, starts[:-1] - starts[0]))
        return np.concatenate(sums) / np.diff(self.cells.starts)[:, None]

    def thorough(self) -> Search:
        if len(self.cell_of) <= EXACT_SECOND_LOOK:
            return Search()
        search = copy(self)
        search.opened = 6 * OPENED_POINTS
        return search

    def parts(self, queries: np.ndarray) -> list[np.ndarray]:
        is_query = np.zeros(len(self.cell_of), dtype=bool)
        is_query[queries] = True
        by_cell = self.cells.members[is_query[self.cells.members]]
        # Scattered queries each bring their own candidates, whose coordinates a batch must hold.
        firsts = np.flatnonzero(np.diff(self.cell_of[by_cell], prepend=-1))
        load = firsts / QUERIES_PER_BATCH + np.arange(len(firsts)) * self.opened / POINTS_PER_BATCH
        return np.split(by_cell, firsts[1:][np.diff(load.astype(int)) > 0])

    def batch(self, queries: np.ndarray, counts: np.ndarray, *, wide: bool) -> Batch:
        cells = self.cell_of[queries]
        starts = np.flatnonzero(np.diff(cells, prepend=-1, append=-1))
        return Batch(
            queries,
            starts,
            *_candidates(self.cells, self.near[cells[starts[:-1]]], counts, self.opened, wide),
        )
