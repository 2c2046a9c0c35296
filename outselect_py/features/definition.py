"""What a definition of the features provides, and the documented one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from outselect_py.features.dataset import Dataset
from outselect_py.features.declaration import Family, Undefined
from outselect_py.features.space import Space
from outselect_py.tables import encode
from outselect_py.tables.frames import Grid


@dataclass(frozen=True)
class Definition:
    """The features as outselect's documentation describes them."""

    name: ClassVar[str] = "documented"
    is_original: ClassVar[bool] = False
    least_rows: ClassVar[int] = 5
    least_columns: ClassVar[int] = 1

    def read(self, grid: Grid, ignore: list[str]) -> tuple[np.ndarray, Sequence[str]]:
        """A table as a finite array, and the names of its columns if they matter."""
        return encode(grid, ignore=ignore).values, ()

    def dataset(
        self, values: np.ndarray, is_outlier: np.ndarray | None, columns: Sequence[str]
    ) -> Dataset:
        return Dataset(values, is_outlier)

    def space(self, data: Dataset, scaling: str, groups: Sequence[str]) -> Space:
        return Space(data, scaling, groups)

    def compute(self, family: Family, data: Dataset, source: Any) -> ArrayLike:
        """A family's values, from the Dataset or Space that it takes."""
        if family.needs_labels and data.n_outliers in (0, data.n_rows):
            raise Undefined(
                f"The labels mark {'every' if data.n_outliers else 'no'} row as an outlier."
            )
        return family.compute(source)

    def why_nan(self, family: Family) -> str:
        return family.undefined
