"""What the commands that work through many tables share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from outselect_py.cli.inputs import add_reading_arguments, reading_options
from outselect_py.cli.options import add_register_argument, add_running_arguments

if TYPE_CHECKING:
    from outselect_py.research.sources import Source


def add_study_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILE", nargs="+", type=Path, help="tables or folders")
    add_reading_arguments(parser)
    add_running_arguments(parser)


def add_candidate_arguments(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--candidates",
        metavar="NAME",
        action="append",
        help=f"such as 'KNN(k=3%%) on robust'; may be repeated (default: {default})",
    )
    add_register_argument(parser)


def read_sources(args: argparse.Namespace) -> list["Source"]:
    from outselect_py.research.sources import as_sources

    ignored = [name for given in args.ignore for name in given.split(",")]
    return as_sources(args.files, args.label, ignore=ignored, read_options=reading_options(args))


def sources_for_output(args: argparse.Namespace) -> list["Source"]:
    """The tables, once it is clear that the output can be written and is none of them."""
    from outselect_py.tables import check_output

    sources = read_sources(args)
    check_output(args.output, inputs=[source.data for source in sources])
    return sources
