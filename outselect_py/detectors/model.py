"""What a fitted detector knows: its members, what it expects of cells, and any answers."""

import copy
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from outselect_py.detectors.answers import Answers
from outselect_py.detectors.ensemble import Ensemble
from outselect_py.detectors.faults import Faults
from outselect_py.detectors.guide.guide import SHIPPED, Guide
from outselect_py.detectors.guide.space import RowView, Scores, Seen
from outselect_py.detectors.normal_rows import NormalRows
from outselect_py.detectors.threshold import Threshold
from outselect_py.tables import Encoder, Table
from outselect_py.threads import blocks, in_threads, serial_libraries

BACKGROUND_ROWS = 2_048


class Model(ABC):
    """A row's score is `unguided`, then moved by any answers, then raised by any faults."""

    ensemble: Ensemble
    faults: Faults
    normal_rows: NormalRows
    background: Table
    """Rows drawn at random, to compare batches and answers with."""
    background_scores: Scores
    cut: float
    """The threshold before any answers."""
    threshold: Threshold
    guide: Guide | None = None
    answers: Answers | None = None
    weights: Path = SHIPPED
    """Of the network that a new guide gets."""

    @abstractmethod
    def unguided(self, table: Table) -> Scores: ...

    @abstractmethod
    def lift(self, scores: np.ndarray, table: Table) -> np.ndarray:
        """Raise the rows that have a fault."""

    @abstractmethod
    def _set_guided_threshold(self) -> None: ...

    @property
    def encoder(self) -> Encoder:
        return self.background.encoder

    def score(self, table: Table, found: Scores | None = None) -> np.ndarray:
        """`found` are the table's `unguided` scores, if they are at hand."""
        return self.lift(self.guided(table, found or self.unguided(table)), table)

    def guided(self, table: Table, found: Scores) -> np.ndarray:
        if (guide := self.guide) is None or not len(table):
            return found.total
        values = self.ensemble.view(table)

        def score(rows: slice) -> np.ndarray:
            return guide.score(self.space(values[rows], found.take(rows), table.cells[rows]))

        with serial_libraries():
            return np.concatenate(in_threads(score, blocks(len(table), 64 + values.shape[1] // 4)))

    @cached_property
    def space(self) -> RowView:
        values = self.ensemble.view(self.background)
        with serial_libraries():
            return RowView(values, self.background_scores, self.ensemble.is_judge, self.cut)

    @cached_property
    def seen_background(self) -> Seen:
        return self.see(self.background, self.background_scores)

    def see(self, table: Table, found: Scores | None = None) -> Seen:
        """The rows as a guide takes them."""
        return self.space(self.ensemble.view(table), found or self.unguided(table), table.cells)

    def learn(self, answers: Answers | None, seen: Seen | None = None) -> Self:
        """A copy that also heeds these answers, which overrule earlier ones on the same rows."""
        if not answers:
            return self
        background, model = self.seen_background, copy.copy(self)
        model.faults = self.faults.pardoning(answers.table, ~answers.is_outlier)
        model.answers, kept = answers.after(self.answers)
        seen = self.see(model.answers.table) if seen is None or self.answers else seen.take(kept)
        with serial_libraries():
            model.guide = Guide(
                background, seen, model.answers.is_outlier, self.space.n_columns, self.weights
            )
        model._set_guided_threshold()
        return model
