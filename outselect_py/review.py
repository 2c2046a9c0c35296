"""Check a few rows at a time, and get a better list after each answer."""

import copy
from collections.abc import Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from outselect_py.detectors.answers import Answers
from outselect_py.detectors.estimator import RawTableDetector, TableDetector, load_detector
from outselect_py.detectors.examples import as_examples
from outselect_py.detectors.findings import Finding
from outselect_py.detectors.guide.rounds import Rounds
from outselect_py.detectors.marks import Marks
from outselect_py.recommendation import AutoDetector
from outselect_py.tables import as_table, encode


class Review:
    """Proposes the rows of `X` most worth checking, and learns from the answers.

    Parameters
    ----------
    X : any table that `recommend_detector` takes.
    detector : a fitted detector, or the path of a saved one, whose alarms in `X` are to be checked.
        It is not changed. Without it, one is chosen for `X` and fitted.
    options : those of `AutoDetector`. Known outliers and inliers count as answers.
    """

    def __init__(
        self, X: Any, detector: RawTableDetector | str | Path | None = None, **options: Any
    ) -> None:
        marks = Marks(options.pop("known_outliers", None), options.pop("known_inliers", None))
        self._is_own = detector is None
        if detector is None:
            chooser = AutoDetector(**options)
            table = encode(X, ignore=chooser.ignore)
            intake = chooser._take_in(table, marks=marks)
            detector = chooser._recommend(intake).build(
                contamination=chooser.contamination, false_alarm_rate=chooser.false_alarm_rate
            )
            found = detector._fit(intake._replace(answers=None))
            self._sample = intake.sample
        elif options:
            raise TypeError(f"{sorted(options)} cannot change a detector that is already fitted.")
        else:
            detector = load_detector(detector) if isinstance(detector, str | Path) else detector
            source = as_table(X) if hasattr(X, "__dask_graph__") else X
            table, found = detector._fitted.encoder.read(source), None
        self._detector, self._table = detector, table
        self._rounds = Rounds(detector._fitted, table, found)
        outliers, inliers = marks.rows(len(table), getattr(table.grid, "index", None))
        self._answers = dict.fromkeys(outliers.tolist(), True) | dict.fromkeys(
            inliers.tolist(), False
        )
        self._skipped: set[int] = set()

    @property
    def answers(self) -> dict[int, bool]:
        """A copy of the answers so far, by row position."""
        return dict(self._answers)

    def next(self, count: int = 5) -> list[int]:
        """The positions of the next rows to check, best first. Fewer if the table runs out.

        Copies of a row that is answered, skipped or in the list come after all other rows.
        """
        if not isinstance(count, Integral) or count < 1:
            raise ValueError(f"The number of rows is a whole number of 1 or more, not {count!r}.")
        return self._rounds.propose(self._answers, self._skipped, count)

    def answer(self, answers: Mapping[int, bool | None]) -> None:
        """True for a real outlier, and False for a harmless row. None takes an answer back."""
        given = dict(zip(self._positions(answers.keys()), dict(answers).values(), strict=True))
        for row, verdict in given.items():
            if verdict is not None and not (np.isscalar(verdict) and verdict in (True, False)):
                raise ValueError(
                    f"The answer for row {row} is True, False or None, not {verdict!r}."
                )
        for row, verdict in given.items():
            self._answers.pop(row, None)
            self._skipped.discard(row)
            if verdict is not None:
                self._answers[row] = bool(verdict)

    def skip(self, rows: Iterable[int]) -> None:
        """Do not propose these rows again. Nothing is learned from them."""
        self._skipped.update(self._positions(rows))

    def findings(self, row: int, top: int = 3) -> list[Finding]:
        """The cells that make a row unusual."""
        cells = self._detector.explain_rows(self._table.take(np.array(self._positions([row]))), top)
        return [cell._replace(row=row) for cell in cells[0]]

    def detector(self) -> RawTableDetector:
        """A fitted detector that heeds the answers so far. Its `decision_scores_` are for `X`."""
        detector, rounds = copy.copy(self._detector), self._rounds
        if self._is_own:  # so that a clone learns the same
            assert isinstance(detector, TableDetector)
            answers = Answers.by_row(self._table, self._answers)
            detector.examples, detector.inlier_examples = as_examples(answers, self._sample)
        detector._adopt(rounds.learned(self._answers), self._table, rounds.found)
        return detector

    def _positions(self, rows: Iterable[Any]) -> list[int]:
        rows, n_rows = list(rows), len(self._table)
        for row in rows:
            if not (
                isinstance(row, Integral) and not isinstance(row, bool) and 0 <= int(row) < n_rows
            ):
                raise ValueError(
                    f"There is no row {row!r}. Positions run from 0 to {n_rows - 1}, whatever the "
                    "index or the ids."
                )
        return [int(row) for row in rows]
