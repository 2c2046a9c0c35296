"""CSV, TSV and their relatives, read as text cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, tee
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from outselect_py.tables.errors import TableError
from outselect_py.tables.header import HEAD_ROWS, Line, Row, is_blank, is_caption, is_value
from outselect_py.tables.layout import Layout
from outselect_py.tables.limits import gather_within_limits
from outselect_py.tables.lines import read_lines, text_schema
from outselect_py.tables.options import DECIMAL_HINT, ReadOptions

# In order of preference: a comma is the likeliest to be part of a cell.
_DELIMITERS = ("\t", ";", "|", ",")
_FEWEST_HEAD_LINES, _HEAD_CHARACTERS = 12, 200_000
_BLOCK_BYTES = 1 << 24
_DECIMAL_COMMA = re.compile(r'\s*"?[-+]?[\d.]+,\d+"?\s*')

# The csv module has one limit for the whole process, of 131,072 characters at first.
csv.field_size_limit(2**31 - 1)


def read_delimited(path: Path, options: ReadOptions) -> pd.DataFrame:
    first = options.skip_rows + 1
    lines = list(islice(read_lines(path, options.encoding, first), HEAD_ROWS))
    if sum(map(len, lines[:_FEWEST_HEAD_LINES])) > _HEAD_CHARACTERS:
        del lines[_FEWEST_HEAD_LINES:]
    delimiter = options.delimiter or _find_delimiter(lines)
    head = list(_parse(lines, delimiter, first, is_sample=True))
    layout = Layout(head, _usual_width(head)[0], options.header, "Line")

    # Arrow's fast reader takes padding literally, even before a quote.
    is_padded = delimiter == " " or any(f'{delimiter} "' in line for line in lines)
    cells = None if is_padded else _read_tidy(path, options.encoding, delimiter, layout)
    if cells is None:
        body = read_lines(path, options.encoding, layout.first_line)
        cells = layout.cells_of(_parse(body, delimiter, layout.first_line))
    frame = layout.frame_of(cells)
    if delimiter == ";" and any(_DECIMAL_COMMA.fullmatch(cell) for _, row in head for cell in row):
        frame.attrs[DECIMAL_HINT] = ","
    return frame


def _read_tidy(path: Path, encoding: str, delimiter: str, layout: Layout) -> pa.Table | None:
    """Read at full speed, or return None if any line needs a closer look."""
    schema, above = text_schema(layout.width), layout.first_line - 1
    source = pyarrow.csv.ReadOptions(
        column_names=schema.names, skip_rows=above, encoding=encoding, block_size=_BLOCK_BYTES
    )
    syntax = pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True)
    as_text = pyarrow.csv.ConvertOptions(
        column_types=schema, null_values=[""], strings_can_be_null=True
    )
    with suppress(pa.ArrowInvalid, UnicodeError):
        cells = gather_within_limits(pyarrow.csv.open_csv(path, source, syntax, as_text), schema)
        parts = (part for column in cells.columns for part in column.chunks)
        broken = (
            part for part in parts if any(map(bytes(part.buffers()[2]).__contains__, b"\r\n"))
        )
        counts = (pc.max(pc.count_substring(part, delimiter)).as_py() for part in broken)
        if all(count < layout.width - 1 for count in counts) and layout.is_all_data(cells):
            return cells
    return None


def _parse(
    lines: Iterable[str], delimiter: str, first: int = 1, *, is_sample: bool = False
) -> Iterator[Line]:
    """Each row, after the number of the line on which it begins."""
    if delimiter == " ":
        lines = (line.strip() for line in lines)
    parsed, raw = tee(lines)
    reader = csv.reader(parsed, delimiter=delimiter, skipinitialspace=True)
    number = first
    for row in reader:
        span = list(islice(raw, first + reader.line_num - number))
        if delimiter == " " and span[0].startswith("#"):
            yield from enumerate(([line] for line in span), number)
        elif len(span) == 1 or not _swallows_rows(row, span, delimiter):
            yield number, row
        elif is_sample or '"' in map(str.strip, span[0].split(delimiter)):  # a ditto mark
            yield from enumerate(csv.reader(span, reader.dialect, quoting=csv.QUOTE_NONE), number)
        else:
            raise TableError(
                f"A quote in line {number:,} never closes on that line, so the rows after it would "
                "be lost. Close or remove it. If they are one cell, save the table as Parquet."
            )
        number += len(span)


def _swallows_rows(row: Row, span: list[str], delimiter: str) -> bool:
    """Whether the quote that joins these lines is never closed, or most look like rows."""
    unpadded = (re.sub('" +', '"', line) for line in span) if delimiter != " " else span
    try:
        next(csv.reader(unpadded, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    split = [line.split(delimiter) for line in span if line.strip()]
    measured = [j for j, cell in enumerate(row) if is_value(cell) and delimiter not in cell]
    full = (cells for cells in split if len(cells) == len(split[0]) >= len(row))
    return sum(not measured or any(is_value(c[j]) for j in measured) for c in full) > len(split) / 2


def _usual_width(lines: Iterable[Line]) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it."""
    widths = Counter(len(row) for _, row in lines if not is_blank(row) and not is_caption(row))
    return max(widths.items(), key=lambda item: item[::-1], default=(1, 0))


def _find_delimiter(lines: list[str]) -> str:
    filled = [line for line in lines if line.strip()]
    present = [mark for mark in _DELIMITERS if any(mark in line for line in lines)]
    rows = {mark: list(_parse(filled, mark, is_sample=True)) for mark in present}
    fits = {mark: _usual_width(rows[mark]) for mark in present}
    splitting = [m for m in present if fits[m][0] > 1 and fits[m][1] > len(rows[m]) / 10]
    # A header of one name may stand over numbers with decimal commas.
    if splitting == [","] and all(_DECIMAL_COMMA.fullmatch(s) for s in filled if "," in s):
        return "," if "," in filled[0] else ";"
    if splitting:
        return max(splitting, key=lambda m: (fits[m][1], any(map(is_value, rows[m][-1][1]))))
    is_aligned = all(sum(map(is_value, line.split())) > 1 for line in filled[1:][-5:])
    return " " if filled[1:] and is_aligned and not re.search(r"\d:\d", filled[-1]) else ","
