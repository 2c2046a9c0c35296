"""The arguments that steer a recommendation, shared by the commands that choose a detector."""

import argparse
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from outselect_py.cli import inputs
from outselect_py.cli.options import (
    add_candidates_argument,
    add_clean_argument,
    add_function_argument,
    add_looking_for_argument,
    add_register_argument,
    add_seed_argument,
    imported,
)

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from outselect_py.recommendation import Recommendation
    from outselect_py.tables import Table

STREAMED_ABOVE_ROWS = 1_000_000
# With their defaults. A saved model has settled all of these.
_SETTLED = {
    **dict.fromkeys(("answers", "known_outliers", "known_inliers", "metric", "candidates")),
    **dict.fromkeys(("time_budget", "selector", "detector", "contamination", "false_alarm_rate")),
    **{"looking_for": "anything", "clean": False, "single": False, "seed": 0},
}


@dataclass(frozen=True)
class LearningSet:
    """A file, and the rows of it to learn from: all of them, or a sample of a long one."""

    file: inputs.StreamedFile
    features: "pd.DataFrame"
    known_outliers: "np.ndarray"
    known_inliers: "np.ndarray"

    @cached_property
    def table(self) -> "Table":
        from outselect_py.tables import encode

        return encode(self.features)


def add_choosing_arguments(parser: argparse.ArgumentParser, needs_answers: bool = False) -> None:
    group = parser.add_argument_group("steering the choice")
    add_looking_for_argument(
        group, "wrong values, rare kinds of rows, or the first and then the second"
    )
    add_clean_argument(group, "FILE is a history of normal rows, to check later rows against")
    group.add_argument(
        "--answers",
        type=Path,
        metavar="ANSWERS.csv",
        required=needs_answers,
        help="the file in which `outselect review` keeps your verdicts on rows of FILE",
    )
    group.add_argument(
        "--known-outliers",
        metavar="ROWS",
        help="outliers that you know: positions among the data rows, counted from 0, such as "
        "3,17,20-25; or a column that marks them with 1 or yes",
    )
    group.add_argument("--known-inliers", metavar="ROWS", help="harmless rows, given likewise")
    group.add_argument("--metric", help="roc_auc or average_precision")
    add_candidates_argument(group, "consider only this algorithm (KNN), kind (distance) or name")
    group.add_argument("--single", action="store_true", help="one detector, never an ensemble")
    group.add_argument("--time-budget", type=float, metavar="SECONDS", help="CPU time for the fit")
    group.add_argument("--selector", metavar="FILE", help="a selector that you trained")
    add_function_argument(group, "--feature", "a feature of your own that --selector reads")
    add_register_argument(group)
    add_seed_argument(group)


def refuse_steering(args: argparse.Namespace, allowed: Collection[str] = ()) -> None:
    for name, default in _SETTLED.items():
        if getattr(args, name, default) != default and name not in allowed:
            is_label = name == "answers" or name.startswith("known")
            command = "review --model MODEL -o OUT.npz" if is_label else "fit"
            raise ValueError(
                f"--{name.replace('_', '-')} cannot change a saved model here. Give it to "
                f"`outselect {command}`."
            )


def read_learning_set(args: argparse.Namespace) -> LearningSet:
    import numpy as np
    import pandas as pd

    args.ignore = [*args.ignore, *marking_columns(args)]
    file = inputs.stream(args, STREAMED_ABOVE_ROWS, args.seed)
    if file is None:
        whole = inputs.load(args)
        file = inputs.StreamedFile(len(whole.frame), whole, lambda: iter([whole]))

    def cells() -> Iterator["pd.DataFrame"]:
        return (batch.frame for batch in file.batches())

    features, (outliers, inliers) = file.sample.features, known_positions(args, cells, file.n_rows)
    if args.answers:
        verdicts = _verdicts(args, cells())
        outliers, inliers = (
            np.union1d(rows, [row for row in verdicts if verdicts[row] is kind]).astype(int)
            for rows, kind in ((outliers, True), (inliers, False))
        )
    known = np.union1d(outliers, inliers)
    if len(features) == file.n_rows or not len(known):
        return LearningSet(file, features, outliers, inliers)
    # A sample would mostly miss the known rows, so they are fetched and put first.
    parts, start = [], 0
    for batch in file.batches():
        positions = np.arange(start, start := start + len(batch.features))
        parts.append(batch.features[np.isin(positions, known)])
    features = pd.concat([*parts, features[~features.index.isin(known)]], ignore_index=True)
    return LearningSet(file, features, known.searchsorted(outliers), known.searchsorted(inliers))


def marking_columns(args: argparse.Namespace) -> list[str]:
    given = filter(None, [args.known_outliers, args.known_inliers])
    return [marks for marks in given if not re.fullmatch(r"[-\d,\s]*", marks)]


def known_positions(
    args: argparse.Namespace, cells: Callable[[], Iterator["pd.DataFrame"]], n_rows: int
) -> tuple["np.ndarray", "np.ndarray"]:
    """Of --known-outliers and of --known-inliers."""
    import numpy as np

    from outselect_py.detectors.marks import Marks

    def given(marks: str | None, noun: str) -> "np.ndarray":
        if marks in marking_columns(args):
            return np.concatenate([_marked(frame, str(marks), noun) for frame in cells()])
        return np.array(_positions(marks or "", n_rows, noun), dtype=int)

    marks = Marks(given(args.known_outliers, "outlier"), given(args.known_inliers, "inlier"))
    return marks.rows(n_rows, None)


def _verdicts(args: argparse.Namespace, cells: Iterator["pd.DataFrame"]) -> dict[int, bool | None]:
    from outselect_py.cli.answers import AnswersFile

    if not args.answers.expanduser().is_file():
        raise ValueError(f"There is no answers file {args.answers}. `outselect review` makes one.")
    file = AnswersFile(args.answers, args.encoding)
    file.verify(cells, args.file)
    return file.verdicts


def steering(args: argparse.Namespace) -> dict[str, Any]:
    """The arguments that `recommend_detector` and `AutoDetector` share, but for known rows."""
    names = "metric", "looking_for", "clean", "candidates", "single", "time_budget", "selector"
    given = {name: getattr(args, name) for name in names} | {"random_state": args.seed}
    if args.feature:
        from outselect_py.selector.model import as_selector

        selector = as_selector(args.selector, args.looking_for, args.clean)
        given["selector"] = selector.using(features=imported(args.feature))
    return given


def recommend(learning: LearningSet, args: argparse.Namespace) -> "Recommendation":
    from outselect_py.recommendation import recommend_detector

    budget = {"time_budget": args.time_budget and args.time_budget * _sampled_share(learning)}
    return recommend_detector(
        learning.table,
        learning.known_outliers,
        known_inliers=learning.known_inliers,
        **steering(args) | budget,
    )


def _sampled_share(learning: LearningSet) -> float:
    return len(learning.features) / learning.file.n_rows


def _positions(text: str, n_rows: int, noun: str) -> list[int]:
    positions: list[int] = []
    for word in re.findall(r"[^,\s]+", text):
        ends = [int(end) for end in word.split("-")] if re.fullmatch(r"\d+(-\d+)?", word) else []
        if not ends or not ends[0] <= ends[-1] < n_rows:
            raise ValueError(
                f"The known {noun} {word} is not in the table. Positions run from 0 to "
                f"{n_rows - 1}, whatever the ids, and a range is written 20-25."
            )
        positions += range(ends[0], ends[-1] + 1)
    return positions


def _marked(cells: "pd.DataFrame", column: str, noun: str) -> "np.ndarray":
    """An empty cell means that nothing is known about the row."""
    import numpy as np

    from outselect_py.tables import outlier_mask, with_exact_numbers
    from outselect_py.tables.frames import find_columns

    marks = with_exact_numbers(cells.iloc[:, find_columns(cells, column)[:1]]).iloc[:, 0]
    is_given = (marks.astype("string").str.strip().fillna("") != "").to_numpy(dtype=bool)
    mask = np.zeros(len(marks), dtype=bool)
    if is_given.any():
        # Words such as "normal" and "fraud" say what a row is, and yes or 1 that it is marked.
        words = marks[is_given].astype("string").str.strip().str.lower()
        is_word = ~words.isin(
            ["1", "0", "1.0", "0.0", "y", "n", "t", "f", "yes", "no", "true", "false"]
        )
        mask[is_given] = outlier_mask(marks[is_given]) ^ (is_word.to_numpy() & (noun == "inlier"))
    return mask
