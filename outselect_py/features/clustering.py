"""DBSCAN on weighted points, and the components of a graph."""

import numpy as np
from scipy.sparse import csr_array

from odm.jit import kernel, subroutine
from odm.scan import Batch, Cloud, gathered, measure, rough_squares, with_margin
from outselect_py.features.neighbours import Coordinates, Neighbourhoods, Search
from outselect_py.features.points import Points
from outselect_py.threads import in_threads

CORE_NEIGHBOURS = 4
"""A core row has this many other rows within eps."""

NOISE = -1
FEW_POINTS = 400
PARTS_PER_FOREST, MOST_FORESTS = 4, 4

FRAGMENT = 10
"""A cluster with fewer core points than this may be a piece that the search cut off."""


def dbscan(points: Points, search: Search, eps: float, core_squared: np.ndarray) -> np.ndarray:
    """Label each point with the first core point of its cluster, or with NOISE.

    `core_squared` is each point's squared distance to its fourth neighbour. A border point joins
    the first of the clusters that reach it.
    """
    is_core = core_squared <= eps * eps
    parents, coordinates = np.arange(len(is_core), dtype=np.int32), Coordinates(points)

    def link(through: Search, asking: np.ndarray) -> None:
        queries, core_counts = np.flatnonzero(asking), points.counts * is_core
        parts = through.parts(queries) if len(queries) else []
        n_forests = min(len(parts) // PARTS_PER_FOREST + 1, MOST_FORESTS)
        # Each thread joins trees in a forest of its own. Border points join none.
        is_shared = n_forests == 1 or not is_core[queries[0]]
        forests = [parents if is_shared else parents.copy() for _ in range(n_forests)]

        def grow(first: int) -> None:
            for part in parts[first::n_forests]:
                batch = through.batch(part, core_counts, wide=True)
                _link_within(*coordinates.of(batch), batch, eps * eps, is_core, forests[first])

        in_threads(grow, range(n_forests))
        for forest in () if is_shared else forests:
            _link_edges(np.arange(len(parents) + 1, dtype=np.int32), forest, parents)

    def find_cores(found: Neighbourhoods) -> None:
        is_core[found.queries] = found.squared_radius(CORE_NEIGHBOURS) <= eps * eps

    thorough, unlinked = search.thorough(), is_core.copy()
    # An exact search sees a pair from both ends, so the largest cluster so far can sit out.
    for step in () if thorough or len(is_core) < FEW_POINTS else (32, 8):
        asking = unlinked & (np.arange(len(is_core)) % step == 0)
        link(search, asking)
        roots = _roots(parents)
        largest = np.bincount(roots).argmax()
        unlinked = is_core & ~asking & (roots != largest)
    link(search, unlinked)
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
    parents = np.arange(graph.shape[0], dtype=np.int32)
    _link_edges(graph.indptr, graph.indices, parents)
    return (np.cumsum(parents == np.arange(len(parents))) - 1)[_roots(parents)]


def _roots(parents: np.ndarray) -> np.ndarray:
    while not np.array_equal(parents, grandparents := parents[parents]):
        parents = grandparents
    return parents


@subroutine
def _root(parents: np.ndarray, point: int | np.int64) -> int:
    while parents[point] != point:
        parents[point] = parents[parents[point]]
        point = parents[point]
    return int(point)


@kernel
def _link_edges(starts: np.ndarray, targets: np.ndarray, parents: np.ndarray) -> None:
    """Join the ends of every edge of a sparse graph, in a union-find forest."""
    for source in range(len(parents)):
        for target in targets[starts[source] : starts[source + 1]]:
            first, second = _root(parents, source), _root(parents, np.int64(target))
            parents[max(first, second)] = min(first, second)


@kernel
def _link_within(
    cloud: Cloud,
    placed: Batch,
    batch: Batch,
    limit: float,
    is_core: np.ndarray,
    parents: np.ndarray,
) -> None:
    """Join core queries to the candidates within the squared `limit`, in a union-find forest.

    The candidates are core points, and a tree's root is its first point. A query that is not
    core gets as its parent the first root in reach, so those queries must come last.
    """
    squared, one = np.empty(1), np.empty(1, np.uint32)
    for group in range(len(batch.query_starts) - 1):
        query, stop = batch.query_starts[group], batch.query_starts[group + 1]
        first, last = batch.candidate_starts[group], batch.candidate_starts[group + 1]
        chosen, places = batch.candidates[first:last], placed.candidates[first:last]
        # Most pairs in reach are in one tree already, and the roots last seen rule them out.
        rough, seen = gathered(cloud.rough, places), np.empty(len(chosen), np.int32)
        for j in range(len(chosen)):
            seen[j] = _root(parents, chosen[j])
        while query < stop:
            block = rough_squares(cloud.rough, placed.queries[query:stop], rough)
            for slot in range(len(block)):
                point, row, line = batch.queries[query], placed.queries[query], block[slot]
                root = _root(parents, point) if is_core[point] else len(parents)
                reach = np.float32(with_margin(limit * cloud.scale * cloud.scale, cloud.rough, row))
                for start in range(0, len(line), 64):
                    tile, trees, n_open = line[start : start + 64], seen[start:], np.int32(0)
                    for j in range(len(tile)):
                        is_open = (tile[j] <= reach) & (trees[j] != np.int32(root))
                        n_open = np.int32(n_open + is_open)
                    for j in range(start, start + len(tile) * (n_open > 0)):
                        if line[j] > reach or seen[j] == root:
                            continue
                        other = seen[j] = _root(parents, chosen[j])
                        if other != root:
                            one[0] = places[j]
                            measure(cloud.points, row, cloud.points, one, squared)
                            if squared[0] <= limit:
                                if is_core[point]:
                                    parents[max(root, other)] = seen[j] = min(root, other)
                                root = min(root, other)
                if root < len(parents):
                    parents[point] = root
                query += 1
