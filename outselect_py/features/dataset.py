"""One table, and the work on it that does not depend on a scaling."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from outselect_py.features.columns import describe_columns
from outselect_py.features.coreset import CoresetSearch
from outselect_py.features.linear import scatter_matrix
from outselect_py.features.neighbours import Neighbourhoods, Search
from outselect_py.features.points import TIE, Distinct, Points, as_points, distinct_rows
from outselect_py.features.summaries import IQR, MAX, SD, Ranked, Ties, share_equally
from outselect_py.scalings import Scaling
from outselect_py.threads import blocks, in_threads


class Dataset:
    """The documented definition. `original.OriginalDataset` overrides what R does otherwise.

    Distances are taken between distinct rows, weighted by their counts and sorted by value.
    That is what makes the features independent of row order, and quick on duplicates.
    """

    ties = Ties(TIE, share_equally)
    ranked = Ranked
    most_correlated_columns: float = 2000

    def __init__(self, values: np.ndarray, is_outlier: np.ndarray | None) -> None:
        self.n_rows = len(values)
        self.is_outlier = is_outlier
        self.n_outliers = 0 if is_outlier is None else int(is_outlier.sum())
        columns = describe_columns(values, self.cut_ranks())
        self.varies = varies = columns.span > 0
        self.values = values if varies.all() else values.compress(varies, axis=1)
        self.columns = columns.select(varies)
        self.n_columns = self.values.shape[1]
        self.n_proxies = min(math.ceil(3 * self.n_rows / 100), 200)
        self.max_observers: int | None = None
        self.seed = 0
        self.coreset_sizes: list[int] = []

    def n_neighbours(self, most: int) -> int:
        return min(math.ceil(self.n_rows / 20), most)

    def cut_ranks(self) -> np.ndarray:
        """Where a sorted column is cut into cube-root-of-n bins of equal frequency."""
        n_bins = int(np.cbrt(self.n_rows + 0.5))
        return -(-np.arange(1, n_bins) * self.n_rows // n_bins) - 1

    def scaling(self, name: str) -> Scaling:
        return self.columns.scaling(name)

    @cached_property
    def distinct(self) -> Distinct:
        return distinct_rows(self.values)

    @cached_property
    def outliers(self) -> np.ndarray:
        """How many outliers each point holds."""
        return np.bincount(self.distinct.point_of_row, self.is_outlier)

    def points(self, scaling: Scaling | None) -> Points:
        return as_points(self.values, self.distinct.rows, self.distinct.counts, scaling)

    def search(self, points: Points) -> Search:
        """Exact, or through a coreset of these points if one was asked for."""
        if self.max_observers is None:
            return Search()
        search = CoresetSearch(points, self.max_observers, self.seed)
        self.coreset_sizes.append(search.n_observers)
        return search

    @cached_property
    def unscaled(self) -> Points:
        """The points in their own units, but for one common factor that prevents overflow."""
        widest = np.full(self.n_columns, self.columns.span.max())
        return self.points(Scaling(self.columns.median, widest))

    def gaps(self, k: int, measure: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Two measures of the difference from each point to its k-th unscaled neighbour."""
        points = self.unscaled
        gaps = np.empty((len(points.rows), 2))

        def record(found: Neighbourhoods) -> None:
            links = found.links(k, only_last=True).tocoo()
            sources, targets = points.rows[found.queries[links.row]], points.rows[links.col]
            sums = np.zeros((len(found.queries), 2))
            for block in blocks(links.nnz, self.n_columns):
                measures = measure(self.values[sources[block]] - self.values[targets[block]])
                np.add.at(sums, links.row[block], measures * links.data[block, None])
            gaps[found.queries] = sums / np.bincount(links.row, links.data)[:, None]

        self.search(points).visit(points, k, record)
        return gaps

    @property
    def standardised(self) -> Points:
        return as_points(self.values, scaling=Scaling(self.columns.mean, self.columns.sd))

    @cached_property
    def correlation(self) -> np.ndarray:
        return scatter_matrix(self.standardised, np.zeros(self.n_columns)) / (self.n_rows - 1)

    @cached_property
    def bins(self) -> np.ndarray:
        """The equal-frequency bin of every cell, one row per column."""
        cuts = self.columns.cuts
        bins = np.zeros((self.n_columns, self.n_rows), dtype=np.min_scalar_type(cuts.shape[1]))

        def fill(block: slice) -> None:
            cells, counted = self.values[block].T.copy(), bins[:, block]
            for cut in cuts.T:
                counted += (cells > cut[:, None]).view(np.uint8)

        in_threads(fill, blocks(self.n_rows, 4 * self.n_columns, least=256))
        return bins

    def finish(self, group: str) -> None:
        """Let go of what only this group uses."""
        if group == "information":
            vars(self).pop("bins", None)

    def extremes(self, ranked: Ranked, size: int, *, largest: bool) -> np.ndarray:
        return ranked.extremes(self.distinct.counts, size, self.ties, largest=largest)

    def ratio(self, above: np.ndarray, below: np.ndarray) -> np.ndarray:
        """Divide two groups' statistics. A spread that is only rounding noise counts as 0."""
        both = np.array([above, below])
        spreads = both[..., [SD, IQR]]
        both[..., [SD, IQR]] = np.where(spreads < TIE * both[..., [MAX]], 0, spreads)
        return both[0] / np.where(both[1] > 0, both[1], np.nan)

    def average(self, values: np.ndarray, n_failed: int = 0) -> np.ndarray:
        """The mean over the fits, in rows, that define each value."""
        is_defined = np.isfinite(values)
        return np.where(is_defined, values, 0).sum(axis=0) / is_defined.sum(axis=0)
