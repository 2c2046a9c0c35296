"""The definition that gives the R package's numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from outselect_py.features.dataset import Dataset
from outselect_py.features.declaration import Family
from outselect_py.features.definition import Definition
from outselect_py.features.original.dataset import OriginalDataset
from outselect_py.features.original.families import REPLACEMENTS, WITHOUT_OUTLIERS
from outselect_py.features.original.space import OriginalSpace
from outselect_py.features.original.table import as_numbers, as_r_frame
from outselect_py.features.space import Space
from outselect_py.tables.frames import Grid


@dataclass(frozen=True)
class Original(Definition):
    """The features as the R package computes them. The defaults are R 4.2 with ks 1.14.

    Parameters
    ----------
    newer_density : use the pooled density of R 4.5, which moves `Density_Disparity` slightly.
    newer_ks : bin as ks 1.15 does, which changes the densities above 500 rows.
    """

    newer_density: bool = False
    newer_ks: bool = False

    name: ClassVar[str] = "r"
    is_original: ClassVar[bool] = True
    least_rows: ClassVar[int] = 21
    least_columns: ClassVar[int] = 2

    def read(self, grid: Grid, ignore: list[str]) -> tuple[np.ndarray, Sequence[str]]:
        return as_numbers(as_r_frame(grid, ignore))

    def dataset(
        self, values: np.ndarray, is_outlier: np.ndarray | None, columns: Sequence[str]
    ) -> Dataset:
        return OriginalDataset(values, is_outlier, columns, self.newer_density, self.newer_ks)

    def space(self, data: Dataset, scaling: str, groups: Sequence[str]) -> Space:
        return OriginalSpace(data, scaling, groups)

    def compute(self, family: Family, data: Dataset, source: Any) -> ArrayLike:
        if family in WITHOUT_OUTLIERS and not data.n_outliers:
            return WITHOUT_OUTLIERS[family]
        return REPLACEMENTS.get(family, family.compute)(source)

    def why_nan(self, family: Family) -> str:
        return "The original gives NA or NaN: a group of rows is too small, or a ratio is 0 / 0."
