"""What the commands that work through many tables share."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from outselect_py.cli.inputs import add_reading_arguments, reading_options
from outselect_py.cli.options import (
    add_candidates_argument,
    add_function_argument,
    add_register_argument,
    add_running_arguments,
)

if TYPE_CHECKING:
    import pandas as pd

    from outselect_py.research import MetaDataset
    from outselect_py.research.sources import Source


def add_study_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILE", nargs="+", type=Path, help="tables or folders")
    add_reading_arguments(parser)
    add_running_arguments(parser)


def add_detector_arguments(parser: argparse.ArgumentParser, default: str) -> None:
    add_candidates_argument(parser, f"such as 'KNN(k=3%%) on robust' (default: {default})")
    add_register_argument(parser)
    add_function_argument(parser, "--add-metric", "a function of the labels and the scores")
    parser.add_argument(
        "--seeds", type=int, default=1, metavar="N", help="repeat with N seeds, from --seed on"
    )


def add_families_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--families",
        type=Path,
        metavar="FILE",
        help="a table with the columns table and family, for tables that share their data",
    )


def add_results_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        nargs="?",
        type=Path,
        metavar="DATA",
        help="a folder from `outselect measure`, or a table of performances from anywhere "
        "(default: the shipped meta-dataset)",
    )
    parser.add_argument(
        "--original",
        action="store_true",
        help="read the R package's published study, from its folder DATA or as it is installed",
    )
    parser.add_argument(
        "--features", type=Path, metavar="FILE", help="a row per table and a column per feature"
    )
    add_families_argument(parser)
    parser.add_argument("--metric", help="the column of performances to use, such as roc_auc")


def read_results(args: argparse.Namespace, clean: bool = False) -> "MetaDataset":
    from outselect_py.research import as_metadataset, load_metadataset, load_original_study

    data = args.data
    if args.original:
        data = load_original_study(data)
    elif data is None or data.is_dir():
        data = load_metadataset(data, clean=clean)
    found = as_metadataset(data, args.features, families=args.families, metric=args.metric)
    return replace(found, clean=True) if clean else found


def result_files(args: argparse.Namespace) -> list[Path]:
    given = [path for path in (args.data, args.features, args.families) if path]
    return given + [file for path in given if path.is_dir() for file in path.glob("*.parquet")]


def read_sources(args: argparse.Namespace) -> list["Source"]:
    from outselect_py.research.sources import as_sources

    return as_sources(
        args.files, args.label, ignore=args.ignore, read_options=reading_options(args)
    )


def sources_for_output(args: argparse.Namespace) -> list["Source"]:
    """The tables, once it is clear that the output can be written and is none of them."""
    from outselect_py.tables import check_output

    sources = read_sources(args)
    if _is_earlier_output(args):
        sources = [source for source in sources if source.data.resolve() != args.output.resolve()]
    check_output(args.output, inputs=[source.data for source in sources])
    return sources


def require_some_result(values: "pd.DataFrame | pd.Series", errors: dict[str, str]) -> None:
    """A slip that fails every table should not replace the output of an earlier run."""
    if errors and values.isna().to_numpy().all():
        raise ValueError("Every table failed, so nothing was written.")


def _is_earlier_output(args: argparse.Namespace) -> bool:
    """Whether the output lies in a folder of tables, and was written by a run like this one."""
    from outselect_py.research.results import has_result_columns
    from outselect_py.tables import read_cells

    in_folder = args.output.resolve().parent in [path.resolve() for path in args.files]
    return in_folder and args.output.is_file() and has_result_columns(read_cells(args.output))
