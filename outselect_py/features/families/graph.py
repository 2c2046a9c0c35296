"""Degrees, components and paths in the directed graph of nearest neighbours."""

import numpy as np

from outselect_py.features.declaration import (
    RATIO_UNDEFINED,
    Family,
    family,
    overlap_meanings,
    ratio_meanings,
)
from outselect_py.features.families.contrasts import outlier_shares
from outselect_py.features.space import Space
from outselect_py.features.summaries import Ranked, overlap

_GRAPH_IN_R = "Each row adds one undirected edge, from its first neighbour to its second."
_PROXIES_IN_R = f"{_GRAPH_IN_R} Proxies have the highest degree."


@family(
    "graph",
    overlap_meanings("GDegOut_Out", "proxies by degree"),
    scaled=True,
    needs_labels=True,
    in_r=_PROXIES_IN_R,
)
def outlying_proxies(space: Space) -> np.ndarray:
    return outlier_shares(space, overlap(space.degree_proxies, space.data.outliers, space.counts))


def _ratios(stem: str, *, of_components: bool, of_outliers: bool) -> Family:
    def compute(space: Space) -> np.ndarray:
        group = space.data.outliers if of_outliers else space.degree_proxies
        values = space.degrees
        if of_components:
            values = Ranked(np.bincount(space.components, space.counts)[space.components])
        return space.data.ratio(values.summarise(group), values.summarise(space.counts - group))[0]

    quantity = "the size of a row's component" if of_components else "degree"
    rows = ("outliers", "inliers") if of_outliers else ("proxies by degree", "other rows")
    in_r = _GRAPH_IN_R if of_outliers else _PROXIES_IN_R
    in_r += " Compares components, not rows." if of_components else ""
    return family(
        "graph",
        ratio_meanings(stem, quantity, *rows, tails=("Q95", "Q05")),
        scaled=True,
        needs_labels=of_outliers,
        undefined=RATIO_UNDEFINED,
        in_r=f"{in_r} A denominator of 0 gives 0.",
    )(compute)


outlier_degrees = _ratios("GDeg_Out", of_components=False, of_outliers=True)
proxy_degrees = _ratios("GDeg_PO", of_components=False, of_outliers=False)
outlier_components = _ratios("GComp_Out", of_components=True, of_outliers=True)
proxy_components = _ratios("GComp_PO", of_components=True, of_outliers=False)

_LENGTHS = {"One": "1 edge", "Two": "2 edges", "Three": "3 edges", "Four": "4 edges",
            "Five": "5 edges", "AboveFive": "more than 5 edges"}  # fmt: skip


@family(
    "graph",
    {"GDist_O_Zero": "Share of the outliers with no path to an inlier."}
    | {
        f"GDist_O_{name}": f"Share of the outliers whose shortest path to an inlier has {length}."
        for name, length in _LENGTHS.items()
    },
    scaled=True,
    needs_labels=True,
    in_r=f"{_GRAPH_IN_R} Counts the inliers in the outlier's component, not edges.",
)
def paths(space: Space) -> np.ndarray:
    from scipy.sparse.csgraph import dijkstra

    outliers = space.data.outliers
    with_inliers = np.flatnonzero(outliers < space.counts)
    lengths = dijkstra(space.graph.T, indices=with_inliers, unweighted=True, min_only=True)
    # An outlier at the same point as an inlier is one edge from it.
    classes = np.where(np.isinf(lengths), 0, lengths.clip(1, 6)).astype(int)
    return np.bincount(classes, outliers, minlength=7) / space.data.n_outliers


GRAPH = (
    outlying_proxies,
    outlier_degrees,
    proxy_degrees,
    outlier_components,
    proxy_components,
    paths,
)
