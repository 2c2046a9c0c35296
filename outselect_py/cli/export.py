"""Write a study as an ASlib scenario, or as MATILDA's instance-space metadata."""

import argparse

from outselect_py.cli.options import add_output_argument
from outselect_py.cli.studies import add_results_arguments, read_results, result_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("format", choices=("aslib", "matilda"))
    add_results_arguments(parser)
    add_output_argument(parser, "a folder for aslib, or metadata.csv for matilda")


def run(args: argparse.Namespace) -> None:
    from outselect_py.research import export_aslib, export_matilda
    from outselect_py.tables import check_destination

    if args.format == "matilda":
        check_destination(args.output, inputs=result_files(args))
    export = export_aslib if args.format == "aslib" else export_matilda
    export(read_results(args), args.output, metric=args.metric)
    print(f"Wrote {args.output}")
