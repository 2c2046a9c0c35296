"""Any table in, one checked numeric table out, with an encoder that treats new rows alike."""

import os
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from outselect_py.tables import frames, kinds, roles
from outselect_py.tables.categories import Categories
from outselect_py.tables.errors import TableError, counted, listing
from outselect_py.tables.frames import Columns, Grid
from outselect_py.tables.gaps import LARGEST, SMALLEST_SPAN, Ranges, survey
from outselect_py.tables.limits import require_enough, require_within_limits
from outselect_py.tables.planning import EMPTY, ROW_INDEX, Coder, plan_columns
from outselect_py.tables.reading import read_table

# With more gaps than this, the few cells that are present would all look unusual.
_MOSTLY_MISSING = 0.9
_UNITS = {"date": "dates, counted in days", "time": "times, counted in seconds"}


class Note(NamedTuple):
    """What was done to one column."""

    column: str
    treatment: str

    def __str__(self) -> str:
        return f"Column {self.column!r}: {self.treatment}."


@dataclass(frozen=True, eq=False, repr=False)
class Encoder:
    """Turns new rows into numbers exactly as the fitted table's rows were."""

    names: tuple[str, ...]
    has_names: bool
    coders: dict[int, Coder]
    ranges: Ranges

    def transform(self, X: Any) -> np.ndarray:
        """Encode many rows, or one given as a Series, dict or 1-D array."""
        # A Series is a row, unless the table had just the one column.
        is_column = isinstance(X, pd.Series) and len(self.names) == 1 and self.names[0] not in X
        grid = as_table(X, allow_row=not is_column)
        positions = self._locate(grid)
        values, unread = _measure(grid, dict(zip(positions, self.coders.values(), strict=True)))
        for fitted, position in zip(self.coders, positions, strict=True):
            if position in unread:
                note = Note(self.names[fitted], unread[position])
                warnings.warn(str(note), stacklevel=2)
        return values if (abs(values) <= LARGEST).all() else self.ranges.fill(values)

    def _locate(self, grid: Grid) -> list[int]:
        if frames.has_names(grid):
            places = {name: position for position, name in enumerate(frames.column_names(grid))}
            needed = [self.names[position] for position in self.coders]
            missing = [name for name in needed if name not in places]
            if not missing:
                return [places[name] for name in needed]
            if self.has_names:
                raise TableError(
                    f"The new rows lack {counted(len(missing), 'column')} of the fitted table: "
                    f"{listing(missing)}. Add what is lacking; its cells may be empty."
                )
        if grid.shape[1] != len(self.names):
            raise TableError(
                f"X has {grid.shape[1]} features, but Encoder is expecting {len(self.names)} "
                f"features as input. Give the fitted table's columns: {listing(self.names)}."
            )
        return list(self.coders)

    def __repr__(self) -> str:
        return f"<Encoder of {len(self.coders)} of {counted(len(self.names), 'column')}>"


@dataclass(frozen=True, eq=False)
class Table:
    """A table as finite numbers, with every row in its place."""

    values: np.ndarray
    """C-ordered float64. It may be the caller's own array, so never write to it."""
    sources: tuple[str, ...]
    """For each column of `values`, the input column that it came from."""
    notes: tuple[Note, ...]
    encoder: Encoder


def as_table(X: Any, *, allow_row: bool = False) -> Grid:
    """A path or any in-memory table as a numeric array or a DataFrame."""
    if isinstance(X, str | os.PathLike):
        return read_table(X)
    return frames.as_grid(X, allow_row=allow_row)


def encode(X: Any, *, ignore: Columns = (), keep_constant: bool = False) -> Table:
    """Turn a table, or the file at a path, into finite numbers.

    `ignore` gives columns to leave out, by name or position. `keep_constant` keeps columns that
    never vary, so that a new row which differs in one can be noticed.
    """
    grid = as_table(X)
    require_enough(*grid.shape)
    names, named = frames.column_names(grid), frames.has_names(grid)
    coders, reasons = plan_columns(grid, names, frames.find_listed_columns(grid, ignore))
    if not coders:
        raise _nothing_usable(names, reasons)

    values, unread = _measure(grid, coders)
    origins = np.repeat(list(coders), [_width(coder) for coder in coders.values()])
    ranges, n_missing, n_infinite = survey(values)
    constant = (ranges.high - ranges.low < SMALLEST_SPAN) & (n_infinite == 0)
    for column in np.flatnonzero(n_infinite == len(values)):
        constant[column] = np.ptp(np.sign(values[:, column])) == 0
    for column in np.flatnonzero(constant & (not keep_constant)):
        is_rarity = len(getattr(coders[origins[column]], "levels", ())) > 1
        reasons[origins[column]] = (
            "its levels are equally common" if is_rarity else "it is constant"
        )
    for column in np.flatnonzero(n_missing > _MOSTLY_MISSING * len(values)):
        is_empty = n_missing[column] == len(values)
        reasons[origins[column]] = EMPTY if is_empty else "nearly all its cells are missing"
    for counter in roles.row_counters(values, any_start=named):
        reasons[origins[counter]] = ROW_INDEX

    kept = ~np.isin(origins, list(reasons))
    if not (kept & ~constant).any():
        raise _nothing_usable(names, dict.fromkeys(coders, "it is constant") | reasons)
    coders = {position: coder for position, coder in coders.items() if position not in reasons}
    treatments = _treatments(coders, unread)
    for column in np.flatnonzero(kept & (n_missing + n_infinite > 0)):
        treatments.setdefault(origins[column], []).extend(
            _describe_gaps(n_missing[column], n_infinite[column])
        )
    treatments |= {position: [f"left out, as {reason}"] for position, reason in reasons.items()}

    if not kept.all():
        values, ranges = values.compress(kept, axis=1), ranges.take(kept)
    if (n_missing + n_infinite)[kept].any():
        values = ranges.fill(values)
    return Table(
        values=values,
        sources=tuple(names[position] for position in origins[kept].tolist()),
        notes=_notes(grid, names, treatments),
        encoder=Encoder(tuple(names), named, coders, ranges),
    )


def _width(coder: Coder) -> int:
    return coder.width if isinstance(coder, Categories) else 1


def _measure(grid: Grid, coders: dict[int, Coder]) -> tuple[np.ndarray, dict[int, str]]:
    """The columns as floats with their gaps, and a remark on each that had unreadable cells."""
    is_frame = isinstance(grid, pd.DataFrame)
    dtypes = grid.dtypes.tolist() if isinstance(grid, pd.DataFrame) else []
    ready = [
        position
        for position, coder in coders.items()
        if isinstance(coder, kinds.Numbers) and (not is_frame or _is_plain(dtypes[position]))
    ]
    if len(ready) == len(coders):
        return np.ascontiguousarray(frames.take_columns(grid, ready), dtype=float), {}

    ends = np.cumsum([_width(coder) for coder in coders.values()])
    require_within_limits(len(grid), ends[-1])
    end_of = dict(zip(coders, ends, strict=True))
    values = np.empty((len(grid), ends[-1]), order="F")
    values[:, [end_of.pop(position) - 1 for position in ready]] = frames.take_columns(grid, ready)
    unread = {}
    for position, column in zip(end_of, frames.columns_at(grid, list(end_of)), strict=True):
        coder, end = coders[position], end_of[position]
        measured = coder.measure(column)
        values[:, end - _width(coder) : end] = measured.reshape(len(grid), _width(coder))
        if isinstance(coder, Categories) or not np.isnan(measured).any():
            continue
        if cells := kinds.unread_cells(column, measured):
            unread[position] = (
                f"{counted(len(cells), 'cell')} with no {coder.noun}, "
                f"such as {cells[0].as_py()!r}, counted as missing"
            )
    return np.ascontiguousarray(values), unread


def _is_plain(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _treatments(coders: dict[int, Coder], unread: dict[int, str]) -> dict[int, list[str]]:
    treatments = {}
    for position, coder in coders.items():
        if isinstance(coder, Categories):
            treatments[position] = [coder.describe()]
        elif coder.noun in _UNITS:
            treatments[position] = [_UNITS[coder.noun]]
    for position, remark in unread.items():
        treatments.setdefault(position, []).append(remark)
    return treatments


def _describe_gaps(n_missing: int, n_infinite: int) -> list[str]:
    gaps = (
        (n_missing, "missing cell", "took the median"),
        (n_infinite, "infinite cell", "went beyond the finite ones"),
    )
    return [f"{counted(count, noun)} {remedy}" for count, noun, remedy in gaps if count]


def _notes(grid: Grid, names: list[str], treatments: dict[int, list[str]]) -> tuple[Note, ...]:
    if isinstance(grid, pd.DataFrame):
        for position in np.flatnonzero(grid.columns.duplicated()).tolist():
            renamed = f"renamed, as an earlier column is also called {grid.columns[position]!r}"
            treatments.setdefault(position, []).insert(0, renamed)
    return tuple(Note(names[p], "; ".join(treatments[p])) for p in sorted(treatments))


def _nothing_usable(names: list[str], reasons: dict[int, str]) -> TableError:
    shown = "; ".join(f"{names[p]!r}: {reasons[p]}" for p in sorted(reasons)[:5])
    more = f"; and {len(reasons) - 5:,} more" if len(reasons) > 5 else ""
    return TableError(
        f"The table has no usable column ({shown}{more}). "
        "Give at least one column of numbers or categories that varies between rows."
    )
