"""How much the choice between the two scalings matters."""

import numpy as np

from outselect_py.features.columns import SUFFIXES
from outselect_py.features.dataset import Dataset
from outselect_py.features.declaration import family
from outselect_py.features.summaries import IQR, MAX, MEAN, MEDIAN, MIN, SD, STATISTICS

_STATISTICS = {"MAX": MAX, "MIN": MIN, "MEAN": MEAN, "MEDIAN": MEDIAN, "SD": SD, "IQR": IQR}
_IN_R = "Keeps constant columns, and takes 1 for a range or IQR of 0."


def _spreads(data: Dataset) -> np.ndarray:
    return np.array([data.scaling(name).spread for name in SUFFIXES])


def _unit_weights(spreads: np.ndarray) -> np.ndarray:
    """Each row of 1 / spreads², scaled to length 1."""
    weights = (spreads.min(axis=1, keepdims=True) / spreads) ** 2
    return weights / np.linalg.norm(weights, axis=1, keepdims=True)


@family(
    "normalisation",
    {"Angle_MM_IQR": "Cosine between the columns' weights 1 / range² and 1 / IQR²."},
    in_r=_IN_R,
)
def angle(data: Dataset) -> list[float]:
    return [np.dot(*_unit_weights(_spreads(data)))]


def summarise_quotients(data: Dataset, quotients: np.ndarray) -> list[float]:
    if not len(quotients):
        return [np.nan] * 7
    summary = data.ranked(quotients).summarise(np.ones(len(quotients)))[0]
    is_at_most_1 = quotients <= 1 + data.ties.tolerance
    return [*summary[list(_STATISTICS.values())], float(is_at_most_1.mean())]


def _meanings(suffix: str, scaling: str) -> dict[str, str]:
    quotients = f"the gap quotients under {scaling} scaling"
    return {
        f"{name}_PROD_{suffix}": f"The {STATISTICS[statistic]} of {quotients}."
        for name, statistic in _STATISTICS.items()
    } | {f"PL1_PROD_{suffix}": f"Share of {quotients} that are at most 1."}


@family(
    "normalisation",
    _meanings("MM", "min-max") | _meanings("IQR", "median-IQR"),
    needs_labels=True,
    needs_neighbours=True,
    undefined="Too few quotients: there is one outlier, or the inliers' gaps are 0.",
    in_r=f"{_IN_R} A gap of 0 gives an infinite quotient.",
)
def gap_quotients(data: Dataset) -> list[float]:
    assert data.is_outlier is not None
    spreads = _spreads(data)
    gaps = data.gaps(
        data.n_neighbours(100), lambda steps: ((steps[:, None] / spreads) ** 2).sum(axis=2)
    )
    size = min(data.n_outliers, data.n_rows - data.n_outliers)
    values = []
    for gap in gaps[data.distinct.point_of_row].T:
        above = np.sort(gap[data.is_outlier])[:size]
        below = np.sort(gap[~data.is_outlier])[::-1][:size]
        values += summarise_quotients(data, above[below > 0] / below[below > 0])
    return values
