"""R's 80-bit arithmetic, against exact fractions that are rounded after every operation."""

from fractions import Fraction

import numpy as np
import pytest

from outselect_py.features.original import extended

KINDS = {
    "plain": lambda rng, size: rng.random(size),
    "signed": lambda rng, size: rng.normal(size=size),
    "few values": lambda rng, size: rng.choice(rng.random(3), size),
    "last bits": lambda rng, size: 1 + rng.integers(-3, 3, size) * 2.0**-52,
    "far apart": lambda rng, size: rng.choice([1, 1, 1e-4, 1e-20, 1e-90], size) * rng.random(size),
    "subnormal": lambda rng, size: rng.integers(1000, size=size) * 5e-324,
    "huge": lambda rng, size: rng.random(size) * 1e150,
}


def rounded(number):
    if not number:
        return number
    power = Fraction(2) ** (abs(number.numerator).bit_length() - number.denominator.bit_length())
    unit = (power if power <= abs(number) else power / 2) / 2**63
    return round(number / unit) * unit


def total(terms):
    result = Fraction(0)
    for term in terms:
        result = rounded(result + rounded(term))
    return result


def slow_mean(values):
    cells = [Fraction(value) for value in values]
    first = rounded(total(cells) / len(cells))
    return float(rounded(first + rounded(total(cell - first for cell in cells) / len(cells))))


@pytest.mark.parametrize("kind", KINDS)
def test_every_bit(kind):
    rng = np.random.default_rng(0)
    for size in rng.choice([2, 3, 4, 8, 25], 150):
        values = KINDS[kind](rng, size)
        mean = slow_mean(values)
        squares = total(rounded(Fraction(value) - Fraction(mean)) ** 2 for value in values)
        assert extended.row_sums(values[None])[0] == float(total(map(Fraction, values)))
        assert extended.mean(values) == mean
        assert extended.variance(values) == float(rounded(squares / (int(size) - 1)))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("size", [2, 4, 7, 200])
def test_the_short_cut_changes_no_mean(kind, size):
    rng = np.random.default_rng(0)
    table = KINDS[kind](rng, (300, 3))
    lists = rng.integers(300, size=(2000, size), dtype=np.int32)
    expected = [[extended.mean(column[rows]) for column in table.T] for rows in lists]
    np.testing.assert_array_equal(extended.listed_means(table, lists), expected)
