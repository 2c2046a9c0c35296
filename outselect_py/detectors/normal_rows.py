"""Which columns make a row unusual."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from outselect_py.detectors.sample import Sample
from outselect_py.detectors.screening import squared_distances
from outselect_py.threads import blocks

NORMAL_ROWS = 1_024
NEIGHBOURS = 10
SMALLEST_SHARE = 0.25  # of the leading column's part


class NormalRows:
    """Compares a row with the unflagged rows that it is most like.

    Comparing with those, and not with the whole table, also finds a value that is ordinary alone
    but does not fit the rest of its row.
    """

    def __init__(self, sample: Sample, is_flagged: np.ndarray, sources: Sequence[str]) -> None:
        self.transform = sample.transform("asinh")
        unflagged = np.flatnonzero(~is_flagged[sample.rows])[:NORMAL_ROWS]
        self.points = self.transform(sample.values[unflagged])
        self.source_codes, self.names = pd.factorize(np.array(sources, dtype=object))

    def unusual_columns(self, values: np.ndarray, top: int) -> list[list[str]]:
        """For each row up to `top` input columns, the most unusual first."""
        named = []
        for rows in blocks(len(values), max(NORMAL_ROWS, NEIGHBOURS * values.shape[1])):
            parts = self._parts(self.transform(values[rows]))
            order = np.argsort(-parts, axis=1, kind="stable")[:, :top]
            ranked = np.take_along_axis(parts, order, axis=1)
            matters = ranked > SMALLEST_SHARE * ranked[:, :1]
            named += [self.names[o[m]].tolist() for o, m in zip(order, matters, strict=True)]
        return named

    def _parts(self, points: np.ndarray) -> np.ndarray:
        """Each input column's part in the squared distance to the nearest normal rows."""
        k = min(NEIGHBOURS, len(self.points))
        nearest = np.argpartition(squared_distances(points, self.points), k - 1, axis=1)[:, :k]
        gaps = ((points[:, None] - self.points[nearest]) ** 2).mean(axis=1)
        parts = np.zeros((len(self.names), len(points)))
        np.add.at(parts, self.source_codes, gaps.T)
        return parts.T
