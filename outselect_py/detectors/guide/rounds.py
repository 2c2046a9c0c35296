"""Choose the rows of each round of a review."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from scipy.special import expit

from outselect_py.detectors.answers import Answers
from outselect_py.detectors.drawing import distinct
from outselect_py.detectors.guide.kernels import distances
from outselect_py.detectors.guide.space import Scores
from outselect_py.detectors.model import Model
from outselect_py.tables import Table
from outselect_py.threads import serial_libraries

POOL_ROWS = 16_384
RECRUITS = 200
SHORTLIST = 1_000
# In log odds: the bonus of a row that no answer is near, and the most that a row loses for being
# like a doubtful one of the same round.
CURIOSITY = 0.5
FIRST_ODDS, FIRST_FALL = -0.5, 0.3
LEAST_FLOOR, FLOOR_GROWTH, FAULT_ODDS = -3.5, 0.5, -1.0
REPULSION, REPULSION_WIDTH = 4.0, 0.8


class Rounds:
    """In a long table it weighs a pool: the top rows, random ones, and those near real outliers."""

    def __init__(self, model: Model, table: Table, found: Scores | None = None) -> None:
        self.model, self.table, self.found = model, table, found or model.unguided(table)
        with serial_libraries():
            self.everyone = model.see(table, self.found)
        self.is_column = np.arange(len(self.everyone.points)) < model.space.n_columns
        last, codes = distinct(self.everyone.keys[::-1])
        self.originals = (len(table) - 1 - last)[codes][::-1]
        """For each row, the first of its copies."""
        rows = np.flatnonzero(self.originals == np.arange(len(table)))
        self.first_scores = model.score(table, self.found)
        self.by_score = rows[np.argsort(-self.first_scores[rows], kind="stable")]
        top, rest = np.split(self.by_score, [POOL_ROWS // 2])
        self.core = np.union1d(top, rest[:: len(rest) // (POOL_ROWS // 2 + 1) + 1])
        self.recruits: dict[int, np.ndarray] = {}
        self._set_pool(self.core)

    def learned(self, answers: Mapping[int, bool]) -> Model:
        rows = np.array([*answers], np.intp)
        # Only a fault needs its cell as it was written, and those are slow to take.
        has_faults = self.model.faults.by_kind(table := self.table.bare(rows)).any()
        given = Answers(
            self.table.take(rows) if has_faults else table, np.array([*answers.values()], bool)
        )
        return self.model.learn(given, self.everyone.take(rows))

    def weigh(self, answers: Mapping[int, bool]) -> tuple[np.ndarray, np.ndarray | None]:
        """The pool's log odds of being real outliers, and the guide's signs if there is one."""
        self._recruit([row for row, is_outlier in answers.items() if is_outlier])
        with serial_libraries():
            model = self.learned(answers)
            if (guide := model.guide) is None:  # Only the order is known.
                order = np.argsort(-self.first_scores[self.pool], kind="stable")
                return FIRST_ODDS - FIRST_FALL * np.log1p(order.argsort()), None
            signs = guide.signs(self.seen)
            floors = LEAST_FLOOR + np.log1p(self.seen.margin.clip(min=0)) * FLOOR_GROWTH
            odds = guide.log_odds(self.seen, floors, signs)
        has_fault = model.faults.by_kind(self.cells).any(axis=0)
        return np.where(has_fault, np.maximum(odds, FAULT_ODDS), odds), signs

    def propose(
        self, answers: Mapping[int, bool], skipped: Collection[int], count: int
    ) -> list[int]:
        return self.choose(*self.weigh(answers), [*answers, *skipped], count)

    def choose(
        self, odds: np.ndarray, signs: np.ndarray | None, done: list[int], count: int
    ) -> list[int]:
        worth = odds if signs is None else odds - CURIOSITY * signs[-1].clip(0, 1)
        places = np.flatnonzero(~np.isin(self.pool, self.originals[done]))
        places = places[np.argsort(-worth[places], kind="stable")[: max(SHORTLIST, count)]]
        points, worth, chosen = self.seen.points.take(places, axis=1), worth[places], []
        for _ in range(min(count, len(places))):
            best = int(worth.argmax())
            chosen.append(int(self.pool[places[best]]))
            nearness = np.exp(-self._gaps(points, points[:, [best]])[0] / REPULSION_WIDTH)
            worth -= REPULSION * expit(-odds[places[best]]) ** 2 * nearness
            worth[best] = -np.inf
        if len(chosen) < count:  # rows outside the pool, and then copies
            rest = np.concatenate([self.by_score, np.argsort(-self.first_scores, kind="stable")])
            is_spent = np.isin(rest, [*self.originals[done], *chosen])
            is_spent[len(self.by_score) :] = False
            rest = rest[~is_spent & ~np.isin(rest, [*done, *chosen])]
            chosen += pd.unique(rest)[: count - len(chosen)].tolist()
        return chosen

    def _gaps(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        weights = (self.is_column / self.is_column.sum()).astype(np.float32)
        return distances(points, np.ascontiguousarray(others), weights)

    def _recruit(self, outliers: list[int]) -> None:
        if len(self.core) == len(self.by_score) or set(outliers) == self.recruits.keys():
            return
        points = self.everyone.points
        for row in set(outliers) - self.recruits.keys():
            nearest = self._gaps(points, points[:, [row]])[0].argpartition(RECRUITS)[:RECRUITS]
            self.recruits[row] = self.originals[nearest]
        self.recruits = {row: self.recruits[row] for row in outliers}
        self._set_pool(np.unique(np.concatenate([self.core, *self.recruits.values()])))

    def _set_pool(self, rows: np.ndarray) -> None:
        self.pool, self.seen, self.cells = rows, self.everyone.take(rows), self.table.take(rows)
