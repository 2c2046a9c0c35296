"""The column-by-column loops of the `normal` scaling, which Python makes slow on wide tables."""

import numpy as np

from odm.jit import kernel

ROWS_PER_TILE = 256  # few enough to stay in the cache while each column is visited


@kernel
def twice_mid_ranks(ordered: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """In each sorted row of `ordered`, the start plus the end of the ties at each position."""
    sums = np.empty((len(ordered), len(positions)), np.int64)
    for column in range(len(ordered)):
        values, start, end = ordered[column], 0, 0
        for knot in range(len(positions)):
            value = values[positions[knot]]
            while values[start] < value:
                start += 1
            while end < len(values) and values[end] <= value:
                end += 1
            sums[column, knot] = start + end
    return sums


@kernel
def interpolate_columns(points: np.ndarray, knots: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each column's piecewise linear map. Beyond the knots it keeps rising, as an asinh."""
    result = np.empty(points.shape)
    last = knots.shape[1] - 1
    below = np.empty(ROWS_PER_TILE, np.uint64)
    for first_row in range(0, len(points), ROWS_PER_TILE):
        for column in range(points.shape[1]):
            at, to = knots[column], scores[column]
            values = points[first_row : first_row + ROWS_PER_TILE, column].copy()
            # One step of every row's binary search at a time, so that none waits on its own last.
            below[:], count = 0, last
            while count > 1:
                half = np.uint64(count // 2)
                for row in range(len(values)):
                    below[row] += half * np.uint64(at[below[row] + half] <= values[row])
                count -= count // 2
            for row, value in enumerate(values):
                if at[0] < value < at[last]:
                    low = np.int64(below[row])
                    share = (value - at[low]) / (at[low + 1] - at[low])
                    result[first_row + row, column] = to[low] + share * (to[low + 1] - to[low])
                else:
                    end = 0 if value <= at[0] else last
                    result[first_row + row, column] = to[end] + np.arcsinh(value - at[end])
    return result
