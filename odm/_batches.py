"""Coresets of batches, built on threads or on Dask and then joined."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.utils import check_array

from odm._checks import FLOAT_TYPES, check_magnitude
from odm._coreset import Coreset
from odm._merging import shrink
from odm._radius import sample_rows
from odm._stream import Settings, Stream

_SAMPLED_ROWS = 10_000  # of one batch at most, since the samples meet in one process


def is_dask(X: Any) -> bool:
    dask = sys.modules.get("dask")
    return dask is not None and dask.is_dask_collection(X)


@dataclass(frozen=True)
class Batches:
    """Runs of consecutive rows: NumPy arrays, or the delayed blocks of a Dask collection."""

    blocks: Sequence[Any]
    n_jobs: int | None = None

    @classmethod
    def of_array(cls, X: np.ndarray, size: int, n_jobs: int | None) -> "Batches":
        return cls([X[start : start + size] for start in range(0, len(X), size)], n_jobs)

    @classmethod
    def of_dask(cls, X: Any) -> "Batches":
        if X.ndim != 2:
            raise ValueError(f"X has {X.ndim} dimensions. Pass a table of rows and columns.")
        if hasattr(X, "rechunk"):
            return cls(list(X.rechunk({1: -1}).to_delayed().ravel()))
        return cls(X.to_delayed())

    def sample(self, ratio: float, rng: np.random.Generator) -> np.ndarray:
        """Draw the rows that one radius for all the batches is estimated from."""
        return np.vstack(self._map(partial(_sample, ratio=ratio), rng))

    def summarise(
        self, settings: Settings, shuffle: bool, rng: np.random.Generator
    ) -> tuple[Coreset, np.ndarray]:
        """Return the batches' coresets end to end, and each row's observer in that."""
        results = self._map(partial(_summarise, settings=settings, shuffle=shuffle), rng)
        if not any(results):
            raise ValueError("X has no rows. Pass a table with at least one.")
        parts, labels = zip(*filter(None, results), strict=True)
        starts = np.cumsum([0, *map(len, parts[:-1])])
        return Coreset.join(parts), np.concatenate(list(map(np.add, labels, starts)))

    def _map(self, function: Callable[[Any, int], Any], rng: np.random.Generator) -> list[Any]:
        """Seeds are dealt before any work starts, so the schedule cannot change the result."""
        tasks = zip(self.blocks, rng.integers(2**63, size=len(self.blocks)).tolist(), strict=True)
        if not is_dask(self.blocks[0]):
            return Parallel(self.n_jobs, prefer="threads")(
                delayed(function)(*task) for task in tasks
            )
        import dask

        return list(dask.compute(*(dask.delayed(function)(*task) for task in tasks)))


def _checked(block: Any) -> np.ndarray:
    rows = check_array(block, dtype=FLOAT_TYPES, ensure_min_samples=0, input_name="X")
    check_magnitude(rows)
    return rows


def _sample(block: Any, seed: int, ratio: float) -> np.ndarray:
    return sample_rows(_checked(block), ratio, np.random.default_rng(seed), _SAMPLED_ROWS)


def _summarise(
    block: Any, seed: int, settings: Settings, shuffle: bool
) -> tuple[Coreset, np.ndarray] | None:
    rows = _checked(block)
    if not len(rows):  # a filter can leave a Dask partition empty
        return None
    stream = Stream(settings)
    labels = stream.feed(rows, np.random.default_rng(seed) if shuffle else None)
    coreset, places = shrink(stream.coreset(), settings.budget, settings.metric)
    return coreset, places[labels]
