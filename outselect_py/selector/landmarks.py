"""Landmarks: what quick detectors, run against a coreset, make of a table.

Three things are measured: the shape of each detector's scores, how far the detectors agree, and
how well each finds anomalies that we plant.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from odm import ODM, ObserverIndex
from outselect_py.detectors.sample import Sample

OBSERVERS = 192
LARGE_TABLE_ROWS = 5_000
SCORED_ROWS = 384
PLANTED_ROWS = 48
NEAR, FAR = 0.01, 0.1  # neighbourhoods, as shares of the rows
TOP_SHARE = 0.05
DESCRIBED_COLUMNS = 128

DETECTORS = {
    "near": "near-neighbour distance",
    "far": "wide-neighbourhood distance",
    "local": "local outlier factor",
    "damped": "distance with damped tails",
    "minmax": "distance on min-max scaling",
    "covariance": "Mahalanobis distance",
    "extreme": "the most extreme cell",
    "tails": "tail probability",
}
SHAPES = {
    "skew": "skewness of the scores from {}",
    "tail": "weight of the top 1% of scores from {}",
    "shoulder": "weight of the top 10% of scores from {}",
    "together": "how alike the rows are that stand out by {}",
    "swapped": "how well {} finds rows with swapped cells",
    "spiked": "how well {} finds rows with one extreme cell",
}
MEANINGS = {
    **{
        f"{detector}_{shape}": meaning.format(what)
        for shape, meaning in SHAPES.items()
        for detector, what in DETECTORS.items()
    },
    **{
        f"{first}_{measure}_{second}": meaning.format(DETECTORS[first], DETECTORS[second])
        for measure, meaning in (
            ("agrees", "rank correlation of {} and {}"),
            ("overlaps", "overlap of the top rows by {} and by {}"),
        )
        for first, second in combinations(DETECTORS, 2)
    },
    "duplicates": "share of repeated rows",
    "tied_cells": "share of cells equal to their column's median",
    "near_to_far": "near-neighbour distance relative to wide-neighbourhood distance",
}


def described_part(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """The rows, and the positions of the columns, that stand for the table.

    Their number is bounded, so that choosing a detector costs less than fitting one.
    """
    rows = sample.values[: 4_096 if sample.n_rows > LARGE_TABLE_ROWS else 1_024]
    order = np.random.default_rng(sample.seed).permutation(sample.values.shape[1])
    return rows, np.sort(order[:DESCRIBED_COLUMNS])


def landmarks(sample: Sample, *, coreset: bool = True) -> pd.Series:
    """The values of `MEANINGS`. Without `coreset`, every sampled row is its own observer."""
    rng = np.random.default_rng(sample.seed)
    values, columns = described_part(sample)
    n_scored = min(len(values), SCORED_ROWS)
    standard, damped, minmax = (
        sample.transform(scaling)(values)[:, columns] for scaling in ("standard", "asinh", "minmax")
    )
    labels = np.arange(len(values))
    if coreset and len(values) > OBSERVERS:
        model = ODM(max_observers=OBSERVERS, expansion=0.0, shuffle=False)
        labels = model.fit(standard).labels_

    donors = _plan_anomalies(standard, rng)
    queries = [
        np.vstack([points[:n_scored], np.take_along_axis(points, donors, axis=0)])
        for points in (standard, damped, minmax)
    ]
    own = labels[:n_scored]
    near, far, local = _neighbour_scores(standard, labels, queries[0], own)
    scores = np.array(
        [
            near,
            far,
            local,
            _neighbour_scores(damped, labels, queries[1], own)[1],
            _neighbour_scores(minmax, labels, queries[2], own)[0],
            _mahalanobis(standard, queries[0]),
            abs(queries[0]).max(axis=1),
            _tail_surprise(queries[0]),
        ]
    ).astype(np.float32)  # rounding noise must not order tied rows

    real = scores[:, :n_scored].astype(float)
    found: list[ArrayLike] = [
        *_shapes(real, queries[1][:n_scored]),
        *(_roc_auc(real, planted) for planted in np.split(scores[:, n_scored:], 2, axis=1)),
        *_agreement(real),
        [
            1 - len(pd.unique(sample.keys)) / len(sample.values),
            (values == sample.columns.median).mean(),
            near[:n_scored].mean() / (far[:n_scored].mean() + 1e-6),
        ],
    ]
    return pd.Series(np.hstack(found), index=list(MEANINGS))


def _plan_anomalies(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each cell of the planted rows, the row that it is copied from.

    The first half take a third of their cells from other rows, which breaks dependencies. The
    second half take one cell from the row that is most extreme in that column.
    """
    n, d = points.shape
    donors = np.repeat(rng.integers(n, size=(2 * PLANTED_ROWS, 1)), d, axis=1)
    swapped = rng.random((PLANTED_ROWS, d)) < max(1 / 3, 1 / d)
    donors[:PLANTED_ROWS][swapped] = rng.integers(n, size=swapped.sum())
    spikes = rng.integers(d, size=PLANTED_ROWS)
    donors[PLANTED_ROWS + np.arange(PLANTED_ROWS), spikes] = abs(points[:, spikes]).argmax(axis=0)
    return donors


def _neighbour_scores(
    points: np.ndarray, labels: np.ndarray, queries: np.ndarray, own: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mean distance over the near and the far neighbourhood, and the near one's local ratio.

    An observer stands for its rows, at their root mean square distance. The first queries are rows
    of the table, and `own` names the observer in which each must not count itself.
    """
    populations = np.bincount(labels)
    starts = populations.cumsum() - populations
    observers = np.add.reduceat(points[labels.argsort()], starts) / populations[:, None]
    spreads = np.bincount(labels, ((points - observers[labels]) ** 2).sum(axis=1)) / populations
    k_near, k_far = (max(2, round(share * len(points))) for share in (NEAR, FAR))
    index = ObserverIndex(observers, "euclidean", populations, np.sqrt(spreads))
    distances, nearest = index.query(np.vstack([queries, observers]), k_far + 1)
    distances[nearest < 0], weights = 0, populations[nearest] * (nearest >= 0)
    weights[: len(own)] -= nearest[: len(own)] == own[:, None]
    closer = weights.cumsum(axis=1) - weights
    near_weights, far_weights = (np.clip(k - closer, 0, weights) / k for k in (k_near, k_far))
    near, far = ((w * distances).sum(axis=1) for w in (near_weights, far_weights))
    reach = near + 0.05 * near.mean() + 1e-6  # duplicates would give a ratio of zeros
    local = reach * (far_weights / reach[len(queries) :][nearest]).sum(axis=1)
    return near[: len(queries)], far[: len(queries)], np.log(local[: len(queries)])


def _mahalanobis(points: np.ndarray, queries: np.ndarray) -> np.ndarray:
    covariance = points.T @ points / len(points) + 0.05 * np.eye(points.shape[1])
    return np.sqrt((queries @ np.linalg.inv(covariance) * queries).sum(axis=1))


def _tail_surprise(queries: np.ndarray) -> np.ndarray:
    position = (rankdata(queries, axis=0) - 0.5) / len(queries)
    return -np.log(np.minimum(position, 1 - position)).sum(axis=1)


def _shapes(scores: np.ndarray, points: np.ndarray) -> Iterator[np.ndarray]:
    centred = scores - np.median(scores, axis=1, keepdims=True)
    deviations = centred / (abs(centred).mean(axis=1, keepdims=True) + 1e-6)
    yield np.arcsinh((deviations**3).mean(axis=1))
    yield from np.arcsinh(np.quantile(deviations, [0.99, 0.9], axis=1))
    # 1 if the top rows leave the centre in one direction, and 0 if they scatter evenly.
    offsets = points - points.mean(axis=0)
    directions = offsets / (np.linalg.norm(offsets, axis=1, keepdims=True) + 1e-6)
    yield np.linalg.norm(_top_weights(scores) @ directions, axis=1)


def _top_weights(scores: np.ndarray) -> np.ndarray:
    """Equal weights on each detector's highest rows, summing to 1."""
    is_top = scores >= np.quantile(scores, 1 - TOP_SHARE, axis=1, keepdims=True, method="lower")
    return is_top / is_top.sum(axis=1, keepdims=True)


def _roc_auc(real: np.ndarray, planted: np.ndarray) -> np.ndarray:
    return (np.sign(planted[:, :, None] - real[:, None]).mean(axis=(1, 2)) + 1) / 2


def _agreement(scores: np.ndarray) -> Iterator[np.ndarray]:
    first, second = np.triu_indices(len(scores), 1)
    ranks = rankdata(scores, axis=1) - (scores.shape[1] + 1) / 2
    ranks /= np.linalg.norm(ranks, axis=1, keepdims=True) + 1e-6
    yield (ranks[first] * ranks[second]).sum(axis=1)
    top = _top_weights(scores)
    yield np.minimum(top[first], top[second]).sum(axis=1)
