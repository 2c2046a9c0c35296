"""DBSCAN on weighted points, and the components of a graph."""

import numpy as np
from scipy.sparse import csr_array

from outselect_py.features.distance_kernels import link_edges, link_within
from outselect_py.features.neighbours import Search
from outselect_py.features.points import Points

CORE_NEIGHBOURS = 4
"""A core row has this many other rows within eps."""

NOISE = -1


def dbscan(points: Points, search: Search, eps: float, core_squared: np.ndarray) -> np.ndarray:
    """Label each point with the first core point of its cluster, or with NOISE.

    `core_squared` is each point's squared distance to its fourth neighbour. A border point joins
    the first of the clusters that reach it.
    """
    is_core = core_squared <= eps * eps
    parents = np.arange(len(is_core))
    core_counts = points.counts * is_core
    for queries in (np.flatnonzero(is_core), np.flatnonzero(~is_core)):
        for part in search.parts(queries) if len(queries) else ():
            batch = search.batch(part, core_counts, wide=True)
            link_within(points, batch, eps * eps, is_core, parents)
    roots = _roots(parents)
    return np.where(is_core[roots], roots, NOISE)


def weak_components(graph: csr_array) -> np.ndarray:
    """Number each point's component. SciPy's version would hold a transposed copy of the graph."""
    parents = np.arange(graph.shape[0])
    link_edges(graph.indptr, graph.indices, parents)
    return (np.cumsum(parents == np.arange(len(parents))) - 1)[_roots(parents)]


def _roots(parents: np.ndarray) -> np.ndarray:
    while not np.array_equal(parents, grandparents := parents[parents]):
        parents = grandparents
    return parents
