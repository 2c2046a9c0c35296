"""Where the original departs from the documented work on the whole table."""

import math
from functools import cached_property

import numpy as np

from outselect_py.features.columns import Scaling
from outselect_py.features.dataset import Dataset
from outselect_py.features.original.fnn import find_neighbours
from outselect_py.features.points import Distinct, Points, as_points
from outselect_py.features.summaries import MEAN, SD, Ties
from outselect_py.tables import TableError


def _earlier_rows_first(tied: np.ndarray, places: np.ndarray) -> np.ndarray:
    return tied * (tied.cumsum(axis=1) <= places)


class OriginalDataset(Dataset):
    """Every row is a point of its own, in the order given."""

    ties = Ties(0.0, _earlier_rows_first)
    most_correlated_columns = math.inf

    def __init__(
        self, values: np.ndarray, is_outlier: np.ndarray | None, newer_density: bool, newer_ks: bool
    ) -> None:
        super().__init__(values, is_outlier)
        self.with_constants = values
        self.newer_density = newer_density
        self.newer_ks = newer_ks
        spans = self.columns.span
        if np.any(np.maximum(spans, spans / self.scaling("median_iqr").spread) > 1e150):
            raise TableError(
                "The original's distances overflow on a column this spread out. "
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
        ranks = [2, 4] if self.is_outlier is None else [2, 4, self.n_neighbours(100)]
        neighbours, squared, _ = find_neighbours(self.values, self.search(self.unscaled), ranks)
        return squared[:2], neighbours[-1]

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
