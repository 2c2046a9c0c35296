"""The families whose formula, and not only whose input, differs in the original."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from outselect_py.features.clustering import NOISE
from outselect_py.features.columns import describe_columns
from outselect_py.features.declaration import Family
from outselect_py.features.families import contrasts, dbscan, graph, normalisation, simple, unscaled
from outselect_py.features.original import extended
from outselect_py.features.original.dataset import OriginalDataset
from outselect_py.features.original.space import OriginalSpace
from outselect_py.features.summaries import MAX, MIN, SD, Ranked


def binary_ratio(data: OriginalDataset) -> list[float]:
    n_binary = data.columns.is_binary.sum()
    return [(n_binary + 1) / (data.n_columns - n_binary + 1)]


def modality(data: OriginalDataset) -> list[float]:
    if np.count_nonzero(~data.columns.is_binary) < 2:
        return [0, 0]
    density = data.pooled_density
    heights = density[2:][np.diff(np.sign(np.diff(density))) < 0]  # one step past each peak
    positive = heights[heights > 0]
    return [len(heights), positive.max() / positive.min() if len(positive) else 1]


def spread(data: OriginalDataset) -> list[float]:
    labels = unscaled.spread_clusters(data, data.search(data.unscaled), data.unscaled_neighbours[0])
    return [len(labels) - 1]


def dbscan_outliers(space: OriginalSpace) -> np.ndarray:
    noise = (space.clusters == NOISE) @ space.data.outliers
    small = (dbscan.cluster_sizes(space) < space.smallest_cluster) @ space.data.outliers
    return np.array([noise + small, noise, small]) / space.data.n_outliers


def far_outliers(space: OriginalSpace) -> np.ndarray:
    shares = np.tile(contrasts.far_outliers.compute(space), (space.density.shape[1], 1))
    return space.data.average(shares, space.n_failed_planes)


def graph_ratios(space: OriginalSpace, *, of_components: bool, of_outliers: bool) -> np.ndarray:
    values, group = space.degrees, space.data.outliers if of_outliers else space.degree_proxies
    if of_components:
        values = Ranked(np.bincount(space.components))
        group = np.sign(np.bincount(space.components, group))
    above, below = values.summarise(group)[0], values.summarise(1 - group)[0]
    ratios = np.where((below == 0) & group.any(), 0, above / below)
    ratios[SD] = np.nan_to_num(ratios[SD])
    if group.all():
        ratios[[MAX, MIN]] = 0
    return ratios


def reachable_inliers(space: OriginalSpace) -> np.ndarray:
    outliers = space.data.outliers
    inliers = np.bincount(space.components, 1 - outliers)[space.components]
    return np.bincount(inliers.clip(max=6).astype(int), outliers, 7) / space.data.n_outliers


def _weights(data: OriginalDataset) -> np.ndarray:
    has_constants = data.with_constants is not data.values
    columns = describe_columns(data.with_constants) if has_constants else data.columns
    spreads = np.array([columns.span, columns.iqr])
    spreads[spreads == 0] = 1
    # Gaps tie or not by the last bit of a weight, which a power of two leaves as it is in R.
    weights = 1 / np.ldexp(spreads, -np.frexp(spreads.min(axis=1, keepdims=True))[1]) ** 2
    return weights / np.sqrt(extended.row_sums(weights**2))[:, None]


def angle(data: OriginalDataset) -> list[float]:
    return [np.dot(*_weights(data))]


def gap_quotients(data: OriginalDataset) -> list[float]:
    assert data.is_outlier is not None
    squares = (data.with_constants - data.with_constants[data.unscaled_neighbours[1]]) ** 2
    values = []
    for weights in _weights(data):
        gaps = extended.row_sums(squares * weights)
        above, below = np.sort(gaps[data.is_outlier]), np.sort(gaps[~data.is_outlier])[::-1]
        quotients = above[: len(below)] / below[: len(above)]
        quotients = quotients[~np.isnan(quotients)]
        values += normalisation.summarise_quotients(data, quotients)
        if not len(quotients):
            values[-7:-5] = -np.inf, np.inf  # R's maximum and minimum of nothing
        if len(quotients) < len(above):
            values[-1] = np.nan
    return values


REPLACEMENTS: dict[Family, Callable[[Any], ArrayLike]] = {
    simple.binary_ratio: binary_ratio,
    unscaled.modality: modality,
    unscaled.spread: spread,
    dbscan.outlying_proxies: dbscan_outliers,
    contrasts.far_outliers: far_outliers,
    graph.outlier_degrees: partial(graph_ratios, of_components=False, of_outliers=True),
    graph.proxy_degrees: partial(graph_ratios, of_components=False, of_outliers=False),
    graph.outlier_components: partial(graph_ratios, of_components=True, of_outliers=True),
    graph.proxy_components: partial(graph_ratios, of_components=True, of_outliers=False),
    graph.paths: reachable_inliers,
    normalisation.angle: angle,
    normalisation.gap_quotients: gap_quotients,
}

WITHOUT_OUTLIERS: dict[Family, ArrayLike] = {
    # R warns on reaching these, and leaves them at their initial zeros.
    **{family: np.zeros(8) for family in (*contrasts.KDE[-2:], *contrasts.LOCAL_DENSITY[-2:])},
    # The maximum and minimum of no outliers are infinite, and they divide.
    contrasts.RESIDUAL[-1]: [0 if statistic in (MAX, MIN) else np.nan for statistic in range(8)],
}
