"""CSV, TSV and their relatives, read as text cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from outselect_py.tables.errors import TableError, counted
from outselect_py.tables.frames import numbered_names
from outselect_py.tables.layout import (
    HEAD_ROWS,
    build_frame,
    find_layout,
    is_blank,
    is_caption,
    is_value,
    rows_to_cells,
)
from outselect_py.tables.limits import require_within_limits
from outselect_py.tables.options import DECIMAL_HINT, ReadOptions

# In order of preference: a comma is the likeliest to be part of a cell.
_DELIMITERS = ("\t", ";", "|", ",")
_FEWEST_HEAD_LINES, _HEAD_CHARACTERS = 12, 200_000
_BLOCK_BYTES = 1 << 24
_DECIMAL_COMMA = re.compile(r'\s*"?[-+]?[\d.]+,\d+"?\s*')


@dataclass(frozen=True)
class _Body:
    """The lines of a file below its header."""

    path: Path
    encoding: str
    first_line: int
    delimiter: str = ","
    width: int = 1

    def lines(self) -> Iterator[str]:
        with io.TextIOWrapper(pa.input_stream(self.path), self.encoding, newline="") as stream:
            for line in islice(stream, self.first_line, None):
                yield line.removeprefix("\ufeff")


def read_delimited(path: Path, options: ReadOptions) -> pd.DataFrame:
    try:
        return _read(_Body(path, options.encoding, options.skip_rows), options)
    except UnicodeError as error:
        raise TableError(
            f"It is not text in the encoding {options.encoding}. Save it as UTF-8, or name its "
            "encoding: --encoding cp1252 for a Windows CSV file, utf-16 for 'Unicode text'."
        ) from error
    except csv.Error as error:
        raise TableError(f"A cell is too long ({error}). Look for an unclosed quote.") from error


def _read(whole: _Body, options: ReadOptions) -> pd.DataFrame:
    lines = _head_lines(whole.lines())
    if "\0" in "".join(lines[:2]):
        raise UnicodeError
    delimiter = options.delimiter or _find_delimiter(lines)
    numbered = list(_parse(lines, delimiter))
    head = [row for _, row in numbered]
    width = _usual_width(head)[0]
    require_within_limits(0, width)
    layout = find_layout(head, width, options.header)

    above = numbered[layout.first_row - 1][0] if layout.first_row else 0
    body = replace(whole, first_line=whole.first_line + above, delimiter=delimiter, width=width)
    # Arrow's fast reader takes padding literally, even before a quote.
    is_padded = delimiter == " " or any(f'{delimiter} "' in line for line in lines)
    cells = (None if is_padded else _read_regular(body)) or _read_irregular(body)
    _refuse_open_quote(cells, delimiter)
    frame = build_frame(cells, layout.names)
    if delimiter == ";" and any(_DECIMAL_COMMA.fullmatch(cell) for row in head for cell in row):
        frame.attrs[DECIMAL_HINT] = ","
    return frame


def _head_lines(lines: Iterator[str]) -> list[str]:
    head: list[str] = []
    size = 0
    for line in islice(lines, HEAD_ROWS):
        head.append(line)
        size += len(line)
        if size > _HEAD_CHARACTERS and len(head) >= _FEWEST_HEAD_LINES:
            break
    return head


def _parse(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row, after the number of the line on which it ends."""
    if delimiter == " ":
        lines = ("" if line.startswith("#") else line.strip() for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, row) for row in reader)


def _usual_width(rows: Iterable[list[str]]) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it."""
    tabular = (row for row in rows if not is_blank(row) and not is_caption(row))
    widths = Counter(map(len, tabular))
    return max(widths.items(), key=lambda item: item[::-1], default=(1, 0))


def _find_delimiter(lines: list[str]) -> str:
    filled = [line for line in lines if line.strip()]
    present = [mark for mark in _DELIMITERS if any(mark in line for line in lines)]
    rows = {mark: [row for _, row in _parse(lines, mark) if row] for mark in present}
    fits = {mark: _usual_width(rows[mark]) for mark in present}
    splitting = [m for m in present if fits[m][0] > 1 and fits[m][1] > len(filled) / 10]
    if splitting == [","] and _is_one_comma_column(filled):
        return ";"
    if splitting:
        return max(splitting, key=lambda m: (fits[m][1], any(map(is_value, rows[m][-1]))))
    spaced = [line.split() for line in filled[1:]]
    is_aligned = all(len(words) > 1 and sum(map(is_value, words)) > 1 for words in spaced[-5:])
    return " " if spaced and is_aligned and not re.search(r"\d:\d", filled[-1]) else ","


def _is_one_comma_column(lines: list[str]) -> bool:
    """Whether a header of one name stands over numbers with decimal commas."""
    with_commas = [line for line in lines[1:] if "," in line]
    return "," not in lines[0] and all(map(_DECIMAL_COMMA.fullmatch, with_commas))


def _read_regular(body: _Body) -> pa.Table | None:
    """Read at full speed, or return None unless every row has one cell per column."""
    names = numbered_names(body.width)
    try:
        return pyarrow.csv.read_csv(
            body.path,
            pyarrow.csv.ReadOptions(
                column_names=names,
                skip_rows=body.first_line,
                encoding=body.encoding,
                block_size=_BLOCK_BYTES,
            ),
            pyarrow.csv.ParseOptions(delimiter=body.delimiter, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None


def _read_irregular(body: _Body) -> pa.Table:
    def rows() -> Iterator[list[str]]:
        for line, row in _parse(body.lines(), body.delimiter):
            if len(row) >= body.width and is_blank(row[body.width :]):
                yield row[: body.width]
            elif not is_blank(row) and not is_caption(row):
                raise TableError(
                    f"Line {body.first_line + line:,} has {counted(len(row), 'cell')} where the "
                    f"other lines have {body.width}, split at {body.delimiter!r}. Give each row "
                    "one cell per column, and quote cells that hold the delimiter."
                )

    return rows_to_cells(rows(), body.width)


def _refuse_open_quote(cells: pa.Table, delimiter: str) -> None:
    # A quote that never closes swallows the rest of the file into one last cell.
    last = cells.column(cells.num_columns - 1)[-1].as_py() if cells.num_rows else None
    opening, *swallowed = (last or " ").splitlines()
    if swallowed and all(line.count(delimiter) == cells.num_columns - 1 for line in swallowed):
        raise TableError(
            f"A quote before {opening[:40]!r} in row {cells.num_rows:,} never "
            "closes, so the rows after it would be lost. Close or remove it."
        )
