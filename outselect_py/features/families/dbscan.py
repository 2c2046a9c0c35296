"""Rows that DBSCAN leaves as noise or puts in small clusters."""

import numpy as np

from outselect_py.features.clustering import NOISE
from outselect_py.features.declaration import Undefined, family
from outselect_py.features.space import Space


def cluster_sizes(space: Space) -> np.ndarray:
    """How many rows share each point's label."""
    labels = space.clusters - NOISE
    return np.bincount(labels, space.counts)[labels]


def _proxies(space: Space) -> np.ndarray:
    """Three masks of points: the DBSCAN proxies, the noise, and the small clusters."""
    is_noise = space.clusters == NOISE
    is_small = ~is_noise & (cluster_sizes(space) < space.smallest_cluster)
    return np.array([is_noise | is_small, is_noise, is_small])


@family(
    "dbscan",
    {
        "DBSCAN_R1": "Share of the DBSCAN proxies that are outliers.",
        "DBSCAN_R2": "Share of the DBSCAN proxies that are outliers and noise.",
        "DBSCAN_R3": "Share of the DBSCAN proxies that are outliers in small clusters.",
    },
    scaled=True,
    needs_labels=True,
    in_r="Shares of the outliers, with noise also counted as a small cluster, and eps taken "
    "from all columns.",
)
def outlying_proxies(space: Space) -> np.ndarray:
    masks = _proxies(space)
    if not masks[0].any():
        raise Undefined("DBSCAN finds no noise and no small cluster.")
    return masks @ space.data.outliers / (masks[0] @ space.counts)


@family(
    "dbscan",
    {
        "DBSCAN_Noise": "Share of the rows that are noise.",
        "DBSCAN_Small": "Share of the rows that are in small clusters.",
        "DBSCAN_Largest": "Share of the rows that are in the largest cluster.",
        "DBSCAN_Clusters": "Number of clusters.",
        "DBSCAN_KNOut_Common": "Share of the far rows that are DBSCAN proxies.",
    },
    scaled=True,
    in_r=None,
)
def structure(space: Space) -> list[float]:
    is_proxy, is_noise, is_small = _proxies(space)
    n_rows = space.data.n_rows
    return [
        is_noise @ space.counts / n_rows,
        is_small @ space.counts / n_rows,
        cluster_sizes(space)[~is_noise].max(initial=0) / n_rows,
        len(np.unique(space.clusters[~is_noise])),
        is_proxy @ space.far / space.data.n_proxies,
    ]
