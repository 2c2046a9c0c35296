"""The shuffled, bounded sample of a table that detectors are fitted on, and the work they share."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from odm import Seed
from outselect_py.detectors.drawing import row_keys, scrambled, shuffled_rows
from outselect_py.detectors.recipes import ALL_ROWS, Recipe
from outselect_py.detectors.screening import in_core
from outselect_py.scalings import SCALINGS, Columns, Transform
from outselect_py.tables import Table, encode

SAMPLE_ROWS = 10_000
FEWEST_DISTINCT_ROWS = 10
MANY_GAPS = 0.25
MOST_COPIES = 6  # no search among kept rows looks further
ORDINARY = np.linspace(0.05, 0.95, 37)


def as_seed(random_state: Seed) -> int:
    """An integer stays itself. None gives a fresh seed, without touching the global state."""
    if not isinstance(random_state, int | np.integer):
        return int(np.random.default_rng(random_state).integers(2**32))
    if not 0 <= random_state < 2**32:
        raise ValueError(f"The seed must be from 0 to 2**32 - 1, not {random_state}.")
    return int(random_state)


class StandIns:
    """Ordinary values for the gaps of columns that have many.

    Beside a crowd of medians, every value that is present would look unusual.
    """

    def __init__(self, table: Table) -> None:
        self.choices: dict[int, np.ndarray] = {}
        if np.isnan(table.cells.min()):
            is_patchy = np.isnan(table.cells).mean(axis=0) > MANY_GAPS
            for c in np.flatnonzero(is_patchy & table.encoder.in_view).tolist():
                present = table.values[~np.isnan(table.cells[:, c])][:, table.encoder.origins == c]
                if table.encoder.columns[c].kind != "category":
                    self.choices[c] = np.sort(present, None)[
                        (ORDINARY * (len(present) - 1)).astype(int)
                    ]

    def __call__(self, table: Table) -> np.ndarray:
        """The table's float array. A row's stand-ins depend on that row alone."""
        if not self.choices:
            return table.values
        values, keys = table.values.copy(), row_keys(table.values)
        for c, choices in self.choices.items():
            rows = np.flatnonzero(np.isnan(table.cells[:, c]))
            drawn = scrambled(keys[rows] + np.uint64(c)) % np.uint64(len(choices))
            values[rows, np.searchsorted(table.encoder.origins, c)] = choices[drawn]
        return values


class Kept(NamedTuple):
    """Rows that each stand for a number of rows like them."""

    table: Table
    populations: np.ndarray


class Sample:
    """Rows in random order, so that the first k of them are a sample too."""

    def __init__(
        self, X: Any, seed: int, size: int = SAMPLE_ROWS, coreset: Kept | None = None
    ) -> None:
        table = encode(X)
        self.table, self.seed, self.n_rows = table, seed, len(table)
        self.view = StandIns(table)
        self.all_values = self.view(table)
        self._transforms: dict[str, Transform] = {}
        self._size, self._coreset = size, coreset

    @cached_property
    def rows(self) -> np.ndarray:
        return shuffled_rows(self.table.values, self.seed, self._size)

    @cached_property
    def values(self) -> np.ndarray:
        return self.all_values[self.rows]

    @cached_property
    def columns(self) -> Columns:
        return Columns(self.all_values, self.values)

    @cached_property
    def kept(self) -> Kept:
        """The coreset, if this is a sample of a long history, and otherwise the sample itself."""
        return self._coreset or Kept(self.table.bare(self.rows), np.ones(len(self.rows), int))

    @cached_property
    def keys(self) -> np.ndarray:
        return row_keys(self.values)

    @cached_property
    def distinct_rows(self) -> np.ndarray:
        return self._distinct_among(self.values)

    @cached_property
    def has_enough_distinct_rows(self) -> bool:
        # Every recommendation asks this, and the first few rows nearly always settle it.
        head = self._distinct_among(self.values[: 10 * FEWEST_DISTINCT_ROWS])
        return len(head) >= FEWEST_DISTINCT_ROWS or len(self.distinct_rows) >= FEWEST_DISTINCT_ROWS

    def _distinct_among(self, values: np.ndarray) -> np.ndarray:
        """The first of each set of rows that scaling leaves too close to tell apart."""
        keys = row_keys(self.columns.standard(values).round(10))
        return np.flatnonzero(~pd.Index(keys).duplicated())

    def transform(self, scaling: str) -> Transform:
        if scaling not in self._transforms:  # Threads that race for one all get the first.
            self._transforms.setdefault(scaling, SCALINGS[scaling](self.columns))
        return self._transforms[scaling]

    def obstacle(self, recipe: Recipe) -> str | None:
        """Why the recipe cannot be fitted on this table, if it cannot."""
        if recipe.distinct and not self.has_enough_distinct_rows:
            return f"needs at least {FEWEST_DISTINCT_ROWS} distinct rows"
        if recipe.fits_closest_half and self._has_collapsed_half(recipe.fit_rows):
            return "cannot fit rows of which half are nearly equal once scaled"
        if not recipe.scores_new_rows and self.n_rows > recipe.fit_rows:
            return f"cannot score more than {recipe.fit_rows} rows"
        return None

    def _has_collapsed_half(self, n_rows: int) -> bool:
        points = self.columns.standard(self.values[self.distinct_rows[:n_rows]])
        return bool(np.median(abs(points - np.median(points, axis=0)).max(axis=1)) < 5e-3)

    def rows_to_fit(self, recipe: Recipe, scaling: str) -> tuple[np.ndarray, np.ndarray]:
        """The scaled rows that the recipe is fitted on, and their keys."""
        if recipe.fit_rows == ALL_ROWS:
            values, copies = self.view(self.kept.table), self.kept.populations.clip(max=MOST_COPIES)
            points = self.transform(scaling)(values)
            return points.repeat(copies, axis=0), row_keys(values).repeat(copies)
        rows = self.distinct_rows if recipe.distinct else np.arange(len(self.values))
        rows = rows[: recipe.fit_rows]
        points, keys = self.transform(scaling)(self.values[rows]), self.keys[rows]
        kept = in_core(points) if recipe.core else slice(None)
        return points[kept], keys[kept]
