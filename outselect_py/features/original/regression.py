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
def _residuals_skipping_aliased(columns: np.ndarray, n_targets: int) -> np.ndarray:
    """Gram-Schmidt on the rows of `columns`, with each of those after the first taken last."""
    size = len(columns)
    residuals, basis = np.empty((n_targets, size)), np.empty((size, size))
    for target in range(1, n_targets + 1):
        rank = 0
        for turn in range(size):
            column = columns[target if turn == size - 1 else turn + (turn >= target)]
            rest = residuals[target - 1]
            before, after = 0.0, 0.0
            for j in range(size):
                rest[j] = column[j]
                before += column[j] ** 2
            for earlier in range(rank):
                along = 0.0
                for j in range(size):
                    along += rest[j] * basis[earlier, j]
                for j in range(size):
                    rest[j] -= along * basis[earlier, j]
            for j in range(size):
                after += rest[j] ** 2
            if after >= _ALIASED**2 * before:
                for j in range(size):
                    basis[rank, j] = rest[j] / np.sqrt(after)
                rank += 1
    return residuals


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
    if is_named_y.any():
        return np.vstack([_first_on_the_others(columns[:, fit], 1) for fit in fits(is_named_y)])
    return _first_on_the_others(columns, min(columns.shape[1], MOST_TARGETS))


def _first_on_the_others(columns: np.ndarray, n_targets: int) -> np.ndarray:
    design = np.column_stack([np.ones(len(columns)), columns])
    basis, triangle = np.linalg.qr(design)
    if np.all(np.abs(np.diag(triangle)) >= _ALIASED * np.linalg.norm(triangle, axis=0)):
        duals = np.linalg.inv(triangle)[1 : n_targets + 1]
        # Through the design and not the basis, so that equal rows get equal residuals.
        coefficients = np.linalg.solve(triangle, duals.T / np.vecdot(duals, duals))
        return np.abs(design @ coefficients).T
    return np.abs(_residuals_skipping_aliased(triangle.T.copy(), n_targets) @ basis.T)
