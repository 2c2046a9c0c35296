"""Where the original departs from the documented work under one scaling."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from outselect_py.features.clustering import CORE_NEIGHBOURS, dbscan
from outselect_py.features.original import extended, ks, regression
from outselect_py.features.original.dataset import OriginalDataset
from outselect_py.features.original.fnn import find_neighbours
from outselect_py.features.points import as_points
from outselect_py.features.space import (
    CLUSTER_DIMENSIONS,
    GroupStatistics,
    NeighbourMeasures,
    Space,
)
from outselect_py.features.summaries import Ranked
from outselect_py.threads import lazy


class OriginalSpace(Space):
    data: OriginalDataset

    def small_cluster_limit(self) -> int:
        return self.data.n_neighbours(50)

    @lazy
    def scaled(self) -> np.ndarray:
        return self.points.take()

    @lazy
    def axes(self) -> np.ndarray:
        """With the signs that LAPACK happens to give, on which the densities depend."""
        centred = self.scaled - self.scaled.mean(axis=0)
        n_rows, n_columns = centred.shape
        if n_rows >= 2 * n_columns:  # LAPACK starts the same way, then forms the left vectors too
            centred = np.linalg.qr(centred, mode="r")
        return np.linalg.svd(centred, full_matrices=False)[2][:CLUSTER_DIMENSIONS].T

    @lazy
    def component_scores(self) -> np.ndarray:
        """One row for each of the first ten components."""
        return self.scores(CLUSTER_DIMENSIONS).T

    @lazy
    def plane_densities(self) -> np.ndarray:
        """One row for each pair of components, NaN if its fit fails.

        The density is evaluated at the same pair of scaled columns, not where it was fitted.
        """
        scores, newer_ks = self.component_scores.T, self.data.newer_ks

        def fit(first: int) -> np.ndarray:
            sample, at = scores[:, first : first + 2], self.scaled[:, first : first + 2]
            try:
                bandwidth = ks.plugin_bandwidth(sample, newer_ks=newer_ks)
                return ks.kernel_density(sample, bandwidth, at, newer_ks=newer_ks)
            except np.linalg.LinAlgError:
                return np.full(len(at), np.nan)

        return np.array([fit(first) for first in range(scores.shape[1] - 1)])

    @lazy
    def density(self) -> np.ndarray:
        has_failed = np.isnan(self.plane_densities).any(axis=1)
        self.n_failed_planes = int(has_failed.sum())
        return self.plane_densities[~has_failed].T.copy()

    @lazy
    def _neighbours(self) -> tuple[np.ndarray, NeighbourMeasures]:
        k, wider = self.n_neighbours, self.smallest_cluster
        means = None
        if "local_density" in self.groups:
            means = partial(extended.listed_means, self.density)
        found = find_neighbours(
            self.scaled, self.search, [1, 2, k], [CORE_NEIGHBOURS, wider], means
        )
        if wider == k:
            found.radii[1] = found.squared[2]
        return found.rows[:2], NeighbourMeasures(
            np.sqrt(found.squared[2]), found.radii, found.used.T
        )

    @lazy
    def survey(self) -> NeighbourMeasures:
        return self._neighbours[1]

    @lazy
    def graph(self) -> csr_array:
        """Each row adds one edge, from its first neighbour to its second."""
        first, second = self._neighbours[0]
        return csr_array((self.counts, (first, second)), shape=(len(first), len(first)))

    @lazy
    def clusters(self) -> np.ndarray:
        """eps comes from all the columns, even when only ten components are clustered."""
        points, (core, wider) = self.points, self.survey.cluster_squared
        if self.data.n_columns > CLUSTER_DIMENSIONS:
            points = as_points(self.component_scores.T)
            core = self.search.squared_radii(points, CORE_NEIGHBOURS)[0]
        return dbscan(points, self.search, extended.mean(np.sqrt(wider)), core)

    @lazy
    def degrees(self) -> Ranked:
        return Ranked(self.counts @ self.graph + self.graph @ self.counts)

    @lazy
    def degree_proxies(self) -> np.ndarray:
        return self.data.extremes(self.degrees, self.data.n_proxies, largest=True)[0]

    @lazy
    def regressed(self) -> np.ndarray:
        """The columns that are fitted on each other, in their order."""
        return regression.choose_columns(self.scaled, self.data.columns.is_binary)

    @lazy
    def residuals(self) -> np.ndarray:
        chosen = self.regressed
        return regression.absolute_residuals(self.scaled[:, chosen], self.data.is_named_y[chosen])

    @lazy
    def residual_contrast(self) -> GroupStatistics:
        return self.contrast(self.residuals.__getitem__, len(self.residuals), largest=True)
