"""The typed table, and the encoder that types new rows as the fitted ones were."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from outselect_py.tables import frames
from outselect_py.tables.categories import Categories
from outselect_py.tables.errors import TableError, counted, listing
from outselect_py.tables.frames import Grid
from outselect_py.tables.gaps import LARGEST, Ranges
from outselect_py.tables.kinds import Kind
from outselect_py.tables.limits import require_within_limits
from outselect_py.tables.options import ReadOptions
from outselect_py.tables.periods import Period
from outselect_py.tables.reading import read_cells
from outselect_py.tables.roles import Coder
from outselect_py.tables.text import distinct_levels
from outselect_py.tables.typed_frames import as_table, respelled, with_kinds

FEW_ROWS = 4
_PLAIN_SCALARS = np.bool_, np.float32, np.float64, np.int32, np.int64


class Note(NamedTuple):
    """What was done to one column, or to the file if `column` is empty."""

    column: str
    treatment: str

    def __str__(self) -> str:
        return f"Column {self.column!r}: {self.treatment}." if self.column else self.treatment


class Column(NamedTuple):
    """An input column that was not left out."""

    name: str
    position: int
    coder: Coder
    role: Literal["judged", "context"] = "judged"
    period: Period | None = None

    @property
    def kind(self) -> str:
        """number, category or time."""
        return self.coder.noun.replace("date", "time")


@dataclass(frozen=True, eq=False, repr=False)
class Encoder:
    names: tuple[str, ...]
    """Of all the input's columns. Those that are not in `columns` are left out."""
    has_names: bool
    columns: tuple[Column, ...]
    ranges: Ranges
    in_view: np.ndarray
    """Which of `columns` are part of the float array: the judged ones that vary."""

    def read(self, X: Any) -> "Table":
        """Type many rows, or one given as a Series, dict or 1-D array."""
        if isinstance(X, Table) and X.encoder is self:
            return X
        if (table := self._read_few(X)) is not None:
            return table
        if isinstance(X, str | os.PathLike):
            cells = read_cells(X)
            X = with_kinds(cells, self.spellings(cells, ReadOptions()))
        # A Series is a row, unless the table had just the one column.
        is_column = isinstance(X, pd.Series) and len(self.names) == 1 and self.names[0] not in X
        grid = X.grid if isinstance(X, Table) else as_table(X, allow_row=not is_column)
        positions = self._locate(grid)
        is_given = positions >= 0
        coders = {
            p: c.coder for p, c in zip(positions.tolist(), self.columns, strict=True) if p >= 0
        }
        cells, unreadable = measure(grid, coders)
        if not is_given.all():
            given = cells, unreadable
            cells = np.full((len(grid), len(positions)), np.nan)
            unreadable = np.zeros(cells.shape, bool)
            cells[:, is_given], unreadable[:, is_given] = given
        return Table(self, grid, positions, cells, unreadable)

    def _read_few(self, X: Any) -> "Table | None":
        """Cell by cell, which for a row or two is many times quicker than column by column."""
        if isinstance(X, pd.DataFrame) and len(X) <= FEW_ROWS and X.columns.is_unique:
            names, rows = X.columns.tolist(), [X.iloc[r].tolist() for r in range(len(X))]
        elif isinstance(X, dict):
            names, rows = list(X), [list(X.values())]
        else:
            return None
        places = {name: place for place, name in enumerate(names)}
        if not (rows and self.has_names and all(column.name in places for column in self.columns)):
            return None
        grid = np.full((len(rows), len(self.names)), None)
        cells = np.empty((len(rows), len(self.columns)))
        for r, row in enumerate(rows):
            for c, (name, position, coder, *_) in enumerate(self.columns):
                cell = row[places[name]]
                cell = cell.item() if isinstance(cell, _PLAIN_SCALARS) else cell
                is_gap = cell is None or cell is pd.NA or cell is pd.NaT
                is_gap = is_gap or (isinstance(cell, float) and cell != cell)
                if (value := np.nan if is_gap else coder.measure_cell(cell)) is None:
                    return None
                grid[r, position], cells[r, c] = cell, value
        positions = np.array([column.position for column in self.columns])
        return Table(self, grid, positions, cells, np.zeros(cells.shape, bool))

    def spellings(self, cells: pd.DataFrame, options: ReadOptions) -> dict[int, Kind]:
        """By position, how to read a new file's text: as it shows, or else as the fitted one."""
        located = zip(self._locate(cells).tolist(), self.columns, strict=True)
        kinds = {p: c.coder for p, c in located if p >= 0 and not isinstance(c.coder, Categories)}
        return respelled(cells, kinds, options)

    def transform(self, X: Any) -> np.ndarray:
        """The float array of new rows. It cannot show an unreadable cell, so it warns of one."""
        table = self.read(X)
        for column, remark in table.describe_unreadable().items():
            warnings.warn(str(Note(self.columns[column].name, remark)), stacklevel=2)
        return table.values

    @property
    def has_categories(self) -> bool:
        return bool(self.coded)

    @cached_property
    def coded(self) -> list[tuple[int, slice, Categories]]:
        """Each category in view: its place in `columns`, and its part of the float array."""
        return [
            (c, slice(*np.searchsorted(self.origins, [c, c + 1])), column.coder)
            for c, column in enumerate(self.columns)
            if isinstance(column.coder, Categories) and self.in_view[c]
        ]

    @cached_property
    def origins(self) -> np.ndarray:
        """For each column of the float array, the one of `columns` that it came from."""
        widths = [c.coder.numbers.shape[1] if c.kind == "category" else 1 for c in self.columns]  # type: ignore[union-attr]
        return np.repeat(np.arange(len(widths)), self.in_view * widths)

    def _locate(self, grid: Grid) -> np.ndarray:
        """Each column's position, or -1 for one that is absent and that the view can do without."""
        if frames.has_names(grid):
            places = {name: position for position, name in enumerate(frames.column_names(grid))}
            fitted = set(self.names)
            recased = {name.lower(): p for name, p in places.items() if name not in fitted}
            positions = np.array(
                [places.get(c.name, recased.get(c.name.lower(), -1)) for c in self.columns]
            )
            lacking = [self.columns[c].name for c in np.flatnonzero(self.in_view & (positions < 0))]
            if not lacking:
                return positions
            if self.has_names:
                raise TableError(
                    f"The new rows lack {counted(len(lacking), 'column')} of the fitted table: "
                    f"{listing(lacking)}. Add what is lacking; its cells may be empty."
                )
        if grid.shape[1] != len(self.names):
            raise TableError(
                f"X has {grid.shape[1]} features, but Encoder is expecting {len(self.names)} "
                f"features as input. Give the fitted table's columns: {listing(self.names)}."
            )
        return np.array([column.position for column in self.columns])


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Every row in its place. The arrays may be the caller's own, so never write to them."""

    encoder: Encoder
    grid: Grid
    """The input, and where in it each of the encoder's columns is."""
    positions: np.ndarray
    cells: np.ndarray
    """A float per cell: a number, days, seconds or a level's code. NaN if there is none."""
    unreadable: np.ndarray
    notes: tuple[Note, ...] = ()

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def missing(self) -> np.ndarray:
        return np.isnan(self.cells) & ~self.unreadable & (self.positions >= 0)

    @cached_property
    def comparable(self) -> np.ndarray:
        """`cells`, without those that are only from another time than the fitted rows."""
        cells = self.cells
        for c, column in enumerate(self.encoder.columns):
            if column.period and (rows := column.period.is_another_time(cells[:, c])).any():
                cells = cells.copy() if cells is self.cells else cells
                cells[rows, c] = np.nan
        return cells

    @property
    def filled(self) -> np.ndarray:
        """`comparable`, with a finite number in every cell."""
        cells = self.comparable
        is_finite = -LARGEST <= cells.min(initial=0) <= cells.max(initial=0) <= LARGEST
        return cells if is_finite else self.encoder.ranges.fill(cells)

    @cached_property
    def values(self) -> np.ndarray:
        """The view that pyod takes: finite, C-ordered float64."""
        encoder, origins, values = self.encoder, self.encoder.origins, self.filled
        require_within_limits(len(self), len(origins))
        if encoder.coded or not encoder.in_view.all():
            values = values.take(origins, axis=1)
        for c, place, categories in encoder.coded:
            values[:, place] = categories.spread(self.comparable[:, c])
        return values

    @property
    def sources(self) -> tuple[str, ...]:
        """For each column of `values`, the name of the input column that it came from."""
        return tuple(self.encoder.columns[c].name for c in self.encoder.origins.tolist())

    def take(self, rows: np.ndarray, notes: tuple[Note, ...] = ()) -> "Table":
        """Some rows, without their index and without the columns that were left out."""
        is_given = self.positions >= 0
        given = frames.take_columns(self.grid.take(rows, axis=0), self.positions[is_given].tolist())
        names = np.array([column.name for column in self.encoder.columns])[is_given]
        grid = pd.DataFrame(given).reset_index(drop=True).set_axis(names, axis=1)
        grid.attrs, positions = {}, np.where(is_given, is_given.cumsum() - 1, -1)
        return Table(self.encoder, grid, positions, self.cells[rows], self.unreadable[rows], notes)

    def excerpt(self, rows: np.ndarray) -> "Table":
        """As `take`, to be kept in a model: without any text that stood in place of a value."""
        grid = (table := self.take(rows)).grid
        assert isinstance(grid, pd.DataFrame)
        dtypes = grid.dtypes.tolist()
        is_text = [dtype.kind not in "biufmM" for dtype in dtypes]
        for c, (place, column) in enumerate(
            zip(table.positions, self.encoder.columns, strict=True)
        ):
            if place >= 0 and is_text[place] and not isinstance(column.coder, Categories):
                is_read = ~np.isnan(table.cells[:, c])
                grid.isetitem(place, column.coder.parse(grid.iloc[:, place].where(is_read)).array)
            elif place >= 0 and isinstance(dtypes[place], pd.CategoricalDtype):
                grid.isetitem(place, grid.iloc[:, place].cat.remove_unused_categories().array)
        return table

    def bare(self, rows: np.ndarray | slice = slice(None)) -> "Table":
        """A copy of some rows that can be scored, and has no cell as the user gave it."""
        cells, unreadable = self.cells[rows].copy(), self.unreadable[rows].copy()
        return Table(self.encoder, np.empty((len(cells), 0)), self.positions, cells, unreadable)

    def typed(self, row: int, column: int) -> Any:
        """A cell as the user gave it."""
        cells = self.grid.iloc if isinstance(self.grid, pd.DataFrame) else self.grid
        return cells[row, self.positions[column]]

    def spelled(self, rows: np.ndarray, column: int) -> list[str | None]:
        """These cells as a category would name them. A `bare` table has None."""
        if not (len(rows) and self.grid.shape[1]):
            return [None] * len(rows)
        cells = frames.columns_at(self.grid.take(rows, axis=0), [self.positions[column]])[0]
        levels, places = distinct_levels(cells)
        return levels.take(places).to_pylist()

    def describe_unreadable(self) -> dict[int, str]:
        counts = self.unreadable.sum(axis=0) if self.unreadable.strides[0] else np.zeros(0)
        return {
            c: f"{counted(counts[c], 'cell')} with no {self.encoder.columns[c].coder.noun}, "
            f"such as {str(self.typed(int(self.unreadable[:, c].argmax()), c))[:60]!r}"
            for c in np.flatnonzero(counts).tolist()
        }


def measure(grid: Grid, coders: Mapping[int, Coder]) -> tuple[np.ndarray, np.ndarray]:
    """The cells of the columns at these positions as floats, and a mask of the unreadable ones."""
    positions, shape = np.array(list(coders), dtype=int), (len(grid), len(coders))
    is_ready = np.array([coder.noun == "number" for coder in coders.values()], dtype=bool)
    if isinstance(grid, pd.DataFrame):
        plain = [isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in grid.dtypes]
        is_ready &= np.array(plain)[positions]
    ready = frames.take_columns(grid, positions[is_ready].tolist())
    unreadable = np.broadcast_to(False, shape)
    if is_ready.all():
        return _with_one_nan(np.ascontiguousarray(ready, dtype=float)), unreadable
    cells, rest = np.empty(shape, order="F"), np.flatnonzero(~is_ready)
    cells[:, is_ready] = ready
    for c, column in zip(rest, frames.columns_at(grid, positions[rest].tolist()), strict=True):
        coder = coders[positions[c]]
        cells[:, c] = coder.measure(column)
        if (
            not isinstance(coder, Categories)
            and (rows := coder.unreadable(column, cells[:, c])).any()
        ):
            unreadable = unreadable if unreadable.flags.writeable else np.zeros(shape, bool)
            unreadable[:, c] = rows
    return _with_one_nan(np.ascontiguousarray(cells)), unreadable


def _with_one_nan(cells: np.ndarray) -> np.ndarray:
    """R's NA is a NaN of its own, which hashes differently and makes NumPy warn."""
    return np.where(gaps, np.nan, cells) if (gaps := np.isnan(cells)).any() else cells
