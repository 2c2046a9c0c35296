"""Each cell against the same column of similar rows, found by trees or by distance."""

import numpy as np

from outselect_py.detectors.cells import kernels, measures
from outselect_py.detectors.cells.peer_kernels import compare_with_peers, nearest_peers
from outselect_py.detectors.cells.reference import (
    MISSING_BIN,
    Reference,
    Rows,
    Testimony,
    usual_sizes,
)
from outselect_py.detectors.cells.tree_kernels import (
    LEAF_PEERS,
    LEAST_LEAF,
    LEVEL_WORDS,
    grow_forest,
    leaf_peers,
)
from outselect_py.threads import in_threads

TREES_PER_HALF = 5
MOST_TRIES = 8
THREADED_ROWS = 200
MOST_PREDICTORS = 16
SHORTLIST = 24


class Peers:
    def fit(self, reference: Reference) -> Testimony:
        self.units, self.is_category = reference.rows.units, reference.is_category
        self._learn(reference)
        compared = self._compare(reference.rows)
        found = np.where(np.isnan(self.units), np.nan, compared.swapaxes(0, 1))
        residuals = abs(found[8])
        usual = [
            usual_sizes(residuals, 0.5, 0.9, 0.98),
            usual_sizes(residuals / (found[6] + 0.02), 0.9, 0.98),
            usual_sizes(found[0], 0.02, 0.1, 0.5),
            usual_sizes(found[3], 0.02, 0.1),
        ]
        self.usual = np.vstack(usual)
        return self._evidence(reference.rows, compared)

    def _learn(self, reference: Reference) -> None:
        raise NotImplementedError

    def peers(self, rows: Rows) -> np.ndarray:
        """By facet and row, its peers as places among the reference rows. -1 pads a list."""
        raise NotImplementedError

    def _compare(self, rows: Rows) -> np.ndarray:
        peers = self.peers(rows)
        return compare_with_peers(rows.units, self.units, peers, rows.own, self.is_category)

    def evidence(self, rows: Rows) -> Testimony:
        return self._evidence(rows, self._compare(rows))

    def _evidence(self, rows: Rows, compared: np.ndarray) -> Testimony:
        found = np.ones((measures.PEER_MEASURES, *rows.units.shape), np.float32)
        oddness, surprise, excess = measures.of_peers(compared, rows.units, self.usual, found)
        measures.largest_other(oddness, 0.3, found[12])
        measures.largest_other(surprise, 0.05, found[13])
        kernels.take_logs(found[:14])
        return Testimony([found[:11], np.log(self.usual + np.float32(3e-3)), found[11:]], excess)


class Trees(Peers):
    """A small forest per facet. It learns which columns matter: a group, a season, a size."""

    def _learn(self, reference: Reference) -> None:
        rows = reference.rows
        n_facets, n_rows = rows.bins.shape
        shape = n_facets, 2, TREES_PER_HALF, n_rows // (LEAST_LEAF + 1) + 3
        self.splits = np.zeros((*shape, 2), np.uint16)
        self.sides = np.zeros((*shape, LEVEL_WORDS), np.int64)
        self.members = np.full((*shape, LEAF_PEERS + 1), -1, np.int16)
        self.members[..., -1] = 0
        predictors = _predictors(reference)
        # Half rank and half value, so that a tree minds both the crowded middle and the tails.
        targets = 256 * rows.units.clip(-3, 3) + np.float32(4) * rows.bins
        targets = np.nan_to_num(np.where(self.is_category[:, None], rows.units, targets))

        def grow(f: int) -> None:
            present = np.flatnonzero(rows.bins[f] != MISSING_BIN).astype(np.uint16)
            target, is_level = targets[f].astype(np.int32), bool(self.is_category[f])
            learning = rows.bins, rows.halves, self.is_category, target, is_level, present
            tries = min(MOST_TRIES, 3 * len(predictors[f]))
            forest = self.splits[f], self.sides[f], self.members[f]
            grow_forest(*learning, predictors[f], tries, *forest)

        in_threads(grow, range(n_facets), worthwhile=n_rows > THREADED_ROWS)

    def peers(self, rows: Rows) -> np.ndarray:
        return leaf_peers(self.splits, self.sides, self.members, rows.bins, rows.halves)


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
        self.bins = reference.rows.bins

    def peers(self, rows: Rows) -> np.ndarray:
        return nearest_peers(self.bins, rows.bins, self.is_category, rows.own, SHORTLIST)
