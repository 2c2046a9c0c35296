"""Score every row of a table, and write it with score, rank and flag."""

import argparse
import sys
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from outselect_py.cli import fit
from outselect_py.cli.choosing import add_choosing_arguments, refuse_steering
from outselect_py.cli.inputs import Loaded, add_table_arguments, reading_options
from outselect_py.cli.options import add_output_argument

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from outselect_py.detectors import TableDetector

BatchReader = Callable[[], Iterator[Loaded]]

STATUS = {"flags": 3, "change": 4}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)
    add_output_argument(parser, "the file to write: .csv, .tsv, .parquet or .rds")
    parser.add_argument("--model", type=Path, help="score with this saved detector, and fit none")
    parser.add_argument(
        "--fail-on",
        choices=STATUS,
        action="append",
        default=[],
        help="after writing, exit with 3 if any row is flagged, or with 4 if the batch has changed "
        "since --model was fitted; may be repeated",
    )
    parser.add_argument(
        "--explain", action="store_true", help="name each flagged row's unusual cells, and say why"
    )
    fit.add_threshold_arguments(parser)
    fit.add_detector_argument(parser)
    add_choosing_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from outselect_py.detectors.threshold import given_threshold
    from outselect_py.tables import check_output, write_batches

    inputs = list(filter(None, [args.file, args.answers, args.model]))
    check_output(args.output, inputs=inputs)
    detector, batches, scores, changes = (_with_model if args.model else _with_fit)(args)
    threshold, method = detector.threshold_, detector.threshold_method_
    if args.contamination is not None:
        threshold, method = given_threshold(scores, args.contamination)

    frames = _scored_frames(batches(), scores, threshold, detector, args)
    write_batches(frames, args.output, inputs=inputs)
    fit.describe(detector)
    n_flagged = int((scores > threshold).sum())
    print(f"Flagged {n_flagged:,} of {len(scores):,} rows. Threshold: {method}.")
    for sentence in () if args.model else detector.groups_:
        print(sentence)
    if changes:
        print("The batch has changed:", *(f"  - {reason}." for reason in changes), sep="\n")
    print(f"Wrote {args.output}")
    happened = {"flags": n_flagged, "change": changes}
    return max((STATUS[event] for event in args.fail_on if happened[event]), default=0)


def _with_fit(
    args: argparse.Namespace,
) -> tuple["TableDetector", BatchReader, "np.ndarray", list[str]]:
    import numpy as np

    if "change" in args.fail_on:
        raise ValueError("--fail-on change compares FILE with a fitted table, so it needs --model.")
    learning, detector = fit.fitted(args)
    file = learning.file
    if len(file.sample.frame) == file.n_rows:
        return detector, file.batches, detector.decision_scores_, []
    batches = _with_progress(file.batches(), "scoring", file.n_rows)
    scores = np.concatenate([detector.decision_function(batch.features) for batch in batches])
    return detector, lambda: _with_progress(file.batches(), "writing", file.n_rows), scores, []


def _with_model(
    args: argparse.Namespace,
) -> tuple["TableDetector", BatchReader, "np.ndarray", list[str]]:
    from outselect_py.detectors import load_detector
    from outselect_py.tables import read_batches
    from outselect_py.tables.options import ReadOptions
    from outselect_py.tables.parts import FileParts
    from outselect_py.tables.typed_frames import with_kinds

    refuse_steering(args)
    detector, options = load_detector(args.model), reading_options(args)
    first, *more = islice(read_batches(args.file, **options), 2)
    kinds = detector._fitted.encoder.spellings(first, ReadOptions(**options))

    def batches(activity: str, n_rows: int | None = None) -> Iterator[Loaded]:
        # Typing the columns again only to write the cells as they were would be wasted.
        is_typed = activity == "scoring" or args.explain
        frames = read_batches(args.file, **options) if more else iter([first])
        loaded = (Loaded(f, with_kinds(f, kinds) if is_typed else f, None) for f in frames)
        return _with_progress(loaded, activity, n_rows) if more else loaded

    parts = FileParts(0, lambda: (batch.features for batch in batches("scoring")))
    scores, changes = detector._compare(parts)
    return detector, lambda: batches("writing", len(scores)), scores, [c.reason for c in changes]


def _with_progress(
    batches: Iterator[Loaded], activity: str, n_rows: int | None
) -> Iterator[Loaded]:
    from tqdm import tqdm

    with tqdm(desc=activity, total=n_rows, unit="row", unit_scale=True, mininterval=1) as bar:
        for batch in batches:
            yield batch
            bar.update(len(batch.frame))


def _scored_frames(
    batches: Iterator[Loaded],
    scores: "np.ndarray",
    threshold: float,
    detector: "TableDetector",
    args: argparse.Namespace,
) -> Iterator["pd.DataFrame"]:
    import numpy as np
    import pandas as pd

    from outselect_py.tables import with_exact_numbers

    ordered, start = np.sort(scores), 0
    for batch in batches:
        is_first = start == 0
        part = scores[start : (start := start + len(batch.frame))]
        is_flagged = part > threshold
        added = pd.DataFrame(
            {
                "score": part,
                "rank": 1 + len(ordered) - np.searchsorted(ordered, part, "right"),
                "flag": is_flagged.astype(np.int8),
            }
        )
        if detector.clean:
            added["p_value"] = detector._fitted.p_values(part)  # type: ignore[attr-defined]
        if args.explain:
            added = added.join(_explained(detector, batch.features, np.flatnonzero(is_flagged)))
        cells = batch.frame.reset_index(drop=True)
        if args.output.suffix.lower() not in (".csv", ".tsv"):
            cells = with_exact_numbers(cells) if len(cells) == len(scores) else cells
        renamed = _free_names(cells.columns, added.columns)
        for old, new in renamed.items() if is_first else ():
            print(f"The input's column {old!r} is written as {new!r}.", file=sys.stderr)
        yield pd.concat([cells.rename(columns=renamed), added], axis=1)


def _explained(
    detector: "TableDetector", features: "pd.DataFrame", rows: "np.ndarray"
) -> "pd.DataFrame":
    import pandas as pd

    found = detector.explain_rows(features.iloc[rows])
    text = {
        "unusual_columns": [", ".join(cell.column for cell in cells) for cells in found],
        "outlier_reason": [". ".join(cell.reason for cell in cells) for cells in found],
    }
    return pd.DataFrame(text, rows, dtype="string")


def _free_names(existing: "pd.Index", added: "pd.Index") -> dict[str, str]:
    """New names for the input's columns that the added ones would hide."""
    renamed = {}
    for name in added.intersection(existing):
        renamed[name] = f"input_{name}"
        while renamed[name] in existing:
            renamed[name] = f"input_{renamed[name]}"
    return renamed
