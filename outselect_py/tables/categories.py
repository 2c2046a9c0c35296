"""A column's levels, and numbers for them in which a rare or unseen level lies far out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from outselect_py.tables.errors import counted
from outselect_py.tables.frames import R_GAP
from outselect_py.tables.text import as_mask, distinct_levels, keep_where, matches, tidy

MAX_INDICATORS = 10
# From this share on, being missing is common enough to be a level without looking unusual.
_MISSING_IS_A_LEVEL = 0.1
_UNSEEN_COUNT = 0.25
ROUTINE = 0.01


@dataclass(frozen=True, eq=False)
class Categories:
    levels: pa.Array
    """Sorted. A level's code is its place here, and the next code stands for all unseen ones."""
    counts: np.ndarray
    n_missing: int
    noun = "category"

    @property
    def n_lone(self) -> int:
        """How many levels were seen just once, which says how often new ones will come."""
        return int((self.counts == 1).sum())

    @classmethod
    def count(cls, column: pd.Series) -> "Categories":
        cells, places = distinct_levels(column)
        is_level = as_mask(tidy(cells).is_valid())
        # Some markers of a missing value are real levels: no symptom, Namibia, a negative test.
        real = "(?i:none|nil)" + "|-" * bool(matches(cells, r"\+").any())
        real += "|NA" * bool(matches(cells.filter(is_level), "[A-Z]{2}").all())
        cells = keep_where(cells, is_level | (matches(cells, real) & is_level.any()))
        levels = pc.unique(cells.drop_null()).sort()
        codes = pc.index_in(cells, levels).fill_null(len(levels)).to_numpy()
        counts = np.bincount(codes[places], minlength=len(levels) + 1)
        return cls(levels, counts[:-1], int(counts[-1]))

    def measure(self, column: pd.Series) -> np.ndarray:
        """Each cell's code, or NaN if it is missing."""
        cells, places = distinct_levels(column)
        codes = pc.index_in(cells, self.levels).to_numpy(zero_copy_only=False).astype(float)
        codes[np.isnan(codes) & as_mask(tidy(cells).is_valid())] = len(self.levels)
        return codes[places]

    def measure_cell(self, cell: object) -> float | None:
        """What `measure` gives, or None if the cell is not plain enough to say without it."""
        is_whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e6
        if not (is_whole or isinstance(cell, str | int)) or cell == R_GAP:
            return None
        if (code := self._codes.get((type(cell), cell))) is None:
            code = self.measure(pd.Series([cell]))[0]
            if code < len(self.levels):
                self._codes[type(cell), cell] = code
        return code

    @cached_property
    def _codes(self) -> dict[tuple[type, object], float]:
        return {(str, level): code for code, level in enumerate(self.levels.to_pylist())}

    def spread(self, codes: np.ndarray) -> np.ndarray:
        """The codes as one or more columns between which distances make sense."""
        return self.numbers[np.fmax(codes, -1).astype(np.intp)]

    def describe(self) -> str:
        filled = self.n_missing and not self._has_missing_level
        gaps = f"; {counted(self.n_missing, 'missing cell')}" if filled else ""
        return f"{counted(len(self.levels) + self._has_missing_level, 'level')}{gaps}"

    @property
    def _has_missing_level(self) -> bool:
        return bool(self.n_missing >= _MISSING_IS_A_LEVEL * (self.n_missing + self.counts.sum()))

    @cached_property
    def numbers(self) -> np.ndarray:
        """One row for each level, one for unseen levels beyond the rarest, and one for a gap."""
        counts = np.append(self.n_missing, self.counts) if self._has_missing_level else self.counts
        typical = counts.argmax()
        if len(counts) > MAX_INDICATORS:
            # Where many levels were seen once, as many rows will have new ones.
            unseen = 1 if (counts == 1).sum() >= ROUTINE * counts.sum() else _UNSEEN_COUNT
            rows = np.log(counts.sum() / np.append(counts, unseen))[:, np.newaxis]
            # The level of the median row: the commonest would be an extreme of the rarity column.
            order = np.argsort(counts, kind="stable")
            typical = order[np.searchsorted(counts[order].cumsum(), counts.sum() / 2)]
        elif len(counts) > 2:
            rows = np.vstack([np.eye(len(counts)), np.full(len(counts), 2.0)])
        else:
            unseen = -2.0 if counts[0] < counts[-1] else 3.0
            rows = np.append(np.arange(len(counts)), unseen)[:, np.newaxis]
        return np.roll(rows, -1, 0) if self._has_missing_level else np.vstack([rows, rows[typical]])
