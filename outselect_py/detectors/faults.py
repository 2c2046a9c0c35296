"""Cells that are findings whatever the detector: unreadable, rarely missing, misspelt or new."""

import copy
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from outselect_py.detectors.misspellings import misspellings
from outselect_py.detectors.threshold import POINTS_PER_LOG_ODDS
from outselect_py.tables import Table
from outselect_py.tables.categories import ROUTINE, Categories

RARE_GAPS = 0.01
RARE_EMPTY_ROWS = 0.1
ONCE_IN = 1_000
FEWEST_ROWS = 50  # in fewer, one gap does not show that a column is nearly always filled
# The odds that each kind adds to the threshold's. A value that is far off still comes first.
WEIGHTS = {"gap": 0.1, "new level": 1, "misspelt": 2, "unreadable": 8, "constant": 20, "time": 20}


class Fault(NamedTuple):
    kind: str
    column: int
    rows: np.ndarray
    expected: str = ""


class Faults:
    """What the fitted table's cells lead one to expect, before any detector has looked.

    With `is_normal`, whatever the table holds is no fault, however rare it is there.
    """

    def __init__(self, table: Table, *, is_normal: bool = False) -> None:
        encoder, n_rows, n_columns = table.encoder, len(table), len(table.encoder.columns)
        n_gaps, per_row = np.zeros(n_columns, int), np.zeros(1, int)
        if _has_gaps(table):
            missing = table.missing
            n_gaps, per_row = missing.sum(axis=0), missing.sum(axis=1)
        few = 0 if is_normal else max(1, RARE_GAPS * n_rows)
        self.is_filled = (n_gaps <= few) & (n_rows >= FEWEST_ROWS)
        # The fewest gaps that make a row emptier than nearly all others.
        at_least = np.bincount(per_row, minlength=n_columns + 2)[::-1].cumsum()[::-1]
        rare = np.flatnonzero(at_least <= few)[0]
        if at_least[n_columns] <= RARE_EMPTY_ROWS * n_rows and not is_normal:
            rare = min(rare, n_columns)
        self.too_many_gaps = max(2, n_columns / 2, rare)
        if is_normal:
            is_constant = ~(abs(table.comparable - encoder.ranges.middle) > 0).any(axis=0)
            self.constants = np.flatnonzero(is_constant)
        else:
            is_constant = ~encoder.in_view & (encoder.ranges.low == encoder.ranges.high)
            self.constants = np.union1d(np.flatnonzero(is_constant), _constant_but_once(table))
        self.slips: dict[int, dict[int, int]] = {}
        self.unseen: dict[int, np.ndarray] = {}
        """By code, for categories whose levels all seem known, as hardly any was seen just once."""
        self.pardoned: dict[int, list[str]] = {}
        """Values that were called harmless, by column."""
        for c, column in enumerate(encoder.columns):
            if isinstance(levels := column.coder, Categories):
                if not is_normal:
                    self.slips[c] = misspellings(levels.levels.to_pylist(), levels.counts)
                codes = table.cells[:, c]
                counts = np.bincount(
                    codes[codes >= 0].astype(int), minlength=len(levels.levels) + 1
                )
                if (counts == 1).sum() < ROUTINE * n_rows and c not in self.constants:
                    self.unseen[c] = np.append(counts == 0, False)

    def find(self, table: Table) -> Iterator[Fault]:
        for fault in self._find(table):
            if len(fault.rows) and fault.kind != "gap" and fault.column in self.pardoned:
                cells = pd.Index(table.spelled(fault.rows, fault.column))
                fault = fault._replace(rows=fault.rows[~cells.isin(self.pardoned[fault.column])])
            if len(fault.rows):
                yield fault

    def _find(self, table: Table) -> Iterator[Fault]:
        encoder = table.encoder
        if _has_gaps(table):
            missing = table.missing
            is_too_empty = missing.sum(axis=1, keepdims=True) >= self.too_many_gaps
            yield from _by_column("unreadable", table.unreadable)
            yield from _by_column("gap", missing & (self.is_filled | is_too_empty))
        if len(self.constants):
            offsets = table.comparable[:, self.constants] - encoder.ranges.middle[self.constants]
            for fault in _by_column("constant", abs(offsets) > 0):
                yield fault._replace(column=int(self.constants[fault.column]))
        for c, column in enumerate(encoder.columns):
            if column.role == "context" and column.period:
                days = table.cells[:, c]
                is_far = (days < column.period.earliest) | (days > column.period.latest)
                yield Fault("time", c, np.flatnonzero(is_far))
            for slip, meant in self.slips.get(c, {}).items():
                rows = np.flatnonzero(table.comparable[:, c] == slip)
                yield Fault("misspelt", c, rows, str(column.coder.levels[meant]))  # type: ignore[union-attr]
            if c in self.unseen:
                codes = np.fmax(table.comparable[:, c], -1).astype(np.intp)
                yield Fault("new level", c, self.unseen[c][codes].nonzero()[0])

    def by_kind(self, table: Table) -> np.ndarray:
        """A line for each kind in `WEIGHTS`, that marks the rows which have such a fault."""
        marks = np.zeros((len(WEIGHTS), len(table)), bool)
        for fault in self.find(table):
            marks[list(WEIGHTS).index(fault.kind), fault.rows] = True
        return marks

    def lift(self, scores: np.ndarray, table: Table, threshold: float) -> np.ndarray:
        """Raise each row that has a fault above the threshold."""
        weights = np.zeros(len(scores))
        for fault in self.find(table):
            weights[fault.rows] += WEIGHTS[fault.kind]
        raised = threshold + POINTS_PER_LOG_ODDS * np.log1p(weights)
        raised += expit(scores / 10) / 10  # rows with the same fault keep their order
        return np.where(weights > 0, np.maximum(scores, raised), scores)

    def pardoning(self, table: Table, is_harmless: np.ndarray) -> Self:
        """A copy to which the faults of these harmless rows are none, in any row."""
        faults = copy.copy(self)
        faults.is_filled, faults.pardoned = self.is_filled.copy(), dict(self.pardoned)
        for kind, column, rows, _ in self.find(table):
            if (rows := rows[is_harmless[rows]]).size and kind == "gap":
                most_gaps = table.missing[rows].sum(axis=1).max()
                faults.too_many_gaps = max(faults.too_many_gaps, most_gaps + 1)
                faults.is_filled[column] = False
            elif rows.size:
                cells = [cell for cell in table.spelled(rows, column) if cell is not None]
                faults.pardoned[column] = sorted({*faults.pardoned.get(column, ()), *cells})
        return faults


def _constant_but_once(table: Table) -> np.ndarray:
    """Columns of numbers in which one cell of thousands differs, unless that is common here."""
    middle, is_number = (
        table.encoder.ranges.middle,
        [c.kind == "number" for c in table.encoder.columns],
    )
    columns = np.flatnonzero(((abs(table.cells[:200] - middle) > 0).sum(axis=0) <= 1) & is_number)
    columns = columns[(abs(table.cells[:, columns] - middle[columns]) > 0).sum(axis=0) == 1]
    return columns[: len(columns) * (ONCE_IN * len(columns) <= len(table))]


def _has_gaps(table: Table) -> bool:
    return bool(np.isnan(table.cells.min(initial=0)))


def _by_column(kind: str, mask: np.ndarray) -> Iterator[Fault]:
    for column in np.flatnonzero(mask.any(axis=0)).tolist():
        yield Fault(kind, column, np.flatnonzero(mask[:, column]))
