"""Moments of the columns and the correlation between them."""

import numpy as np

from outselect_py.features.dataset import Dataset
from outselect_py.features.declaration import Undefined, family
from outselect_py.scalings import quantile
from outselect_py.threads import blocks, in_threads


@family(
    "statistical",
    {
        "Mean_Abs_Corr": "Mean absolute Pearson correlation between two columns. A table with "
        "more columns than rows, and more than 2,000, is represented by 2,000 evenly spaced ones."
    },
    in_r="Always uses every column.",
)
def correlation(data: Dataset) -> list[float]:
    size = data.n_columns
    if size < 2:
        raise Undefined("The table has one column.")
    if size <= data.n_rows:
        total = np.abs(data.correlation).sum()
    else:
        size = int(min(size, data.most_correlated_columns))
        columns = data.standardised.take().T[np.arange(size) * data.n_columns // size]
        parts = blocks(size, size, least=64)
        sums = in_threads(lambda part: np.abs(columns[part] @ columns.T).sum(), parts)
        total = sum(sums) / (data.n_rows - 1)
    return [max(total - size, 0) / (size * (size - 1))]


@family(
    "statistical",
    {
        "First_PC_SD": "Standard deviation of the first principal component of the standardised "
        "table, over the sum for all components."
    },
)
def first_component(data: Dataset) -> list[float]:
    if data.n_columns <= data.n_rows:
        variances = np.linalg.eigvalsh(data.correlation)
    else:
        rows = data.standardised.take()
        variances = np.linalg.eigvalsh(rows @ rows.T)
    spreads = np.sqrt(variances[variances > 1e-14 * variances[-1]])
    return [spreads[-1] / spreads.sum()]


@family("statistical", {"SNR": "Mean over the columns of mean / standard deviation."})
def signal_to_noise(data: Dataset) -> list[float]:
    return [np.mean(data.columns.mean / data.columns.sd)]


def _meanings(stem: str, quantity: str) -> dict[str, str]:
    words = {"Mean": "Mean", "Med": "Median", "Max": "Maximum", "95": "95th percentile"}
    return {f"{stem}_{end}": f"{word} of the columns' {quantity}." for end, word in words.items()}


def _summary(values: np.ndarray) -> list[np.ndarray]:
    ordered = np.sort(values)
    return [ordered.mean(), quantile(ordered, 0.5), ordered[-1], quantile(ordered, 0.95)]


@family("statistical", _meanings("Skew", "skewness") | _meanings("Kuto", "kurtosis (3 if normal)"))
def moments(data: Dataset) -> list[np.ndarray]:
    return _summary(data.columns.skewness) + _summary(data.columns.kurtosis)


@family(
    "statistical",
    {
        "MAX_IQR_TO_SD": "Maximum of the columns' IQR / standard deviation.",
        "IQR_TO_SD_95": "95th percentile of the columns' IQR / standard deviation.",
    },
)
def iqr_to_sd(data: Dataset) -> list[np.ndarray]:
    return _summary(data.columns.iqr / data.columns.sd)[2:]
