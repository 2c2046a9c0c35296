"""Sums, means and variances as R rounds them, which decides whether two results tie.

R accumulates in the x87's 80-bit floats. NumPy has those only on some platforms, so here such a
number is a pair of doubles whose sum has 64 significant bits.
"""

import numpy as np

from odm.jit import kernel

Pair = tuple[float, float]


@kernel
def _exact_sum(a: float, b: float) -> Pair:
    high = a + b
    from_b = high - a
    return high, (a - (high - from_b)) + (b - from_b)


@kernel
def _exact_product(a: float, b: float) -> Pair:
    """Dekker's product, from halves of 26 bits."""
    a_high, b_high = a * (2.0**27 + 1), b * (2.0**27 + 1)
    a_high, b_high = a_high - (a_high - a), b_high - (b_high - b)
    a_low, b_low, high = a - a_high, b - b_high, a * b
    return high, a_high * b_high - high + a_high * b_low + a_low * b_high + a_low * b_low


@kernel
def _to_64_bits(high: float, low: float) -> Pair:
    high, low = _exact_sum(high, low)
    stretched = high * (2.0**52 + 1)
    leading_bit = abs(stretched - stretched * (1 - 2.0**-53))
    if leading_bit == abs(high) and (low < 0) != (high < 0):
        leading_bit /= 2
    shift = leading_bit * (1.5 * 2.0**-11)  # its last bit is the sum's 64th
    return high, (low + shift) - shift


@kernel
def _add(a: Pair, b: Pair) -> Pair:
    high, low = _exact_sum(a[0], b[0])
    return _to_64_bits(high, low + (a[1] + b[1]))


@kernel
def _divide(a: Pair, count: int) -> Pair:
    quotient = a[0] / count
    high, low = _exact_product(quotient, float(count))
    return _to_64_bits(quotient, (a[0] - high - low + a[1]) / count)


@kernel
def _factor(values: np.ndarray) -> float:
    """A power of two that stands in for the wider exponent."""
    largest = 0.0
    for value in values:
        largest = max(largest, abs(value))
    return 2.0**600 if largest < 1e-100 else 2.0**-600 if largest > 1e100 else 1.0


@kernel
def _sum(values: np.ndarray, factor: float, origin: Pair) -> Pair:
    total = 0.0, 0.0
    for value in values:
        total = _add(total, _add((value * factor, 0.0), (-origin[0], -origin[1])))
    return total


@kernel
def row_sums(rows: np.ndarray) -> np.ndarray:
    """R's `sum` of each row of finite values."""
    sums = np.empty(len(rows))
    for row in range(len(rows)):
        factor = _factor(rows[row])
        high, low = _sum(rows[row], factor, (0.0, 0.0))
        sums[row] = (high + low) / factor
    return sums


@kernel
def mean(values: np.ndarray) -> float:
    """R's `mean` of finite values, which adds the mean deviation from a first estimate."""
    factor = _factor(values)
    first = _divide(_sum(values, factor, (0.0, 0.0)), len(values))
    high, low = _add(first, _divide(_sum(values, factor, first), len(values)))
    return (high + low) / factor


@kernel
def variance(values: np.ndarray) -> float:
    """R's `var` of finite values. It takes deviations from the mean as a double."""
    factor = _factor(values)
    centre, total = mean(values) * factor, (0.0, 0.0)
    for value in values:
        deviation = _add((value * factor, 0.0), (-centre, 0.0))
        high, low = _exact_product(deviation[0], deviation[0])
        low += (2 * deviation[0] + deviation[1]) * deviation[1]
        total = _add(total, _to_64_bits(high, low))
    high, low = _divide(total, len(values) - 1)
    return (high + low) / factor / factor


@kernel
def listed_means(table: np.ndarray, lists: np.ndarray) -> np.ndarray:
    """`mean` of each column of `table` over each list of its rows.

    R's result is the double nearest to the true mean, unless that is a close call. Only those
    need its slow arithmetic.
    """
    size, n_columns = lists.shape[1], table.shape[1]
    means, values = np.empty((len(lists), n_columns)), np.empty(size)
    for row in range(len(lists)):
        for column in range(n_columns):
            total, lost, spread = 0.0, 0.0, 0.0
            for place in range(size):
                values[place] = table[np.uint64(lists[row, place]), column]
                total, error = _exact_sum(total, values[place])
                lost += error
                spread += abs(values[place] - values[0])
            high, low = _divide((total, lost), size)
            # No partial sum of the deviations from the mean exceeds `spread`.
            doubt = 2.0**-64 * (spread * (1 + 4 / size) + 4 * abs(high))
            if spread == 0:
                means[row, column] = values[0]
            elif 1e-250 < abs(high) < 1e250 and high + (low - doubt) == high + (low + doubt):
                means[row, column] = high + low
            else:
                means[row, column] = mean(values)
    return means
