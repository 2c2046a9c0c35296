"""A pyod detector that scores a row by the odds that one of its cells is wrong."""

from functools import reduce
from pathlib import Path
from typing import Any, Self

import numpy as np
from pyod.models.base import BaseDetector

from outselect_py.detectors.cells.hearing import Hearing, Panel, stacked
from outselect_py.detectors.cells.reference import Rows, Testimony
from outselect_py.detectors.drawing import distinct, row_keys
from outselect_py.detectors.network import load_networks
from outselect_py.tables import Table, encode
from outselect_py.threads import in_threads, serial_libraries

SHIPPED = Path(__file__).with_name("judges.npz")
JUDGES = {
    "Gaps": ("gaps",),
    "Linear": ("gaps", "linear"),
    "Neighbours": ("gaps", "neighbours"),
    "Trees": ("gaps", "trees"),
    "Jury": ("gaps", "linear", "trees", "neighbours"),
}
PLAIN_LOG_ODDS = -1.0  # of a cell that just fails a plain test
SMALL_TABLE_ROWS = 250
NO_EVIDENCE = -20.0
CELLS_PER_CHUNK = 40_000


class CellJudge(BaseDetector):
    """Takes a raw or typed table. A score is the logarithm of the odds, so 0 means an even chance.

    Parameters
    ----------
    judge : one of `JUDGES`, which says whose evidence is heard.
    weights : a file from `outselect train --judges`, in place of the one that ships.
    contamination : as in pyod, it sets `threshold_` and `labels_`.
    """

    def __init__(
        self, judge: str = "Jury", weights: Path | None = None, contamination: float = 0.1
    ) -> None:
        super().__init__(contamination=contamination)
        self.judge = judge
        self.weights = weights

    def fit(self, X: Any, y: None = None) -> Self:
        table = encode(X)
        self.decision_scores_ = self.learn(table).decision_function(table)
        return self._process_decision_scores()

    def learn(self, table: Table) -> Self:
        """Fit, and score only the rows that others are compared with."""
        self.network_ = load_networks(self.weights or SHIPPED)[self.judge]
        self.hearing_ = Hearing(table)
        # Every training table had a few errors, which makes small tables seem full of them. And
        # each panel takes its facets for all that the row has.
        share = np.clip(len(table) / SMALL_TABLE_ROWS, 0.2, 1) / len(self.hearing_.panels)
        self.prior_ = np.float32(np.log(share))

        def hear(panel: Panel) -> np.ndarray:
            return self._weigh(panel, panel.reference.rows, panel.swear_in(JUDGES[self.judge]))

        with serial_libraries():
            self.reference_scores_ = _any_cell(np.vstack(in_threads(hear, self.hearing_.panels)))
        self._classes, self.decision_scores_ = 2, self.reference_scores_
        return self._process_decision_scores()

    def decision_function(self, X: Any) -> np.ndarray:
        with serial_libraries():
            return self.score_table(self.hearing_.shown.encoder.read(X))

    def score_table(self, table: Table) -> np.ndarray:
        first, copies = distinct(keys := row_keys(table.cells))
        own = self.hearing_.identify(keys[first])[0]
        scores, new = self.reference_scores_[own], np.flatnonzero(own < 0)
        step = max(32, CELLS_PER_CHUNK // len(self.hearing_.facets))

        def score(start: int) -> None:
            chunk = new[start : start + step]
            scores[chunk] = _any_cell(self.cell_odds(table, first[chunk]))

        in_threads(score, range(0, len(new), step))
        return scores[copies]

    def cell_odds(self, table: Table, rows: np.ndarray) -> np.ndarray:
        """Log odds, with one row per facet."""
        parts = []
        for panel, prepared in self.hearing_.prepare(table, rows):
            evidence = [panel.witnesses[name].evidence(prepared) for name in JUDGES[self.judge]]
            parts.append(self._weigh(panel, prepared, evidence))
        return np.vstack(parts)

    def _weigh(self, panel: Panel, rows: Rows, evidence: list[Testimony]) -> np.ndarray:
        shape = rows.values.shape
        odds = self.network_.log_odds(stacked(evidence)).reshape(shape) + self.prior_
        excess = np.asarray(reduce(np.fmax, (said.excess for said in evidence)))
        if (is_plain := excess > 1).any():
            least = PLAIN_LOG_ODDS + np.log(np.minimum(excess[is_plain], 1e6))
            odds[is_plain] = np.maximum(odds[is_plain], least)
        is_judged = self.hearing_.facets.is_judged[panel.part, None] & ~np.isnan(rows.values)
        return np.where(is_judged, odds, -np.inf)


def _any_cell(odds: np.ndarray) -> np.ndarray:
    """The odds of a row are the sum of its cells', so fifty sound cells do not dilute a bad one."""
    highest = odds.max(axis=0, initial=NO_EVIDENCE).astype(float)
    # A running sum has one order, whatever the number of rows.
    return highest + np.log(
        np.exp(NO_EVIDENCE - highest) + np.exp(odds - highest).cumsum(axis=0)[-1]
    )
