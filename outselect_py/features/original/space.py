"""Where the original departs from the documented work under one scaling."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from outselect_py.features.clustering import CORE_NEIGHBOURS, dbscan
from outselect_py.features.original import ks, regression
from outselect_py.features.original.dataset import OriginalDataset
from outselect_py.features.original.fnn import find_neighbours
from outselect_py.features.points import as_points
from outselect_py.features.space import CLUSTER_DIMENSIONS, Contrast, Space, Survey
from outselect_py.features.summaries import Ranked
from outselect_py.threads import in_threads


class OriginalSpace(Space):
    data: OriginalDataset

    def small_cluster_limit(self) -> int:
        return self.data.n_neighbours(50)

    @cached_property
    def scaled(self) -> np.ndarray:
        return self.points.take()

    @cached_property
    def axes(self) -> np.ndarray:
        """With the signs that LAPACK happens to give, on which the densities depend."""
        centred = self.scaled - self.scaled.mean(axis=0)
        n_rows, n_columns = centred.shape
        if n_rows >= 2 * n_columns:  # LAPACK starts the same way, then forms the left vectors too
            centred = np.linalg.qr(centred, mode="r")
        return np.linalg.svd(centred, full_matrices=False)[2][:CLUSTER_DIMENSIONS].T

    @cached_property
    def density(self) -> np.ndarray:
        """Fitted to pairs of components, but evaluated at the same pairs of scaled columns."""
        scores, newer_ks = self.scores(CLUSTER_DIMENSIONS), self.data.newer_ks

        def fit(first: int) -> np.ndarray | None:
            sample, at = scores[:, first : first + 2], self.scaled[:, first : first + 2]
            try:
                bandwidth = ks.plugin_bandwidth(sample, newer_ks=newer_ks)
                return ks.kernel_density(sample, bandwidth, at, newer_ks=newer_ks)
            except np.linalg.LinAlgError:
                return None

        fits = in_threads(fit, range(scores.shape[1] - 1), worthwhile=len(scores) > 5000)
        densities = [density for density in fits if density is not None]
        self.n_failed_planes = len(fits) - len(densities)
        return np.reshape(densities, (-1, len(scores))).T.copy()

    @cached_property
    def _neighbours(self) -> tuple[np.ndarray, Survey]:
        n_rows, k = self.data.n_rows, self.n_neighbours
        density = self.density if "local_density" in self.groups else np.empty((n_rows, 0))

        def nearby_density(lists: np.ndarray) -> np.ndarray:
            starts = np.arange(len(lists) + 1) * k
            links = (np.ones(len(lists) * k), lists[:, :k].ravel(), starts)
            return csr_array(links, shape=(len(lists), n_rows)) @ density / k

        ranks = [1, 2, k, CORE_NEIGHBOURS, self.smallest_cluster]
        rows, squared, nearby = find_neighbours(self.scaled, self.search, ranks, nearby_density)
        # R's mean of equal densities is exact, so their local density is exactly 1.
        nearby = np.where(np.abs(nearby - density) <= k * 2e-16 * np.abs(density), density, nearby)
        return rows[:2], Survey(np.sqrt(squared[2]), squared[3:], nearby)

    @cached_property
    def survey(self) -> Survey:
        return self._neighbours[1]

    @cached_property
    def graph(self) -> csr_array:
        """Each row adds one edge, from its first neighbour to its second."""
        first, second = self._neighbours[0]
        return csr_array((self.counts, (first, second)), shape=(len(first), len(first)))

    @cached_property
    def clusters(self) -> np.ndarray:
        """eps comes from all the columns, even when only ten components are clustered."""
        points, (core, wider) = self.points, self.survey.cluster_squared
        if self.data.n_columns > CLUSTER_DIMENSIONS:
            points = as_points(self.scores(CLUSTER_DIMENSIONS))
            core = self.search.squared_radii(points, CORE_NEIGHBOURS)[0]
        return dbscan(points, self.search, float(np.sqrt(wider).mean(dtype=np.longdouble)), core)

    @cached_property
    def degrees(self) -> Ranked:
        return Ranked(self.counts @ self.graph + self.graph @ self.counts)

    @cached_property
    def degree_proxies(self) -> np.ndarray:
        return self.data.extremes(self.degrees, self.data.n_proxies, largest=True)[0]

    @cached_property
    def residual_contrast(self) -> Contrast:
        chosen = regression.choose_columns(self.scaled, self.data.columns.is_binary)
        residuals = regression.absolute_residuals(self.scaled[:, chosen])
        return self.contrast(lambda fits: residuals[fits], len(residuals), largest=True)
