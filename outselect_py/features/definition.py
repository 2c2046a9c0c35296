"""What a definition of the features provides, and the documented one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from outselect_py.features.dataset import Dataset
from outselect_py.features.declaration import Family, Undefined
from outselect_py.features.space import Space


@dataclass(frozen=True)
class Definition:
    """The features as outselect's documentation describes them."""

    name: ClassVar[str] = "documented"
    is_original: ClassVar[bool] = False
    least_rows: ClassVar[int] = 5
    least_columns: ClassVar[int] = 1

    def dataset(self, values: np.ndarray, is_outlier: np.ndarray | None) -> Dataset:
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
