"""Features of the table in its own units, which change when one column's units do."""

from collections.abc import Callable

import numpy as np

from outselect_py.features.clustering import CORE_NEIGHBOURS, NOISE, dbscan
from outselect_py.features.dataset import Dataset
from outselect_py.features.declaration import Undefined, family
from outselect_py.features.kde import normal_derivatives
from outselect_py.features.neighbours import Search
from outselect_py.features.points import TIE
from outselect_py.scalings import quantile
from outselect_py.threads import blocks

NODES = 512


def pooled_density(
    data: Dataset, convolve: Callable[[np.ndarray, float, float], np.ndarray]
) -> np.ndarray:
    """The density of all non-binary cells as one sample, at Silverman's bandwidth.

    `convolve` takes the binned sample, the distance between nodes and the bandwidth.
    """
    columns = data.columns.select(~data.columns.is_binary)
    sample = data.values.compress(~data.columns.is_binary, axis=1).ravel()
    sample.sort()
    origin, unit = sample[0], sample[-1] - sample[0]
    sample -= origin
    sample /= unit
    within = (data.n_rows - 1) * ((columns.sd / unit) ** 2).sum()
    between = len(sample) * np.var((columns.mean - origin) / unit)
    sd = np.sqrt((within + between) / (len(sample) - 1))
    iqr = float(quantile(sample, 0.75) - quantile(sample, 0.25))
    bandwidth = 0.9 * max(min(sd, iqr / 1.34) or sd, 1e-100) * len(sample) ** -0.2
    nodes, step = np.linspace(-7 * bandwidth, 1 + 7 * bandwidth, NODES, retstep=True)
    binned = np.zeros(NODES + 1)
    for block in blocks(len(sample)):
        position = (sample[block] - nodes[0]) / step
        node = position.astype(np.intp)
        binned += np.bincount(node, 1 - (position - node), NODES + 1)
        binned += np.bincount(node + 1, position - node, NODES + 1)
    density = convolve(binned[:NODES] / len(sample), float(step), bandwidth)
    return np.interp(np.linspace(-3 * bandwidth, 1 + 3 * bandwidth, NODES), nodes, density)


def _convolve(binned: np.ndarray, step: float, bandwidth: float) -> np.ndarray:
    taps = normal_derivatives(np.arange(1 - NODES, NODES) * step, bandwidth, 0)[0]
    return np.convolve(taps, binned, mode="valid")


@family(
    "unscaled",
    {
        "Modality": "Number of peaks in the density of all non-binary cells, pooled.",
        "Density_Disparity": "Height of the highest of those peaks over that of the lowest.",
    },
    in_r="Counts peaks of rounding noise, reads heights one step late, and is 0 with fewer than "
    "two non-binary columns.",
)
def modality(data: Dataset) -> list[float]:
    if data.columns.is_binary.all():
        raise Undefined("Every column is binary.")
    density = np.pad(pooled_density(data, _convolve), 1)
    rises = np.diff(density)
    moves = np.flatnonzero(np.abs(rises) > TIE * density.max())
    peaks = density[moves[1:][(rises[moves[:-1]] > 0) & (rises[moves[1:]] < 0)]]
    return [len(peaks), peaks.max() / peaks.min()]


def spread_clusters(data: Dataset, search: Search, squared: np.ndarray) -> np.ndarray:
    """DBSCAN's distinct labels, given the squared distances to the second and fourth neighbours."""
    second = np.sqrt(np.sort(squared[0][data.distinct.point_of_row]))
    eps = float(quantile(second, 0.9)) * (1 + data.ties.tolerance)
    return np.unique(dbscan(data.unscaled, search, eps, squared[1]))


@family(
    "unscaled",
    {
        "Spread_0": "Number of DBSCAN clusters, with eps the 90th percentile of the distance to "
        "the second neighbour."
    },
    needs_neighbours=True,
    in_r="One short when there is no noise.",
)
def spread(data: Dataset) -> list[float]:
    search = data.search(data.unscaled)
    squared = search.squared_radii(data.unscaled, 2, CORE_NEIGHBOURS, wide=False)
    return [len(set(spread_clusters(data, search, squared)) - {NOISE})]
