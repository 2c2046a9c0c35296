"""The main job: recommend a detector for a table."""

import html
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from outselect_py.detectors.candidates import Candidate, as_candidate
from outselect_py.detectors.estimator import RawTableDetector, TableDetector
from outselect_py.detectors.sample import Sample, Seed, as_seed
from outselect_py.selector.explanation import describe_candidate, explain_verdict
from outselect_py.selector.known import align_known, at_most, known_rows, refuse_shifted_positions
from outselect_py.selector.model import Selector, as_selector
from outselect_py.selector.ranking import Verdict, Wishes, rank_candidates
from outselect_py.tables import Note, Table, encode
from outselect_py.tables.frames import Columns, Grid

LINE_WIDTH = 96
SHOWN_NOTES = 20


class Recommendation:
    """The pick for one table, with the ranking and the reasons behind it."""

    def __init__(
        self, table: Table, verdict: Verdict, seed: int, examples: Any, ignore: Columns
    ) -> None:
        self.verdict = verdict
        self.notes = table.notes
        """What was done to which input column."""
        self.seed = seed
        self.examples = examples
        """The known outliers' cells in the columns that are scored, or None."""
        self.ignore = ignore
        self._X: Grid | None = table.grid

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

    def build(self, name: str | None = None, *, contamination: Any = None) -> TableDetector:
        """The pick, or another candidate by name, as an unfitted pyod detector for raw tables.

        It also looks for rows like any known outliers. To stop that, set its `examples` to None.
        """
        candidate = as_candidate(name or self.name)
        # A registered detector travels with the object, so that it unpickles anywhere.
        is_custom = any(member.recipe.kind == "custom" for member in candidate.members)
        chosen = candidate if is_custom else candidate.name
        aim = self.verdict.looking_for
        return TableDetector(chosen, contamination, self.seed, self.examples, self.ignore, aim)

    def explain(self) -> str:
        """Why this pick, and how far to trust it, in plain words."""
        members = describe_candidate(self.name)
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

    def _repr_html_(self) -> str | None:
        if self._X is None:
            return None
        # The frame keeps the page's styles and the notebook's apart.
        page = html.escape(self.report())
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:900px;border:0"></iframe>'

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_X": None}  # saving a recommendation should not save the data

    def __repr__(self) -> str:
        return f"Recommendation({self.name!r})"


def recommend_detector(
    X: Any,
    known_outliers: Any = None,
    metric: str | None = None,
    random_state: Seed = 0,
    *,
    looking_for: str = "anything",
    ignore: Columns = None,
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
    ignore : columns to leave out, by name or position.
    candidates : consider only these: algorithms ("KNN"), kinds ("distance") or full names.
    single : recommend one detector, never an ensemble.
    time_budget : the estimated CPU seconds that fitting the pick on `X` may take.
    selector : your own `Selector`, or its file, in place of the one that ships.
    """
    wishes = Wishes(looking_for, metric, candidates, single, time_budget)
    sample = Sample(encode(X, ignore=ignore), as_seed(random_state))
    return _recommend(sample, known_outliers, wishes, selector, ignore)


class AutoDetector(RawTableDetector):
    """`recommend_detector` and its pick in one pyod detector.

    The parameters are `recommend_detector`'s, and `contamination`: the share of rows to flag, a
    PyThresh object, or None to flag only on evidence. After `fit`,
    `recommendation_` holds the ranking and the reasons.
    """

    def __init__(
        self,
        contamination: Any = None,
        *,
        looking_for: str = "anything",
        known_outliers: Any = None,
        ignore: Columns = None,
        metric: str | None = None,
        candidates: str | Iterable[str] | None = None,
        single: bool = False,
        time_budget: float | None = None,
        selector: Selector | str | Path | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.contamination = contamination
        self.looking_for = looking_for
        self.known_outliers = known_outliers
        self.ignore = ignore
        self.metric = metric
        self.candidates = candidates
        self.single = single
        self.time_budget = time_budget
        self.selector = selector
        self.random_state = random_state

    def _pick(self, sample: Sample) -> tuple[Candidate, Any]:
        refuse_shifted_positions(self.known_outliers, sample.table.grid)
        wishes = Wishes(
            self.looking_for, self.metric, self.candidates, self.single, self.time_budget
        )
        pick = _recommend(sample, self.known_outliers, wishes, self.selector, self.ignore)
        pick._X = None  # a fitted detector should not carry its whole table around
        self.recommendation_ = pick
        return as_candidate(pick.name), pick.examples


def _recommend(
    sample: Sample,
    known_outliers: Any,
    wishes: Wishes,
    selector: Selector | str | Path | None,
    ignore: Columns,
) -> Recommendation:
    table = sample.table
    known = at_most(known_rows(align_known(known_outliers, table.grid), len(table)), sample.seed)
    verdict = rank_candidates(as_selector(selector, wishes.looking_for), sample, known, wishes)
    examples = table.take(known).grid if len(known) else None
    return Recommendation(table, verdict, sample.seed, examples, ignore)


def format_notes(notes: tuple[Note, ...]) -> str:
    lines = [str(note) for note in notes[:SHOWN_NOTES]]
    if more := notes[SHOWN_NOTES:]:
        lines.append(f"And {len(more):,} more columns.")
    return _bullets(lines)


def _bullets(lines: Iterable[str]) -> str:
    wrapper = textwrap.TextWrapper(LINE_WIDTH, initial_indent="  - ", subsequent_indent="    ")
    return "\n".join(wrapper.fill(line) for line in lines)
