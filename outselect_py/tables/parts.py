"""A table that is too long to hold at once: a Dask collection, or a file read in batches."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from outselect_py.tables.encoding import encode
from outselect_py.tables.frames import ColumnChoice, as_grid, column_names, find_listed_columns
from outselect_py.tables.limits import MIN_ROWS
from outselect_py.tables.roles import row_counters
from outselect_py.tables.table import Table

Result = TypeVar("Result")

FAN_IN = 8
HEAD_ROWS = 1_000


class Parts(ABC):
    """Work gets each part as a DataFrame, indexed by its rows' positions in the whole."""

    n_rows: int

    @abstractmethod
    def reduce(
        self, work: Callable[[pd.DataFrame], Result], merge: Callable[[list[Result]], Result]
    ) -> Result:
        """The parts' results, merged in order and a few at a time."""

    def take(self, rows: np.ndarray) -> pd.DataFrame:
        """These rows, in the table's order."""
        return self.reduce(partial(_rows_of, np.unique(rows)), joined)

    def draw(self, size: int, seed: int) -> np.ndarray:
        """Row positions in random order."""
        rng = np.random.default_rng(seed)
        return rng.choice(self.n_rows, min(size, self.n_rows), replace=False)

    def head(self) -> np.ndarray:
        """The rows that `encode_rows` needs besides any others."""
        return np.arange(min(HEAD_ROWS, self.n_rows))


class FileParts(Parts):
    def __init__(self, n_rows: int, batches: Callable[[], Iterator[pd.DataFrame]]) -> None:
        self.n_rows, self._batches = n_rows, batches

    def reduce(
        self, work: Callable[[pd.DataFrame], Result], merge: Callable[[list[Result]], Result]
    ) -> Result:
        results, start = [], 0
        for batch in self._batches():
            results.append(work(_placed(batch, start)))
            results = [merge(results)] if len(results) == FAN_IN else results
            start += len(batch)
        return merge(results)


class DaskParts(Parts):
    def __init__(self, X: Any) -> None:
        from dask import compute, delayed

        is_array = hasattr(X, "rechunk")
        X = X.rechunk(dict.fromkeys(range(1, X.ndim), -1)) if is_array else X
        self._parts = list(X.to_delayed().ravel() if is_array else X.to_delayed())
        self._starts = np.cumsum([0, *compute(*map(delayed(len), self._parts))]).tolist()
        self.n_rows = self._starts[-1]

    def reduce(
        self, work: Callable[[pd.DataFrame], Result], merge: Callable[[list[Result]], Result]
    ) -> Result:
        from dask import delayed

        shared = delayed(work, pure=False, traverse=False)  # sent once, not with every part
        spans = zip(self._parts, self._starts, self._starts[1:], strict=False)
        filled = [(part, start) for part, start, stop in spans if start < stop]
        results = [
            shared(delayed(_placed)(part, start)) for part, start in filled or [(self._parts[0], 0)]
        ]
        while len(results) > FAN_IN:
            starts = range(0, len(results), FAN_IN)
            results = [delayed(merge)(results[start : start + FAN_IN]) for start in starts]
        return delayed(merge)(results).compute()


def as_parts(X: Any) -> Parts | None:
    """None for a table that is in memory."""
    return X if isinstance(X, Parts) else DaskParts(X) if hasattr(X, "__dask_graph__") else None


def encode_rows(rows: pd.DataFrame, ignore: ColumnChoice) -> Table:
    """Type rows that `Parts.take` gave. Only unbroken ones, at the top, show a row counter."""
    head = rows.loc[: HEAD_ROWS - 1]
    table = encode(rows, ignore=ignore)
    if len(head) < MIN_ROWS:
        return table
    columns = table.encoder.columns
    found = row_counters(table.cells[: len(head)], any_start=table.encoder.has_names)
    counters = [columns[c].position for c in found if columns[c].period is None]
    if not counters:
        return table
    left_out = find_listed_columns(rows, ignore) + counters
    return encode(rows, ignore=[column_names(rows)[position] for position in left_out])


def joined(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([frame for frame in frames if len(frame)] or frames[:1])


def _placed(part: Any, start: int) -> pd.DataFrame:
    frame = pd.DataFrame(grid) if isinstance(grid := as_grid(part), np.ndarray) else grid
    return frame.set_axis(pd.RangeIndex(start, start + len(frame)))


def _rows_of(rows: np.ndarray, part: pd.DataFrame) -> pd.DataFrame:
    first, last = np.searchsorted(rows, [part.index.start, part.index.stop])
    return part.take(rows[first:last] - part.index.start)
