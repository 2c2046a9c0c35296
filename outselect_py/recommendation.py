"""The main job: recommend a detector for a table."""

import html
import textwrap
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from outselect_py.detectors.candidates import Candidate, as_candidate
from outselect_py.detectors.drawing import row_keys
from outselect_py.detectors.estimator import RawTableDetector, TableDetector
from outselect_py.detectors.examples import as_examples
from outselect_py.detectors.intake import Intake
from outselect_py.detectors.marks import IN_FOLDS, Marks, index_confirms
from outselect_py.detectors.sample import Seed
from outselect_py.selector.explanation import describe_candidate, explain_verdict
from outselect_py.selector.model import Selector, as_selector
from outselect_py.selector.ranking import Preferences, Verdict, rank_candidates
from outselect_py.tables import Note
from outselect_py.tables.frames import ColumnChoice, Grid

LINE_WIDTH = 96
SHOWN_NOTES = 20


class Recommendation:
    """The pick for one table, with the ranking and the reasons behind it."""

    def __init__(self, intake: Intake, verdict: Verdict, ignore: ColumnChoice) -> None:
        self.verdict = verdict
        self.notes = intake.table.notes
        """What was done to which input column."""
        self.seed = intake.sample.seed
        self.examples, self.inlier_examples = as_examples(intake.answers, intake.sample)
        """The known outliers' and inliers' cells in the columns that are scored, or None."""
        self.ignore = ignore
        self._X: Grid | None = intake.table.grid

    @property
    def name(self) -> str:
        """The pick: each detector with its settings and scaling."""
        return str(self.ranking.index[0])

    @property
    def ranking(self) -> pd.DataFrame:
        """Candidates, best first: gain over Isolation Forest, its 90% interval, and CPU seconds."""
        return self.verdict.ranking

    @property
    def features(self) -> pd.Series:
        """The meta-features and landmarks that the selector read."""
        return self.verdict.description

    def build(
        self,
        name: str | None = None,
        *,
        contamination: Any = None,
        false_alarm_rate: float | None = None,
    ) -> TableDetector:
        """The pick, or another candidate by name, as an unfitted pyod detector for raw tables.

        It also learns from any known rows. To stop that, set its `examples` and `inlier_examples`
        to None.
        """
        candidate = self._candidate(name)
        # The user's own detector travels with the object, so that it unpickles anywhere.
        chosen = candidate if candidate.is_custom else candidate.name
        return TableDetector(
            chosen,
            contamination,
            self.seed,
            self.examples,
            self.ignore,
            self.verdict.looking_for,
            inlier_examples=self.inlier_examples,
            clean=self.verdict.clean,
            false_alarm_rate=false_alarm_rate,
        )

    def _candidate(self, name: str | None = None) -> Candidate:
        own, name = self.verdict.selector.own, name or self.name
        is_listed = name in self.verdict.selector.candidates
        return Candidate((own.candidate(name) if is_listed else as_candidate(name)).members)

    def explain(self) -> str:
        """Why this pick, and how far to trust it, in plain words."""
        members = describe_candidate(self._candidate())
        heading = f"an ensemble of {len(members)} detectors" if members[1:] else "one detector"
        blocks = [f"Recommended: {heading}\n{_bullets(members)}"]
        blocks += [textwrap.fill(text, LINE_WIDTH) for text in explain_verdict(self.verdict)]
        if self.notes:
            blocks.append(f"Input:\n{format_notes(self.notes)}")
        return "\n\n".join(blocks)

    def report(self, path: str | Path | None = None, *, title: str | None = None) -> str:
        """Fit the pick, and return a self-contained HTML page. Also write it, if given a path."""
        from outselect_py.report import render_report, write_page

        if self._X is None:
            raise ValueError("This recommendation no longer has its table. Use recommend_detector.")
        page = render_report(self.verdict, self._X, self.build(), name=title)
        if path is not None:
            write_page(page, Path(path))
        return page

    def _repr_html_(self) -> str:
        from outselect_py.report.summary import render

        # The frame keeps the page's styles and the notebook's apart.
        page = html.escape(render("summary.html", self.verdict, self._candidate()))
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:900px;border:0"></iframe>'

    def __getstate__(self) -> dict[str, Any]:
        # Saving a recommendation should not save the data, nor stumble on the user's functions.
        selector = replace(
            self.verdict.selector, own=replace(self.verdict.selector.own, features={})
        )
        return vars(self) | {"_X": None, "verdict": replace(self.verdict, selector=selector)}

    def __repr__(self) -> str:
        return f"Recommendation({self.name!r})"


def recommend_detector(
    X: Any,
    known_outliers: Any = None,
    metric: str | None = None,
    random_state: Seed = 0,
    *,
    looking_for: str = "anything",
    clean: bool = False,
    known_inliers: Any = None,
    ignore: ColumnChoice = None,
    candidates: str | Iterable[str] | None = None,
    single: bool = False,
    time_budget: float | None = None,
    selector: Selector | str | Path | None = None,
) -> Recommendation:
    """Pick an outlier detector for a table that has no labels.

    Parameters
    ----------
    X : a data frame, array, sparse matrix, list of rows, or the path of a file.
    known_outliers : row positions, or a boolean mask, of any outliers that you already know.
        A pandas Index or boolean Series is matched to a DataFrame's rows by label.
    metric : "roc_auc", or "average_precision" if mostly the top of the list matters. The
        default is the former when looking for groups, and otherwise the latter.
    random_state : seeds the row detectors. The pick and the cell judges need no seed.
    looking_for : "errors" for wrong values, "groups" for rare kinds of rows, or "anything" for
        wrong values first and rare rows after them.
    clean : whether `X` is a history of normal rows, and the detector is for rows that come later.
    known_inliers : rows that you know to be harmless, given as `known_outliers` are.
    ignore : columns to leave out, by name or position.
    candidates : consider only these: algorithms ("KNN"), kinds ("distance") or full names.
    single : recommend one detector, never an ensemble.
    time_budget : the estimated CPU seconds that fitting the pick on `X` may take.
    selector : your own `Selector`, or its file, in place of the one that ships.
    """
    chooser = AutoDetector(
        looking_for=looking_for,
        clean=clean,
        ignore=ignore,
        metric=metric,
        candidates=candidates,
        single=single,
        time_budget=time_budget,
        selector=selector,
        random_state=random_state,
    )
    return chooser._recommend(chooser._take_in(X, marks=Marks(known_outliers, known_inliers)))


class AutoDetector(RawTableDetector):
    """`recommend_detector` and its pick in one pyod detector.

    The parameters are `recommend_detector`'s, and two that set the threshold. `contamination` is
    the share of rows to flag, a PyThresh object, or None to flag only on evidence. With `clean`,
    `false_alarm_rate` is the share of normal new rows to flag, and None means 1%. After `fit`,
    `recommendation_` holds the ranking and the reasons.
    """

    def __init__(
        self,
        contamination: Any = None,
        *,
        looking_for: str = "anything",
        clean: bool = False,
        false_alarm_rate: float | None = None,
        known_outliers: Any = None,
        known_inliers: Any = None,
        ignore: ColumnChoice = None,
        metric: str | None = None,
        candidates: str | Iterable[str] | None = None,
        single: bool = False,
        time_budget: float | None = None,
        selector: Selector | str | Path | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.contamination = contamination
        self.looking_for = looking_for
        self.clean = clean
        self.false_alarm_rate = false_alarm_rate
        self.known_outliers = known_outliers
        self.known_inliers = known_inliers
        self.ignore = ignore
        self.metric = metric
        self.candidates = candidates
        self.single = single
        self.time_budget = time_budget
        self.selector = selector
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any = None, *, known_outliers: Any = None, known_inliers: Any = None
    ) -> Self:
        """Fit on any table that `recommend_detector` takes. `y` is ignored.

        Known rows may be given here as boolean masks, which cross-validation splits with the table.
        """
        given = Marks(known_outliers, known_inliers)
        own = Marks(self.known_outliers, self.known_inliers)
        marks = Marks(*(a if b is None else b for a, b in zip(own, given, strict=True)))
        intake = self._take_in(X, marks=marks)
        n_rows = intake.parts.n_rows if intake.parts else len(intake.table)
        for name in given.positions(n_rows):
            raise ValueError(
                f"fit takes {name} as a boolean mask, as a fold would shift positions."
            )
        if intake.parts is None:
            self._refuse_shifted(marks.positions(n_rows), intake)
        self._fit(intake)
        return self

    def _refuse_shifted(self, positions: dict[str, np.ndarray], intake: Intake) -> None:
        """Parameters outlive a table, and in another one, such as a fold, they name other rows."""
        marked = dict(getattr(self, "_marked", {}))
        for name, rows in positions.items():
            keys, place = row_keys(intake.table.cells[rows]).tolist(), (name, *rows.tolist())
            is_right = index_confirms(intake.table.grid, rows)
            if is_right is None:
                is_right = (
                    marked[place] == keys if place in marked else "_is_clone" not in vars(self)
                )
            if not is_right:
                raise ValueError(
                    f"{name} gives positions, but this may not be the table that they were meant "
                    "for: its rows were dropped or reordered, or the detector was cloned, as in "
                    f"cross-validation. Mark them with a boolean mask. {IN_FOLDS.format(name=name)}"
                )
            marked[place] = keys
        self._marked = marked

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        if self.known_outliers is not None or self.known_inliers is not None:
            twin._is_clone, twin._marked = True, getattr(self, "_marked", {})
        return twin

    def _recommend(self, intake: Intake) -> Recommendation:
        steering = self.metric, self.candidates, self.single, self.time_budget
        preferences = Preferences(self.looking_for, *steering, self.clean)
        selector = as_selector(self.selector, self.looking_for, self.clean)
        verdict = rank_candidates(selector, intake.sample, intake.answers, preferences)
        return Recommendation(intake, verdict, self.ignore)

    def _pick(self, intake: Intake) -> Candidate:
        self.recommendation_ = self._recommend(intake)
        self.recommendation_._X = None  # a fitted detector should not carry its whole table around
        return self.recommendation_._candidate()


def format_notes(notes: tuple[Note, ...]) -> str:
    lines = [str(note) for note in notes[:SHOWN_NOTES]]
    if more := notes[SHOWN_NOTES:]:
        lines.append(f"And {len(more):,} more columns.")
    return _bullets(lines)


def _bullets(lines: Iterable[str]) -> str:
    wrapper = textwrap.TextWrapper(LINE_WIDTH, initial_indent="  - ", subsequent_indent="    ")
    return "\n".join(wrapper.fill(line) for line in lines)
