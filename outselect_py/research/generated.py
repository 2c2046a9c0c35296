"""Tidy mixed tables made to order. Unlike real ones, they hold no mistakes but those planted."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from outselect_py.research.tasks import log_uniform


def generate_table(rng: np.random.Generator, n_columns: int | None = None) -> pd.DataFrame:
    """Columns of many shapes, which depend on hidden sizes and groups, or on nothing."""
    n_columns = n_columns or int(log_uniform((1, 16 if rng.random() < 0.85 else 300), rng))
    n_rows = int(log_uniform((100, 3_000 if n_columns < 60 else 800), rng))
    shares = rng.dirichlet(np.full(rng.integers(2, 12), rng.choice([1, 10]))) + 0.05
    groups = rng.choice(len(shares), n_rows, p=shares / shares.sum())
    sizes = rng.normal(size=(rng.integers(1, 4), n_rows))
    links, kinds = rng.dirichlet([0.5] * 3), rng.dirichlet([2, 0.4])
    one_shape = rng.integers(len(_SHAPES)) if rng.random() < 0.3 else None
    columns = {}
    for number in range(n_columns):
        link, noise = rng.choice(3, p=links), log_uniform((0.02, 1), rng)
        if number and rng.random() < kinds[1]:
            levels = rng.integers(rng.integers(2, 12), size=len(shares))
            free = rng.choice(4, n_rows, p=rng.dirichlet([1] * 4))
            columns[f"c{number}"] = np.char.add(
                "level ", np.array([*"abcdefghijkl"])[levels[groups] if link else free]
            )
            continue
        cause = [0, sizes[rng.integers(len(sizes))], rng.normal(size=len(shares))[groups]][link]
        latent = cause + noise * rng.normal(size=n_rows)
        shape = _SHAPES[rng.integers(len(_SHAPES)) if one_shape is None else one_shape]
        columns[f"c{number}"] = shape((latent - latent.mean()) / latent.std(), rng)
    return pd.DataFrame(columns)


def _measurement(latent: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    unit = 10.0 ** rng.integers(-1, 3)
    values = latent + rng.choice([0, log_uniform((3, 100), rng)])
    return (values.round(rng.choice([1, 2, 4, 12])) * unit).round(12)


def _amount(latent: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.exp(rng.uniform(2, 9) + rng.uniform(0.2, 1.5) * latent).round(rng.choice([0, 2]))


def _count(latent: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.poisson(log_uniform((0.05, 50), rng) * np.exp(rng.uniform(0, 0.7) * latent))


def _bounded(latent: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (rng.choice([1, 10, 100]) / (1 + np.exp(-1.7 * latent))).round(rng.integers(1, 4))


def _capped(latent: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Often exactly at a floor, as with a sensor at rest or a payment that few get."""
    return (np.maximum(latent - rng.uniform(-1, 1.3), 0) * 10 + rng.choice([0, 0, 50])).round(2)


def _seldom(latent: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """0 but for a few rows, as with the size of a pool."""
    has_one = latent > np.quantile(latent, 1 - log_uniform((0.006, 0.2), rng))
    return has_one * _amount(rng.normal(size=len(latent)) / 2, rng)


def _clock(latent: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    hours = rng.uniform(0, 24) + log_uniform((0.3, 5), rng) * latent
    return (hours % 24 * 3_600).astype("m8[s]")


def _day(latent: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    days = 18_000 + log_uniform((30, 5_000), rng) * ndtr(latent)
    return days.astype("M8[D]").astype("M8[s]")


def _waiting(latent: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (rng.gamma(rng.choice([0.5, 1, 3]), 20, len(latent)) * np.exp(latent / 4)).round(2)


def _heavy(latent: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (latent / np.sqrt(rng.gamma(3, 1 / 3, len(latent)))).round(3)


_SHAPES = (
    *[_measurement] * 6,
    *[_amount] * 3,
    *[_count] * 2,
    _bounded,
    _capped,
    _waiting,
    _heavy,
    _seldom,
    _clock,
    _day,
)
