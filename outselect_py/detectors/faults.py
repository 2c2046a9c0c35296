"""Cells that are findings whatever the detector: unreadable, rarely missing, misspelt or new."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from outselect_py.detectors.misspellings import misspellings
from outselect_py.detectors.threshold import POINTS_PER_LOG_ODDS
from outselect_py.tables import Table
from outselect_py.tables.categories import Categories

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
    """What the fitted table's cells lead one to expect, before any detector has looked."""

    def __init__(self, table: Table) -> None:
        encoder, n_rows = table.encoder, len(table)
        self.n_gaps = np.zeros(len(encoder.columns), int)
        per_row = np.zeros(1, int)
        if _has_gaps(table):
            missing = table.missing
            self.n_gaps, per_row = missing.sum(axis=0), missing.sum(axis=1)
        self.is_filled = (self.n_gaps <= max(1, RARE_GAPS * n_rows)) & (n_rows >= FEWEST_ROWS)
        # The fewest gaps that make a row emptier than nearly all others.
        at_least = np.bincount(per_row, minlength=len(self.n_gaps) + 2)[::-1].cumsum()[::-1]
        rare = np.flatnonzero(at_least <= max(1, RARE_GAPS * n_rows))[0]
        if at_least[len(self.n_gaps)] <= RARE_EMPTY_ROWS * n_rows:
            rare = min(rare, len(self.n_gaps))
        self.too_many_gaps = max(2, len(self.n_gaps) / 2, rare)
        is_constant = ~encoder.in_view & (encoder.ranges.low == encoder.ranges.high)
        self.constants = np.union1d(np.flatnonzero(is_constant), _constant_but_once(table))
        self.slips: dict[int, dict[int, int]] = {}
        self.closed: list[int] = []
        """Categories whose levels all seem to be known, as hardly any was seen only once."""
        for c, column in enumerate(encoder.columns):
            if isinstance(levels := column.coder, Categories):
                self.slips[c] = misspellings(levels.levels.to_pylist(), levels.counts)
                n_lone = (levels.counts == 1).sum()
                self.closed += [c] * bool(n_lone < RARE_GAPS * n_rows and c not in self.constants)

    def find(self, table: Table) -> Iterator[Fault]:
        encoder = table.encoder
        if _has_gaps(table):
            missing = table.missing
            is_too_empty = missing.sum(axis=1, keepdims=True) >= self.too_many_gaps
            yield from _by_column("unreadable", table.unreadable)
            yield from _by_column("gap", missing & (self.is_filled | is_too_empty))
        changed = (
            abs(table.comparable[:, self.constants] - encoder.ranges.middle[self.constants]) > 0
        )
        for fault in _by_column("constant", changed):
            yield fault._replace(column=int(self.constants[fault.column]))
        for c, column in enumerate(encoder.columns):
            if column.role == "context" and column.period:
                days = table.cells[:, c]
                is_far = (days < column.period.earliest) | (days > column.period.latest)
                yield Fault("time", c, np.flatnonzero(is_far))
            if isinstance(column.coder, Categories):
                codes, levels = table.comparable[:, c], column.coder.levels
                for slip, meant in self.slips[c].items():
                    yield Fault("misspelt", c, np.flatnonzero(codes == slip), str(levels[meant]))
                if c in self.closed:
                    yield Fault("new level", c, np.flatnonzero(codes == len(levels)))

    def lift(self, scores: np.ndarray, table: Table, threshold: float) -> np.ndarray:
        """Raise each row that has a fault above the threshold."""
        weights = np.zeros(len(scores))
        for fault in self.find(table):
            weights[fault.rows] += WEIGHTS[fault.kind]
        raised = threshold + POINTS_PER_LOG_ODDS * np.log1p(weights)
        raised += expit(scores / 10) / 10  # rows with the same fault keep their order
        return np.where(weights > 0, np.maximum(scores, raised), scores)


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
