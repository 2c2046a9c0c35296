"""The arguments that steer a recommendation, shared by `recommend` and `score`."""

import argparse
import re
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from outselect_py.cli import inputs
from outselect_py.cli.options import (
    add_candidates_argument,
    add_looking_for_argument,
    add_register_argument,
    add_seed_argument,
)

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from outselect_py.recommendation import Recommendation
    from outselect_py.tables import Table

STREAMED_ABOVE_ROWS = 1_000_000


@dataclass(frozen=True)
class Subject:
    """A file, and the rows of it to learn from: all of them, or a sample of a long one."""

    file: inputs.Stream
    features: "pd.DataFrame"
    known_outliers: "np.ndarray | None"

    @cached_property
    def table(self) -> "Table":
        from outselect_py.tables import encode

        return encode(self.features)


def add_choosing_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("steering the choice")
    add_looking_for_argument(
        group, "wrong values, rare kinds of rows, or the first and then the second"
    )
    group.add_argument(
        "--known-outliers",
        metavar="ROWS",
        help="outliers that you know: positions among the data rows, counted from 0, such as "
        "3,17,20-25; or a column that marks them with 1 or yes",
    )
    group.add_argument("--metric", choices=("roc_auc", "average_precision"))
    add_candidates_argument(group, "consider only this algorithm (KNN), kind (distance) or name")
    group.add_argument("--single", action="store_true", help="one detector, never an ensemble")
    group.add_argument("--time-budget", type=float, metavar="SECONDS", help="CPU time for the fit")
    group.add_argument("--selector", metavar="FILE", help="a selector that you trained")
    add_register_argument(group)
    add_seed_argument(group)


def read_subject(args: argparse.Namespace) -> Subject:
    import numpy as np
    import pandas as pd

    marks = args.known_outliers
    is_column = marks is not None and not re.fullmatch(r"[-\d,\s]*", marks)
    args.ignore = [*args.ignore, marks] if is_column else args.ignore
    file = inputs.stream(args, STREAMED_ABOVE_ROWS, args.seed)
    if file is None:
        whole = inputs.load(args)
        file = inputs.Stream(len(whole.frame), whole, lambda: iter([whole]))
    features = file.sample.features
    if marks is None:
        return Subject(file, features, None)

    from outselect_py.selector.known import known_rows

    if is_column:
        given = np.concatenate([_marked(batch.frame, marks) for batch in file.batches()])
    else:
        given = np.array(_positions(marks, file.n_rows), dtype=int)
    known = known_rows(given, file.n_rows)
    if len(features) == file.n_rows:
        return Subject(file, features, known)
    # A sample would mostly miss the known rows, so they are fetched and put first.
    parts, start = [], 0
    for batch in file.batches():
        positions = np.arange(start, start := start + len(batch.features))
        parts.append(batch.features[np.isin(positions, known)])
    rest = features[~features.index.isin(known)]
    return Subject(file, pd.concat([*parts, rest], ignore_index=True), np.arange(len(known)))


def recommend(subject: Subject, args: argparse.Namespace) -> "Recommendation":
    from outselect_py.recommendation import recommend_detector

    return recommend_detector(
        subject.table,
        subject.known_outliers,
        args.metric,
        args.seed,
        looking_for=args.looking_for,
        candidates=args.candidates,
        single=args.single,
        time_budget=args.time_budget and args.time_budget * _sampled_share(subject),
        selector=args.selector,
    )


def _sampled_share(subject: Subject) -> float:
    return len(subject.features) / subject.file.n_rows


def _positions(text: str, n_rows: int) -> list[int]:
    positions: list[int] = []
    for word in re.findall(r"[^,\s]+", text):
        ends = [int(end) for end in word.split("-")] if re.fullmatch(r"\d+(-\d+)?", word) else []
        if not ends or not ends[0] <= ends[-1] < n_rows:
            raise ValueError(
                f"The known outlier {word} is not in the table. Positions run from 0 to "
                f"{n_rows - 1}, whatever the ids, and a range is written 20-25."
            )
        positions += range(ends[0], ends[-1] + 1)
    return positions


def _marked(cells: "pd.DataFrame", column: str) -> "np.ndarray":
    """An empty cell means that nothing is known about the row."""
    import numpy as np

    from outselect_py.tables import outlier_mask, with_exact_numbers
    from outselect_py.tables.frames import find_columns

    marks = with_exact_numbers(cells.iloc[:, find_columns(cells, column)[:1]]).iloc[:, 0]
    is_given = (marks.astype("string").str.strip().fillna("") != "").to_numpy(dtype=bool)
    mask = np.zeros(len(marks), dtype=bool)
    if is_given.any():
        mask[is_given] = outlier_mask(marks[is_given])
    return mask
