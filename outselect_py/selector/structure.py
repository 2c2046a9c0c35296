"""Landmarks of the typed table: what its cells are like, and how well they predict each other."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from outselect_py.detectors.sample import Sample
from outselect_py.features import nearest_neighbours

ROWS, COLUMNS = 384, 48
MEANINGS = {
    "log_rows": "the number of rows",
    "log_columns": "the number of columns",
    "category_share": "the share of columns that are categories",
    "two_valued_share": "the share of columns with only two values",
    "few_valued_share": "the share of columns with at most ten values",
    "gap_share": "the share of empty cells",
    "zero_share": "the share of cells that are 0",
    "negative_share": "the share of columns with negative values",
    "whole_share": "the share of columns of whole numbers",
    "long_tail_share": "the share of columns with a long tail",
    "linear_fit": "how well a straight line predicts a column from the others",
    "best_linear_fit": "how exactly the most predictable column follows from the others",
    "neighbour_fit": "how well the most similar rows predict a column",
    "neighbour_lead": "how much better similar rows predict a column than a straight line does",
    "neighbour_copies": "how often the most similar row has exactly the same value",
}


def structure(sample: Sample) -> pd.Series:
    """The values of `MEANINGS`."""
    table, rows = sample.table, sample.rows[:ROWS]
    judged = np.unique(table.encoder.origins)
    columns = judged[np.random.default_rng(sample.seed).permutation(len(judged))[:COLUMNS]]
    cells = table.encoder.ranges.take(columns).fill(table.cells[np.ix_(rows, columns)])
    is_number = np.array([table.encoder.columns[c].kind != "category" for c in columns])
    ordered = np.sort(cells, axis=0)
    n_values = 1 + (ordered[1:] > ordered[:-1]).sum(axis=0)
    lower, upper, top = ordered[(np.array([0.25, 0.75, 0.99]) * (len(rows) - 1)).astype(int)]

    ranks = rankdata(cells, axis=0)
    ranks = (ranks - ranks.mean(axis=0)) / (ranks.std(axis=0) + 1e-9)
    precision = np.linalg.inv(ranks.T @ ranks / len(rows) + 1e-3 * np.eye(len(columns)))
    linear = (1 - 1 / precision.diagonal()).clip(0, 1)
    # Each half of the columns finds the neighbours that predict the other half.
    nearest = np.empty(cells.shape, int)
    for half in (0, 1):
        known = np.column_stack([ranks[:, half::2], np.zeros(len(rows))])  # one half may be empty
        nearest[:, 1 - half :: 2] = nearest_neighbours(known, 1)[1]
    neighbours = (ranks * np.take_along_axis(ranks, nearest, axis=0)).mean(axis=0)
    found = [
        np.log(len(table)),
        np.log(len(judged)),
        1 - is_number.mean(),
        (n_values <= 2).mean(),
        (n_values <= 10).mean(),
        np.isnan(table.cells[rows]).mean(),
        ((cells == 0) & is_number).mean(),
        (ordered[0] < 0).mean(),
        ((cells == cells.round()).all(axis=0) & is_number).mean(),
        ((top / 4 - upper / 4 > upper - lower) & (n_values > 10) & is_number).mean(),
        linear.mean(),
        linear.max(),
        neighbours.mean(),
        (neighbours - linear).mean(),
        (cells == np.take_along_axis(cells, nearest, axis=0)).mean(),
    ]
    return pd.Series(found, index=list(MEANINGS))
