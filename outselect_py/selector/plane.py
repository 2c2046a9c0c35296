"""Tables as points in a plane, and where in it each candidate is good."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import ndtri

from odm.archive import ArchiveFormat
from outselect_py.selector.model import percentiles
from outselect_py.threads import blocks

FORMAT = ArchiveFormat("outselect-plane", 1, "plane of tables", "Train it again.")
AXES = ("z1", "z2")
GOOD_ROC_AUC = 0.8
GOOD_CHANCE = 0.5
GRID_STEPS = 60
REACH = 1.5  # in bandwidths: farther than this from every table, nothing is claimed


@dataclass(frozen=True, eq=False, repr=False)
class Plane:
    knots: np.ndarray
    centre: np.ndarray
    """The features' mean normal scores."""
    loadings: pd.DataFrame
    """What one unit of each feature's normal score adds to each axis."""
    points: pd.DataFrame
    """Each table's place. Over the families, both axes have mean 0 and deviation 1."""
    weights: pd.Series
    good: pd.DataFrame
    """Whether each candidate is good on each table. One that could not run is not."""
    bandwidth: float
    """How far a table's result carries."""

    def place(self, features: pd.DataFrame | pd.Series) -> pd.DataFrame:
        """The places of new tables, from their features. A Series is one table."""
        frame = features.to_frame().T if isinstance(features, pd.Series) else features
        if missing := self.loadings.index.difference(frame.columns).tolist():
            raise ValueError(
                f"{len(missing)} of the space's features are missing, such as {missing[:3]}. "
                "Compute them as for its tables, with labels if those had them."
            )
        frame = frame[self.loadings.index]
        if undescribed := frame.index[frame.isna().all(axis=1)].tolist():
            raise ValueError(f"{undescribed[0]!r} has no features, so it has no place.")
        return (normal_scores(frame, self.knots) - self.centre) @ self.loadings

    def chances(self, places: pd.DataFrame) -> pd.DataFrame:
        """At each place, the share of nearby tables on which each candidate is good.

        It is NaN where no table is near.
        """
        points, weights = places[list(AXES)].to_numpy(), self.weights.to_numpy()
        shares, good = np.full((len(places), self.good.shape[1]), np.nan), self.good.to_numpy(float)
        for rows in blocks(len(points), len(weights), least=256):
            squares = cdist(points[rows], self.points, "sqeuclidean") / self.bandwidth**2
            is_near = squares.min(axis=1) <= REACH**2
            pull = np.exp(-squares[is_near] / 2) * weights
            shares[rows][is_near] = pull @ good / pull.sum(axis=1, keepdims=True)
        return pd.DataFrame(shares, places.index, self.good.columns)

    @cached_property
    def grid(self) -> pd.DataFrame:
        """`chances` over the whole plane, indexed by both axes."""
        margin = REACH * self.bandwidth
        ticks = np.linspace(self.points.min() - margin, self.points.max() + margin, GRID_STEPS)
        index = pd.MultiIndex.from_product(list(ticks.T), names=AXES)
        return self.chances(index.to_frame())


def save_plane(plane: Plane, path: Path) -> None:
    """Without the tables' names."""
    names = ("knots", "centre", "loadings", "points", "weights", "good", "bandwidth")
    arrays = {name: np.asarray(getattr(plane, name)) for name in names}
    FORMAT.write(path, arrays, {"features": [*plane.loadings.index], "candidates": [*plane.good]})


def load_plane(path: Path) -> Plane:
    def unpack(arrays: Mapping[str, np.ndarray], manifest: dict[str, Any]) -> Plane:
        return Plane(
            arrays["knots"],
            arrays["centre"],
            pd.DataFrame(arrays["loadings"], manifest["features"], list(AXES)),
            pd.DataFrame(arrays["points"], columns=list(AXES)),
            pd.Series(arrays["weights"]),
            pd.DataFrame(arrays["good"], columns=manifest["candidates"]),
            float(arrays["bandwidth"]),
        )

    return FORMAT.read(path, unpack)


def normal_scores(features: pd.DataFrame, knots: np.ndarray) -> pd.DataFrame:
    values = features.to_numpy(dtype=float)
    return pd.DataFrame(ndtri(percentiles(values, knots)), features.index, features.columns)
