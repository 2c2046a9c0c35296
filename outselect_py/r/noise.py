"""Find the features that R cannot reproduce on a table, because rounding decides their value.

The values behind a feature are pushed as far as rounding could have moved them. If the feature
then moves by more than the tolerance, it is noise. R's features play no part in this, so a
disagreement cannot excuse itself, and an agreement by luck does not count.
"""

import copy
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from outselect_py.features import SCALINGS, Original
from outselect_py.features.dataset import Dataset
from outselect_py.features.extraction import prepare
from outselect_py.features.families.contrasts import far_outliers
from outselect_py.features.families.normalisation import gap_quotients
from outselect_py.features.families.unscaled import pooled_density
from outselect_py.features.neighbours import Search
from outselect_py.features.original import ks, regression
from outselect_py.features.original.fnn import find_neighbours
from outselect_py.features.original.space import OriginalSpace
from outselect_py.features.registry import FEATURES
from outselect_py.features.space import CLUSTER_DIMENSIONS
from outselect_py.r import uncertainty
from outselect_py.r.original import r_neighbours, r_principal_axes
from outselect_py.threads import serial_libraries

TOLERANCE = 1e-6
"""Relative. There is no absolute one, which would pass any density of 1e-200 unread."""

FLAT_DENSITY = "The pooled density has a gap or a flat top, where rounding makes the peaks."
ARBITRARY_COMPONENTS = "Rounding chose the direction or the sign of a principal component."
EMPTY_COMPONENT = "Columns are collinear, so a density is fitted to a component of rounding noise."
FFT_NOISE = "Above 500 rows, densities far from the data are noise from an FFT."
CLOSE_NEIGHBOURS = "Rounding chose between neighbours whose distances differ in the last bit."
CLOSE_DENSITIES = "Densities are tied, or vanish, but for rounding."
CLOSE_RESIDUALS = "Residuals are tied, or vanish, but for rounding."
TIED_VARIANCES = "Rounding chooses between columns of equal variance for the regressions."

_N_SHAKEN_TABLES = 12  # a sign that rounding decides is missed once in 2**12 tables
_N_REFITS = 3
_N_RANDOM_PUSHES = 8


def agree(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.isclose(first, second, rtol=TOLERANCE, atol=0, equal_nan=True)


def find_noise(
    values: np.ndarray, is_outlier: np.ndarray, definition: Original, *, ask_r: bool = True
) -> dict[str, str]:
    """The reason for each feature that is noise.

    Without `ask_r`, R is assumed to have found the same component signs and neighbours as we do.
    """
    with serial_libraries(), np.errstate(all="ignore"):
        data = prepare(values, is_outlier, definition)
        reasons: dict[str, str] = {}
        if _has_flat_density(data):
            reasons |= dict.fromkeys(("Modality", "Density_Disparity"), FLAT_DENSITY)
        _, is_overlooked = _r_neighbours(data.values, data.n_neighbours(100), ask_r)
        if is_overlooked[:, -1].any():
            reasons |= dict.fromkeys(gap_quotients.meanings, CLOSE_NEIGHBOURS)
        for scaling in SCALINGS:
            trial = _Trial(data, definition, scaling, ask_r)
            reasons |= trial.in_components() | trial.in_residuals() | trial.in_graph()
    return reasons


def _r_neighbours(table: np.ndarray, k: int, ask_r: bool) -> tuple[np.ndarray, np.ndarray]:
    """R's lists of neighbours, and a mask of the entries that rounding put there."""
    ours = find_neighbours(table, Search(), range(1, k + 1))[0].T
    theirs = r_neighbours(table, k) if ask_r else ours
    return theirs, uncertainty.overlooked_neighbours(table, ours, theirs)


def _has_flat_density(data: Dataset) -> bool:
    if np.count_nonzero(~data.columns.is_binary) < 2:
        return False

    def convolve(binned: np.ndarray, step: float, bandwidth: float) -> np.ndarray:
        distances = np.arange(1 - len(binned), len(binned)) * step / bandwidth
        return np.convolve(np.exp(-(distances**2) / 2), binned, mode="valid")

    density = pooled_density(data, convolve)
    rises = np.diff(density)
    slopes = np.sign(rises) * (np.abs(rises) > 1e-14 * density.max())
    is_valley = (slopes[:-2] < 0) & (slopes[2:] > 0)
    return bool(np.any((slopes[1:-1] == 0) & ~is_valley))


def _with_near_ties_equal(vector: np.ndarray) -> np.ndarray:
    distinct = np.unique(vector)
    lowest = distinct[np.diff(distinct, prepend=-np.inf) > 1e-14 * np.abs(distinct)]
    return lowest[np.searchsorted(lowest, vector, side="right") - 1] if len(lowest) else vector


class _Trial:
    """The features of one scaling, with parts of their shared work swapped for shaken ones."""

    def __init__(self, data: Dataset, definition: Original, scaling: str, ask_r: bool) -> None:
        self.data, self.definition, self.scaling, self.ask_r = data, definition, scaling, ask_r
        self.random = np.random.default_rng(0)
        self.space = OriginalSpace(data, scaling, ["local_density"])
        self.r_neighbours, self.is_overlooked = _r_neighbours(
            self.space.scaled, self.space.n_neighbours, ask_r
        )

    def in_graph(self) -> dict[str, str]:
        has_other_edges = self.is_overlooked[:, :2].any()
        return dict.fromkeys(self._names("graph") if has_other_edges else (), CLOSE_NEIGHBOURS)

    def in_components(self) -> dict[str, str]:
        """Noise in all that is built on the principal components."""
        scaled = self.space.scaled
        scores = uncertainty.principal_scores(scaled)
        shaken = [uncertainty.principal_scores(table) for table in self._shaken_tables()]
        # Signs are arbitrary in any case. What counts is whether both sides got the same ones.
        rivals = [each * np.sign(np.vecdot(each.T, scores.T)) for each in shaken]
        if self.ask_r:
            rivals.append(uncertainty.principal_scores(scaled, r_principal_axes(scaled)))
        if uncertainty.are_arbitrary(scores, shaken):
            rivals.append(self.space.scores(CLUSTER_DIMENSIONS))

        reasons = {}
        if self.data.n_columns > CLUSTER_DIMENSIONS:
            swaps = ({"scores": lambda _, each=each: each} for each in (scores, *rivals))
            reasons = dict.fromkeys(self._moved("dbscan", swaps), ARBITRARY_COMPONENTS)
        densities = self._names("kde") + self._names("local_density")
        if uncertainty.is_collinear(scores):  # rounding then decides whether a fit fails, too
            return reasons | dict.fromkeys(densities, EMPTY_COMPONENT)
        if uncertainty.are_arbitrary(scores, rivals):
            names = [name for name in densities if FEATURES[name].family is not far_outliers]
            return reasons | dict.fromkeys(names, ARBITRARY_COMPONENTS)
        error = uncertainty.of_density(scaled, scores, rivals[:_N_REFITS], self.definition.newer_ks)
        reason = FFT_NOISE if len(scaled) > ks.MOST_UNBINNED_ROWS else CLOSE_DENSITIES
        if self.is_overlooked.any():
            reason = f"{reason} {CLOSE_NEIGHBOURS}"
        return reasons | dict.fromkeys(self._moved_with_density(error), reason)

    def in_residuals(self) -> dict[str, str]:
        is_binary, scaled = self.data.columns.is_binary, self.space.scaled
        chosen = regression.choose_columns(scaled, is_binary)
        for table in self._shaken_tables():
            if set(regression.choose_columns(table, is_binary)) != set(chosen):
                return dict.fromkeys(self._names("residual"), TIED_VARIANCES)
        residuals = regression.absolute_residuals(scaled[:, chosen])
        rivals = [table[:, chosen] for table in self._shaken_tables(_N_REFITS)]
        error = uncertainty.of_residuals(residuals, rivals)
        pushed = (np.abs(residuals + push * error) for push in self._pushes())
        swaps = self._contrasts("residual_contrast", pushed, largest=True)
        return dict.fromkeys(self._moved("residual", swaps), CLOSE_RESIDUALS)

    def _moved_with_density(self, error: np.ndarray) -> list[str]:
        density, nearby = self.space.density.T, self.space.survey.nearby_density.T
        averaging = OriginalSpace(self.data, self.scaling, ["local_density"])
        averaging.density = error.T.copy()
        nearby_error = averaging.survey.nearby_density.T
        rows = self.is_overlooked.any(axis=1)
        nearby_in_r = density[:, self.r_neighbours[rows]].mean(axis=2)
        nearby_error[:, rows] += uncertainty.MARGIN * np.abs(nearby_in_r - nearby[:, rows])
        local = np.where(nearby == 0, 0, density / nearby)
        local_error = uncertainty.of_quotient(density, nearby, error, nearby_error)
        return [
            *self._moved("kde", self._contrasts("density_contrast", self._pushed(density, error))),
            *self._moved(
                "local_density",
                self._contrasts("local_density_contrast", self._pushed(local, local_error)),
            ),
        ]

    def _shaken_tables(self, count: int = _N_SHAKEN_TABLES) -> Iterator[np.ndarray]:
        return (uncertainty.shake(self.space.scaled, self.random) for _ in range(count))

    def _pushes(self) -> Iterator[np.ndarray]:
        """How far to move each row, in error bounds: not at all, by group, then at random.

        Pushing a group against the rest finds the least and greatest overlap with the proxies.
        """
        n_rows = self.data.n_rows
        yield np.zeros(n_rows)
        for group in (self.data.outliers, self.space.far, np.ones(n_rows)):
            yield 2 * group - 1
            yield 1 - 2 * group
        yield from self.random.uniform(-1, 1, (_N_RANDOM_PUSHES, n_rows))

    def _pushed(self, vectors: np.ndarray, error: np.ndarray) -> Iterator[np.ndarray]:
        """Densities under each push, then with those that nearly tie made equal.

        Rows at the same place move together, since their densities are equal in R too.
        """
        leaders = np.empty(vectors.shape, dtype=int)
        for fit, vector in enumerate(vectors):
            keys = np.column_stack([vector, self.space.scaled[:, fit : fit + 2]])
            _, first, inverse = np.unique(keys, axis=0, return_index=True, return_inverse=True)
            leaders[fit] = first[inverse.ravel()]
        leaders = np.where(error > np.abs(vectors), np.arange(vectors.shape[1]), leaders)
        error = np.take_along_axis(error, leaders, axis=1)
        yield from (vectors + push[leaders] * error for push in self._pushes())
        yield np.array([_with_near_ties_equal(vector) for vector in vectors])

    def _contrasts(
        self, name: str, versions: Iterable[np.ndarray], *, largest: bool = False
    ) -> Iterator[dict[str, Any]]:
        for vectors in versions:
            yield {name: self.space.contrast(vectors.__getitem__, len(vectors), largest=largest)}

    def _names(self, group: str) -> list[str]:
        return [
            name
            for name, feature in FEATURES.items()
            if (feature.family.group, feature.scaling) == (group, self.scaling)
            and feature.family.in_r is not None
        ]

    def _moved(self, group: str, swaps: Iterable[dict[str, Any]]) -> list[str]:
        """The group's features that some swap takes away from their value under the first."""
        names = self._names(group)
        families = dict.fromkeys(FEATURES[name].family for name in names)
        outcomes = []
        for swap in swaps:
            space = copy.copy(self.space)
            vars(space).update(swap)
            parts = [self.definition.compute(family, self.data, space) for family in families]
            outcomes.append(np.concatenate(parts))
        by_feature = zip(names, np.transpose(outcomes), strict=True)
        return [name for name, values in by_feature if not agree(values, values[0]).all()]
