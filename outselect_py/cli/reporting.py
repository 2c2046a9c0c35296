"""The page that `outselect recommend --report` writes."""

import argparse
from typing import TYPE_CHECKING

from outselect_py.cli.choosing import LearningSet
from outselect_py.cli.inputs import reading_options

if TYPE_CHECKING:
    from outselect_py.recommendation import Recommendation


def check_report(args: argparse.Namespace) -> None:
    from outselect_py.report import check_page_path

    check_page_path(args.report, filter(None, [args.file, args.selector, args.answers]))


def write_report(
    recommendation: "Recommendation", learning: LearningSet, args: argparse.Namespace
) -> None:
    from outselect_py.report import Origin, render_report, write_page
    from outselect_py.report.origin import locate_rows
    from outselect_py.tables.frames import column_names
    from outselect_py.tables.options import SAVED_INDEX

    # Unlike `learning.features`, these rows keep their positions in the file.
    cells, features, _ = learning.file.sample
    left_out = cells.set_axis(column_names(cells), axis=1).drop(columns=features.columns)

    def located(examples: object) -> list[int] | None:
        batches = (batch.features for batch in learning.file.batches())
        return None if examples is None else locate_rows(examples, batches)

    origin = Origin(
        file=str(args.file.expanduser()),
        read_options=reading_options(args),
        left_out=left_out,
        saved_index=cells.attrs.get(SAVED_INDEX, []),
        n_rows=learning.file.n_rows,
        known_rows=located(recommendation.examples),
        harmless_rows=located(recommendation.inlier_examples),
        arguments=_score_arguments(args),
    )
    page = render_report(recommendation.verdict, features, recommendation.build(), origin=origin)
    write_page(page, args.report)


def _score_arguments(args: argparse.Namespace) -> list[str]:
    options = reading_options(args)
    header = {None: [], True: ["--header"], False: ["--no-header"]}[options.pop("header", None)]
    pairs = [
        ("label", args.label),
        ("known-outliers", args.known_outliers),
        ("known-inliers", args.known_inliers),
        ("answers", args.answers),
        *(("ignore", name) for name in args.ignore),
        *(("register", path) for path in args.register),
        *((key.replace("_", "-"), value) for key, value in options.items()),
    ]
    return [f"--{key}={value}" for key, value in pairs if value is not None] + header
