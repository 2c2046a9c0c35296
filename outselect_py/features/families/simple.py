"""The shape of the table."""

import math

from outselect_py.features.dataset import Dataset
from outselect_py.features.declaration import family


@family(
    "simple",
    {
        "Num_Observations": "Number of rows.",
        "Num_Attributes": "Number of columns that are not constant.",
        "Ratio_Obs_2_Attr": "Rows per column.",
        "Binary_Attributes": "Number of columns with two distinct values.",
        "Numerical_Attributes": "Number of columns with more than two distinct values.",
    },
)
def shape(data: Dataset) -> list[float]:
    n_rows, n_columns, n_binary = data.n_rows, data.n_columns, data.columns.is_binary.sum()
    return [n_rows, n_columns, n_rows / n_columns, n_binary, n_columns - n_binary]


@family(
    "simple",
    {"Ratio_Nomial_Numerical": "Binary columns per numerical column."},
    undefined="Every column is binary.",
    in_r="Adds 1 to both counts.",
)
def binary_ratio(data: Dataset) -> list[float]:
    n_binary = data.columns.is_binary.sum()
    return [n_binary / (data.n_columns - n_binary) if n_binary < data.n_columns else math.nan]
