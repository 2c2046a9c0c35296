"""The rows that others are compared with, and any rows prepared for that comparison."""

from typing import NamedTuple

import numpy as np

from outselect_py.detectors.cells import kernels
from outselect_py.detectors.cells.facets import SKEWED, Facets, Ordered, Warp

MISSING_BIN = 255


class Rows(NamedTuple):
    """The arrays have one row per facet, but for the last two."""

    values: np.ndarray
    units: np.ndarray
    """Damped robust standard units, or a level's code."""
    below: np.ndarray
    through: np.ndarray
    """How many reference values are below each, and how many are not above it."""
    bins: np.ndarray
    own: np.ndarray
    """Each row's place among the reference rows, or -1. A row is no witness for itself."""
    halves: np.ndarray
    """0 or 1. A row is judged by what was fitted on the other half of the reference rows."""


class Testimony(NamedTuple):
    """What one witness says of each cell."""

    measures: list[np.ndarray]
    """For a network to weigh: (measures, facets, rows), or (measures, facets) if they hold for all
    rows. Most are logarithms, in which a ratio is a difference that it can form."""
    excess: np.ndarray | float = 0.0
    """Above 1 where a cell fails a plain test, which needs no weighing.

    Real tables hold such cells unlabelled, so a network that learns from them is too lenient.
    """


class Reference:
    def __init__(
        self, values: np.ndarray, facets: Facets, part: slice, own: np.ndarray, halves: np.ndarray
    ) -> None:
        is_category = self.is_category = facets.is_category[part]
        self.is_date = (facets.is_of_date & (facets.cycle == 0))[part]
        self.are_kin = facets.column[part] == facets.column[part, None]
        """Facets of one column, which must not vouch for each other."""
        self.ordered = Ordered.of(values)
        self.warp = Warp.fit(self.ordered, is_category, SKEWED)
        self.rows = self.prepare(values, own, halves)

    def prepare(self, values: np.ndarray, own: np.ndarray, halves: np.ndarray) -> Rows:
        below, through = kernels.locate(self.ordered.values, self.ordered.counts[:, 0], values)
        ranks = (below + through) * (MISSING_BIN - 1) // (2 * np.maximum(self.ordered.counts, 1))
        levels = np.fmax(values[self.is_category], 0)
        ranks[self.is_category] = levels % MISSING_BIN
        bins = np.where(np.isnan(values), MISSING_BIN, ranks).astype(np.uint8)
        return Rows(values, self.warp.damped(values), below, through, bins, own, halves)


def usual_sizes(sizes: np.ndarray, *shares: float) -> np.ndarray:
    """Each facet's quantiles of a measure, which say how large it usually is there."""
    return np.array(Ordered.of(sizes).quantiles(*shares))[..., 0]
