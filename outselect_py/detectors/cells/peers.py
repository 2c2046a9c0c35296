"""Each cell against the same column of similar rows, found by trees or by distance."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from outselect_py.detectors.cells import kernels
from outselect_py.detectors.cells.reference import (
    MISSING_BIN,
    Reference,
    Rows,
    Testimony,
    largest_other,
    logs,
    usual_sizes,
)
from outselect_py.threads import in_threads

TREES_PER_HALF = 5
MOST_TRIES = 8
THREADED_ROWS = 500
MOST_PREDICTORS = 16
DEVIATIONS, FEWEST_PEERS = 5.0, 5
SHORTLIST, NEIGHBOURS = 24, 6


class Peers:
    def fit(self, reference: Reference) -> Testimony:
        self.units, self.is_category = reference.rows.units, reference.is_category
        self._learn(reference)
        found = self._compare(reference.rows)
        self.usual = [
            *usual_sizes(abs(found[8]), 0.5, 0.9, 0.98),
            *usual_sizes(self._oddness(found), 0.9, 0.98),
            *usual_sizes(found[0], 0.02, 0.1, 0.5),
            *usual_sizes(found[3], 0.02, 0.1),
        ]
        return self._evidence(reference.rows, found)

    def _learn(self, reference: Reference) -> None:
        raise NotImplementedError

    def peers(self, rows: Rows) -> Iterator[np.ndarray]:
        """Facet by facet, each row's peers as places among the reference rows. -1 pads a list."""
        raise NotImplementedError

    def _compare(self, rows: Rows) -> np.ndarray:
        found = np.empty((len(self.units), 9, len(rows.own)), np.float32)
        for f, peers in enumerate(self.peers(rows)):
            kernels.compare_with_peers(
                rows.units[f], self.units[f], peers, rows.own, self.is_category[f], found[f]
            )
        return np.where(np.isnan(rows.units), np.nan, found.swapaxes(0, 1))

    @staticmethod
    def _oddness(found: np.ndarray) -> np.ndarray:
        return abs(found[8]) / (found[6] + 0.02)

    def evidence(self, rows: Rows) -> Testimony:
        return self._evidence(rows, self._compare(rows))

    def _evidence(self, rows: Rows, found: np.ndarray) -> Testimony:
        same, agreed, count, close, near, beyond, spread, least, residual = found
        oddness = self._oddness(found) / (self.usual[3] + 0.5)
        surprise = (1 - same) * agreed * self.usual[6]
        measures = [
            *logs(same, 1 - same, agreed, 1 - agreed, beyond, floor=0.02),
            *logs(count, floor=1),
            *logs(close, near, spread, least, abs(residual), *self.usual, floor=3e-3),
            *logs(oddness, largest_other(oddness), floor=0.3),
            *logs(largest_other(surprise), floor=0.05),
            (residual * rows.units > 0),
        ]
        # Where residuals look Gaussian, so many deviations do not happen by chance.
        median, high, top = self.usual[:3]
        is_bell = (high < 2.8 * median) & (top < 1.65 * high) & (self.usual[7] < 0.1)
        deviation = np.maximum(high / 1.645, 0.8 * spread)
        with np.errstate(all="ignore"):
            excess = np.where(
                is_bell & (count >= FEWEST_PEERS), abs(residual) / deviation / DEVIATIONS, 0
            )
        return Testimony(measures, excess)


class Trees(Peers):
    """A small forest per facet. It learns which columns matter: a group, a season, a size."""

    def _learn(self, reference: Reference) -> None:
        rows = reference.rows
        n_facets, n_rows = rows.bins.shape
        shape = n_facets, 2, TREES_PER_HALF, n_rows // (kernels.LEAST_LEAF + 1) + 3
        self.splits = np.zeros((*shape, 2), np.uint16)
        self.sides = np.zeros((*shape, kernels.LEVEL_WORDS), np.int64)
        self.members = np.full((*shape, kernels.LEAF_PEERS + 1), -1, np.int16)
        self.members[..., -1] = 0
        predictors = _predictors(reference)
        # Half rank and half value, so that a tree minds both the crowded middle and the tails.
        targets = 256 * rows.units.clip(-3, 3) + np.float32(4) * rows.bins
        targets = np.nan_to_num(np.where(self.is_category[:, None], rows.units, targets))

        def grow(f: int) -> None:
            present = np.flatnonzero(rows.bins[f] != MISSING_BIN).astype(np.uint16)
            learning = rows.bins, self.is_category, targets[f].astype(np.int32)
            is_level, tries = bool(self.is_category[f]), min(MOST_TRIES, 3 * len(predictors[f]))
            for half, tree in product(range(2), range(TREES_PER_HALF)):
                nodes = self.splits[f, half, tree], self.sides[f, half, tree]
                grown_on, seed = present[rows.halves[present] != half], 1_000 * tree + half
                kernels.grow_tree(*learning, is_level, grown_on, predictors[f], tries, seed, *nodes)
                listed = np.roll(present, tree * len(present) // TREES_PER_HALF)
                kernels.fill_leaves(*nodes, rows.bins, listed, self.members[f, half, tree])

        in_threads(grow, range(n_facets), worthwhile=n_rows > THREADED_ROWS)

    def peers(self, rows: Rows) -> Iterator[np.ndarray]:
        for forest in zip(self.splits, self.sides, self.members, strict=True):
            yield kernels.leaf_peers(*forest, rows.bins, rows.halves)


def _predictors(reference: Reference) -> list[np.ndarray]:
    """For each facet, the others. Among many, the most correlated numbers and some categories."""
    n_facets = len(reference.is_category)
    likeness = reference.are_kin * -9.0
    if n_facets > MOST_PREDICTORS + 1:
        ranks = reference.rows.bins.astype(np.float32)
        ranks -= ranks.mean(axis=1, keepdims=True)
        ranks /= np.linalg.norm(ranks, axis=1, keepdims=True) + 1e-6
        likeness += abs(ranks @ ranks.T) + 0.15 * reference.is_category
    order = np.argsort(-likeness, axis=1, kind="stable")[:, :MOST_PREDICTORS]
    return [best[likeness[f, best] >= 0] for f, best in enumerate(order)]


class Neighbours(Peers):
    """The nearest rows in all other facets. They show what trees miss: a near copy of the row."""

    def _learn(self, reference: Reference) -> None:
        self.points = reference.rows.bins / np.float32(MISSING_BIN)
        self.stretch = np.where(self.is_category, MISSING_BIN, 2).astype(np.float32)

    def peers(self, rows: Rows) -> Iterator[np.ndarray]:
        points = rows.bins / np.float32(MISSING_BIN)
        yield from kernels.nearest_peers(
            self.points, points, self.stretch, rows.own, SHORTLIST, NEIGHBOURS
        )
