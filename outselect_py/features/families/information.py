"""Entropies, in nats, of the columns cut into bins of equal frequency."""

import numpy as np

from outselect_py.features.dataset import Dataset
from outselect_py.features.declaration import family
from outselect_py.threads import blocks

_BINS_IN_R = "The bins are slightly uneven, and one fewer when n is a cube."


def _entropy(counts: np.ndarray, n_rows: int) -> float:
    counts = counts[counts > 0]
    return float(counts @ np.log(n_rows / counts) / n_rows)


def _mean_entropy(data: Dataset, classes: np.ndarray | int = 0) -> float:
    """The mean over the columns of the joint entropy of their bins and two classes."""
    n_symbols = 2 * (data.columns.cuts.shape[1] + 1)
    total = 0.0
    for block in blocks(data.n_columns, data.n_rows):
        symbols = 2 * data.bins[block].astype(np.intp) + classes
        symbols += n_symbols * np.arange(len(symbols))[:, None]
        total += _entropy(np.bincount(symbols.ravel()), data.n_rows)
    return total / data.n_columns


@family(
    "information",
    {"Mean_Entropy_Attr": "Mean entropy of a column, in cube-root-of-n bins of equal frequency."},
    in_r=_BINS_IN_R,
)
def column_entropy(data: Dataset) -> list[float]:
    return [_mean_entropy(data)]


@family(
    "information",
    {"Total_Entropy_Dataset": "Entropy of the binned rows, each taken as one symbol."},
    in_r=_BINS_IN_R,
)
def row_entropy(data: Dataset) -> list[float]:
    # Rows are told apart by a 64-bit hash of their bins, which sorts much faster than they do.
    multipliers = np.random.SeedSequence(0).generate_state(data.n_columns, np.uint64)
    hashes = np.zeros(data.n_rows, dtype=np.uint64)
    for block in blocks(data.n_columns, data.n_rows):
        hashes += (data.bins[block] * multipliers[block, None]).sum(axis=0)
    return [_entropy(np.unique(hashes, return_counts=True)[1], data.n_rows)]


@family(
    "information",
    {"Mean_Mutual_Info": "Mean mutual information between a binned column and the labels."},
    needs_labels=True,
    in_r=_BINS_IN_R,
)
def mutual_information(data: Dataset) -> list[float]:
    assert data.is_outlier is not None
    labels = _entropy(np.bincount(data.is_outlier), data.n_rows)
    return [max(_mean_entropy(data) + labels - _mean_entropy(data, data.is_outlier), 0)]
