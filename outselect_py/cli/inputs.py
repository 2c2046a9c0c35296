"""The arguments that name a table, shared by every command that reads one."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

_READING_OPTIONS = (
    "encoding",
    "delimiter",
    "decimal",
    "date_order",
    "header",
    "skip_rows",
    "sheet",
)


class Loaded(NamedTuple):
    frame: "pd.DataFrame"
    """Every column, with the cells as the file has them."""
    features: "pd.DataFrame"
    """Typed columns, without those of --label and --ignore."""
    labels: "pd.Series | None"


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        type=Path,
        help="a table: CSV, TSV, Parquet, Excel, ARFF, NPY, NPZ, MAT, RDS or RDA",
    )
    add_reading_arguments(parser)


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    """Everything but FILE, for a command that takes several."""
    parser.add_argument("--label", metavar="COLUMN", help="the column of known labels")
    parser.add_argument(
        "--ignore",
        metavar="COLUMN",
        action="append",
        default=[],
        help="a column to leave out; repeat it, or separate names with commas",
    )
    group = parser.add_argument_group("reading the file (rarely needed)")
    group.add_argument("--encoding", help="such as cp1252 or utf-16 (default: UTF-8)")
    group.add_argument(
        "--delimiter",
        metavar="CHAR",
        type=lambda text: "\t" if text in ("tab", r"\t") else text,
        help="the character between cells, or 'tab'",
    )
    group.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="'.' or ','")
    group.add_argument(
        "--date-order", choices=("day-first", "month-first"), help="how to read 01/02/2024"
    )
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first row names the columns",
    )
    group.add_argument("--skip-rows", type=int, metavar="N", help="lines above the table")
    group.add_argument("--sheet", metavar="NAME", help="the sheet, array or R object to read")


def load(args: argparse.Namespace, path: Path | None = None) -> Loaded:
    """Read `path`, or else FILE, as the arguments say."""
    from outselect_py.tables import read_cells

    return split_columns(read_cells(path or args.file, **_reading_options(args)), args)


def split_columns(frame: "pd.DataFrame", args: argparse.Namespace) -> Loaded:
    """Apply --label and --ignore to a file's cells."""
    from outselect_py.tables.frames import column_names, drop_columns, find_columns
    from outselect_py.tables.reading import type_columns

    names = column_names(frame)
    ignored = [
        name for given in args.ignore for name in ([given] if given in names else given.split(","))
    ]
    label = [] if args.label is None else find_columns(frame, args.label)
    named = frame.set_axis(names, axis=1)
    features = drop_columns(named, label + find_columns(frame, ignored))
    labels = type_columns(named.iloc[:, label[:1]]).iloc[:, 0] if label else None
    return Loaded(frame, type_columns(features, **_reading_options(args)), labels)


def _reading_options(args: argparse.Namespace) -> dict[str, Any]:
    given = {name: getattr(args, name) for name in _READING_OPTIONS}
    return {name: value for name, value in given.items() if value is not None}
