"""Categories as numbers in which a rare or unseen level lies far from the rest."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from outselect_py.tables.errors import counted
from outselect_py.tables.text import as_mask, distinct_levels

MAX_INDICATORS = 10
# From this share on, being missing is common enough to be a level without looking unusual.
_MISSING_IS_A_LEVEL = 0.1
_MISSING = ""
_UNSEEN_COUNT = 0.25


@dataclass(frozen=True)
class Categories:
    levels: pa.Array
    counts: np.ndarray
    n_filled: int

    @classmethod
    def count(cls, column: pd.Series) -> "Categories":
        cells, places = distinct_levels(column)
        per_cell = np.bincount(places, minlength=len(cells))
        n_missing = int(per_cell[as_mask(cells.is_null())].sum())
        named = cells.fill_null(_MISSING).dictionary_encode()
        levels, counts = named.dictionary, np.bincount(named.indices.to_numpy(), weights=per_cell)
        if n_missing >= _MISSING_IS_A_LEVEL * len(column):
            n_missing = 0
        else:
            present = as_mask(pc.not_equal(levels, _MISSING))
            levels, counts = levels.filter(present), counts[present]
        if len(levels) <= MAX_INDICATORS:
            order = pc.sort_indices(levels).to_numpy()
            levels, counts = levels.take(order), counts[order]
        return cls(levels, counts, n_missing)

    @property
    def width(self) -> int:
        return len(self.levels) if 2 < len(self.levels) <= MAX_INDICATORS else 1

    @property
    def present_counts(self) -> np.ndarray:
        return self.counts[as_mask(pc.not_equal(self.levels, _MISSING))]

    def measure(self, column: pd.Series) -> np.ndarray:
        cells, places = distinct_levels(column)
        found = pc.index_in(cells.fill_null(_MISSING), self.levels)
        index = found.fill_null(len(self.levels)).to_numpy().copy()
        index[as_mask(cells.is_null()) & as_mask(found.is_null())] = self._typical_level()
        return self._codes()[index[places]]

    def describe(self) -> str:
        if len(self.levels) <= 2:
            coding = "coded as 0 and 1"
        elif len(self.levels) <= MAX_INDICATORS:
            coding = "coded as one 0/1 column each"
        else:
            coding = "coded by how rare each is"
        filled = f"; {counted(self.n_filled, 'missing cell')} took a common level"
        return f"{counted(len(self.levels), 'level')}, {coding}{filled if self.n_filled else ''}"

    def _typical_level(self) -> int:
        if len(self.levels) <= MAX_INDICATORS:
            return int(self.counts.argmax())
        # The level of the median row: the commonest would be an extreme of the rarity column.
        order = np.argsort(self.counts, kind="stable")
        return int(order[np.searchsorted(self.counts[order].cumsum(), self.counts.sum() / 2)])

    def _codes(self) -> np.ndarray:
        """One row for each level, then one for unseen levels, beyond the rarest."""
        n_levels = len(self.levels)
        if n_levels > MAX_INDICATORS:
            return np.log(self.counts.sum() / np.append(self.counts, _UNSEEN_COUNT))[:, np.newaxis]
        if n_levels > 2:
            return np.vstack([np.eye(n_levels), np.full(n_levels, 2.0)])
        unseen = -2.0 if self.counts[0] < self.counts[-1] else 3.0
        return np.append(np.arange(n_levels), unseen)[:, np.newaxis]
