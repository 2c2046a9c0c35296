"""A pyod detector that scores a row by the odds that one of its cells is wrong."""

from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, Self

import numpy as np
from pyod.models.base import BaseDetector

from outselect_py.detectors.cells.hearing import Hearing, Panel
from outselect_py.detectors.cells.reference import Rows, Testimony
from outselect_py.detectors.drawing import distinct, row_keys
from outselect_py.detectors.network import Network, load_networks
from outselect_py.tables import Table, encode
from outselect_py.threads import in_threads, keep_freed_memory, serial_libraries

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
CELLS_PER_CHUNK, FEWEST_CHUNK_ROWS = 64_000, 128


class CellJudge(BaseDetector):
    """Takes a raw or typed table. A score is the logarithm of the odds, so 0 means an even chance.

    Parameters
    ----------
    judge : one of `JUDGES`, which says whose evidence is heard.
    weights : a file from `outselect train --judges`, in place of the one that ships.
    contamination : as in pyod, it sets `threshold_` and `labels_`.
    """

    network_: Network
    hearing_: Hearing
    prior_: np.float32
    reference_scores_: np.ndarray

    def __init__(
        self, judge: str = "Jury", weights: Path | None = None, contamination: float = 0.1
    ) -> None:
        super().__init__(contamination=contamination)
        self.judge = judge
        self.weights = weights

    def fit(self, X: Any, y: None = None) -> Self:
        convene([self], table := encode(X))
        self.decision_scores_ = self.decision_function(table)
        return self._process_decision_scores()

    def decision_function(self, X: Any) -> np.ndarray:
        with serial_libraries():
            return score_rows([self], self.hearing_.shown.encoder.read(X))[0]

    def weigh(self, panel: Panel, rows: Rows, heard: Mapping[str, Testimony]) -> np.ndarray:
        """Log odds, with one row per facet of the panel."""
        evidence = [heard[name] for name in JUDGES[self.judge]]
        odds = self.network_.of_cells([part for said in evidence for part in said.measures])
        odds += self.prior_
        excess = np.asarray(reduce(np.fmax, (said.excess for said in evidence)))
        if (is_plain := excess > 1).any():
            least = PLAIN_LOG_ODDS + np.log(np.minimum(excess[is_plain], 1e6))
            odds[is_plain] = np.maximum(odds[is_plain], least)
        odds[np.isnan(rows.values)] = odds[~self.hearing_.facets.is_judged[panel.part]] = -np.inf
        return odds


def convene(judges: Sequence[CellJudge], table: Table) -> None:
    """Fit judges, which share their witnesses, and score only the reference rows."""
    keep_freed_memory()
    hearing, names = Hearing(table), _witnesses(judges)
    # Every training table had a few errors, which makes small tables seem full of them. And each
    # panel takes its facets for all that the row has.
    share = np.clip(len(table) / SMALL_TABLE_ROWS, 0.2, 1) / len(hearing.panels)
    for judge in judges:
        judge.network_ = load_networks(judge.weights or SHIPPED)[judge.judge]
        judge.hearing_, judge.prior_ = hearing, np.float32(np.log(share))

    def hear(panel: Panel) -> list[np.ndarray]:
        heard = dict(zip(names, panel.swear_in(names), strict=True))
        return [judge.weigh(panel, panel.reference.rows, heard) for judge in judges]

    with serial_libraries():
        found = np.hstack(in_threads(hear, hearing.panels))
    for judge, odds in zip(judges, found, strict=True):
        judge.decision_scores_ = judge.reference_scores_ = _any_cell(odds)
        judge._classes = 2
        judge._process_decision_scores()


def score_rows(judges: Sequence[CellJudge], table: Table) -> np.ndarray:
    """A line of scores for each of the judges that were convened together."""
    keep_freed_memory()
    hearing = judges[0].hearing_
    first, copies = distinct(keys := row_keys(table.cells))
    own = hearing.places(keys[first])
    scores, new = np.array([j.reference_scores_[own] for j in judges]), np.flatnonzero(own < 0)
    # Long chunks spread the cost of each tree's nodes, yet every thread needs some.
    n_cells = len(new) * len(hearing.facets) // len(hearing.panels)
    n_chunks = 4 * (n_cells // (4 * CELLS_PER_CHUNK) + 1)
    step = max(FEWEST_CHUNK_ROWS, -(-len(new) // n_chunks))

    def score(start: int) -> None:
        chunk = new[start : start + step]
        scores[:, chunk] = [_any_cell(odds) for odds in cell_odds(judges, table, first[chunk])]

    in_threads(score, range(0, len(new), step))
    return scores[:, copies]


def cell_odds(judges: Sequence[CellJudge], table: Table, rows: np.ndarray) -> np.ndarray:
    """Log odds, as (judges, facets, rows)."""
    parts = []
    for panel, prepared in judges[0].hearing_.prepare(table, rows):
        heard = {name: panel.witnesses[name].evidence(prepared) for name in _witnesses(judges)}
        parts.append([judge.weigh(panel, prepared, heard) for judge in judges])
    return np.hstack(parts)


def _witnesses(judges: Sequence[CellJudge]) -> list[str]:
    return list(dict.fromkeys(name for judge in judges for name in JUDGES[judge.judge]))


def _any_cell(odds: np.ndarray) -> np.ndarray:
    """The odds of a row are the sum of its cells', so fifty sound cells do not dilute a bad one."""
    highest = odds.max(axis=0, initial=NO_EVIDENCE)
    # A running sum has one order, whatever the number of rows.
    total = np.exp((odds - highest).clip(min=-80)).cumsum(axis=0, dtype=float)[-1]
    return highest + np.log(total + np.exp(NO_EVIDENCE - highest.astype(float)))
