"""The loops over single cells. Arrays have one row per facet and one column per table row."""

from typing import Any

import numpy as np

from odm.jit import kernel, subroutine
from outselect_py.tables.gaps import LARGEST

N_PRECISIONS = 11
_ROOT_HALF_BITS = int(np.sqrt(np.float32(0.5)).view(np.int32))
_real: Any = np.float32


@subroutine
def _log(value: float) -> Any:
    """Of a positive float32, to the last bit or two. Unlike libm's, it runs on whole vectors."""
    bits = _real(value).view(np.int32)
    power = np.int32(np.int32(bits - _ROOT_HALF_BITS) >> 23)
    rest = np.int32(bits - (power << 23)).view(np.float32)  # from the root of 1/2 to that of 2
    return _log_of_ratio((rest - _real(1)) / (rest + _real(1))) + _real(power) * _real(np.log(2))


@subroutine
def _log_of_ratio(x: float) -> Any:
    """log((1 + x) / (1 - x)), for x up to 0.18."""
    y = x * x
    tail = _real(2 / 5) + y * (_real(2 / 7) + y * _real(2 / 9))
    return x * (_real(2) + y * (_real(2 / 3) + y * tail))


@subroutine
def _asinh(value: float) -> Any:
    size, root = abs(value), np.sqrt(value * value + _real(1))
    near, far = _log_of_ratio(size / (root + _real(1))), _log(size + root)
    return np.copysign(far if size > _real(0.35) else near, value)


@kernel
def take_logs(measures: np.ndarray) -> None:
    values = measures.reshape(-1)
    for i in range(len(values)):
        values[i] = _log(values[i])


@kernel
def locate(ordered: np.ndarray, counts: np.ndarray, values: np.ndarray) -> np.ndarray:
    """How many of each facet's ordered values are below each value, and how many are not above."""
    places = np.zeros((2, *values.shape), np.int32)
    tied, ends = np.empty(values.shape[1] + 1, np.uint32), np.empty(values.shape[1], np.int32)
    for f in range(len(values)):
        line, wanted, below, through = ordered[f], values[f], places[0, f], places[1, f]
        span = counts[f]
        # One step of every search at a time, so that none waits on its own last.
        while span > 0:
            half = span // 2 if span > 1 else 1
            for i in range(len(wanted)):
                below[i] += half * (line[np.uint32(below[i] + half - 1)] < wanted[i])
            span -= half
        n_tied, span = np.uint64(0), counts[f]
        for i in range(len(wanted) * (span > 0)):
            through[i], tied[n_tied] = below[i], i
            n_tied += np.uint64(line[np.uint32(min(below[i], span - 1))] == wanted[i])
        ends[:n_tied] = 0
        while span > 0:
            half = span // 2 if span > 1 else 1
            for j in range(n_tied):
                ends[j] += half * (line[np.uint32(ends[j] + half - 1)] <= wanted[tied[j]])
            span -= half
        for j in range(n_tied):
            through[tied[j]] = ends[j]
    return places


@kernel
def logged(values: np.ndarray, knee: np.ndarray) -> np.ndarray:
    """A logarithm that turns linear toward 0 at each facet's knee. NaN there means none."""
    found = values.copy()
    for f, line in enumerate(found):
        for i in range(len(line) * (knee[f] == knee[f])):
            ratio = line[i] / knee[f]
            line[i] = np.arcsinh(np.sign(ratio) * LARGEST if abs(ratio) > LARGEST else ratio)
    return found


@kernel
def warped(
    values: np.ndarray,
    knee: np.ndarray,
    centre: np.ndarray,
    spread: np.ndarray,
    is_category: np.ndarray,
    damping: float,
) -> np.ndarray:
    """Robust standard units, or a level's code. Beyond a `damping` they grow as a logarithm."""
    units, bend = np.empty(values.shape, np.float32), np.float32(damping)
    lines = logged(values, knee)
    for f in range(len(values)):
        line, found = values[f] if is_category[f] else lines[f], units[f]
        middle, size = (0.0, 1.0) if is_category[f] else (centre[f], spread[f])
        for i in range(len(found)):
            unit = (line[i] - middle) / size
            found[i] = np.copysign(1e12, unit) if abs(unit) > 1e12 else unit
        for i in range(len(found) if bend and not is_category[f] else 0):
            found[i] = bend * _asinh(found[i] / bend)
    return units


@kernel
def precisions(values: np.ndarray) -> np.ndarray:
    """0 for whole thousands, 3 for other whole numbers, 4 for one decimal, and so on."""
    classes = np.zeros(values.shape, np.int32)
    for f in range(len(values)):
        for power in range(N_PRECISIONS - 2, -1, -1):
            scale = 10.0 ** (power - 3)
            for i in range(values.shape[1]):
                scaled = values[f, i] * scale
                is_whole = abs(scaled - np.rint(scaled)) <= 1e-12 * abs(scaled)
                classes[f, i] = N_PRECISIONS - 1 - power if is_whole else classes[f, i]
    return N_PRECISIONS - 1 - classes
