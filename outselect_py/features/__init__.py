"""outselect's meta-features: two definitions over one engine."""

from outselect_py.features.columns import fit_scaling
from outselect_py.features.definition import Definition
from outselect_py.features.extraction import compute_features, meta_features
from outselect_py.features.knn_graph import knn_graph
from outselect_py.features.neighbours import nearest_neighbours
from outselect_py.features.original import Original
from outselect_py.features.registry import GROUPS, ORIGINAL_LAYOUT, catalogue, original_layout
from outselect_py.scalings import Scaling

__all__ = [
    "GROUPS",
    "ORIGINAL_LAYOUT",
    "Definition",
    "Original",
    "Scaling",
    "catalogue",
    "compute_features",
    "fit_scaling",
    "knn_graph",
    "meta_features",
    "nearest_neighbours",
    "original_layout",
]
