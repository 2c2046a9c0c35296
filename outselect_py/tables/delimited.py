"""CSV, TSV and their relatives, read as text cells."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, tee
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from outselect_py.tables.errors import TableError
from outselect_py.tables.layout import Layout, Line, is_blank, is_caption, is_value, rows_to_cells
from outselect_py.tables.limits import HEAD_ROWS, require_within_limits
from outselect_py.tables.options import DECIMAL_HINT, ReadOptions

# In order of preference: a comma is the likeliest to be part of a cell.
_DELIMITERS = ("\t", ";", "|", ",")
_WIDE_HEAD_ROWS, _WIDE_HEAD_CHARACTERS, _BLOCK_BYTES = 12, 200_000, 1 << 24
_CAREFUL_ROWS = 20_000
_DECIMAL_COMMA = re.compile(r'\s*"?[-+]?[\d.]+,\d+"?\s*')
csv.field_size_limit(2**31 - 1)  # There is no way to raise it for one reader alone.


def read_delimited(path: Path, options: ReadOptions) -> pd.DataFrame:
    return next(delimited_frames(path, options, math.inf))


def delimited_frames(path: Path, options: ReadOptions, size: float) -> Iterator[pd.DataFrame]:
    """The rows in order, in frames of at least `size` cells."""
    encoding, skipped = options.encoding, options.skip_rows
    lines = list(islice(read_lines(path, encoding, skipped), HEAD_ROWS))
    if "\0" in "".join(lines[:2]):
        raise UnicodeError
    if len("".join(lines[:_WIDE_HEAD_ROWS])) > _WIDE_HEAD_CHARACTERS:
        del lines[_WIDE_HEAD_ROWS:]
    mark = options.delimiter or _find_delimiter(lines)
    head = list(_parse(lines, mark, skipped, len(lines)))
    layout = Layout(head, _usual_width(head)[0], options.header)
    above = layout.body[0][0] - 1 if layout.body else skipped + len(lines)
    # Arrow's fast reader takes padding literally, even before a quote.
    is_fast = mark != " " and not any(f'{mark} "' in line for line in lines)
    has_commas = mark == ";" and any(_DECIMAL_COMMA.fullmatch(c) for _, row in head for c in row)
    hint = {DECIMAL_HINT: ","} if has_commas else {}

    def framed(is_last: bool) -> pd.DataFrame:
        frame = layout.frame(pa.concat_tables(gathered), [], is_last=is_last)
        frame.attrs |= hint
        return frame

    gathered, n_rows = [rows_to_cells(iter([]), layout.width)], 0
    for cells in _blocks(path, encoding, mark, above, layout, is_fast):
        if n_rows * layout.width >= size:
            yield framed(is_last=False)
            gathered, n_rows = [], 0
        require_within_limits(n_rows := n_rows + len(cells), layout.width)
        gathered.append(cells)
    yield framed(is_last=True)


def read_lines(path: Path, encoding: str, skipped: int = 0) -> Iterator[str]:
    with io.TextIOWrapper(pa.input_stream(path), encoding, newline="") as stream:
        yield from (line.removeprefix("\ufeff") for line in islice(stream, skipped, None))


def _blocks(
    path: Path, encoding: str, mark: str, above: int, layout: Layout, is_fast: bool
) -> Iterator[pa.Table]:
    """From Arrow's fast reader for as long as its rows are sure, and then from the careful one."""
    n_given, doubtful = 0, rows_to_cells(iter([]), layout.width)
    source = arrow_csv.ReadOptions(
        column_names=doubtful.column_names, skip_rows=above, encoding=encoding
    )
    source.block_size = _BLOCK_BYTES
    syntax = arrow_csv.ParseOptions(delimiter=mark, newlines_in_values=True)
    text = arrow_csv.ConvertOptions(
        column_types=doubtful.schema, null_values=[""], strings_can_be_null=True
    )
    with suppress(pa.ArrowInvalid):  # some row has too few or too many cells
        for batch in arrow_csv.open_csv(path, source, syntax, text) if is_fast else ():
            cells = pa.concat_tables([doubtful, pa.table(batch)])
            if _could_hide_rows(batch, mark) or not (n_sure := layout.count_sure_rows(cells)):
                break
            yield cells[:n_sure]
            n_given, doubtful = n_given + n_sure, cells[n_sure:]
        else:
            if n_given and not doubtful:
                return
            # Only the end is read again, provided that each row is one line.
            n_lines = sum(1 for _ in read_lines(path, encoding, above)) if n_given else 0
            if n_lines == n_given + len(doubtful):
                above, n_given = above + n_given, 0
    rows = islice(
        layout.rows(_parse(read_lines(path, encoding, above), mark, above)), n_given, None
    )
    while cells := rows_to_cells(islice(rows, _CAREFUL_ROWS), layout.width):
        yield cells


def _could_hide_rows(batch: pa.RecordBatch, mark: str) -> bool:
    parts = ((column, bytes(column.buffers()[2])) for column in batch.columns)
    broken = (part for part, content in parts if b"\n" in content or b"\r" in content)
    return any(pc.max(pc.count_substring(p, mark)).as_py() >= batch.num_columns - 1 for p in broken)


def _parse(lines: Iterable[str], mark: str, above: int, n_sampled: int = 0) -> Iterator[Line]:
    """Each row, after the number of the line on which it begins. A sample is never refused."""
    parsed, raw = tee(map(str.strip, lines) if mark == " " else lines)
    reader = csv.reader(parsed, delimiter=mark, skipinitialspace=True)
    number = above + 1
    for row in reader:
        span = list(islice(raw, above + reader.line_num + 1 - number))
        is_cut_short = number > above + 1 and reader.line_num == n_sampled
        is_one_line = len(span) == 1 and not (row and row[-1].endswith(("\r", "\n")))
        if is_one_line or not _swallows_rows(row, span, mark, is_cut_short):
            is_comment = mark == " " and span[0].startswith("#")
            yield number, span if is_comment else row if span[0].strip(" \r\n") else []
        elif n_sampled or '"' in map(str.strip, span[0].split(mark)):  # a ditto mark
            yield from enumerate(csv.reader(span, reader.dialect, quoting=csv.QUOTE_NONE), number)
        else:
            raise TableError(
                f"A quote in line {number:,} never closes on that line, so the rows after it would "
                "be lost. Close or remove it. If they are one cell, save the table as Parquet."
            )
        number += len(span)


def _swallows_rows(row: list[str], span: list[str], mark: str, is_cut_short: bool) -> bool:
    """Whether most of the lines that a quote joins look like rows, or a quote is unpaired."""
    split = [line.split(mark) for line in span if line.strip()]
    full = [cells for cells in split if len(cells) == len(split[0]) >= len(row)]
    measured = [j for j, cell in enumerate(row) if is_value(cell)]
    alike = [cells for cells in full if not measured or any(is_value(cells[j]) for j in measured)]
    return len(alike) > len(split) / 2 or ("".join(span).count('"') % 2 == 1 and not is_cut_short)


def _usual_width(lines: Iterable[Line]) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it."""
    widths = Counter(len(row) for _, row in lines if not is_blank(row) and not is_caption(row))
    return max(widths.items(), key=lambda item: item[::-1], default=(1, 0))


def _find_delimiter(lines: list[str]) -> str:
    filled = [line for line in lines if line.strip()]
    present = [mark for mark in _DELIMITERS if any(mark in line for line in lines)]
    rows = {mark: list(_parse(filled, mark, 0, len(filled))) for mark in present}
    fits = {mark: _usual_width(rows[mark]) for mark in rows}
    splitting = [m for m in rows if fits[m][0] > 1 and fits[m][1] > len(rows[m]) / 10]
    # A header of one name may stand over numbers with decimal commas.
    if splitting == [","] and all(_DECIMAL_COMMA.fullmatch(s) for s in filled if "," in s):
        return "," if "," in filled[0] else ";"
    if splitting:
        return max(splitting, key=lambda m: (fits[m][1], any(map(is_value, rows[m][-1][1]))))
    is_aligned = all(sum(map(is_value, line.split())) > 1 for line in filled[1:][-5:])
    return " " if filled[1:] and is_aligned and not re.search(r"\d:\d", filled[-1]) else ","
