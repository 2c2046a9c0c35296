"""Binned Gaussian kernel densities in the plane, with the two-stage plug-in bandwidth.

The bandwidth is that of Duong and Hazelton's SAMSE selector on sphered data. Planes have shape
(2, n). Every step here gives the same result on the mirror image of a plane.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft

from odm.jit import kernel

Orders = Sequence[tuple[int, int]]

FOURTH_ORDERS = ((4, 0), (3, 1), (2, 2), (1, 3), (0, 4))
NODES_PER_BANDWIDTH = 4


class Grid(NamedTuple):
    start: np.ndarray
    step: np.ndarray
    shape: tuple[int, int]


def grid_between(low: np.ndarray, high: np.ndarray, nodes: np.ndarray) -> Grid:
    return Grid(low, (high - low) / (nodes - 1), (int(nodes[0]), int(nodes[1])))


@kernel
def bin_linearly(plane: np.ndarray, counts: np.ndarray, grid: Grid) -> np.ndarray:
    """Spread each point's count over the four nodes around it. The grid covers the points."""
    binned = np.zeros(grid.shape)
    for point in range(len(counts)):
        x = (plane[0, point] - grid.start[0]) / grid.step[0]
        y = (plane[1, point] - grid.start[1]) / grid.step[1]
        i, j = min(int(x), grid.shape[0] - 2), min(int(y), grid.shape[1] - 2)
        x, y = x - i, y - j
        binned[i, j] += counts[point] * (1 - x) * (1 - y)
        binned[i + 1, j] += counts[point] * x * (1 - y)
        binned[i, j + 1] += counts[point] * (1 - x) * y
        binned[i + 1, j + 1] += counts[point] * x * y
    return binned


@kernel
def interpolate(heights: np.ndarray, grid: Grid, plane: np.ndarray) -> np.ndarray:
    """Read `heights` bilinearly, 0 outside. It has a row and a column of zeros past the grid."""
    result = np.zeros(plane.shape[1])
    for point in range(len(result)):
        x = (plane[0, point] - grid.start[0]) / grid.step[0]
        y = (plane[1, point] - grid.start[1]) / grid.step[1]
        if 0 <= x < grid.shape[0] and 0 <= y < grid.shape[1]:
            i, j = int(x), int(y)
            x, y = x - i, y - j
            result[point] = (1 - y) * ((1 - x) * heights[i, j] + x * heights[i + 1, j]) + y * (
                (1 - x) * heights[i, j + 1] + x * heights[i + 1, j + 1]
            )
    return result


def normal_derivatives(x: np.ndarray, sd: float, highest: int) -> list[np.ndarray]:
    """The normal density at x and its derivatives, by the Hermite recurrence."""
    slope = x / -(sd * sd)
    derivatives = [np.exp(0.5 * slope * x) / (sd * math.sqrt(2 * math.pi))]
    derivatives.append(slope * derivatives[0])
    for order in range(1, highest):
        derivatives.append(slope * derivatives[-1] - order / (sd * sd) * derivatives[-2])
    return derivatives


def binned_functionals(
    binned: np.ndarray,
    grid: Grid,
    pilot: float,
    orders: Orders,
    window: Callable[[np.ndarray, int], np.ndarray] = lambda taps, axis: taps,
) -> list[float]:
    """The mean over pairs of rows of each (a, b)-th derivative of the pilot kernel.

    The kernel is separable, so the sum over pairs of nodes is two small matrix products.
    `window` may alter an axis's kernel values, which run over all lags on their last axis.
    """
    occupied = [np.flatnonzero(binned.any(axis=1 - axis)) for axis in (0, 1)]
    shares = binned[occupied[0]][:, occupied[1]] / binned.sum()
    taps, lags = [], []
    for axis, (nodes, size) in enumerate(zip(occupied, grid.shape, strict=True)):
        distances = np.arange(1 - size, size) * grid.step[axis]
        taps.append(window(np.array(normal_derivatives(distances, pilot, sum(orders[0]))), axis))
        lags.append(np.subtract.outer(nodes + size - 1, nodes))
    return [
        float(np.vdot(taps[0][a].take(lags[0]) @ shares, shares @ taps[1][b].take(lags[1])))
        for a, b in orders
    ]


def smooth(
    binned: np.ndarray, grid: Grid, bandwidth: np.ndarray, reach: np.ndarray, shift: Sequence[int]
) -> np.ndarray:
    """The density at the nodes, with the kernel cut off `reach` nodes from its centre.

    The result is moved up by `shift` nodes, and is padded for `interpolate`.
    """
    x, y = (np.arange(-reach[axis], reach[axis] + 1) * grid.step[axis] for axis in (0, 1))
    (u, w), (_, t) = bandwidth
    determinant = u * t - w * w
    exponent = (t * x[:, None] ** 2 - 2 * w * np.outer(x, y) + u * y**2) / (-2 * determinant)
    taps = np.exp(exponent) / (2 * math.pi * math.sqrt(determinant) * binned.sum())
    size = [fft.next_fast_len(int(nodes) + 1, real=True) for nodes in grid.shape + reach]
    full = fft.irfft2(fft.rfft2(binned, size) * fft.rfft2(taps, size), size)
    heights = np.zeros((grid.shape[0] + 1, grid.shape[1] + 1))
    i, j = reach - shift
    heights[:-1, :-1] = full[i : i + grid.shape[0], j : j + grid.shape[1]]
    return heights


def sphere(plane: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The plane with unit covariance, and the symmetric root of the covariance that it had."""
    n_rows = counts.sum()
    centred = plane - (plane @ counts)[:, None] / n_rows
    (u, w), (_, t) = ((centred * counts) @ centred.T / (n_rows - 1)).tolist()
    if not 0 < u * t - w * w < math.inf:
        raise np.linalg.LinAlgError("The points lie on a line, so they have no density in a plane.")
    area = math.sqrt(u * t - w * w)
    trace = math.sqrt(u + t + 2 * area)
    inverse = np.array([[t + area, -w], [-w, u + area]]) / (trace * area)
    return inverse @ centred, np.array([[u + area, w], [w, t + area]]) / trace


def first_pilot(n_rows: float) -> float:
    return (8 / n_rows) ** 0.1


def second_pilot(curvatures: Sequence[float], n_rows: float) -> float:
    """The pilot bandwidth for the fourth-order functionals, from sums of sixth-order ones."""
    first, mixed, last = curvatures
    alpha = 12 * 19 / (2 * math.pi) ** 2
    beta = 4 * (3 * first + mixed + 3 * last) / (2 * math.pi)
    gamma = (math.sqrt(beta**2 + 4 * alpha * (first**2 + mixed**2 + last**2)) - beta) / (2 * alpha)
    return (gamma * n_rows) ** -0.125


def asymptotic_error(u: float, w: float, t: float, psi: Sequence[float], n_rows: float) -> float:
    """The plug-in estimate of the integrated squared error at bandwidth [[u, w], [w, t]]."""
    determinant = u * t - w * w
    if not determinant > 0:
        return math.inf
    bias = psi[0] * u * u + 4 * psi[1] * u * w + psi[2] * (2 * u * t + 4 * w * w)
    bias += 4 * psi[3] * w * t + psi[4] * t * t
    return 1 / (4 * math.pi * n_rows * math.sqrt(determinant)) + bias / 4


def _least_error(psi: Sequence[float], n_rows: float) -> np.ndarray:
    """Minimise `asymptotic_error`, which is convex, by damped Newton steps."""

    def error(entries: np.ndarray) -> float:
        u, w, t = entries.tolist()
        return asymptotic_error(u, w, t, psi, n_rows) if u > 0 else math.inf

    p40, p31, p22, p13, p04 = psi
    bias = np.array([[p40, 2 * p31, p22], [2 * p31, 4 * p22, 2 * p13], [p22, 2 * p13, p04]]) / 2
    bend = np.array([[0.0, 0, 1], [0, -2, 0], [1, 0, 0]])  # the Hessian of the determinant
    entries = np.array([1.0, 0, 1]) * (2 * math.pi * n_rows * (p40 + 2 * p22 + p04)) ** (-1 / 3)
    for _ in range(50):
        rise = bend @ entries
        determinant = rise @ entries / 2
        weight = 1 / (8 * math.pi * n_rows * determinant**1.5)
        hessian = bias + weight * (1.5 / determinant * np.outer(rise, rise) - bend)
        step = np.linalg.solve(hessian, weight * rise - bias @ entries)
        ceiling = error(entries) * (1 + 1e-12)
        while error(entries + step) > ceiling:
            step /= 2
        entries += step
        if np.abs(step).max() < 1e-7 * min(entries[0], entries[2]):
            break
    return entries[[[0, 1], [1, 2]]]


def _grid_for(plane: np.ndarray, sd: np.ndarray | float, most: int) -> Grid:
    low, high = plane.min(axis=1) - sd / 8, plane.max(axis=1) + sd / 8
    nodes = np.minimum(np.ceil((high - low) / sd * NODES_PER_BANDWIDTH) + 1, most)
    return grid_between(low, high, nodes)


def _most_nodes(n_rows: float) -> int:
    """Long tails need a fine grid, which only a long table pays for."""
    return int(np.clip(2 * math.sqrt(n_rows), 128, 512))


def plugin_bandwidth(plane: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The covariance matrix of the kernel."""
    n_rows = float(counts.sum())
    sphered, root = sphere(plane, counts)

    def functionals(pilot: float, orders: Orders) -> list[float]:
        grid = _grid_for(sphered, pilot, _most_nodes(n_rows))
        return binned_functionals(bin_linearly(sphered, counts, grid), grid, pilot, orders)

    p60, p42, p24, p06 = functionals(first_pilot(n_rows), ((6, 0), (4, 2), (2, 4), (0, 6)))
    pilot = second_pilot((p60 + p42, p42 + p24, p24 + p06), n_rows)
    return root @ _least_error(functionals(pilot, FOURTH_ORDERS), n_rows) @ root


def density_at_points(plane: np.ndarray, counts: np.ndarray, bandwidth: np.ndarray) -> np.ndarray:
    """The density at the points that it is fitted to. Each feels its own kernel, so none is 0."""
    sd = np.sqrt(np.diag(bandwidth))
    grid = _grid_for(plane, sd, _most_nodes(counts.sum()))
    reach = np.minimum(np.ceil(4.1 * sd / grid.step), np.subtract(grid.shape, 1)).astype(int)
    heights = smooth(bin_linearly(plane, counts, grid), grid, bandwidth, reach, (0, 0))
    return interpolate(heights, grid, plane)


def density_on_line(line: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The same for points with one coordinate, at the normal-reference bandwidth."""
    sd = math.sqrt(np.cov(line, fweights=counts)) * (4 / (3 * counts.sum())) ** 0.2
    return density_at_points(np.array([line, np.zeros_like(line)]), counts, np.diag([sd * sd, 1]))
