"""The bandwidth and the density as R's ks package computes them, in versions 1.14 and 1.15."""

import math
from functools import partial

import numpy as np

from odm.jit import kernel
from outselect_py.features import kde
from outselect_py.features.original.bfgs import minimise

MOST_UNBINNED_ROWS = 500
NODES = 151


def plugin_bandwidth(sample: np.ndarray, *, newer_ks: bool = False) -> np.ndarray:
    """`ks::Hpi` of a sample of shape (n, 2). Raises LinAlgError if its covariance is singular."""
    n_rows = len(sample)
    sphered, root = kde.sphere(_as_plane(sample), np.ones(n_rows))
    (u, w), (_, t) = root @ root
    if w * w > (1 - 1e-14) * u * t:
        raise np.linalg.LinAlgError("The points lie on a line but for rounding, where ks stops.")
    functionals = _exact_functionals
    if n_rows > MOST_UNBINNED_ROWS:
        functionals = partial(_binned_functionals, newer_ks=newer_ks)
    # ks looks the sixth-order functionals up at the wrong positions of its table.
    p60, p51, p42 = functionals(sphered, kde.first_pilot(n_rows), ((6, 0), (5, 1), (4, 2)))
    pilot = kde.second_pilot((p60 + p51, 2 * p51, p51 + p42), n_rows)
    psi = functionals(sphered, pilot, kde.FOURTH_ORDERS)

    def error(a: float, b: float, c: float) -> float:
        return kde.asymptotic_error(a * a + b * b, a * b + b * c, b * b + c * c, psi, n_rows)

    a, b, c = minimise(error, (n_rows ** (-1 / 6), 0.0, n_rows ** (-1 / 6)))
    half = np.array([[a, b], [b, c]]) @ root
    return half.T @ half


def kernel_density(
    sample: np.ndarray, bandwidth: np.ndarray, at: np.ndarray, *, newer_ks: bool = False
) -> np.ndarray:
    """`ks::kde(sample, H = bandwidth, eval.points = at)$estimate`, for arrays of shape (n, 2)."""
    plane, targets = _as_plane(sample), _as_plane(at)
    root = np.linalg.cholesky(bandwidth)
    if len(sample) <= MOST_UNBINNED_ROWS:
        peak = -math.log(2 * math.pi * root[0, 0] * root[1, 1])
        exponents = _exponents(_whitened(plane, root), _whitened(targets, root), peak)
        return _column_means(np.exp(exponents, out=exponents))
    grid = _grid(plane, np.sqrt(np.diag(bandwidth)))
    widest = (np.linalg.eigvalsh(bandwidth) if newer_ks else np.diag(bandwidth)).max()
    lags, shift = _lags(4 * math.sqrt(widest), grid, newer_ks)
    binned = kde.bin_linearly(plane, np.ones(len(sample)), grid)
    return kde.interpolate(kde.smooth(binned, grid, bandwidth, lags - 1, shift), grid, targets)


def _as_plane(sample: np.ndarray) -> np.ndarray:
    return np.array(np.transpose(sample), dtype=np.float64, order="C")


def _whitened(plane: np.ndarray, root: np.ndarray) -> np.ndarray:
    first = plane[0] / root[0, 0]
    return np.array([first, (plane[1] - root[1, 0] * first) / root[1, 1]])


def _grid(plane: np.ndarray, sd: np.ndarray | float) -> kde.Grid:
    low, high = plane.min(axis=1) - 3.7 * sd, plane.max(axis=1) + 3.7 * sd
    return kde.grid_between(low, high, np.full(2, NODES))


def _lags(cut_off: float, grid: kde.Grid, newer_ks: bool) -> tuple[np.ndarray, list[int]]:
    """How many lags the kernel keeps on each axis, and how far ks 1.15 displaces the result."""
    lags = np.minimum(np.ceil(cut_off / grid.step), NODES - 1).astype(int)
    return lags, [int(newer_ks and count % 2 == 0) for count in lags]


def _binned_functionals(
    plane: np.ndarray, pilot: float, orders: kde.Orders, newer_ks: bool
) -> list[float]:
    grid = _grid(plane, pilot)
    lags, shift = _lags((4 + sum(orders[0])) * pilot, grid, newer_ks)

    def window(taps: np.ndarray, axis: int) -> np.ndarray:
        taps[:, np.abs(np.arange(1 - NODES, NODES)) >= lags[axis]] = 0
        return np.roll(taps, 1, axis=1) if shift[axis] else taps

    binned = kde.bin_linearly(plane, np.ones(plane.shape[1]), grid)
    return kde.binned_functionals(binned, grid, pilot, orders, window)


def _exact_functionals(plane: np.ndarray, pilot: float, orders: kde.Orders) -> list[float]:
    scaled = plane / pilot
    exponents = _pair_exponents(scaled)
    sums = _hermite_sums(scaled, np.exp(exponents, out=exponents), sum(orders[0]) == 6)
    at_zero = {0: 1, 2: -1, 4: 3, 6: -15}
    n_rows = plane.shape[1]
    scale = 2 * math.pi * pilot ** (sum(orders[0]) + 2) * n_rows**2
    return [
        (2 * total + n_rows * at_zero.get(a, 0) * at_zero.get(b, 0)) / scale
        for (a, b), total in zip(orders, sums.sum(axis=1).tolist(), strict=False)
    ]


# The exponentials are left to NumPy, which vectorises them.


@kernel
def _exponents(plane: np.ndarray, targets: np.ndarray, peak: float) -> np.ndarray:
    exponents = np.empty((plane.shape[1], targets.shape[1]))
    for i in range(plane.shape[1]):
        x, y = plane[0, i], plane[1, i]
        for j in range(targets.shape[1]):
            exponents[i, j] = peak - 0.5 * ((targets[0, j] - x) ** 2 + (targets[1, j] - y) ** 2)
    return exponents


@kernel
def _column_means(heights: np.ndarray) -> np.ndarray:
    """Term by term as in ks. BLAS would round equal columns unequally, and underflow otherwise."""
    means, share = np.zeros(heights.shape[1]), 1 / len(heights)
    for row in heights:
        for j in range(len(row)):
            means[j] += share * row[j]
    return means


@kernel
def _pair_exponents(plane: np.ndarray) -> np.ndarray:
    n_rows = plane.shape[1]
    exponents = np.empty(n_rows * (n_rows - 1) // 2)
    for i in range(n_rows):
        x, y, row = plane[0, i], plane[1, i], exponents[i * (i - 1) // 2 :]
        for j in range(i):
            row[j] = max(-0.5 * ((plane[0, j] - x) ** 2 + (plane[1, j] - y) ** 2), -200.0)
    return exponents


@kernel
def _hermite_sums(plane: np.ndarray, heights: np.ndarray, sixth: bool) -> np.ndarray:
    """Sums over pairs, by earlier row, for orders 60, 51 and 42, or else 40, 31, 22, 13 and 04."""
    sums = np.zeros((5, plane.shape[1]))
    for i in range(plane.shape[1]):
        x0, y0, row = plane[0, i], plane[1, i], heights[i * (i - 1) // 2 :]
        if sixth:
            for j in range(i):
                x, y = plane[0, j] - x0, plane[1, j] - y0
                xx = x * x
                sums[0, j] += row[j] * (((xx - 15) * xx + 45) * xx - 15)
                sums[1, j] += row[j] * ((xx - 10) * xx + 15) * x * y
                sums[2, j] += row[j] * ((xx - 6) * xx + 3) * (y * y - 1)
        else:
            for j in range(i):
                x, y = plane[0, j] - x0, plane[1, j] - y0
                xx, yy = x * x, y * y
                sums[0, j] += row[j] * ((xx - 6) * xx + 3)
                sums[1, j] += row[j] * (xx - 3) * x * y
                sums[2, j] += row[j] * (xx - 1) * (yy - 1)
                sums[3, j] += row[j] * (yy - 3) * x * y
                sums[4, j] += row[j] * ((yy - 6) * yy + 3)
    return sums
