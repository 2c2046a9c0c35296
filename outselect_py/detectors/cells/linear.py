"""Each cell against a linear prediction from the rest of its row, all from one inverse."""

import numpy as np

from outselect_py.detectors.cells import kernels, measures
from outselect_py.detectors.cells.facets import Warp
from outselect_py.detectors.cells.reference import (
    Reference,
    Rows,
    Testimony,
    usual_sizes,
)

MOST_INDICATORS = 100
FEWEST_PER_LEVEL = 8
REFITS = 2
NEVER_LOGGED, ALL_LOGGED = 2.0, -1.0  # a quantile skewness lies between -1 and 1
DROPPED_SHARE = 0.06


class Regression:
    """On one scale: sums hold on the plain one, and products in logarithms."""

    def __init__(self, reference: Reference, least_skew: float) -> None:
        rows, self.is_number = reference.rows, ~reference.is_category
        self.warp = Warp.fit(reference.ordered, reference.is_category, least_skew)
        # The commonest levels get a 0/1 column each, and so do common gaps.
        copies = (rows.through - rows.below) * reference.is_category[:, None]
        facets, places = np.nonzero(copies >= FEWEST_PER_LEVEL)
        keys = facets * 2**32 + rows.values[facets, places].astype(np.int64)
        levels, counts = np.unique(keys, return_counts=True)
        levels = levels[
            np.argsort(-counts, kind="stable")[: min(MOST_INDICATORS, len(rows.own) // 10)]
        ]
        self.facets, self.levels = np.divmod(levels, 2**32)
        self.patchy = np.flatnonzero(np.isnan(rows.values).sum(axis=1) >= FEWEST_PER_LEVEL)[
            :MOST_INDICATORS
        ]
        numbers = np.flatnonzero(self.is_number)
        self.owner = np.concatenate([numbers, self.facets, self.patchy])
        design, is_gap = self._design(rows)
        # Copies of a row share a half, so a table of nearly nothing else has only one.
        others = [(rows.halves != half) | (rows.halves == half).all() for half in (0, 1)]
        self.fits = [self._fit(design[:, kept], is_gap[:, kept]) for kept in others]
        residuals = self.residuals(rows)[0]
        self.usual = usual_sizes(abs(residuals), 0.5, 0.9, 0.98)

    def _design(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        units = self.warp(rows.values)[self.is_number]
        indicators = rows.values[self.facets] == self.levels[:, None]
        units[is_gap := np.isnan(units)] = 0
        parts = units.clip(-1e3, 1e3), indicators, np.isnan(rows.values[self.patchy])
        return np.concatenate(parts, dtype=float), is_gap

    def _fit(self, design: np.ndarray, is_gap: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means, and the matrix that turns a centred row into its residuals."""
        n_numbers, n_rows = is_gap.shape
        oddness = abs(design[:n_numbers]).max(axis=0, initial=0)
        ridge = 1e-6 + min(10, (len(design) / max(n_rows, 1)) ** 2) * (2 * len(design) > n_rows / 4)
        for _ in range(1 + REFITS):
            kept = design[:, oddness <= max(5, np.quantile(oddness, 1 - DROPPED_SHARE))]
            means = kept.mean(axis=1, keepdims=True)
            kept -= means
            covariance = kept @ kept.T / kept.shape[1]
            covariance += np.diag(ridge * covariance.diagonal() + 1e-6)
            covariance[n_numbers:, n_numbers:] += np.eye(len(design) - n_numbers) / n_rows
            precision = np.linalg.inv(covariance)
            to_residuals = precision / precision.diagonal()[:, None]
            # A facet's indicators must not predict each other.
            for facet in np.unique(self.facets):
                own = np.flatnonzero(self.owner == facet)
                to_residuals[own] = np.linalg.solve(precision[np.ix_(own, own)], precision[own])
            sizes = abs(to_residuals[:n_numbers] @ (design - means)) * ~is_gap
            scale = np.quantile(sizes, 0.8, axis=1, keepdims=True) + 1e-3
            oddness = (sizes / scale).max(axis=0, initial=0)
        return means, to_residuals

    def residuals(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Of each number or level's indicator, and how far gaps in the row could move it."""
        design, is_gap = self._design(rows)
        n_numbers = len(is_gap)
        found, doubt = np.zeros((2, *rows.values.shape), np.float32)
        for half, (means, to_residuals) in enumerate(self.fits):
            if not len(chosen := (rows.halves == half).nonzero()[0]):
                continue
            design[:, chosen], before = (
                to_residuals @ (design[:, chosen] - means),
                design[:, chosen],
            )
            design[n_numbers:, chosen] *= before[n_numbers:]
            if is_gap.any():
                moved = abs(to_residuals[:n_numbers, :n_numbers]) @ is_gap[:, chosen]
                doubt[np.ix_(self.is_number, chosen)] = moved
        found[self.is_number] = design[:n_numbers]
        # A row has at most one of a facet's indicators, so no two of these meet.
        levels, places = (design[n_numbers : n_numbers + len(self.facets)] > 0).nonzero()
        found[self.facets[levels], places] = design[n_numbers + levels, places]
        found[np.isnan(rows.values)] = np.nan
        return found, doubt

    def measure(self, rows: Rows, found: np.ndarray) -> None:
        oddness = measures.of_residuals(
            *self.residuals(rows), rows.units, self.usual, self.is_number, found
        )
        measures.largest_other(oddness, 0.5, found[6])
        kernels.take_logs(found[:7])


class Linear:
    def fit(self, reference: Reference) -> Testimony:
        self.regressions = [Regression(reference, skew) for skew in (NEVER_LOGGED, ALL_LOGGED)]
        return self.evidence(reference.rows)

    def evidence(self, rows: Rows) -> Testimony:
        shape = len(self.regressions), measures.RESIDUAL_MEASURES, *rows.values.shape
        for fit, part in zip(self.regressions, found := np.ones(shape, np.float32), strict=True):
            fit.measure(rows, part)
        return Testimony([found.reshape(shape[0] * shape[1], *shape[2:])])

    def expected(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Each number as the closer fit predicts it, and its residual in usual residuals."""
        found = []
        for fit in self.regressions:
            residuals = fit.residuals(rows)[0]
            oddness = abs(residuals) / (fit.usual[1, :, None] + 2e-3)
            found.append((fit.warp.undo(fit.warp(rows.values) - residuals), oddness))
        plain, logged = found
        is_plain = (self.regressions[0].usual[1] <= self.regressions[1].usual[1])[:, None]
        return np.where(is_plain, plain[0], logged[0]), np.where(is_plain, plain[1], logged[1])
