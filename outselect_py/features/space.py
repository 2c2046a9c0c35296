"""One table under one scaling, and the costly work that its families share."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from outselect_py.features import kde
from outselect_py.features.clustering import CORE_NEIGHBOURS, dbscan, weak_components
from outselect_py.features.dataset import Dataset
from outselect_py.features.declaration import Undefined
from outselect_py.features.linear import component_axes, residual_axes
from outselect_py.features.neighbours import Neighbourhoods, Search, weighted_sums
from outselect_py.features.points import LONG, TIE, Points, as_points
from outselect_py.features.summaries import Ranked, overlap
from outselect_py.scalings import Scaling
from outselect_py.threads import blocks, in_threads, lazy

GRAPH_NEIGHBOURS = 5
CLUSTER_DIMENSIONS = 10
MOST_PLANES = 10
MOST_TARGETS = 50


class NeighbourMeasures(NamedTuple):
    """What one pass over every point's neighbours leaves behind."""

    reach: np.ndarray  # distance to the k-th neighbour
    cluster_squared: np.ndarray  # squared distances to the two neighbours that DBSCAN asks about
    nearby_density: np.ndarray  # mean over the k neighbours, for each plane


class GroupStatistics(NamedTuple):
    """A quantity on each group of rows: statistics, or sizes of overlaps, one row per fit."""

    far: np.ndarray
    not_far: np.ndarray
    proxies: np.ndarray
    not_proxies: np.ndarray
    far_proxies: np.ndarray
    outliers: np.ndarray = np.empty(0)
    inliers: np.ndarray = np.empty(0)
    most_extreme: np.ndarray = np.empty(0)  # as many rows as there are outliers
    outlying_proxies: np.ndarray = np.empty(0)


class Space:
    """The documented definition. `original.OriginalSpace` overrides what R does otherwise.

    `groups` are those that will be asked for, so that the survey gathers only what they need.
    """

    n_failed_planes = 0

    def __init__(self, data: Dataset, scaling: str, groups: Sequence[str]) -> None:
        self.data = data
        self.groups = groups
        self.scaling = data.scaling(scaling)
        self.points = data.points(self.scaling)
        self.counts = self.points.counts
        self.mean = self.scaling.apply(data.columns.mean)
        self.n_neighbours = data.n_neighbours(200)
        self.graph_neighbours = min(GRAPH_NEIGHBOURS, data.n_rows - 1)
        self.smallest_cluster = self.small_cluster_limit()

    def small_cluster_limit(self) -> int:
        return max(self.data.n_neighbours(50), CORE_NEIGHBOURS)

    @lazy
    def search(self) -> Search:
        return self.data.search(self.points)

    @lazy
    def axes(self) -> np.ndarray:
        return component_axes(self.points, self.mean, MOST_PLANES + 1)

    def scores(self, n_components: int) -> np.ndarray:
        return self.points.project(self.mean, self.axes[:, :n_components])

    @lazy
    def density(self) -> np.ndarray:
        """The density at each point, one column for each plane of consecutive components."""
        scores = self.scores(MOST_PLANES + 1)
        if scores.shape[1] == 1:
            return kde.density_on_line(scores[:, 0], self.counts)[:, None]
        precision = np.float32 if len(scores) > LONG else np.float64
        density = np.empty((len(scores), scores.shape[1] - 1), dtype=precision)

        def fill(first: int) -> None:
            plane = scores[:, first : first + 2].T.copy()
            plane /= np.abs(plane).max()  # only ratios are used, so the units are free
            bandwidth = kde.plugin_bandwidth(plane, self.counts)
            density[:, first] = kde.density_at_points(plane, self.counts, bandwidth)

        in_threads(fill, range(density.shape[1]), worthwhile=5000 < len(scores) <= LONG)
        return density

    @lazy
    def survey(self) -> NeighbourMeasures:
        search, k, n_points = self.search, self.n_neighbours, len(self.counts)
        density = self.density if "local_density" in self.groups else np.empty((n_points, 0))
        ranks = (k, CORE_NEIGHBOURS, self.smallest_cluster)
        radii, nearby = np.empty((3, n_points)), np.empty_like(density)

        def record(found: Neighbourhoods) -> None:
            radii[:, found.queries] = [found.squared_radius(rank) for rank in ranks]
            if density.size:
                nearby[found.queries] = weighted_sums(found.links(k), density) / k

        search.visit(self.points, max(ranks), record)
        return NeighbourMeasures(np.sqrt(radii[0], out=radii[0]), radii[1:], nearby)

    @lazy
    def graph(self) -> csr_array:
        """The edges from one row of each point to all the rows of another."""
        return self.search.graph(self.points, self.graph_neighbours)

    @lazy
    def far(self) -> np.ndarray:
        """The group of rows that are farthest from their k-th neighbour."""
        return self.data.extremes(Ranked(self.survey.reach), self.data.n_proxies, largest=True)[0]

    @lazy
    def clusters(self) -> np.ndarray:
        """DBSCAN's label for each point, in at most ten dimensions."""
        points, search = self.points, self.search
        if self.data.n_columns > CLUSTER_DIMENSIONS:
            points = as_points(self.scores(CLUSTER_DIMENSIONS), counts=self.counts)
            core, wider = search.squared_radii(points, CORE_NEIGHBOURS, self.smallest_cluster)
        else:
            core, wider = self.survey.cluster_squared
        eps = np.average(np.sqrt(wider), weights=self.counts) * (1 + TIE)
        return dbscan(points, search, eps, core)

    @lazy
    def degrees(self) -> Ranked:
        return Ranked(self.graph_neighbours + self.counts @ self.graph / self.counts)

    @lazy
    def degree_proxies(self) -> np.ndarray:
        return self.data.extremes(self.degrees, self.data.n_proxies, largest=False)[0]

    @lazy
    def components(self) -> np.ndarray:
        return weak_components(self.graph)

    @lazy
    def density_contrast(self) -> GroupStatistics:
        return self.contrast(lambda fits: self.density[:, fits].T, self.density.shape[1])

    @lazy
    def local_density_contrast(self) -> GroupStatistics:
        def local_density(fits: slice) -> np.ndarray:
            own, around = self.density[:, fits].T, nearby[:, fits].T
            return np.divide(own, around, out=np.zeros(own.shape), where=around != 0)

        nearby = self.survey.nearby_density
        return self.contrast(local_density, nearby.shape[1])

    def regression_columns(self) -> np.ndarray:
        """The non-binary columns, those that vary most first, and no more than the rows bear."""
        columns, n_rows = self.data.columns, self.data.n_rows
        chosen = numerical_columns(columns.is_binary)
        rounded_spread = np.log(columns.sd / self.scaling.spread)[chosen].round(9)
        chosen = chosen[np.argsort(-rounded_spread, kind="stable")]
        if n_rows < 10 * len(chosen):
            return chosen[: np.clip(n_rows // 10, 2, MOST_TARGETS)]
        return chosen

    @lazy
    def residual_contrast(self) -> GroupStatistics:
        data, chosen = self.data, self.regression_columns()
        points = data.points(Scaling(data.columns.mean, data.columns.sd))
        if data.n_columns <= data.n_rows:
            correlation = data.correlation[np.ix_(chosen, chosen)]
        else:
            correlation = np.atleast_2d(np.corrcoef(data.standardised.take()[:, chosen].T))
        axes = residual_axes(points, chosen, correlation, MOST_TARGETS)
        if not axes.size:
            raise Undefined("Every column is a linear function of the others: no residual is left.")
        fits = blocks(axes.shape[1], len(self.counts), least=5)
        return _stack([self._contrast_residuals(points, axes[:, some]) for some in fits])

    def _contrast_residuals(self, points: Points, axes: np.ndarray) -> GroupStatistics:
        residuals = points.project(np.zeros(len(axes)), axes)
        np.abs(residuals, out=residuals)
        residuals[residuals < TIE] = 0
        return self.contrast(lambda fits: residuals[:, fits].T, axes.shape[1], largest=True)

    def contrast(
        self, vectors: Callable[[slice], np.ndarray], n_fits: int, *, largest: bool = False
    ) -> GroupStatistics:
        """Summarise each fit's values. Its proxies have the smallest, or else the largest."""
        data, counts, far = self.data, self.counts, self.far

        def both_sides(ranked: Ranked, group: np.ndarray) -> list[np.ndarray]:
            return [ranked.summarise(group), ranked.summarise(counts - group)]

        def summarise(fits: slice) -> GroupStatistics:
            ranked = data.ranked(vectors(fits))
            proxies = data.extremes(ranked, data.n_proxies, largest=largest)
            found = [*both_sides(ranked, far), *both_sides(ranked, proxies)]
            found.append(overlap(proxies, far, counts))
            if data.is_outlier is not None:
                most_extreme = data.extremes(ranked, data.n_outliers, largest=largest)
                found += [*both_sides(ranked, data.outliers), ranked.summarise(most_extreme)]
                found.append(overlap(proxies, data.outliers, counts))
            return GroupStatistics(*found)

        parts = blocks(n_fits, 4 * len(counts)) or [slice(0)]
        return _stack(in_threads(summarise, parts, worthwhile=len(counts) <= LONG))

    def finish(self, group: str) -> None:
        """Let go of the densities, the largest arrays here, once the last group has used them."""
        if group == "local_density" and len(self.counts) > LONG and "survey" in vars(self):
            del self.density
            self.survey = self.survey._replace(nearby_density=np.empty(0))


def numerical_columns(is_binary: np.ndarray) -> np.ndarray:
    """The columns to regress on each other: all of them, if fewer than two are non-binary."""
    chosen = np.flatnonzero(~is_binary)
    return chosen if len(chosen) >= 2 else np.arange(len(is_binary))


def _stack(parts: list[GroupStatistics]) -> GroupStatistics:
    return GroupStatistics(*map(np.concatenate, zip(*parts, strict=True)))
