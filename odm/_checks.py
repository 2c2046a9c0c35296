"""Checks on the arguments and tables that users pass."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

Seed = int | np.random.RandomState | np.random.Generator | None

FLOAT_TYPES = [np.float64, np.float32]
_LARGEST_VALUE = 1e145  # sums of squared differences must stay finite


def check_rows(estimator: BaseEstimator, X: Any, *, reset: bool, **options: Any) -> np.ndarray:
    """Return a finite float array, copying only when `X` is not one."""
    rows = validate_data(estimator, X, dtype=FLOAT_TYPES, reset=reset, **options)
    check_magnitude(rows)
    return rows


def check_magnitude(rows: np.ndarray) -> None:
    largest = float(max(rows.max(initial=0), -rows.min(initial=0)))
    if not np.isfinite(largest):
        raise ValueError("X holds NaN or infinity. Fill in or remove those cells first.")
    if largest > _LARGEST_VALUE:
        raise ValueError(
            f"X holds a value of size {largest:.3g}, so squared distances would overflow. "
            "Scale the columns first."
        )


def check_count(name: str, value: Any, *, optional: bool = False) -> None:
    if value is None and optional:
        return
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}.")


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {choices}, not {value!r}.")


def check_number(name: str, value: Any, *, zero: bool, highest: float = np.inf) -> None:
    number = float(value) if isinstance(value, Real) else np.nan
    if not (np.isfinite(number) and 0 <= number <= highest and (zero or number > 0)):
        lower = "of at least 0" if zero else "above 0"
        upper = f" and at most {highest:g}" if np.isfinite(highest) else ""
        raise ValueError(f"{name} must be a finite number {lower}{upper}, not {value!r}.")


def make_generator(seed: Seed) -> np.random.Generator:
    """Accept scikit-learn's kinds of seed and NumPy's, and leave the global state alone."""
    if seed is None or isinstance(seed, Integral | np.random.Generator):
        return np.random.default_rng(seed)
    return np.random.default_rng(check_random_state(seed).randint(2**31, size=4, dtype=np.int64))
