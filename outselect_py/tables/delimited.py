"""CSV, TSV and their relatives, read as text cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from outselect_py.tables.errors import TableError, counted
from outselect_py.tables.frames import numbered_names
from outselect_py.tables.layout import HEAD_ROWS, build_frame, find_layout, is_blank, is_value
from outselect_py.tables.limits import require_within_limits
from outselect_py.tables.options import ReadOptions

# In order of preference: a comma is the likeliest to be part of a cell.
_DELIMITERS = ("\t", ";", "|", ",")
_HEAD_CHARACTERS = 2_000_000


def read_delimited(path: Path, options: ReadOptions) -> pd.DataFrame:
    try:
        with _open_text(path, options) as stream:
            lines = _head_lines(stream)
        if not "".join(lines).strip():
            raise TableError("The file is empty. Give a header line and one line per row.")
        if "\0" in lines[0]:
            raise UnicodeError
        delimiter = options.delimiter or _find_delimiter(lines)
        head = list(_parse(lines, delimiter))
        width = _usual_width(head)[0]
        require_within_limits(0, width)
        layout = find_layout(head, width, options.header)
        cells = _read_cells(path, options, delimiter, width, head[: layout.first_row])
    except UnicodeError as error:
        raise TableError(
            f"The file's encoding is not {options.encoding}. Save it as UTF-8, or name the encoding:"
            " --encoding cp1252 for a Windows CSV file, --encoding utf-16 for 'Unicode text'."
        ) from error
    return build_frame(cells, layout.names)


def _open_text(path: Path, options: ReadOptions) -> io.TextIOWrapper:
    stream = io.TextIOWrapper(pa.input_stream(path), encoding=options.encoding, newline="")
    for _ in range(options.skip_rows):
        stream.readline()
    return stream


def _head_lines(stream: io.TextIOWrapper) -> list[str]:
    lines = list(islice(stream, 20))
    return lines + stream.readlines(_HEAD_CHARACTERS // 20)[:HEAD_ROWS]


def _parse(lines: Iterator[str] | list[str], delimiter: str) -> Iterator[list[str]]:
    source = (line.strip() for line in lines) if delimiter == " " else lines
    return csv.reader(source, delimiter=delimiter, skipinitialspace=True)


def _usual_width(rows: list[list[str]]) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it."""
    widths = Counter(len(row) for row in rows if not is_blank(row))
    return max(widths.items(), key=lambda item: item[::-1], default=(1, 0))


def _find_delimiter(lines: list[str]) -> str:
    fits = {mark: _usual_width(list(_parse(lines, mark))) for mark in _DELIMITERS}
    splitting = [mark for mark in _DELIMITERS if fits[mark][0] > 1]
    if not splitting:
        words = [word for line in lines[1:] for word in line.split()]
        return " " if sum(map(is_value, words)) > 1.5 * len(lines) else ","
    return max(splitting, key=lambda mark: fits[mark][1])


def _read_cells(
    path: Path, options: ReadOptions, delimiter: str, width: int, before: list[list[str]]
) -> pa.Table:
    with _open_text(path, options) as stream:
        rows = [r for r in islice(_parse(stream, delimiter), len(before), None) if r]
    columns = list(zip(*rows, strict=True))
    return pa.table(
        [pa.array([c or None for c in col], pa.string()) for col in columns], numbered_names(width)
    )
