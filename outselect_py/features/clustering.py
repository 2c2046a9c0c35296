"""DBSCAN on weighted points, and the components of a graph."""

import numpy as np
from scipy.sparse import csr_array

from outselect_py.features.distance_kernels import link_edges, link_within
from outselect_py.features.neighbours import Neighbourhoods, Search
from outselect_py.features.points import Points

CORE_NEIGHBOURS = 4
"""A core row has this many other rows within eps."""

NOISE = -1

FRAGMENT = 10
"""A cluster with fewer core points than this may be a piece that the search cut off."""


def dbscan(points: Points, search: Search, eps: float, core_squared: np.ndarray) -> np.ndarray:
    """Label each point with the first core point of its cluster, or with NOISE.

    `core_squared` is each point's squared distance to its fourth neighbour. A border point joins
    the first of the clusters that reach it.
    """
    is_core = core_squared <= eps * eps
    parents = np.arange(len(is_core))

    def link(through: Search, asking: np.ndarray) -> None:
        queries, core_counts = np.flatnonzero(asking), points.counts * is_core
        for part in through.parts(queries) if len(queries) else ():
            batch = through.batch(part, core_counts, wide=True)
            link_within(points, batch, eps * eps, is_core, parents)

    def find_cores(found: Neighbourhoods) -> None:
        is_core[found.queries] = found.squared_radius(CORE_NEIGHBOURS) <= eps * eps

    link(search, is_core)
    thorough = search.thorough()
    if thorough and not is_core.all():
        # Missed neighbours show up as noise and fragments, so those get a second look.
        roots = _roots(parents)
        is_fragment = np.bincount(roots)[roots] < FRAGMENT
        thorough.visit(
            points, CORE_NEIGHBOURS, find_cores, queries=np.flatnonzero(~is_core), wide=False
        )
        link(thorough, is_core & is_fragment)
    link(thorough or search, ~is_core)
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
