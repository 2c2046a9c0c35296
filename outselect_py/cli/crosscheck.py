"""Compare our meta-features with those of the original R package."""

import argparse
from pathlib import Path

from outselect_py.cli.inputs import add_table_arguments, load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)
    parser.add_argument(
        "--all", action="store_true", help="list every feature, not only those that differ"
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        type=Path,
        help="write both values and the status of every feature to .csv, .tsv, .parquet or .rds",
    )
    parser.epilog = "Needs --label, R, rpy2 and the original. Exits with 1 if a feature differs."


def run(args: argparse.Namespace) -> int:
    if args.label is None:
        raise ValueError(
            "The original outselect needs to know the outliers. Name their column with --label."
        )
    from outselect_py.r import crosscheck
    from outselect_py.tables import check_output, write_table

    if args.output:
        check_output(args.output, inputs=[args.file])
    table = load(args)
    # Labels passed apart would take with them any column that happens to equal them.
    result = crosscheck(table.features.assign(outlier=table.labels), "outlier")
    print(result.report(every_feature=args.all))
    if args.output:
        features = result.features.reset_index()
        write_table(features, args.output, inputs=[args.file], metadata=result.versions)
    return 0 if result.passed else 1
