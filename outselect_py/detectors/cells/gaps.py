"""What a cell's own column says: how far it is from the other values, and how it is written."""

import numpy as np

from outselect_py.detectors.cells import kernels, measures
from outselect_py.detectors.cells.facets import Ordered
from outselect_py.detectors.cells.reference import Reference, Rows, Testimony

# A value is alone if it is this many times as far from the middle as all but a few others.
EMPTY_STRETCH, SKEWED_EMPTY_STRETCH = 2.5, 5.0
MOST_ALONE, FEWEST_BELOW = 8, 20
TAILS = (0.02, 0.07, 0.25), (0.98, 0.93, 0.75)


class Gaps:
    def fit(self, reference: Reference) -> Testimony:
        rows, counts = reference.rows, reference.ordered.counts
        self.is_category, is_number = reference.is_category, ~reference.is_category[:, None]
        self.units = Ordered(reference.warp.damped(reference.ordered.values), counts)
        middle, *ends = reference.ordered.quantiles(0.5, 0.03, 0.97)
        stretch = np.where(np.isnan(reference.warp.knee), EMPTY_STRETCH, SKEWED_EMPTY_STRETCH)
        sides = [
            [*self.units.quantiles(*shares), end, _fence(sign * (rows.values - middle), stretch)]
            for sign, shares, end in zip((-1, 1), TAILS, ends, strict=True)
        ]
        self.sides = np.stack([np.hstack(side, dtype=float) for side in sides], axis=1)
        """Below each facet's middle and above it: three points of the tail, its end, a fence."""
        # Where most cells are 0, the others are best compared among themselves.
        others = Ordered.of(abs(np.where(rows.values == middle, np.nan, rows.values - middle)))
        self.usual = np.hstack([middle, *others.quantiles(0.5, 0.85)])
        """Each facet's middle, and two usual offsets from it."""
        is_present, signs = ~np.isnan(rows.values), (rows.values > 0) * 1 + (rows.values >= 0)
        precisions = _tally(kernels.precisions(rows.values), is_present)
        at_least = precisions[:, ::-1].cumsum(axis=1)[:, ::-1]
        self.tallies = np.array([_tally(signs, is_present), precisions, at_least])
        copies, n = rows.through - rows.below, np.maximum(counts, 1)
        lone, n_distinct, tied = (
            (measure * is_present).sum(axis=1, keepdims=True)
            for measure in (copies == 1, 1 / np.maximum(copies, 1), copies / n)
        )
        sizes = n, n_distinct, lone / n, tied / n, np.full(n.shape, len(n)), 1 - n / len(rows.own)
        about = [
            *np.log(np.array(sizes) + 1e-3),
            np.log(others.counts + 1) * is_number,
            is_number,
            reference.is_date[:, None],
            ~np.isnan(reference.warp.knee) & is_number,
        ]
        self.about = np.array(about, np.float32)
        return self.evidence(rows)

    def evidence(self, rows: Rows) -> Testimony:
        found = np.ones((measures.GAP_MEASURES, *rows.values.shape), np.float32)
        cells = rows.values, rows.units, rows.below, rows.through, rows.own
        column = self.units.values, self.units.counts[:, 0], self.is_category
        oddness, past = measures.of_gaps(
            *cells,
            kernels.precisions(rows.values),
            *column,
            self.sides,
            self.usual,
            self.tallies,
            found,
        )
        measures.largest_other(oddness, 0.1, found[24])
        for logged in (found[:18], found[22:25]):
            kernels.take_logs(logged)
        return Testimony([found, self.about[..., 0]], past)


def _fence(offsets: np.ndarray, stretch: np.ndarray) -> np.ndarray:
    """How far from the middle a value is alone, or one of a few, beyond a long empty stretch."""
    ordered = Ordered.of(np.where(offsets > 0, offsets, np.nan))
    depths = np.arange(min(MOST_ALONE, offsets.shape[1] // 25) + 1)
    with np.errstate(over="ignore"):
        limits = stretch * ordered.at(ordered.counts - 1 - depths)
    is_empty = (ordered.at(ordered.counts - depths) > limits) | (depths == 0)
    is_founded = ordered.counts - depths >= FEWEST_BELOW
    return np.where(is_empty & is_founded, limits, np.inf).min(axis=1, keepdims=True)


def _tally(classes: np.ndarray, is_present: np.ndarray) -> np.ndarray:
    n_classes = kernels.N_PRECISIONS
    keys = (classes + n_classes * np.arange(len(classes))[:, None])[is_present]
    return np.bincount(keys, minlength=n_classes * len(classes)).reshape(-1, n_classes)
