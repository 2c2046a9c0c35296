"""Seven pyod detectors that compare a row with its neighbours, all from one neighbour search."""

from outselect_py.detectors.local.graph import NeighbourGraph
from outselect_py.detectors.local.methods import (
    INFLO,
    KDEOS,
    LDF,
    LDOF,
    METHODS,
    ODIN,
    LoOP,
    SimplifiedLOF,
    local_scores,
)

__all__ = [
    "INFLO",
    "KDEOS",
    "LDF",
    "LDOF",
    "METHODS",
    "ODIN",
    "LoOP",
    "NeighbourGraph",
    "SimplifiedLOF",
    "local_scores",
]
