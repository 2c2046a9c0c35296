"""Small labelled tables, one for each condition that changes how the original behaves.

RandomState's stream is frozen and the numbers are rounded, so they are the same everywhere.
"""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd

RECORDED = Path(__file__).with_name("recorded")


def cloud(n_rows, n_columns, seed):
    """Correlated columns with tails that are a little heavy."""
    random = np.random.RandomState(seed)
    independent = random.standard_t(8, (n_rows, n_columns)) * np.arange(1, n_columns + 1)
    return (independent.cumsum(axis=1) + 3).round(8)


def integers(n_rows, n_columns, n_levels, seed):
    return np.random.RandomState(seed).randint(n_levels, size=(n_rows, n_columns)).astype(float)


def labelled(X, n_outliers=6):
    """Label rows far from the middle, but not only the farthest."""
    farthest = np.argsort(-np.abs(X - np.median(X, axis=0)).max(axis=1), kind="stable")
    order = np.concatenate([farthest[::2], farthest[1::2]])
    return X, np.isin(np.arange(len(X)), order[:n_outliers])


def with_sum(X):
    return np.column_stack([X, X[:, 0] + X[:, 1]])


def flags_and_readings(seed):
    readings = np.random.RandomState(seed).normal(size=(81, 2)).round(2)
    return np.column_stack([integers(81, 3, 2, seed), readings])


def as_people_have_it():
    """A data frame with each kind of column that the original treats in a way of its own."""
    X, is_outlier = labelled(cloud(64, 3, 16))
    frame = pd.DataFrame(X, columns=["id", "y", "ID"]).assign(
        row=np.arange(64) + 1,
        size=pd.Categorical.from_codes(integers(64, 1, 3, 17).ravel().astype(int), ["S", "M", "L"]),
        town=np.array(["bern", "Zug", "Émile", "aarau"])[
            integers(64, 1, 4, 18).ravel().astype(int)
        ],
        paid=integers(64, 1, 2, 19).ravel() > 0,
        empty=np.nan,
    )
    frame["size"] = frame["size"].cat.set_categories(["S", "unused", "M", "L"])
    frame.loc[[3, 40], ["ID", "size", "town"]] = np.nan
    return frame, is_outlier


TABLES = {
    "plain": labelled(cloud(120, 4, 0)),
    "smallest": labelled(cloud(21, 2, 1), 2),
    "wide": labelled(np.column_stack([integers(45, 1, 2, 2), cloud(45, 11, 2)]), 4),
    "ties": labelled(integers(150, 4, 7, 3)),
    "duplicates": labelled(cloud(40, 3, 4)[integers(120, 1, 40, 4).ravel().astype(int)]),
    "collinear": labelled(with_sum(cloud(100, 3, 5))),
    "binary_columns": labelled(np.column_stack([integers(100, 2, 2, 6), cloud(100, 2, 6)])),
    "all_binary": labelled(integers(80, 4, 2, 7)),
    "balanced_design": labelled(np.array([*itertools.product([-2.0, -1, 1, 2], repeat=3)])),
    "constant_column": labelled(np.column_stack([np.full(70, 5.0), cloud(70, 2, 8)])),
    "wide_gaps": labelled(cloud(60, 5, 9) + np.array([0, 0, 0, 0, 1e4])),
    "one_outlier": labelled(cloud(60, 3, 10), 1),
    "no_outliers": labelled(cloud(60, 2, 11), 0),
    "mostly_outliers": labelled(cloud(60, 2, 12), 40),
    "centred": labelled(np.vstack([cloud(30, 2, 15), -cloud(30, 2, 15)])),
    "tied_densities": labelled(flags_and_readings(18)),
    "tied_local_densities": labelled(flags_and_readings(29)),
    "tied_gaps": labelled(integers(100, 3, 11, 19) / 10),
    "two_points": labelled(integers(42, 1, 2, 20).repeat(2, axis=1)),
    "data_frame": as_people_have_it(),
    "long": labelled(cloud(600, 3, 13), 20),
    "long_ties": labelled(integers(800, 2, 12, 14), 25),
}
