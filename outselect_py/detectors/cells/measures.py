"""The loops that turn each witness's findings into measures for a network.

Each fills an array of (measures, facets, rows). It leaves the logarithms to `take_logs`, which
takes many at once, and adds their floors. A cell with nothing to judge keeps its ones.
"""

import math

import numpy as np

from odm.jit import kernel, subroutine

GAP_MEASURES, PEER_MEASURES, RESIDUAL_MEASURES = 25, 15, 8
MOST_COPIES = 2
DEVIATIONS, FEWEST_PEERS = 5.0, 5


@kernel
def largest_other(measure: np.ndarray, floor: float, found: np.ndarray) -> None:
    """For each cell, the largest measure among the other cells of its row, plus `floor`."""
    first, second = np.zeros(measure.shape[1], np.float32), np.zeros(measure.shape[1], np.float32)
    for line in measure:
        for i, size in enumerate(line):
            second[i] = max(second[i], min(first[i], size))
            first[i] = max(first[i], size)
    for f, line in enumerate(measure):
        for i, size in enumerate(line):
            found[f, i] = (second[i] if size == first[i] else first[i]) + floor


@subroutine
def _is_nines(value: float) -> bool:
    size, nines, is_found = np.trunc(abs(value)), 9.0, False
    for _ in range(9):
        nines = 10 * nines + 9
        is_found |= size == nines
    return is_found


@kernel
def of_gaps(
    values: np.ndarray,
    units: np.ndarray,
    below: np.ndarray,
    through: np.ndarray,
    own: np.ndarray,
    digits: np.ndarray,
    ordered: np.ndarray,
    counts: np.ndarray,
    is_category: np.ndarray,
    sides: np.ndarray,
    usual: np.ndarray,
    tallies: np.ndarray,
    found: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Returns each cell's oddness, and how far it is toward its column's fence. See `Gaps`."""
    oddness, past = np.zeros(values.shape, np.float32), np.zeros(values.shape, np.float32)
    for f, count in enumerate(counts):
        line, last, middle = ordered[f], max(count - 1, 0), usual[f, 0]
        steps = 0, 2, math.ceil(0.01 * count), math.ceil(0.04 * count), 0, 2
        for i, value in enumerate(values[f]):
            if value != value:
                continue
            is_own, unit = int(own[i] >= 0), units[f, i]
            n, copies = max(count - is_own, 1), max(through[f, i] - below[f, i] - is_own, 0)
            found[22, f, i], found[23, f, i] = copies / n + 1e-3, copies + 0.5
            if is_category[f]:
                for flag in range(18, 22):
                    found[flag, f, i] = 0
                continue
            is_high = int(value >= middle)
            side, inward = sides[f, is_high], 1 - 2 * is_high
            far, near, quartile, end, fence = side[0], side[1], side[2], side[3], side[4]
            inner = below[f, i] - 1 if is_high else through[f, i]
            outer = through[f, i] if is_high else below[f, i] - 1
            found[0, f, i] = (count - through[f, i] if is_high else below[f, i]) / n + 1e-3
            # The next values toward the middle, past copies and past a clump of like mistakes.
            for m in range(6):
                place = inner + inward * steps[m] if m < 4 else outer - inward * steps[m]
                other = line[min(max(place, 0), last)] if count else 0.0
                found[1 + m, f, i] = abs(unit - other) + 1e-3
            classes = int(value > 0) + int(value >= 0), int(digits[f, i]), int(digits[f, i])
            for m in range(3):
                found[7 + m, f, i] = max(tallies[m, f, classes[m]] - is_own, 0) / n + 1e-3
            excess, offset = max((far - unit) * inward, 0.0), abs(value - middle)
            found[10, f, i], found[11, f, i] = abs(unit) + 0.03, excess + 0.03
            found[12, f, i], found[13, f, i] = abs(far - near) + 0.03, abs(near - quartile) + 0.03
            ratio = abs(math.log(value / end)) if value * end > 0 and excess > 0 else 0.0
            found[14, f, i] = min(ratio, 30.0) + 0.1
            for m in range(2):
                share = offset / usual[f, 1 + m]
                found[15 + m, f, i] = (share if share < 1e4 else 1e4) + 0.1
            oddness[f, i] = excess / (abs(far - quartile) + 0.1)
            found[17, f, i], found[18, f, i] = oddness[f, i] + 1, is_high
            found[19, f, i], found[20, f, i] = value == 0, value == -1
            found[21, f, i] = _is_nines(value)
            past[f, i] = min(offset / fence, 1e30) if copies <= MOST_COPIES else 0.0
    return oddness, past


@kernel
def of_peers(
    compared: np.ndarray, units: np.ndarray, usual: np.ndarray, found: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From `compare_with_peers`. Returns oddness, surprise, and the share of a plain excess."""
    oddness, surprise = np.zeros(units.shape, np.float32), np.zeros(units.shape, np.float32)
    excess = np.zeros(units.shape, np.float32)
    for f, line in enumerate(compared):
        median, high, top = usual[0, f], usual[1, f], usual[2, f]
        # Where residuals look Gaussian, so many deviations do not happen by chance.
        is_bell = high < 2.8 * median and top < 1.65 * high and usual[7, f] < 0.1
        for i, unit in enumerate(units[f]):
            if unit != unit:
                continue
            same, agreed, count = line[0, i], line[1, i], line[2, i]
            spread, residual = line[6, i], line[8, i]
            for m, share in enumerate((same, np.float32(1) - same, agreed, np.float32(1) - agreed)):
                found[m, f, i] = share + 0.02
            found[4, f, i], found[5, f, i] = line[5, i] + 0.02, count + 1
            for m, size in enumerate((line[3, i], line[4, i], spread, line[7, i], abs(residual))):
                found[6 + m, f, i] = size + 3e-3
            oddness[f, i] = abs(residual) / (spread + 0.02) / (usual[3, f] + 0.5)
            surprise[f, i] = (1 - same) * agreed * usual[6, f]
            found[11, f, i], found[14, f, i] = oddness[f, i] + 0.3, residual * unit > 0
            if is_bell and count >= FEWEST_PEERS:
                excess[f, i] = abs(residual) / max(high / 1.645, 0.8 * spread) / DEVIATIONS
    return oddness, surprise, excess


@kernel
def of_residuals(
    residuals: np.ndarray,
    doubt: np.ndarray,
    units: np.ndarray,
    usual: np.ndarray,
    is_number: np.ndarray,
    found: np.ndarray,
) -> np.ndarray:
    """Returns each cell's oddness."""
    oddness = np.zeros(units.shape, np.float32)
    for f, line in enumerate(residuals):
        for i, residual in enumerate(line):
            if residual != residual:
                continue
            found[0, f, i], found[4, f, i] = abs(residual) + 1e-3, doubt[f, i] + 0.03
            for m in range(3):
                found[1 + m, f, i] = usual[m, f] + 1e-3
            oddness[f, i] = abs(residual) / (usual[1, f] + doubt[f, i] + 2e-3) * is_number[f]
            found[5, f, i] = oddness[f, i] + 0.5
            found[7, f, i] = residual * units[f, i] > 0 and is_number[f]
    return oddness
