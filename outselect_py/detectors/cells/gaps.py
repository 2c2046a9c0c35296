"""What a cell's own column says: how far it is from the other values, and how it is written."""

import numpy as np

from outselect_py.detectors.cells import kernels
from outselect_py.detectors.cells.facets import Ordered
from outselect_py.detectors.cells.reference import Reference, Rows, Testimony, largest_other, logs

# A value is alone if it is this many times as far from the middle as all but a few others.
EMPTY_STRETCH, SKEWED_EMPTY_STRETCH = 2.5, 5.0
MOST_ALONE, MOST_COPIES, FEWEST_BELOW = 8, 2, 20
NINES = [10.0**digits - 1 for digits in range(2, 11)]


class Gaps:
    def fit(self, reference: Reference) -> Testimony:
        rows, counts = reference.rows, reference.ordered.counts
        self.is_number = ~reference.is_category[:, None]
        self.units = Ordered(reference.warp.damped(reference.ordered.values), counts)
        self.middle = reference.ordered.quantiles(0.5)[0]
        self.tails = self.units.quantiles(0.02, 0.07, 0.25, 0.75, 0.93, 0.98)
        self.ends = reference.ordered.quantiles(0.03, 0.97)
        is_present = ~np.isnan(rows.values)
        self.signs = _tally(_signs(rows.values), is_present, 3)
        self.precisions = _tally(kernels.precisions(rows.values), is_present, kernels.N_PRECISIONS)
        self.at_least = self.precisions[:, ::-1].cumsum(axis=1)[:, ::-1]
        # Where most cells are 0, the others are best compared among themselves.
        offsets = abs(np.where(rows.values == self.middle, np.nan, rows.values - self.middle))
        others = Ordered.of(offsets)
        self.offsets = others.quantiles(0.5, 0.85)
        copies, n = rows.through - rows.below, np.maximum(counts, 1)
        lone, n_distinct, tied = (
            (measure * is_present).sum(axis=1, keepdims=True)
            for measure in (copies == 1, 1 / np.maximum(copies, 1), copies / n)
        )
        self.about = [
            *logs(
                n, n_distinct, lone / n, tied / n, np.full(n.shape, len(n)), 1 - n / len(rows.own)
            ),
            *(measure * self.is_number for measure in logs(others.counts, floor=1)),
            self.is_number,
            reference.is_date[:, None],
            ~np.isnan(reference.warp.knee) & self.is_number,
        ]
        stretch = np.where(np.isnan(reference.warp.knee), EMPTY_STRETCH, SKEWED_EMPTY_STRETCH)
        self.fences = [_fence(side * (rows.values - self.middle), stretch) for side in (1, -1)]
        return self.evidence(rows)

    def evidence(self, rows: Rows) -> Testimony:
        values, units, is_own = np.nan_to_num(rows.values), rows.units, rows.own >= 0
        n = np.maximum(self.units.counts - is_own, 1)
        copies = np.maximum(rows.through - rows.below - is_own, 0)
        is_high = values >= self.middle
        beyond = np.where(is_high, self.units.counts - rows.through, rows.below)
        inward = np.where(is_high, -1, 1)
        inner, outer = (np.where(s, rows.below - 1, rows.through) for s in (is_high, ~is_high))
        # The next values toward the middle, past any copies and past a clump of like mistakes.
        steps = [0, 2, *(np.ceil(share * self.units.counts).astype(int) for share in (0.01, 0.04))]
        gaps = [abs(units - self.units.at(inner + inward * step)) for step in steps]
        gaps += [abs(units - self.units.at(outer - inward * step)) for step in (0, 2)]
        far, near, quartile = (
            np.where(is_high, self.tails[-1 - t], self.tails[t]) for t in range(3)
        )
        excess = np.maximum((far - units) * inward, 0)
        end = np.where(is_high, self.ends[1], self.ends[0])
        with np.errstate(all="ignore"):
            ratio = np.where((values * end > 0) & (excess > 0), abs(np.log(values / end)), 0)
            offsets = [np.fmin(abs(values - self.middle) / usual, 1e4) for usual in self.offsets]
        signs, digits = _signs(values), kernels.precisions(values)
        alike = [
            np.maximum(np.take_along_axis(counts, classes, axis=1) - is_own, 0) / n
            for counts, classes in (
                (self.signs, signs),
                (self.precisions, digits),
                (self.at_least, digits),
            )
        ]
        oddness = np.nan_to_num(excess / (abs(far - quartile) + 0.1)) * self.is_number
        of_numbers = [
            *logs(beyond / n, *gaps, *alike),
            *logs(abs(units), excess, abs(far - near), abs(near - quartile), floor=0.03),
            *logs(np.minimum(ratio, 30), *offsets, floor=0.1),
            np.log1p(oddness),
            is_high,
            values == 0,
            values == -1,
            np.isin(abs(np.trunc(values)), NINES),
        ]
        measures = [
            *(measure * self.is_number for measure in of_numbers),
            *logs(copies / n),
            *logs(copies, floor=0.5),
            *logs(largest_other(oddness), floor=0.1),
            *self.about,
        ]
        with np.errstate(all="ignore"):
            past = abs(values - self.middle) / np.where(is_high, *self.fences)
        return Testimony(measures, np.where(self.is_number & (copies <= MOST_COPIES), past, 0))


def _fence(offsets: np.ndarray, stretch: np.ndarray) -> np.ndarray:
    """How far from the middle a value is alone, or one of a few, beyond a long empty stretch."""
    ordered = Ordered.of(np.where(offsets > 0, offsets, np.nan))
    depths = np.arange(min(MOST_ALONE, offsets.shape[1] // 25) + 1)
    with np.errstate(over="ignore"):
        limits = stretch * ordered.at(ordered.counts - 1 - depths)
    is_empty = (ordered.at(ordered.counts - depths) > limits) | (depths == 0)
    is_founded = ordered.counts - depths >= FEWEST_BELOW
    return np.where(is_empty & is_founded, limits, np.inf).min(axis=1, keepdims=True)


def _signs(values: np.ndarray) -> np.ndarray:
    return (values > 0).astype(np.intp) + (values >= 0)


def _tally(classes: np.ndarray, is_present: np.ndarray, n_classes: int) -> np.ndarray:
    keys = (classes + n_classes * np.arange(len(classes))[:, None])[is_present]
    return np.bincount(keys, minlength=n_classes * len(classes)).reshape(-1, n_classes)
