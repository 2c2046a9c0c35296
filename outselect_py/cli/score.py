"""Score every row of a table, and write it with score, rank and flag."""

import argparse
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from outselect_py.cli.choosing import add_choosing_arguments, read_subject, recommend
from outselect_py.cli.inputs import Loaded, Stream, add_table_arguments
from outselect_py.cli.options import add_output_argument

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from outselect_py.detectors import TableDetector


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)
    add_output_argument(parser, "the file to write: .csv, .tsv, .parquet or .rds")
    parser.add_argument(
        "--contamination",
        type=float,
        metavar="SHARE",
        help="the share of rows to flag, such as 0.02 (default: those with evidence against them)",
    )
    parser.add_argument("--detector", metavar="NAME", help="use this candidate, not the pick")
    parser.add_argument(
        "--explain", action="store_true", help="name each flagged row's unusual cells, and say why"
    )
    add_choosing_arguments(parser)


def run(args: argparse.Namespace) -> None:
    import numpy as np

    from outselect_py.detectors.threshold import check_contamination, given_threshold
    from outselect_py.recommendation import format_notes
    from outselect_py.tables import check_output, write_batches

    check_output(args.output, inputs=[args.file])
    check_contamination(args.contamination)
    subject = read_subject(args)
    detector = recommend(subject, args).build(args.detector, contamination=args.contamination)
    detector.fit(subject.table)
    file, is_whole = subject.file, len(subject.file.sample.frame) == subject.file.n_rows
    if is_whole:
        scores = detector.decision_scores_
    else:
        batches = _with_progress(file, "scoring")
        scores = np.concatenate([detector.decision_function(b.features) for b in batches])
    threshold, method = detector.threshold_, detector.threshold_method_
    if args.contamination is not None:
        threshold, method = given_threshold(scores, args.contamination)

    batches = file.batches() if is_whole else _with_progress(file, "writing")
    frames = _scored_frames(batches, scores, threshold, detector, args)
    write_batches(frames, args.output, inputs=[args.file])
    print(f"Detector: {detector.name_}")
    if detector.notes_:
        print(f"Input:\n{format_notes(detector.notes_)}")
    print(f"Flagged {(scores > threshold).sum():,} of {len(scores):,} rows. Threshold: {method}.")
    for sentence in detector.groups_:
        print(sentence)
    print(f"Wrote {args.output}")


def _with_progress(file: Stream, activity: str) -> Iterator[Loaded]:
    from tqdm import tqdm

    with tqdm(desc=activity, total=file.n_rows, unit="row", unit_scale=True, mininterval=1) as bar:
        for batch in file.batches():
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
