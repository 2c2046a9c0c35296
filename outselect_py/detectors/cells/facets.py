"""The typed table as the witnesses see it: one facet per column, and a few more per date."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from outselect_py.detectors.cells import kernels
from outselect_py.tables import Table
from outselect_py.tables.gaps import LARGEST
from outselect_py.tables.kinds import SECONDS_PER_DAY
from outselect_py.tables.roles import plain_name

DAYS_PER_YEAR = 365.2425
SKEWED = 0.2  # the quantile skewness from which a column of amounts is taken in logarithms
KNEE = 4.0
BUSY = 0.01


class Facet(NamedTuple):
    column: int
    is_judged: bool
    is_category: bool = False
    cycle: float = 0.0
    """The length after which the values come round again, or 0."""
    start: float = 0.0
    """Where the cycle is cut open."""
    seam: float = 0.0
    """Values this near to the cut are not used, since their neighbours lie at the other end."""


class Facets:
    def __init__(self, reference: Table) -> None:
        facets = [
            facet
            for c in range(len(reference.encoder.columns))
            for facet in _facets_of(reference, c)
        ]
        columns = (np.array(field) for field in zip(*facets, strict=True))
        self.column, self.is_judged, self.is_category, self.cycle, self.start, self.seam = columns
        nouns = np.array([reference.encoder.columns[c].coder.noun for c in self.column])
        self.is_of_date = nouns == "date"

    def __len__(self) -> int:
        return len(self.column)

    def __call__(self, table: Table, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """One row per facet, NaN where there is nothing to judge."""
        values = table.comparable[rows].T[self.column].clip(-LARGEST, LARGEST)
        for f in self.cycle.nonzero()[0]:
            # A date from another year still has its season and its hour.
            cells = table.cells[rows, self.column[f]].clip(-LARGEST, LARGEST)
            turned = (cells - self.start[f]) % self.cycle[f]
            turned[np.minimum(turned, self.cycle[f] - turned) < self.seam[f]] = np.nan
            if self.is_of_date[f]:
                values[f] = turned.round(6)
            else:
                values[f] = np.where((cells >= 0) & (cells <= self.cycle[f]), turned, cells)
        return values


def _facets_of(reference: Table, c: int) -> list[Facet]:
    column, cells = reference.encoder.columns[c], reference.cells[:, c]
    cells = cells[np.isfinite(cells)]
    whole = Facet(c, column.role == "judged", column.kind == "category")
    if column.kind == "category" or not cells.size:
        return [whole]
    if column.coder.noun == "date":
        facets = [whole, Facet(c, False, cycle=7.0, start=4.0)]  # weeks, from Monday
        facets += [Facet(c, False, cycle=DAYS_PER_YEAR)] * bool(np.ptp(cells) > DAYS_PER_YEAR)
        has_hours = (cells % 1 != 0).mean() > 0.5
        return facets + [_clock(Facet(c, True), cells, 1)] * bool(has_hours)
    is_hour = plain_name(column.name).rpartition("_")[2] == "hour"
    day = SECONDS_PER_DAY if column.kind == "time" else 24 * is_hour
    if day:
        low, high = np.quantile(cells, [0.02, 0.98], method="nearest")
        if 0 <= low < day / 4 < 3 * day / 4 < high <= day:
            return [_clock(whole, cells, day)]
    return [whole]


def _clock(facet: Facet, cells: np.ndarray, day: float) -> Facet:
    """The day is cut open in its quietest hours, and as far from the busy ones as they allow."""
    hours = np.arange(24)
    counts = np.bincount((cells % day * 24 / day).astype(int) % 24, minlength=24)
    nearby = np.sum([np.roll(counts, shift) for shift in (-1, 0, 1, 2)], axis=0)
    pull = np.cos(2 * np.pi * (hours[:, None] - hours) / 24) @ counts / len(cells)
    hour = int(np.argmin(nearby + pull / 2))
    is_never_quiet = nearby[hour] > BUSY * len(cells)
    return facet._replace(cycle=float(day), start=hour * day / 24, seam=is_never_quiet * day / 48)


@dataclass(frozen=True)
class Warp:
    """Puts each facet in robust standard units, some of them after a logarithm."""

    knee: np.ndarray
    """Where the logarithm turns linear toward 0, or NaN for none. All arrays are (facets, 1)."""
    centre: np.ndarray
    spread: np.ndarray
    is_category: np.ndarray

    @classmethod
    def fit(cls, ordered: "Ordered", is_category: np.ndarray, least_skew: float) -> "Warp":
        """Amounts whose skewness reaches `least_skew` get the logarithm."""
        low, middle, high = ordered.quantiles(0.05, 0.5, 0.95)
        is_amount = (
            (low >= 0) & (high > low) & (high + low - 2 * middle >= least_skew * (high - low))
        )
        n_small = (ordered.values <= 0).sum(axis=1, keepdims=True)
        small = ordered.at(n_small + 0.05 * (ordered.counts - n_small))
        knee = np.where(is_amount & (small > 0), np.where(low > 0, small / 20, small), np.nan)
        logged = Ordered(kernels.logged(ordered.values, knee[:, 0]), ordered.counts)
        centre = logged.quantiles(0.5)[0]
        spread = np.zeros(centre.shape)
        for tail in (0.1, 0.03, 0.01, 0.0):  # wider and wider, until the ties end
            low, high = logged.quantiles(tail, 1 - tail)
            spread = np.where(spread > 0, spread, (high - low) / 2.56)
        spread = np.where(spread > 1 / LARGEST, spread, np.maximum(abs(centre) / 100, 1e-9))
        return cls(knee, centre, spread, is_category)

    def __call__(self, values: np.ndarray, damping: float = 0.0) -> np.ndarray:
        arrays = self.knee[:, 0], self.centre[:, 0], self.spread[:, 0]
        return kernels.warped(values, *arrays, self.is_category, damping)

    def damped(self, values: np.ndarray) -> np.ndarray:
        """With far values drawn in, so that one of them cannot outweigh all its peers."""
        return self(values, KNEE)

    def undo(self, units: np.ndarray) -> np.ndarray:
        values = units * self.spread + self.centre
        with np.errstate(over="ignore"):
            return np.where(np.isnan(self.knee), values, np.sinh(values) * self.knee)


class Ordered(NamedTuple):
    """Each facet's values in order, with its gaps last."""

    values: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Ordered":
        return cls(np.sort(values, axis=1), (~np.isnan(values)).sum(axis=1, keepdims=True))

    def at(self, places: np.ndarray) -> np.ndarray:
        places = np.clip(places, 0, np.maximum(self.counts - 1, 0)).astype(np.intp)
        return np.nan_to_num(np.take_along_axis(self.values, places, axis=1))

    def quantiles(self, *shares: float) -> list[np.ndarray]:
        return [self.at(np.round(share * (self.counts - 1))) for share in shares]
