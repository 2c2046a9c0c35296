"""Outlier tasks: tables with known outliers, native or derived from classification tables."""

import warnings
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from outselect_py.tables import as_table

OUTLIER_RATES = (0.005, 0.25)
FEWEST_ROWS = 50
FEWEST_OUTLIERS = 3
USUAL_SIZES = (150, 1_500)
LARGE_SIZES = (3_000, 12_000)
LARGE_SHARE = 0.06  # measuring a large task costs as much as ten usual ones
ATTEMPTS_PER_TASK = 20
MOST_LEVELS = 50


@dataclass(frozen=True)
class Task:
    """A table whose outliers are known. Tasks of one family share their underlying data."""

    name: str
    family: str
    X: np.ndarray | pd.DataFrame
    is_outlier: np.ndarray
    kind: str = "native"
    is_history: np.ndarray | None = None
    """The normal rows to fit on when it is measured as a clean history. Else half of them are."""


def derive_tasks(
    X: Any,
    classes: Any,
    *,
    name: str,
    family: str | None = None,
    count: int = 12,
    random_state: int = 0,
) -> Iterator[Task]:
    """Turn a classification table into up to `count` tasks by thinning out some classes.

    Outliers are `clustered` when they come from one class, and `scattered` when from several.
    """
    if count < 1:
        raise ValueError(f"The number of tasks to derive must be 1 or more, not {count}.")
    rng = generator_for(name, random_state)
    X = as_table(X)
    codes = pd.factorize(pd.Series(np.ravel(classes)), sort=True)[0]  # -1 where a class is missing
    if len(codes) != len(X):
        raise ValueError(f"{name} has {len(X)} rows and {len(codes)} classes. Give one per row.")
    sizes = np.bincount(codes[codes >= 0])
    if len(sizes) < 2:
        raise ValueError(f"{name} has one class. Outlier tasks need at least two.")
    made = 0
    for _ in range(count * ATTEMPTS_PER_TASK):
        normal, rare = _split_classes(sizes, rng)
        inliers, outliers = (np.flatnonzero(np.isin(codes, side)) for side in (normal, rare))
        if (drawn := _draw_rows(inliers, outliers, rng)) is None:
            continue
        rows, is_outlier = drawn
        kind = "clustered" if len(rare) == 1 else "scattered"
        yield Task(f"{name}#{made}", family or name, X.take(rows, axis=0), is_outlier, kind)
        made += 1
        if made == count:
            return
    if not made:
        message = f"{name} gave no task: one needs {FEWEST_ROWS} rows of its normal classes."
        warnings.warn(message, stacklevel=2)


def hide_a_column(task: Task, random_state: int = 0) -> Task | None:
    """Another task from the same rows: the outliers have a rare value in a column that is dropped.

    Many real labels are such a column. None if no column has a rare value or a tail to offer.
    """
    X, rng = np.asarray(task.X), generator_for(task.name, random_state)
    for column in rng.permutation(X.shape[1]) if X.shape[1] > 3 else ():
        cells, rate = X[:, column], log_uniform(OUTLIER_RATES, rng)
        values, counts = np.unique(cells, return_counts=True)
        if len(values) <= MOST_LEVELS:
            is_outlier = cells == values[abs(np.log(counts / len(X) / rate)).argmin()]
        else:
            signed = cells * rng.choice([-1, 1])
            is_outlier = signed > np.quantile(signed, 1 - rate)
        if OUTLIER_RATES[0] <= is_outlier.mean() <= OUTLIER_RATES[1]:
            rest = np.delete(X, column, axis=1)
            return Task(f"{task.name}~{random_state}", task.family, rest, is_outlier, "hidden")
    return None


def draw_history(is_outlier: np.ndarray, seed: int) -> np.ndarray:
    """Mark a random half of the normal rows."""
    normal = np.random.default_rng(seed).permutation(np.flatnonzero(~is_outlier))
    return np.isin(np.arange(len(is_outlier)), normal[: len(normal) // 2])


def generator_for(name: str, random_state: int) -> np.random.Generator:
    """A table's tasks depend on its own name, and not on which other tables there are."""
    return np.random.default_rng([random_state, zlib.crc32(name.encode())])


def _split_classes(sizes: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Pick one or many normal classes, favouring the large ones, and one or all of the rest."""
    odds = sizes.astype(float) ** 2
    order = rng.choice(len(sizes), size=len(sizes), replace=False, p=odds / odds.sum())
    n_normal = 1 if rng.random() < 0.4 else int(rng.integers(1, len(sizes)))
    normal, rest = order[:n_normal], order[n_normal:]
    return normal, rest if rng.random() < 0.5 else rng.choice(rest, size=1)


def _draw_rows(
    inliers: np.ndarray, outliers: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray] | None:
    """Shuffled rows and their labels at a random size and rate, or None if there are too few."""
    size = log_uniform(LARGE_SIZES if rng.random() < LARGE_SHARE else USUAL_SIZES, rng)
    rate = log_uniform(OUTLIER_RATES, rng)
    n_inliers = min(len(inliers), round(size * (1 - rate)))
    n_outliers = min(len(outliers), max(FEWEST_OUTLIERS, int(n_inliers * rate / (1 - rate))))
    if n_inliers < FEWEST_ROWS or n_outliers < FEWEST_OUTLIERS:
        return None
    kept = [rng.choice(inliers, n_inliers, False), rng.choice(outliers, n_outliers, False)]
    order = rng.permutation(n_inliers + n_outliers)
    return np.concatenate(kept)[order], order >= n_inliers


def log_uniform(bounds: tuple[float, float], rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(*np.log(bounds))))
