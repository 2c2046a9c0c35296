"""Find the header and the data in a sheet of text cells."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from outselect_py.tables.errors import TableError, counted, listing
from outselect_py.tables.frames import arrow_to_frame, numbered_names
from outselect_py.tables.limits import require_within_limits
from outselect_py.tables.text import MISSING_MARKERS, PLAIN_NUMBER, as_mask

HEAD_ROWS = 100
_JUDGED_COLUMNS = 200
# A number, date or time in any spelling: digits and marks with no word among them.
_VALUE = re.compile(r"[\W_]*\d([\d\W_]|(?<=[\d.])[eE](?=[-+\d])|(?<=\d)[TZ])*|[-+]?(?i:inf)")
_CHUNK_ROWS = 20_000
_CAPTION = re.compile(r"[#*] ?[^\W\d]|\(\d+ rows|[^,;|\t]+: |([^\s,;|]*[^\W\d] +){3}")
_PERIOD = re.compile(r"(19|20)\d\d([-/]\d\d){0,2}( 00:00:00)?|(\d\d?[-/.]){2}(19|20)?\d\d")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    names: list[str] | None
    first_row: int


def is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell.strip()) is not None


def is_blank(row: Row) -> bool:
    return not "".join(row).strip()


def is_caption(row: Row) -> bool:
    """A comment, or a lone sentence such as a title or a footnote."""
    is_comment = row[0].startswith(("# ", "##")) and not is_value(row[-1])
    return is_comment or (is_blank(row[1:]) and _CAPTION.match(row[0].strip()) is not None)


def rows_to_cells(rows: Iterable[Row], width: int) -> pa.Table:
    """Rows of equal width as Arrow columns, in which an empty cell is null."""
    schema = pa.schema([(name, pa.large_string()) for name in numbered_names(width)])
    remaining, batches = iter(rows), []
    while chunk := list(islice(remaining, _CHUNK_ROWS)):
        columns = [[cell or None for cell in column] for column in zip(*chunk, strict=True)]
        batches.append(pa.record_batch(columns, schema=schema))
    return pa.Table.from_batches(batches, schema)


def find_layout(head: Sequence[Row], width: int, header: bool | None) -> Layout:
    """Tell title lines, the header and the data apart in the first rows of a sheet."""
    rows = {
        number: [cell.strip() for cell in row[:_JUDGED_COLUMNS]]
        for number, row in enumerate(head)
        if not is_blank(row)
    }
    if not rows:
        raise TableError("It is empty. Give a header and one line per row.")
    body = [row for number, row in rows.items() if len(head[number]) == width]
    body = body[len(body) // 2 :]
    measured = [j for j, cells in enumerate(zip(*body, strict=True)) if _mostly_values(cells)]
    used = [j for j, cells in enumerate(zip(*body, strict=True)) if any(cells)]

    titles = (n for n, row in rows.items() if _is_title(row, used, _is_set_apart(rows, n)))
    start = min(rows.keys() - titles, default=min(rows))
    if _could_be_names(rows.get(start - 1, []), width) and any(map(is_value, rows[start])):
        start -= 1
    below = [number for number in rows if number > start]
    later = [rows[number] for number in below]
    names = list(head[start])
    # R's write.table gives the column of row names no header cell.
    if len(names) == width - 1 and any(head[number][-1] for number in below):
        names.insert(0, "")
    if len(names) < width - 1 or not is_blank(names[width:]):
        raise TableError(
            f"Its first row, {listing(names, 3)}, has {counted(len(names), 'cell')} where the "
            f"others have {width}. Quote cells that hold the delimiter, or pass --delimiter or "
            "--skip-rows."
        )
    if header is None:
        header = len(head[start]) != width or _is_header(rows[start], later, measured)
        if header and later and _is_second_header(later[0], later[1:], measured):
            raise TableError(
                f"It seems to have a second header row, {listing(filter(None, later[0]), 3)}. "
                f"Delete one of the two, or pass --skip-rows {below[0]} to use the second, or "
                "--header if it is data."
            )
    return Layout(names[:width], start + 1) if header else Layout(None, start)


def build_frame(cells: pa.Table, names: list[str] | None) -> pd.DataFrame:
    """Name the columns, and shed the empty margins and repeated headers that sheets collect."""
    if names is not None:
        names = names + [""] * (cells.num_columns - len(names))
        cells = _without_repeats(cells, names)
    while cells.num_rows and _is_blank_row(cells, 0):
        cells = cells.slice(1)
    cells = _without_footer(cells)
    filled = [
        position
        for position, column in enumerate(cells.columns)
        if (names and names[position].strip()) or column.null_count < len(column)
    ]
    _refuse_total_row(cells)
    require_within_limits(cells.num_rows, len(filled))
    names = numbered_names(len(filled)) if names is None else [names[p] for p in filled]
    return arrow_to_frame(cells.select(filled).rename_columns(names))


def _says_something(cell: str) -> bool:
    return cell.lower() not in MISSING_MARKERS


def _mostly_values(cells: Sequence[str]) -> bool:
    present = list(filter(_says_something, cells))
    return sum(map(is_value, present)) > len(present) / 2


def _could_be_names(row: Row, width: int) -> bool:
    """Whether a seeming title is a header after all: one with blank names, or "# of beds" first."""
    names = [cell for cell in row if cell]
    is_words = len(names) > 1 and ":" not in names[0] and not any(map(is_value, names))
    return len(row) == width and is_words


def _is_set_apart(rows: dict[int, list[str]], number: int) -> bool:
    """Whether a blank line and then another line of words follow."""
    return number + 1 not in rows and not any(map(is_value, rows.get(number + 2, "0")))


def _is_title(row: Row, used: list[int], is_set_apart: bool) -> bool:
    """A line of words that leaves most of the table's columns empty."""
    filled = [cell for cell in row if cell]
    if all(map(is_value, filled)):
        return False
    if len(used) < 2:
        return is_set_apart or row[0].startswith(("# ", "sep="))
    if len(filled) == 1:
        return bool(row[0]) or len(used) > 2
    is_setting = filled[0].endswith(":") and len(filled) < len(used)
    return is_caption(row) or is_setting or len(filled) <= len(used) / 2


def _is_header(row: Row, later: list[list[str]], measured: list[int]) -> bool:
    if not measured:
        return _count_recurring(row, later) <= len(row) / 2
    names = [row[j] for j in measured if _says_something(row[j])]
    words = [name for name in names if not is_value(name)]
    if words and len(words) >= len(names) / 2:
        return True
    # Names that are numbers: pandas' 0, 1, 2, or years and wavelengths.
    others = [[other[j] for j in measured if j < len(other)] for other in later]
    if names == ["0", "1"]:
        return not any(other[-1:] in (["0"], ["1"]) for other in others)
    if _is_series([name for name in names if is_value(name)]) and not any(map(_is_series, others)):
        return True
    if words:
        raise TableError(
            f"Its first row has {words[0]!r} among numbers, so it may be a header or data. "
            "Pass --header or --no-header."
        )
    return False


def _is_second_header(row: Row, later: list[list[str]], measured: list[int]) -> bool:
    """Whether a row, such as one of units, has words above numbers and is like no later row."""
    has_words = any(_says_something(row[j]) for j in measured if j < len(row))
    return has_words and not any(map(is_value, row)) and not _count_recurring(row, later)


def _count_recurring(row: Row, later: list[list[str]]) -> int:
    filled = [(j, cell) for j, cell in enumerate(row) if _says_something(cell)]
    return sum(any(cell in other[j : j + 1] for other in later) for j, cell in filled)


def _is_series(cells: Row) -> bool:
    if len(cells) > 1 and all(map(_PERIOD.fullmatch, cells)):
        return True
    if len(cells) < 3 or not all(re.fullmatch(PLAIN_NUMBER, cell) for cell in cells):
        return False
    steps = [float(b) - float(a) for a, b in pairwise(cells)]
    is_even = bool(np.allclose(steps, steps[0], atol=0)) and (steps[0] == 1 or len(cells) > 4)
    return min(steps) > 0 and (is_even or len(cells) > 20)


def _is_blank_row(cells: pa.Table, row: int) -> bool:
    return not any(column[row].is_valid for column in cells.itercolumns())


def _without_footer(cells: pa.Table) -> pa.Table:
    if cells.num_columns == 1:
        return cells.filter(~as_mask(pc.utf8_is_space(cells.column(0))))
    last = _last_filled_row(cells.columns[1:])
    first_column = cells.column(0)
    # Past `last`, only the first column says anything. In a column of text, a sentence there is
    # a footnote only if a blank row sets it apart.
    is_apart = last >= 0 and is_value(first_column[last].as_py() or "")
    for row in range(last + 1, _last_filled_row([first_column]) + 1):
        cell = first_column[row].as_py()
        is_apart = is_apart or cell is None
        if cell and not (is_apart and is_caption([cell])):
            last = row
    return cells.slice(0, last + 1)


def _last_filled_row(columns: list[pa.ChunkedArray]) -> int:
    last = -1
    for column in columns:
        last = int(np.flatnonzero(as_mask(column.is_valid())).max(initial=last))
        if last == len(column) - 1:
            break
    return last


def _without_repeats(cells: pa.Table, names: list[str]) -> pa.Table:
    if all(is_value(name) for name in names if name):
        return cells
    repeats = np.ones(cells.num_rows, dtype=bool)
    for column, name in zip(cells.itercolumns(), names, strict=False):
        repeats &= as_mask(pc.equal(column.fill_null(""), name))
        if not repeats.any():
            return cells
    return cells.filter(~repeats)


def _refuse_total_row(cells: pa.Table) -> None:
    for column in cells.columns[:3] if cells.num_rows else ():
        word = column[-1].as_py() or ""
        if _TOTAL.fullmatch(word.strip()) and pc.sum(pc.equal(column, word)).as_py() == 1:
            raise TableError(
                f"The last row is marked {word!r}, and a row of totals would be scored as the "
                "worst outlier. Delete that row."
            )
