"""Find the header and the data in a sheet of text cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from outselect_py.tables.errors import TableError
from outselect_py.tables.frames import arrow_to_frame, numbered_names
from outselect_py.tables.text import MISSING_MARKERS, PLAIN_NUMBER, as_mask

HEAD_ROWS = 100
_JUDGED_COLUMNS = 200
# A number, date or time in any spelling: digits and marks with no word among them.
_VALUE = re.compile(r"[\W_]*\d([\d\W_]|(?<=[\d.])[eE](?=[-+\d])|(?<=\d)[TZ])*|[-+]?(?i:inf)")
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


def find_layout(head: Sequence[Row], width: int, header: bool | None) -> Layout:
    """Tell title lines, the header and the data apart in the first rows of a sheet."""
    rows = {
        number: [cell.strip() for cell in row[:_JUDGED_COLUMNS]]
        for number, row in enumerate(head)
        if not is_blank(row)
    }
    body = [row for number, row in rows.items() if len(head[number]) == width]
    body = body[len(body) // 2 :]
    measured = [j for j, cells in enumerate(zip(*body, strict=True)) if _mostly_values(cells)]
    used = [j for j, cells in enumerate(zip(*body, strict=True)) if any(cells)]

    start = next((n for n, row in rows.items() if not _is_title(row, used)), min(rows))
    # R's write.table gives the column of row names no header cell.
    names = [""] * (len(head[start]) == width - 1) + list(head[start])
    later = [row for number, row in rows.items() if number > start]
    if header is None:
        header = len(head[start]) != width or _is_header(rows[start], later, measured)
    return Layout(names, start + 1) if header else Layout(None, start)


def build_frame(cells: pa.Table, names: list[str] | None) -> pd.DataFrame:
    """Name the columns, and shed the empty margins and repeated headers that sheets collect."""
    if names is not None:
        names = names + [""] * (cells.num_columns - len(names))
        cells = _without_repeats(cells, names)
    while cells.num_rows and _is_blank_row(cells, 0):
        cells = cells.slice(1)
    cells = cells.slice(0, _last_filled_row(cells) + 1)
    filled = [
        position
        for position, column in enumerate(cells.columns)
        if (names and names[position].strip()) or column.null_count < len(column)
    ]
    _refuse_total_row(cells)
    names = numbered_names(len(filled)) if names is None else [names[p] for p in filled]
    return arrow_to_frame(cells.select(filled).rename_columns(names))


def _says_something(cell: str) -> bool:
    return cell.lower() not in MISSING_MARKERS


def _mostly_values(cells: Sequence[str]) -> bool:
    present = list(filter(_says_something, cells))
    return sum(map(is_value, present)) > len(present) / 2


def _is_title(row: Row, used: list[int]) -> bool:
    """A line of words that leaves most of the table's columns empty."""
    filled = [cell for cell in row if cell]
    if len(used) < 2 or all(map(is_value, filled)):
        return False
    if len(filled) == 1:
        return bool(row[0]) or len(used) > 2
    is_caption = filled[0].startswith("#") or filled[0].endswith(":")
    return len(filled) <= len(used) / 2 or (is_caption and len(filled) < len(used))


def _is_header(row: Row, later: list[list[str]], measured: list[int]) -> bool:
    if not measured:
        recurring = [any(cell in other[j : j + 1] for other in later) for j, cell in enumerate(row)]
        return sum(recurring) <= len(row) / 2
    over_values = [row[j] for j in measured]
    if any(_says_something(cell) and not is_value(cell) for cell in over_values):
        return True
    # Names that are numbers: pandas' 0, 1, 2, or years and wavelengths.
    names = [cell for cell in over_values if cell]
    if names == [str(number) for number in range(max(len(names), 2))] and len(names) == 2:
        return not any(names == other[-2:] for other in later)
    others = ([other[j] for j in measured if j < len(other)] for other in later)
    return _is_series(names) and not any(map(_is_series, others))


def _is_series(cells: Row) -> bool:
    if len(cells) < 3 or not all(re.fullmatch(PLAIN_NUMBER, cell) for cell in cells):
        return False
    steps = [float(b) - float(a) for a, b in pairwise(cells)]
    is_even = bool(np.allclose(steps, steps[0], atol=0)) and (steps[0] == 1 or len(cells) > 4)
    return min(steps) > 0 and (is_even or len(cells) > 20)


def _is_blank_row(cells: pa.Table, row: int) -> bool:
    return not any(column[row].is_valid for column in cells.itercolumns())


def _last_filled_row(cells: pa.Table) -> int:
    last = -1
    for column in cells.itercolumns():
        if last == cells.num_rows - 1:
            break
        last = int(np.flatnonzero(as_mask(column.is_valid().combine_chunks())).max(initial=last))
    return last


def _without_repeats(cells: pa.Table, names: list[str]) -> pa.Table:
    if all(is_value(name) for name in names if name):
        return cells
    repeats = np.ones(cells.num_rows, dtype=bool)
    for column, name in zip(cells.itercolumns(), names, strict=False):
        repeats &= as_mask(pc.equal(column.fill_null(""), name).combine_chunks())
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
