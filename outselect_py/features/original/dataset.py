"""Where the original departs from the documented work on the whole table."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from outselect_py.features.clustering import CORE_NEIGHBOURS
from outselect_py.features.dataset import Dataset
from outselect_py.features.families.unscaled import pooled_density
from outselect_py.features.kde import normal_derivatives
from outselect_py.features.original import extended
from outselect_py.features.original.fnn import find_neighbours
from outselect_py.features.points import Distinct, Points, as_points
from outselect_py.features.summaries import MAX, MEAN, SD, Ranked, Ties
from outselect_py.scalings import Scaling
from outselect_py.tables import TableError


def _earlier_rows_first(tied: np.ndarray, places: np.ndarray) -> np.ndarray:
    return tied * (tied.cumsum(axis=1) <= places)


class _RankedAsInR(Ranked):
    def summarise(self, group: np.ndarray) -> np.ndarray:
        """The spread of values that differ in their last bits depends on how it is rounded."""
        summary, groups = super().summarise(group), np.atleast_2d(group)
        spreads = summary[:, SD]
        for vector in np.flatnonzero((spreads > 0) & (spreads < 1e-9 * summary[:, MAX])):
            values = self.vectors[vector, groups[vector % len(groups)] > 0]
            spreads[vector] = math.sqrt(extended.variance(values))
        return summary


class OriginalDataset(Dataset):
    """Every row is a point of its own, in the order given."""

    ties = Ties(0.0, _earlier_rows_first)
    ranked = _RankedAsInR
    most_correlated_columns = math.inf

    def __init__(
        self,
        values: np.ndarray,
        is_outlier: np.ndarray | None,
        columns: Sequence[str],
        newer_density: bool,
        newer_ks: bool,
    ) -> None:
        super().__init__(values, is_outlier)
        self.with_constants = values
        self.is_named_y = (np.array(columns or [""] * len(self.varies), object) == "y")[self.varies]
        self.newer_density = newer_density
        self.newer_ks = newer_ks
        spans = self.columns.span
        if np.any(np.maximum(spans, spans / self.scaling("median_iqr").spread) > 1e150):
            raise TableError(
                "The original's distances overflow on a column this spread out. "
                "Rescale it, or use definition='documented'."
            )
        if np.any(self.columns.sd**2 == 0):
            raise TableError(
                "The original's variance underflows on a column that varies this little. "
                "Rescale it, or use definition='documented'."
            )

    def cut_ranks(self) -> np.ndarray:
        n_bins = int(self.n_rows ** (1 / 3))
        size, remainder = divmod(self.n_rows, n_bins)
        cuts = np.arange(1, n_bins)
        return cuts * size - (cuts > remainder)

    def scaling(self, name: str) -> Scaling:
        if name == "min_max":
            return super().scaling(name)
        has_iqr = self.columns.iqr > 0
        return Scaling(self.columns.median * has_iqr, np.where(has_iqr, self.columns.iqr, 1))

    @cached_property
    def distinct(self) -> Distinct:
        rows = np.arange(self.n_rows)
        return Distinct(rows, np.ones(self.n_rows), rows)

    @cached_property
    def unscaled(self) -> Points:
        return as_points(self.values)

    @cached_property
    def unscaled_neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """Squared distances to the second and fourth neighbours, and the neighbour of a gap."""
        rank = 1 if self.is_outlier is None else self.n_neighbours(100)
        search = self.search(self.unscaled)
        found = find_neighbours(self.values, search, [rank], radii=[2, CORE_NEIGHBOURS])
        return found.radii, found.rows[0]

    @cached_property
    def pooled_density(self) -> np.ndarray:
        def convolve(binned: np.ndarray, step: float, bandwidth: float) -> np.ndarray:
            size = 2 * len(binned)
            step *= 1 if self.newer_density else (size - 2) / (size - 1)
            taps = normal_derivatives(np.fft.fftfreq(size, 1 / size) * step, bandwidth, 0)[0]
            spectrum = np.fft.fft(binned, size) * np.fft.fft(taps).conj()
            return np.fft.ifft(spectrum).real[: len(binned)].clip(min=0)

        density = pooled_density(self, convolve)
        return density / np.ptp(self.values[:, ~self.columns.is_binary])

    def ratio(self, above: np.ndarray, below: np.ndarray) -> np.ndarray:
        above, below = above.copy(), below.copy()
        is_single = [np.isnan(side[:, SD]) & np.isfinite(side[:, MEAN]) for side in (above, below)]
        padded = is_single[0] != is_single[1]
        for side, single in zip((above, below), is_single, strict=True):
            side[padded, SD] = np.where(single, 0, side[:, SD])[padded] + 0.01
        return np.where(below == 0, (above + 0.01) / 0.01, above / below)

    def average(self, values: np.ndarray, n_failed: int = 0) -> np.ndarray:
        """Failed fits enter the mean as zeros."""
        return (values / (len(values) + n_failed)).sum(axis=0)
