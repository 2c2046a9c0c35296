"""The arguments that name a table, shared by every command that reads one."""

import argparse
from collections.abc import Callable, Iterator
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


class StreamedFile(NamedTuple):
    n_rows: int
    sample: Loaded
    """Rows drawn evenly from the whole file, indexed by their positions in it."""
    batches: Callable[[], Iterator[Loaded]]
    """Each call starts another pass over all the rows, in order."""


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        type=Path,
        help="a table: CSV, TSV, JSON Lines, Parquet, Excel, ARFF, NPY, NPZ, MAT, RDS or RDA",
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

    cells = read_cells(path or args.file, **reading_options(args))
    return _splitter(cells, args)(cells)


def stream(
    args: argparse.Namespace, sample_rows: int, random_state: int = 0
) -> StreamedFile | None:
    """FILE in batches, if it is a Parquet file of more than `sample_rows` rows. Else use `load`."""
    from outselect_py.tables.reading import is_parquet

    if not (is_parquet(args.file) and args.file.is_file()):
        return None
    from outselect_py.tables.parquet import ParquetBatches

    file = ParquetBatches(args.file)
    if file.n_rows <= sample_rows:
        return None
    sample = file.sample(sample_rows, random_state)
    split = _splitter(sample, args)
    return StreamedFile(file.n_rows, split(sample), lambda: map(split, file))


def _splitter(
    example: "pd.DataFrame", args: argparse.Namespace
) -> Callable[["pd.DataFrame"], Loaded]:
    """A function that applies --label and --ignore, and types cells as those of `example` ask."""
    from outselect_py.tables.frames import (
        column_names,
        drop_columns,
        find_columns,
        find_listed_columns,
    )
    from outselect_py.tables.options import SAVED_INDEX, ReadOptions
    from outselect_py.tables.typed_frames import text_kinds, with_exact_numbers, with_kinds

    names = column_names(example)
    label = [] if args.label is None else find_columns(example, args.label)
    left_out = label + find_listed_columns(
        example, args.ignore + example.attrs.get(SAVED_INDEX, [])
    )

    def features_of(cells: "pd.DataFrame") -> "pd.DataFrame":
        return drop_columns(cells.set_axis(names, axis=1), left_out)

    kinds = text_kinds(features_of(example), ReadOptions(**reading_options(args)), [])

    def split(cells: "pd.DataFrame") -> Loaded:
        labels = with_exact_numbers(cells.iloc[:, label[:1]]).iloc[:, 0] if label else None
        return Loaded(cells, with_kinds(features_of(cells), kinds), labels)

    return split


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    given = {name: getattr(args, name) for name in _READING_OPTIONS}
    return {name: value for name, value in given.items() if value is not None}
