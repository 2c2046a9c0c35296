"""The original's choice of columns, its shuffle, and the residuals of R's `lm`."""

from functools import cache

import numpy as np

from odm.jit import kernel
from outselect_py.features.original import extended
from outselect_py.features.space import MOST_TARGETS, numerical_columns

_ALIASED = 1e-7


@cache
def shuffled(size: int) -> tuple[int, ...]:
    """`set.seed(101); sample(size) - 1` in R 3.6 and later."""
    seeds = [101]
    for _ in range(51 + 624):
        seeds.append((69069 * seeds[-1] + 1) % 2**32)
    twister = np.random.MT19937(0)
    key = np.array(seeds[-624:], dtype=np.uint32)
    twister.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": 624}}
    pool, drawn = list(range(size)), []
    while pool:
        place = (int(twister.random_raw()) >> 16) % (1 << (len(pool) - 1).bit_length())
        if place < len(pool):
            drawn.append(pool[place])
            pool[place] = pool[-1]
            pool.pop()
    return tuple(drawn)


def _variances(columns: np.ndarray) -> np.ndarray:
    """With R's rounding where that decides their order."""
    variances = columns.var(axis=0, ddof=1)
    order = np.argsort(variances)
    is_close = np.diff(variances[order]) < 1e-10 * variances[order[1:]]
    for column in {*order[1:][is_close], *order[:-1][is_close]}:
        variances[column] = extended.variance(columns[:, column].copy())
    return variances


def choose_columns(scaled: np.ndarray, is_binary: np.ndarray) -> np.ndarray:
    n_rows, chosen = len(scaled), numerical_columns(is_binary)
    if n_rows < 10 * len(chosen):
        # Positions within the list are used as column numbers.
        variances = _variances(scaled[:, chosen])
        chosen = np.argsort(-variances, kind="stable")[: min(n_rows // 10, MOST_TARGETS)]
    return chosen[list(shuffled(len(chosen)))]


@kernel
def _fit_as_lm(table: np.ndarray) -> np.ndarray:
    """Residuals of the last column on the others, by Householder reflections in place.

    Every sum runs down the rows one by one, as in R on the reference BLAS. Rounding then orders
    tied residuals as it does there, where it is biased enough to be repeatable.
    """
    n_rows, size = table.shape
    norms, steps = np.sqrt((table * table).sum(axis=0)), np.empty(size)
    mirrors, rank = np.empty((size, n_rows)), 0
    for column in range(size - 1):
        squares = 0.0
        for i in range(rank, n_rows):
            squares += table[i, column] ** 2
        if np.sqrt(squares) < _ALIASED * norms[column]:
            continue
        mirror, later = mirrors[rank], steps[column + 1 :]
        scale = (-1 if table[rank, column] < 0 else 1) / np.sqrt(squares)
        later[:] = 0
        for i in range(rank, n_rows):
            mirror[i] = scale * table[i, column] + (i == rank)
            row, along = table[i, column + 1 :], mirror[i]
            for j in range(len(later)):
                later[j] += along * row[j]
        for j in range(len(later)):
            later[j] /= mirror[rank]
        for i in range(rank, n_rows):
            row, along = table[i, column + 1 :], mirror[i]
            for j in range(len(later)):
                row[j] -= later[j] * along
        rank += 1
    residuals = table[:, -1].copy()
    residuals[:rank] = 0
    for first in range(rank - 1, -1, -1):
        mirror, step = mirrors[first], 0.0
        for i in range(first, n_rows):
            step += mirror[i] * residuals[i]
        step /= mirror[first]
        for i in range(first, n_rows):
            residuals[i] -= step * mirror[i]
    return residuals


def _all_at_once(design: np.ndarray, n_fits: int) -> np.ndarray | None:
    """The absolute residuals from one decomposition, unless rounding could show in a feature."""
    triangle = np.linalg.qr(design, mode="r")
    if np.any(np.abs(np.diag(triangle)) < 1e-4 * np.linalg.norm(triangle, axis=0)):
        return None
    duals = np.linalg.inv(triangle)[1 : n_fits + 1]
    residuals = np.abs(design @ np.linalg.solve(triangle, duals.T / np.vecdot(duals, duals))).T
    ordered = np.sort(residuals)
    has_ties = np.diff(ordered).min(axis=1) < 1e-12 * ordered[:, -1]
    return None if np.any(has_ties | (ordered[:, 0] < 1e-9 * ordered[:, -1])) else residuals


def fits(is_named_y: np.ndarray) -> list[list[int]]:
    """The columns of each fit, target first: each of the first 50 on all the others.

    A column named y takes the place of every target, since R finds that name in the table first.
    """
    columns, named = range(len(is_named_y)), np.flatnonzero(is_named_y).tolist()
    return [
        (named or [turn]) + [column for column in columns if column not in (turn, *named)]
        for turn in columns[:MOST_TARGETS]
    ]


def absolute_residuals(columns: np.ndarray, is_named_y: np.ndarray) -> np.ndarray:
    """One row for each of `fits`."""
    design, listed = np.column_stack([np.ones(len(columns)), columns]), fits(is_named_y)
    residuals = None if is_named_y.any() else _all_at_once(design, len(listed))
    if residuals is None:
        orders = (np.array([-1, *others, target]) + 1 for target, *others in listed)
        residuals = np.abs([_fit_as_lm(design.take(order, axis=1)) for order in orders])
    return residuals
