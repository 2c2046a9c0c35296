"""R's BFGS for three parameters. It stops short of the minimum, and the features show where."""

import math
from collections.abc import Callable

Vector = tuple[float, float, float]
Objective = Callable[[float, float, float], float]

_IDENTITY = [(1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)]
_TOLERANCE = 2.0**-26
_STEP = 1e-3


def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _add(a: Vector, factor: float, b: Vector) -> Vector:
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


def _times(matrix: list[Vector], vector: Vector) -> Vector:
    return _dot(matrix[0], vector), _dot(matrix[1], vector), _dot(matrix[2], vector)


def _gradient(objective: Objective, at: Vector) -> Vector:
    x, y, z = at
    return (
        (objective(x + _STEP, y, z) - objective(x - _STEP, y, z)) / (2 * _STEP),
        (objective(x, y + _STEP, z) - objective(x, y - _STEP, z)) / (2 * _STEP),
        (objective(x, y, z + _STEP) - objective(x, y, z - _STEP)) / (2 * _STEP),
    )


def _line_search(
    objective: Objective, at: Vector, value: float, direction: Vector, slope: float
) -> tuple[Vector, float] | None:
    length = 1.0
    while True:
        trial = _add(at, length, direction)
        if all(10 + old == 10 + new for old, new in zip(at, trial, strict=True)):
            return None
        trial_value = objective(*trial)
        if math.isfinite(trial_value) and trial_value <= value + 1e-4 * length * slope:
            return trial, trial_value
        length *= 0.2


def _update(inverse: list[Vector], step: Vector, change: Vector) -> list[Vector]:
    curvature, bent = _dot(step, change), _times(inverse, change)
    factor = 1 + _dot(bent, change) / curvature
    return [
        _add(_add(row, (factor * s - b) / curvature, step), -s / curvature, bent)
        for row, s, b in zip(inverse, step, bent, strict=True)
    ]


def minimise(objective: Objective, at: Vector) -> Vector:
    value, gradient = objective(*at), _gradient(objective, at)
    inverse, n_gradients, since_reset = _IDENTITY, 1, 0
    while n_gradients < 100:
        direction = _add((0, 0, 0), -1, _times(inverse, gradient))
        slope = _dot(direction, gradient)
        found = (
            _line_search(objective, at, value, direction, slope) if -math.inf < slope < 0 else None
        )
        previous, previous_value = at, value
        at, value = found or (at, value)
        if (
            abs(value - previous_value) <= _TOLERANCE * (abs(previous_value) + _TOLERANCE)
            or not found
        ):
            if not since_reset:
                break
            inverse, since_reset = _IDENTITY, 0
            continue
        previous_gradient, gradient = gradient, _gradient(objective, at)
        n_gradients += 1
        step, change = _add(at, -1, previous), _add(gradient, -1, previous_gradient)
        if _dot(step, change) > 0 and since_reset < 6:
            inverse, since_reset = _update(inverse, step, change), since_reset + 1
        else:
            inverse, since_reset = _IDENTITY, 0
    return at
