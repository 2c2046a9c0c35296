"""Choose a detector for a table, fit it, and save it to score new rows with."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from outselect_py.cli.choosing import (
    LearningSet,
    add_choosing_arguments,
    read_learning_set,
    recommend,
)
from outselect_py.cli.inputs import add_table_arguments
from outselect_py.cli.options import add_output_argument

if TYPE_CHECKING:
    from outselect_py.detectors import TableDetector


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)
    add_output_argument(parser, "the model to write, for `score --model`", "OUT.npz")
    add_threshold_arguments(parser)
    add_detector_argument(parser)
    add_choosing_arguments(parser)


def add_threshold_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--contamination",
        type=float,
        metavar="SHARE",
        help="the share of rows to flag, such as 0.02 (default: those with evidence against them)",
    )
    parser.add_argument(
        "--false-alarm-rate",
        type=float,
        metavar="SHARE",
        help="with --clean, the share of normal new rows to flag (default: 0.01)",
    )


def add_detector_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--detector", metavar="NAME", help="use this candidate, not the pick")


def run(args: argparse.Namespace) -> None:
    check_model_path(args.output, filter(None, [args.file, args.answers, args.selector]))
    learning, detector = fitted(args)
    detector.save(args.output)
    describe(detector)
    print(f"Fitted on {learning.file.n_rows:,} rows. Threshold: {detector.threshold_method_}.")
    print(f"Wrote {args.output}")


def fitted(args: argparse.Namespace) -> tuple[LearningSet, "TableDetector"]:
    from outselect_py.detectors.threshold import check_rates
    from outselect_py.tables.parts import FileParts

    check_rates(args.contamination, args.false_alarm_rate, args.clean)
    learning = read_learning_set(args)
    rates = {"contamination": args.contamination, "false_alarm_rate": args.false_alarm_rate}
    detector, file = recommend(learning, args).build(args.detector, **rates), learning.file
    if args.clean and len(file.sample.frame) < file.n_rows:  # all of a history counts
        parts = FileParts(file.n_rows, lambda: (batch.features for batch in file.batches()))
        return learning, detector.fit(parts)
    return learning, detector.fit(learning.table)


def describe(detector: "TableDetector") -> None:
    from outselect_py.recommendation import format_notes

    print(f"Detector: {detector.name_}")
    if detector.notes_:
        print(f"Input:\n{format_notes(detector.notes_)}")


def check_model_path(path: Path, inputs: Iterable[Path]) -> None:
    from outselect_py.tables import check_destination

    # This also spares a table that was named by mistake.
    if path.suffix.lower() != ".npz":
        raise ValueError(f"Cannot write a model to {path}. End its name with .npz.")
    check_destination(path.expanduser(), inputs=inputs)
