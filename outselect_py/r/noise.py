"""Ask R whether its own rounding explains a difference.

Four steps of the original go through LAPACK, BLAS or an FFT, whose last bits no other program can
copy. R runs such a step, then repeats it with the last bits of its input shaken. A feature that
comes from the step is excused only if all of this holds:

1. From R's result of the step, our code gives the original's value.
2. Our result is about as close to R's as the repeats are.
3. A repeat changes the value, or the entries that the repeats change account for the difference.

Shaking the whole table would break ties between neighbours, and so excuse a fault in their order.
"""

from collections.abc import Callable
from copy import copy
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from outselect_py.features import Original
from outselect_py.features.columns import SUFFIXES
from outselect_py.features.extraction import prepare
from outselect_py.features.original import ks, regression
from outselect_py.features.original.table import as_numbers
from outselect_py.features.registry import FEATURES
from outselect_py.r.session import call
from outselect_py.threads import serial_libraries

TOLERANCE = 1e-6
"""Relative. An absolute one would pass any density of 1e-200 unread."""

_MOST_REPEATS = 30
_MARGIN = 100  # how many times farther from R's result than any repeat ours may be
_LAST_BITS = 4 * np.finfo(float).eps


def agree(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    return np.isclose(first, second, rtol=TOLERANCE, atol=0, equal_nan=True)


class FragileStep(NamedTuple):
    name: str  # of a function in bridge.R, and of the attribute that holds our result
    words: str
    groups: tuple[str, ...]
    arguments: Callable[[Any], tuple[Any, ...]]  # from a Space or a Dataset, the table first


def _pooled(data: Any) -> tuple[Any, ...]:
    return (data.values[:, ~data.columns.is_binary],)


def _scaled(space: Any) -> tuple[Any, ...]:
    return space.scaled, len(space.scaled)


def _regressions(space: Any) -> tuple[Any, ...]:
    fits = regression.fits(space.data.is_named_y[space.regressed])
    return *_scaled(space), tuple(space.regressed[fit] + 1 for fit in fits)


_STEPS = (
    FragileStep("pooled_density", "the pooled density", ("unscaled",), _pooled),
    FragileStep("component_scores", "the PCA", ("dbscan",), _scaled),
    FragileStep("plane_densities", "the densities", ("kde", "local_density"), _scaled),
    FragileStep("residuals", "the residuals", ("residual",), _regressions),
)


def find_noise(
    frame: pd.DataFrame, is_outlier: np.ndarray, definition: Original, differing: pd.DataFrame
) -> dict[str, str]:
    """The reason for each of the `differing` features that R is shown not to reproduce."""
    values, columns = as_numbers(frame)
    scalings = np.array([FEATURES[name].scaling for name in differing.index], dtype=object)
    reasons: dict[str, str] = {}
    with serial_libraries(), np.errstate(all="ignore"):
        for step, scaling in product(_STEPS, (None, *SUFFIXES)):
            both = differing[differing["family"].isin(step.groups) & (scalings == scaling)]
            if len(both):
                data = prepare(values, is_outlier, definition, columns)
                source = definition.space(data, scaling, step.groups) if scaling else data
                reasons |= _excuses(step, source, definition, both)
    return reasons


def _excuses(
    step: FragileStep, unused: Any, definition: Original, both: pd.DataFrame
) -> dict[str, str]:
    """`unused` is a Space or a Dataset that has computed nothing yet."""
    features = [FEATURES[name] for name in both.index]

    def leads_to(result: np.ndarray, side: str) -> np.ndarray:
        source = copy(unused)
        setattr(source, step.name, result)
        data, families = getattr(source, "data", source), {each.family for each in features}
        found = {each: np.asarray(definition.compute(each, data, source)) for each in families}
        return agree([found[each.family][each.position] for each in features], both[side])

    table, *more = step.arguments(copy(unused))
    if not table.size:
        return {}
    ours = getattr(copy(unused), step.name)
    theirs = call(step.name, table, *more).reshape(ours.shape)
    is_explained = leads_to(theirs, "r") & leads_to(ours, "python")
    if not is_explained.any():
        return {}
    by_row = step.name == "plane_densities" and len(table) <= ks.MOST_UNBINNED_ROWS
    gap, reach = _distances(ours, theirs, by_row), np.zeros(1)
    has_moved, is_unstable = np.zeros(len(features), bool), np.zeros(ours.shape, bool)
    random = np.random.default_rng(0)
    for _ in range(_MOST_REPEATS):
        repeat = call(step.name, _shaken(table, random), *more).reshape(ours.shape)
        reach = np.maximum(reach, _distances(repeat, theirs, by_row))
        has_moved |= ~leads_to(repeat, "r")
        is_unstable |= ~agree(repeat, theirs)
        is_shown = has_moved | leads_to(np.where(is_unstable, theirs, ours), "r")
        is_excused = is_explained & is_shown & np.all(gap <= _MARGIN * reach)
        if np.array_equal(is_excused, is_explained):
            break
    reasons = np.where(
        has_moved,
        f"The value changes when R repeats {step.words} with the last bits shaken.",
        f"The value comes from parts of {step.words} that change when R repeats the step.",
    )
    return dict(zip(both.index[is_excused], reasons[is_excused].tolist(), strict=True))


def _shaken(table: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Move each distinct value of a column by a few last bits, so that equal rows stay equal."""
    shaken = table.copy()
    for column in shaken.T:
        distinct, places = np.unique(column, return_inverse=True)
        moves = _LAST_BITS * np.abs(distinct).max() * random.uniform(-1, 1, len(distinct))
        column += moves[places]
    return shaken


def _distances(first: np.ndarray, second: np.ndarray, by_row: bool) -> np.ndarray:
    """How far apart each pair of vectors is, from 0 to 1. A failed fit is NaN.

    Exact densities are compared row by row, since their smallest values are sound too.
    """
    first, second = np.atleast_2d(first, second)
    size = np.maximum(np.abs(first), np.abs(second))
    size = size if by_row else size.max(axis=1, keepdims=True)
    apart = (np.abs(first - second) / (size + 1e-300)).max(axis=1)
    return np.where(np.isnan(first[:, 0]) & np.isnan(second[:, 0]), 0, np.fmin(apart, 1))
