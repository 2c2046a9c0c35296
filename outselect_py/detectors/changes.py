"""How a batch as a whole differs from the fitted rows, column by column."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from outselect_py.detectors.findings import suspects
from outselect_py.detectors.model import Model
from outselect_py.detectors.wording import spell
from outselect_py.tables import Table
from outselect_py.tables.categories import Categories
from outselect_py.tables.errors import counted, listing
from outselect_py.tables.table import Column

# A change is named if chance would show it in fewer than this share of batches, and it is large.
CHANCE = 1e-3
LEAST_SHIFT = 0.15  # in shares of the rows
LEAST_EMPTYING = 0.05
TIMES_THE_RATE = 3
EDGES = np.linspace(0.025, 0.975, 39)
MOST_LEVELS_NAMED = 20
MOST_BLAMED_ROWS = 100
LEADING_BLAME = 0.2


class Change(NamedTuple):
    column: str
    change: str
    """alarms, emptied, unreadable, shifted or new levels."""
    reason: str


class BatchChangedWarning(UserWarning):
    """A batch as a whole is unlike the fitted rows."""


@dataclass(frozen=True, eq=False)
class Tally:
    """Counts that add up over the parts of a batch."""

    n_rows: int
    n_flagged: int
    gaps: np.ndarray
    """Of missing and of unreadable cells, in each column."""
    bins: list[np.ndarray]
    new_levels: list[Counter[str | None]]
    blamed: Counter[int]

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.n_rows + other.n_rows,
            self.n_flagged + other.n_flagged,
            self.gaps + other.gaps,
            [ours + theirs for ours, theirs in zip(self.bins, other.bins, strict=True)],
            [
                Counter(dict((ours + theirs).most_common(MOST_LEVELS_NAMED)))
                for ours, theirs in zip(self.new_levels, other.new_levels, strict=True)
            ],
            self.blamed + other.blamed,
        )


class Comparison:
    """Compares batches with a model's background rows, of which `rate` are flagged."""

    def __init__(self, model: Model, rate: float) -> None:
        self.model, self.rate, self.columns = model, rate, model.encoder.columns

    @cached_property
    def edges(self) -> list[np.ndarray]:
        return list(map(_edges, self.columns, self.model.background.cells.T))

    @cached_property
    def before(self) -> Tally:
        return self.tally(self.model.background, np.zeros(len(self.model.background), bool))

    def tally(self, table: Table, is_flagged: np.ndarray) -> Tally:
        bins = [
            np.bincount(np.searchsorted(edges, cells[cells == cells]), minlength=len(edges) + 1)
            for edges, cells in zip(self.edges, table.cells.T, strict=True)
        ]
        new_levels: list[Counter[str | None]] = [Counter() for _ in self.columns]
        for fault in self.model.faults.find(table):
            is_category = self.columns[fault.column].kind == "category"
            if is_category and fault.kind in ("new level", "constant"):
                new_levels[fault.column].update(table.spelled(fault.rows, fault.column))
        blamed: Counter[int] = Counter()
        if is_flagged.sum() > TIMES_THE_RATE * self.rate * len(table):
            rows = np.flatnonzero(is_flagged)
            step = len(rows) // MOST_BLAMED_ROWS + 1
            for cells in suspects(self.model, table.take(rows[::step]), 1):
                blamed.update({cell.column: step for cell in cells})
        gaps = np.array([table.missing.sum(axis=0), table.unreadable.sum(axis=0)])
        return Tally(len(table), int(is_flagged.sum()), gaps, bins, new_levels, blamed)

    def changes(self, batch: Tally) -> list[Change]:
        found = [
            Change(column.name, change, f"{column.name} {reason}")
            for c, column in enumerate(self.columns)
            for change, reason in (
                ("emptied", self._gaps(batch, c, 0, "is missing")),
                ("unreadable", self._gaps(batch, c, 1, f"is no {column.coder.noun}")),
                ("shifted", self._shift(batch, c)),
                ("new levels", self._new_levels(batch, c)),
            )
            if reason
        ]
        return [*self._alarms(batch), *found]

    def _alarms(self, batch: Tally) -> list[Change]:
        # The rate itself is known only as well as the background's few alarms show it.
        rate, n = self.rate + np.sqrt(self.rate / self.before.n_rows), batch.n_rows
        is_far = batch.n_flagged > max(1, TIMES_THE_RATE * self.rate * n)
        if not (is_far and _chance(batch.n_flagged, n, rate) < CHANCE):
            return []
        leading = [
            self.columns[c].name
            for c, count in batch.blamed.most_common(3)
            if count >= LEADING_BLAME * batch.blamed.total()
        ]
        where = f"mostly for {' and '.join(leading)}" if leading else "for no one column"
        reason = (
            f"{batch.n_flagged:,} of {n:,} rows ({batch.n_flagged / n:.0%}) are flagged, where "
            f"about {100 * self.rate:.2g}% are expected, {where}"
        )
        return [Change("".join(leading[:1]), "alarms", reason)]

    def _gaps(self, batch: Tally, c: int, kind: int, wording: str) -> str:
        count, had, n_before = batch.gaps[kind, c], self.before.gaps[kind, c], self.before.n_rows
        share, usual = count / max(batch.n_rows, 1), had / n_before
        is_sure = self._is_beyond(count, batch.n_rows, had, n_before)
        if not (is_sure and share > usual + max(LEAST_EMPTYING, min(usual, LEAST_SHIFT))):
            return ""
        return f"{wording} in {share:.0%} of the rows, against {usual:.0%} before"

    def _new_levels(self, batch: Tally, c: int) -> str:
        counts, known = batch.new_levels[c], self.columns[c].coder
        if not (counts and isinstance(known, Categories)):
            return ""
        # New levels come about as often as the fitted rows had levels of their own.
        once = known.n_lone
        if once and not self._is_beyond(counts.total(), batch.n_rows, once, known.counts.sum()):
            return ""
        levels = [spell(level) for level, _ in counts.most_common(MOST_LEVELS_NAMED)]
        rows = "at least " * (len(counts) >= MOST_LEVELS_NAMED) + counted(counts.total(), "row")
        return (
            f"has {'new levels' if levels[1:] else 'a new level'} in {rows}: {listing(levels, 5)}"
        )

    def _is_beyond(self, count: int, n_rows: int, had: int, n_before: int) -> bool:
        """Whether chance would hardly give so many, at the highest rate that `had` allows."""
        at_most = (had + 1 + 2 * np.sqrt(had)) / n_before
        return _chance(count, n_rows, at_most) < CHANCE / len(self.columns)

    def _shift(self, batch: Tally, c: int) -> str:
        column, counts = self.columns[c], (batch.bins[c], self.before.bins[c])
        sizes = np.array([count.sum() for count in counts])
        if column.period or not sizes.all():  # time goes on
            return ""
        is_category = isinstance(column.coder, Categories)
        now, usual = ((n if is_category else n.cumsum()) / n.sum() for n in counts)
        if isinstance(known := column.coder, Categories):  # as many rows usually have new levels
            usual[-1] += known.n_lone / max(known.counts.sum(), 1)
        place = int(abs(now - usual).argmax())
        # The bound of Dvoretzky, Kiefer and Wolfowitz, over all columns.
        n_tests = len(self.columns) * (len(now) if is_category else 1)
        doubt = np.sqrt(np.log(2 * n_tests / CHANCE) / 2 * (1 / sizes).sum())
        if abs(now - usual)[place] <= max(LEAST_SHIFT, doubt):
            return ""
        now, usual = now[place], usual[place]
        if isinstance(column.coder, Categories):
            is_new = place == len(column.coder.levels)
            level = "a new level" if is_new else spell(column.coder.levels[place].as_py())
            shares = f"{now:.0%} of the rows, against {usual:.0%} before"
            return (
                "" if is_new and batch.new_levels[c] else f"has shifted: it is {level} in {shares}"
            )
        edges, is_up = self.edges[c], now < usual
        is_just_below = place % 2 == 0
        value = edges[place + is_just_below]
        words = ("above", "at least") if is_up else ("at most", "below")
        now, usual = (1 - now, 1 - usual) if is_up else (now, usual)
        shown = spell(pd.Timedelta(seconds=value) if column.kind == "time" else value)
        return (
            f"has shifted {'up' if is_up else 'down'}: {now:.0%} of its values are "
            f"{words[is_just_below]} {shown}, against {usual:.0%} before"
        )


def _edges(column: Column, cells: np.ndarray) -> np.ndarray:
    """A bin holds the values up to its edge. Each common value has a bin to itself."""
    if isinstance(column.coder, Categories):
        return np.arange(len(column.coder.levels), dtype=float)
    if column.period or not (cells := cells[np.isfinite(cells)]).size:
        return np.empty(0)
    values = np.unique(np.quantile(cells, EDGES, method="nearest"))
    return np.column_stack([np.nextafter(values, -np.inf), values]).ravel()


def _chance(count: int, n_rows: int, share: float) -> float:
    """Of at least so many."""
    return float(bdtrc(int(count) - 1, n_rows, min(share, 1))) if count else 1.0
