"""Density, local density and residuals: one quantity each, compared between the same groups."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from outselect_py.features.declaration import (
    RATIO_UNDEFINED,
    Family,
    family,
    overlap_meanings,
    ratio_meanings,
)
from outselect_py.features.space import GroupStatistics, Space
from outselect_py.features.summaries import overlap

_ROWS = {
    "far": "far rows",
    "not_far": "other rows",
    "proxies": "its proxies",
    "not_proxies": "other rows",
    "outliers": "outliers",
    "inliers": "inliers",
    "most_extreme": "the most extreme rows, as many as there are outliers,",
}


@dataclass(frozen=True)
class Quantity:
    """A value for each row from each of several fits. Every feature is a mean over the fits."""

    group: str
    stem: str
    words: str
    contrast: Callable[[Space], GroupStatistics]
    is_density: bool  # unusual rows then have low values, and go in the denominator
    in_r: str

    def average(self, space: Space, values: np.ndarray) -> np.ndarray:
        return space.data.average(values, space.n_failed_planes if self.is_density else 0)

    def ratios(self, versus: str, above: str, below: str, *, needs_labels: bool = False) -> Family:
        def compute(space: Space) -> np.ndarray:
            contrast = self.contrast(space)
            ratios = space.data.ratio(getattr(contrast, above), getattr(contrast, below))
            return self.average(space, ratios)

        return family(
            self.group,
            ratio_meanings(f"{self.stem}{versus}", self.words, _ROWS[above], _ROWS[below]),
            scaled=True,
            needs_labels=needs_labels,
            undefined=RATIO_UNDEFINED,
            in_r=f"{self.in_r} A denominator of 0 adds 0.01 to both sides.",
        )(compute)

    def families(self, *more_overlaps: Family) -> tuple[Family, ...]:
        stem, proxies, way = self.stem, f"proxies by {self.words}", -1 if self.is_density else 1

        @family(
            self.group,
            {f"{stem}Out_KNOut_Common": f"Share of the {proxies} that are far rows."},
            scaled=True,
            in_r=self.in_r,
        )
        def far_proxies(space: Space) -> np.ndarray:
            common = self.contrast(space).far_proxies[:, None]
            return self.average(space, common / space.data.n_proxies)

        @family(
            self.group,
            overlap_meanings(f"Out_{stem}Out", proxies),
            scaled=True,
            needs_labels=True,
            in_r=self.in_r,
        )
        def outlying_proxies(space: Space) -> np.ndarray:
            return self.average(space, outlier_shares(space, self.contrast(space).outlying_proxies))

        return (
            self.ratios("_KNOut", *("far", "not_far")[::way]),
            self.ratios(f"_{stem}Out", *("proxies", "not_proxies")[::way]),
            far_proxies,
            *more_overlaps,
            outlying_proxies,
            self.ratios("_Out", *("outliers", "inliers")[::way], needs_labels=True),
            self.ratios("Out_Out", "most_extreme", "outliers", needs_labels=True),
        )


def outlier_shares(space: Space, n_common: np.ndarray) -> np.ndarray:
    """Outlying proxies as a share of the outliers, and of the proxies."""
    return np.divide.outer(n_common, [space.data.n_outliers, space.data.n_proxies])


@family(
    "kde",
    overlap_meanings("Out_KNOut", "far rows"),
    scaled=True,
    needs_labels=True,
    in_r="Reported twice. A plane whose fit fails counts as 0.",
)
def far_outliers(space: Space) -> np.ndarray:
    return outlier_shares(space, overlap(space.far, space.data.outliers, space.counts))


_DENSITY_IN_R = "The density is fitted to components but evaluated at scaled columns."

KDE = Quantity(
    "kde", "Den", "density", lambda space: space.density_contrast, True, _DENSITY_IN_R
).families(far_outliers)

LOCAL_DENSITY = Quantity(
    "local_density",
    "LocDen",
    "local density",
    lambda space: space.local_density_contrast,
    True,
    _DENSITY_IN_R,
).families(far_outliers)

RESIDUAL = Quantity(
    "residual",
    "Res",
    "absolute residual",
    lambda space: space.residual_contrast,
    False,
    "Keeps exact fits, and picks the wrong columns when rows are few.",
).families()
