"""The graph behind the documented graph features, for networkx."""

from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from outselect_py.features.coreset import NEAR_CELLS
from outselect_py.features.definition import Definition
from outselect_py.features.extraction import choose_method, prepare
from outselect_py.features.space import GRAPH_NEIGHBOURS
from outselect_py.tables import encode, split_labels

if TYPE_CHECKING:
    import networkx as nx

MOST_EDGES = 10_000_000


def knn_graph(
    X: Any,
    y: Any = None,
    *,
    k: int | None = None,
    scaling: str = "min_max",
    coreset: str | bool | int = False,
    random_state: int | None = 0,
) -> "nx.DiGraph":
    """The directed graph from each row to its k nearest other rows, by default the features' 5.

    Nodes are row positions, with the attribute `outlier` if there are labels. Rows that tie for
    the last places all get an edge and share the `weight`, so a node's out-weights sum to k.
    """
    import networkx as nx

    X, is_outlier = split_labels(X, y)
    definition = Definition()
    data = prepare(encode(X).values, is_outlier, definition)
    k = min(GRAPH_NEIGHBOURS, data.n_rows - 1) if k is None else k
    choose_method(data, definition, coreset, random_state)
    most = min(data.n_rows - 1, NEAR_CELLS if data.max_observers else data.n_rows)
    if not 1 <= k <= most:
        raise ValueError(f"k must be from 1 to {most} here, not {k}.")
    space = definition.space(data, scaling, ["graph"])
    space.graph_neighbours = k
    links, counts = space.graph.tocoo(), space.counts
    n_targets = counts[links.col] - (links.row == links.col)
    if (n_edges := int(counts[links.row] @ n_targets)) > MOST_EDGES:
        raise ValueError(
            f"The graph would have {n_edges:,} edges, and the limit is {MOST_EDGES:,}. Duplicate "
            "rows all link to each other: drop them, or use fewer rows or a smaller k."
        )
    by_point = np.argsort(data.distinct.point_of_row, kind="stable")
    rows = [part.tolist() for part in np.split(by_point, counts.cumsum().astype(int)[:-1])]
    graph = nx.DiGraph()
    graph.add_nodes_from(range(data.n_rows))
    if is_outlier is not None:
        nx.set_node_attributes(graph, dict(enumerate(is_outlier.tolist())), "outlier")
    for source, target, weight in zip(links.row, links.col, links.data / n_targets, strict=True):
        pairs = product(rows[source], rows[target])
        graph.add_edges_from((pair for pair in pairs if pair[0] != pair[1]), weight=float(weight))
    return graph
