"""Compute outselect's meta-features, one row per table."""

import argparse

from outselect_py.cli.options import (
    add_function_argument,
    add_output_argument,
    imported,
    running_options,
)
from outselect_py.cli.studies import add_study_arguments, require_some_result, sources_for_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_arguments(parser)
    add_output_argument(parser, "the file to write: .csv, .tsv, .parquet or .rds")
    parser.add_argument("--definition", choices=("documented", "r"), default="documented")
    parser.add_argument(
        "--coreset",
        type=_coreset,
        default="auto",
        metavar="SIZE",
        help="auto (the default), yes, no, or a number of observers",
    )
    parser.add_argument(
        "--groups", type=lambda text: text.split(","), help="such as simple,kde (default: all)"
    )
    parser.add_argument("--scaling", choices=("min_max", "median_iqr"), help="only this one")
    add_function_argument(parser, "--feature", "a function of the table, as an array of floats")
    parser.add_argument("--timings", action="store_true", help="add the seconds per group")
    parser.add_argument(
        "--original-layout",
        action="store_true",
        help="write the R package's 346 columns and nothing else, to an .rds file",
    )


def run(args: argparse.Namespace) -> int:
    from outselect_py.research import feature_table, save_results

    if args.original_layout and (args.output.suffix.lower() != ".rds" or args.label is None):
        raise ValueError("--original-layout needs --label, and an output that ends in .rds.")
    table = feature_table(
        sources_for_output(args),
        definition=args.definition,
        coreset=args.coreset,
        groups=args.groups,
        scaling=args.scaling,
        features=imported(args.feature),
        timings=args.timings,
        **running_options(args),
    )
    require_some_result(table, table.attrs["errors"])
    if args.original_layout:
        from outselect_py.r import export_rds

        export_rds(table, args.output)
    else:
        save_results(table, args.output)
    for name, notes in table.attrs["notes"].items():
        print(*(f"{name}: {note}" for note in notes), sep="\n")
    print(f"Wrote {table.shape[1]} features of {len(table)} tables to {args.output}")
    return int(bool(table.attrs["errors"]))


def _coreset(text: str) -> str | bool | int:
    words: dict[str, str | bool] = {"auto": "auto", "yes": True, "no": False}
    return words[text] if text in words else int(text)
