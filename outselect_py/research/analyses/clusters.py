"""Clusters of detectors that succeed and fail on the same tables."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from outselect_py.research.analyses.study import Measured, as_study

FEWEST_DETECTORS = 3
CUT = 0.7  # of the tree's height, as SciPy colours a dendrogram


@dataclass(frozen=True, eq=False)
class DetectorClusters:
    """Made by `cluster_detectors`."""

    members: pd.DataFrame
    """Each detector's `cluster`, numbered from 1 with the best first, and `mean` performance."""
    distances: pd.DataFrame
    """The root mean squared difference in performance between any two detectors."""
    linkage: np.ndarray
    """SciPy's tree, over the detectors in the order of `distances`."""


def cluster_detectors(data: Measured, n_clusters: int | None = None) -> DetectorClusters:
    """Ward's tree of the single detectors, cut into `n_clusters` or at 70% of its height."""
    study = as_study(data).single_detectors()
    performance, weight = study.performance, study.weights.to_numpy()
    names, values = performance.columns, performance.to_numpy()
    if len(names) < FEWEST_DETECTORS:
        raise ValueError(f"Clustering needs at least {FEWEST_DETECTORS} detectors. Measure more.")
    if n_clusters is not None and not 1 <= n_clusters <= len(names):
        raise ValueError(f"The number of clusters must be from 1 to {len(names)}.")

    ran = ~np.isnan(values)
    shared = (ran.T * weight) @ ran
    if not shared.all():
        first, second = names[np.argwhere(shared == 0)[0]]
        raise ValueError(f"{first!r} and {second!r} ran on no table in common. Leave one out.")
    squares = [weight @ np.nan_to_num((values - own[:, None]) ** 2) for own in values.T]
    distances = np.sqrt(squares / shared)
    tree = hierarchy.linkage(squareform(distances, checks=False), "ward", optimal_ordering=True)

    cut = (n_clusters, "maxclust") if n_clusters else (CUT * tree[-1, 2], "distance")
    labels = pd.Series(hierarchy.fcluster(tree, *cut), names)
    mean = performance.groupby(study.families).mean().mean()
    order = mean.groupby(labels).max().rank(method="first", ascending=False).astype(int)
    members = pd.DataFrame({"cluster": labels.map(order), "mean": mean})
    return DetectorClusters(
        members.sort_values(["cluster", "mean"], ascending=[True, False]),
        pd.DataFrame(distances, names, names),
        tree,
    )
