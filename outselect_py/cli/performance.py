"""Measure detectors on labelled tables, one row per table and candidate."""

import argparse

from outselect_py.cli.options import (
    add_clean_argument,
    add_output_argument,
    imported,
    running_options,
)
from outselect_py.cli.studies import (
    add_detector_arguments,
    add_study_arguments,
    require_some_result,
    sources_for_output,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_arguments(parser)
    add_output_argument(parser, "the file to write: .csv, .tsv, .parquet or .rds")
    add_detector_arguments(parser, "every single detector")
    add_clean_argument(parser, "fit on half of the normal rows, and score the other rows")


def run(args: argparse.Namespace) -> int:
    from outselect_py.research import performance_table, save_results

    if args.label is None:
        raise ValueError("Performance needs labels. Name their column with --label.")
    table = performance_table(
        sources_for_output(args),
        args.candidates,
        clean=args.clean,
        metrics=imported(args.add_metric),
        seeds=args.seeds,
        **running_options(args),
    )
    require_some_result(table["roc_auc"], table.attrs["failures"])
    save_results(table, args.output)
    print(f"Wrote {table['roc_auc'].count()} of {len(table)} measurements to {args.output}")
    return int(bool(table.attrs["failures"]))
