"""One pass of the algorithm, which can stop and resume at any row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from odm import _kernels
from odm._coreset import Coreset
from odm._index import chunks
from odm._kernels import Rule, Tallies
from odm._merging import merge_round
from odm._tree import build_tree, kernel_array, new_walk

_OVERDRAFT = 0.5  # the share by which a pass may exceed its budget before it merges
_REMEMBERED_ROWS = 1 << 14


@dataclass(frozen=True)
class Settings:
    """Everything that a pass needs, besides rows."""

    radius: float
    expansion: float
    inertia: float
    metric: str
    budget: int | None


class Stream:
    """The observers so far, with their index."""

    def __init__(self, settings: Settings, start: Coreset | None = None) -> None:
        self.settings = settings
        self._count = 0
        self._least_radius = 0.0
        self._recent_distances = np.empty(0)
        if start is not None:
            self._restart(start)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_tree": self._tree.points}  # the rest is large, and soon rebuilt

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._allocate(state["_tree"], self._tallies)

    def feed(self, X: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        """Observe the rows of `X`, shuffled if `rng` is given, and return the observer of each."""
        order = None if rng is None else rng.permutation(len(X))
        labels = np.zeros(len(X), np.int64)
        merges = []
        for chunk in chunks(*X.shape):
            rows = kernel_array(X[chunk] if order is None else _gather(X, order[chunk]))
            position = chunk.start
            if not self._count:
                radii = np.array([self.settings.radius])
                self._restart(Coreset(rows[:1], radii, np.ones(1, np.int64), np.zeros(1)))
                position += 1
            while position < chunk.stop:
                if self._count >= self._limit:
                    merges.append((position, self._merge()))
                elif self._count == len(self._tree.points):
                    self._allocate(self._tree.points, self._tallies)
                else:
                    rest = slice(position, chunk.stop)
                    position += self._observe(rows[position - chunk.start :], labels[rest])
        _follow_merges(labels, merges, self._count)
        if order is not None:
            labels[order] = labels.copy()
        return labels

    def coreset(self) -> Coreset:
        """Copy out the observers so far, which may exceed the budget."""
        observers = self._tree.points[: self._count].copy()
        radii, populations, means, scatters = (array[: self._count] for array in self._tallies)
        variances = scatters / populations
        if self.settings.inertia != 1:
            variances += ((observers - means) ** 2).sum(axis=1)
        return Coreset(observers, radii.copy(), populations.copy(), np.sqrt(variances))

    @property
    def _limit(self) -> float:
        budget = self.settings.budget
        return np.inf if budget is None else budget + max(32, int(budget * _OVERDRAFT))

    def _observe(self, rows: np.ndarray, labels: np.ndarray) -> int:
        settings = self.settings
        # Radii that a budget is to set stay at zero until it binds, so that all of it is used.
        waiting = settings.budget is not None and not (settings.radius or self._least_radius)
        expansion = 0.0 if waiting else settings.expansion
        rule = Rule(settings.radius, self._least_radius, expansion, settings.inertia)
        distances = np.empty(len(rows))
        n_done, self._count = _kernels.observe(
            self._tree,
            new_walk(self._tree),
            self._tallies,
            self._count,
            rule,
            rows,
            labels,
            distances,
        )
        if settings.budget is not None:
            recent = np.concatenate([self._recent_distances, distances[:n_done]])
            self._recent_distances = recent[-_REMEMBERED_ROWS:]
        return n_done

    def _merge(self) -> np.ndarray:
        """Make room, and widen the radii so that it lasts until the rows seen have doubled.

        Only the rows farthest from every observer then found new ones, and the number of
        merges grows with the logarithm of the number of rows.
        """
        assert self.settings.budget is not None
        coreset, places = merge_round(self.coreset(), self.settings.budget, self.settings.metric)
        if len(self._recent_distances):
            birth_rate = max(self._limit - len(coreset), 0) / coreset.populations.sum()
            self._least_radius = float(np.quantile(self._recent_distances, 1 - birth_rate))
            self._recent_distances = np.empty(0)
        np.maximum(coreset.radii, self._least_radius, out=coreset.radii)
        self._restart(coreset)
        return places

    def _restart(self, coreset: Coreset) -> None:
        self._count = len(coreset)
        scatters = coreset.spreads**2 * coreset.populations
        tallies = Tallies(coreset.radii, coreset.populations, coreset.observers, scatters)
        self._allocate(coreset.observers, tallies)

    def _allocate(self, observers: np.ndarray, tallies: Tallies) -> None:
        """Move into larger arrays, under a fresh tree whose boxes are tight again."""
        capacity = int(max(self._count, min(max(2 * self._count, 256), self._limit)))

        def grown(array: np.ndarray) -> np.ndarray:
            larger = np.zeros((capacity, *array.shape[1:]), array.dtype)
            larger[: self._count] = array[: self._count]
            return larger

        observers = grown(observers)
        means = observers if self.settings.inertia == 1 else grown(tallies.means)
        self._tallies = Tallies(
            grown(tallies.radii), grown(tallies.populations), means, grown(tallies.scatters)
        )
        self._tree = build_tree(observers, self._count, self.settings.metric)


def _gather(X: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """`take` is the faster, but copies all of an array that is not stored row by row."""
    return X.take(positions, axis=0) if X.flags.c_contiguous and X.flags.aligned else X[positions]


def _follow_merges(labels: np.ndarray, merges: list[tuple[int, np.ndarray]], count: int) -> None:
    """Point labels given before a merge at the final observers, touching each label once."""
    final = np.arange(count)
    starts = [0, *(position for position, _ in merges)]
    for start, (stop, places) in zip(reversed(starts[:-1]), reversed(merges), strict=True):
        final = final[places]
        labels[start:stop] = final[labels[start:stop]]
