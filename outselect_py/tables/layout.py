"""Account for each line of a sheet of text: it is the header or a row, or is noted or refused."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from outselect_py.tables.errors import TableError, counted
from outselect_py.tables.frames import arrow_to_frame, numbered_names
from outselect_py.tables.limits import gather_within_limits
from outselect_py.tables.options import READ_NOTES
from outselect_py.tables.text import MISSING_MARKERS, PLAIN_NUMBER

_JUDGED_COLUMNS, _CHUNK_ROWS, _MOST_NOTES = 200, 5_000, 10
# A number, date or time in any spelling: digits and marks with no word among them.
_VALUE = re.compile(r"[\W_]*\d([\d\W_]|(?<=[\d.])[eE](?=[-+\d])|(?<=\d)[TZ])*|[-+]?(?i:inf)")
_CAPTION = re.compile(r"[#*] ?[^\W\d]|\(\d+ rows|[^,;|\t]+: |([^\s,;|]*[^\W\d] +){3}")
_PERIOD = re.compile(r"(19|20)\d\d([-/]\d\d){0,2}( 00:00:00)?|(\d\d?[-/.]){2}(19|20)?\d\d")
_TOTAL = re.compile(r"\s*((grand )?totals?|sum):?\s*", re.IGNORECASE)

Row = list[str]
Line = tuple[int, Row]


class Layout:
    """The table that begins among the numbered lines of `head`."""

    def __init__(self, head: list[Line], width: int, header: bool | None) -> None:
        start, has_header = _find_start(head, width, header)
        self.width, (number, first) = width, head[start]
        self.aside = [(line, "a title") for line in head[:start] if line[1]]
        self.body = head[start + has_header :]
        self._kept: list[int] = []
        # Names that are all numbers may come again as data.
        self._repeat = first if has_header and any(map(_is_word, first)) else None
        if len(first) == width - 1 and has_header:
            # R's write.table gives the column of row names no header cell.
            first = ["", *first] if any(row[-1] for _, row in self.body if row) else [*first, ""]
        self.names = self._fitted((number, first)) if has_header else []

    def count_sure_rows(self, cells: pa.Table) -> int:
        """How many rows at the top of `cells` need not pass through `rows`."""
        named = zip(cells.columns, self._repeat or (), strict=False)
        repeats = self._repeat and all(pc.any(pc.ends_with(c, n)).as_py() for c, n in named if n)
        if repeats or (self.width == 1 and pc.any(pc.utf8_is_space(cells[0])).as_py()):
            return 0
        last = [column[-1].as_py() or "" for column in cells.columns]
        if is_blank(last) or is_caption(last) or last[-1].endswith(("\r", "\n")):
            return int(np.flatnonzero(cells[-1].is_valid()).max(initial=0))
        return len(cells)

    def rows(self, body: Iterable[Line]) -> Iterator[Row]:
        waiting: list[Line] = []  # These are a footer, unless the table goes on.
        after_text = False
        for line in body:
            # In a column of text, a sentence is a footnote only if a blank line sets it apart.
            row, is_remark = line[1], after_text and len(line[1]) == self.width
            if row == self._repeat:
                self.aside.append((line, "a repeated header"))
            elif len(row) < self.width and is_blank(row):
                after_text = False
            elif len(row) != self.width and row[0][:1] == "#" and not any(map(is_value, row)):
                self.aside.append((line, "a comment"))
            elif self.width > 1 and (is_blank(row) or (is_caption(row) and not is_remark)):
                after_text = False
                waiting.append(line)
            else:
                yield from map(self._fitted, [*waiting, line])
                waiting, after_text = [], not is_value(row[0])
        self.aside += [(line, "a footer") for line in waiting]

    def frame(self, cells: pa.Table, notes: list[str], *, is_last: bool = True) -> pd.DataFrame:
        """Name the columns, shed those with neither a name nor a cell, and add to `notes`."""
        for column in cells.columns[:3] if cells.num_rows and is_last else ():
            word = column[-1].as_py() or ""
            if _TOTAL.fullmatch(word) and pc.index(column, word).as_py() == len(column) - 1:
                raise TableError(f"It ends in a row of totals, marked {word!r}. Delete that row.")
        names = self.names or [""] * self.width
        used = [j for j, c in enumerate(cells.columns) if names[j].strip() or c.null_count < len(c)]
        kept = self._kept = self._kept or used
        if late := sorted(set(used) - set(kept)):
            raise TableError(
                f"Column {late[0] + 1} has no name, and no cell until far down. Name it."
            )
        names = [names[j] for j in kept] if self.names else numbered_names(len(kept))
        frame = arrow_to_frame(cells.select(kept).rename_columns(names))
        for (number, row), reason in self.aside[:_MOST_NOTES]:
            what = "empty" if is_blank(row) else f"{reason}: {' '.join(row).strip()[:80]!r}"
            notes.append(f"Line {number:,} was set aside as {what}.")
        if len(self.aside) > _MOST_NOTES:
            notes.append(f"In all, {len(self.aside):,} lines were set aside.")
        frame.attrs = {READ_NOTES: notes} if notes else {}
        return frame

    def _fitted(self, line: Line) -> Row:
        number, row = line
        if len(row) < self.width or not is_blank(row[self.width :]):
            raise TableError(
                f"Line {number:,} has {counted(len(row), 'cell')} where the others have "
                f"{self.width}. Mend its cells and quotes, or pass --delimiter or --skip-rows."
            )
        return row[: self.width]


def rows_to_cells(rows: Iterator[Row], width: int) -> pa.Table:
    """Rows of equal width as Arrow columns, in which an empty cell is null."""
    schema = pa.schema(dict.fromkeys(numbered_names(width), pa.large_string()))
    chunks = iter(lambda: list(zip(*islice(rows, _CHUNK_ROWS), strict=True)), [])
    batches = ([[cell or None for cell in column] for column in chunk] for chunk in chunks)
    return gather_within_limits((pa.record_batch(b, schema=schema) for b in batches), schema)


def is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell.strip()) is not None


def is_blank(row: Row) -> bool:
    return not any(map(str.strip, row))


def is_caption(row: Row) -> bool:
    """A comment, or a lone sentence such as a title or a footnote."""
    is_comment = row[0].startswith(("# ", "##")) and not is_value(row[-1])
    return is_comment or (is_blank(row[1:]) and _CAPTION.match(row[0].strip()) is not None)


def _is_word(cell: str) -> bool:
    return cell.lower() not in MISSING_MARKERS and not is_value(cell)


def _find_start(head: list[Line], width: int, header: bool | None) -> tuple[int, bool]:
    """The position in `head` at which the table starts, and whether its header is there."""
    judged = ([cell.strip() for cell in row[:_JUDGED_COLUMNS]] for _, row in head)
    if not (rows := {n: row for n, row in enumerate(judged) if not is_blank(head[n][1])}):
        raise TableError("It is empty. Give a header and one line per row.")
    full = [n for n in rows if len(head[n][1]) == width]
    columns = list(zip(*(rows[n] for n in full[len(full) // 2 :]), strict=True))
    measured = [j for j, c in enumerate(columns) if sum(map(is_value, c)) > sum(map(_is_word, c))]
    start = next((n for n in rows if not _is_title(rows, n, sum(map(any, columns)))), min(rows))
    # A seeming title may be a header with blank names, or with "# of beds" first.
    names = list(filter(None, rows[start - 1])) if start - 1 in full else []
    if names[1:] and ":" not in names[0] and not any(map(is_value, names)):
        start -= any(map(is_value, rows[start]))
    later = [rows[n] for n in full if n > start]
    if header or (header is None and start not in full):
        return start, True
    if header is None and _is_header(rows[start], later, measured):
        second, *others = later or [[]]
        is_like_data = any(map(is_value, second)) or _count_recurring(second, others)
        if second and not is_like_data and any(_is_word(second[j]) for j in measured):
            raise TableError(
                "It seems to have a second header row. Delete one of the two, or pass --skip-rows "
                f"{head[start + 1][0] - 1} to use the second, or --header if it is data."
            )
        return start, True
    # With no header in between, a row with many gaps looks like a title.
    like_data = [n for n in full if not any(_is_word(rows[n][j]) for j in measured)]
    while start - 1 in like_data and not is_caption(rows[start - 1]):
        if header is None:
            raise TableError(
                f"It has no header, so line {head[start - 1][0]} may be a title or a row with "
                f"gaps. Pass --no-header to keep it, or --skip-rows {head[start][0] - 1}."
            )
        start -= 1
    return start, False


def _is_title(rows: dict[int, Row], position: int, n_used: int) -> bool:
    """A line of words that leaves most of the table's columns empty."""
    filled = list(filter(None, row := rows[position]))
    if all(map(is_value, filled)):
        return False
    if n_used < 2:
        is_apart = position + 1 not in rows and not any(map(is_value, rows.get(position + 2, "0")))
        return is_apart or row[0].startswith(("# ", "sep="))
    if len(filled) == 1:
        return bool(row[0]) or n_used > 2
    is_setting = filled[0].endswith(":") and len(filled) < n_used
    return is_caption(row) or is_setting or len(filled) <= n_used / 2


def _is_header(row: Row, later: list[Row], measured: list[int]) -> bool:
    if not measured:
        return _count_recurring(row, later) <= len(row) / 2
    names, *others = ([cells[j] for j in measured] for cells in [row, *later])
    words, numbers = list(filter(_is_word, names)), list(filter(is_value, names))
    # Names may be numbers: pandas' 0, 1, 2, or years and wavelengths.
    if names == ["0", "1"]:
        return not any(other[-1] in names for other in others)
    is_series = _is_series(numbers) and not any(map(_is_series, others))
    if 0 < len(words) < len(numbers) and not is_series:
        raise TableError(f"It begins with {words[0]!r} and numbers. Pass --header or --no-header.")
    return is_series or bool(words)


def _count_recurring(row: Row, later: list[Row]) -> int:
    return sum(any(c == other[j] for other in later) for j, c in enumerate(row) if _is_word(c))


def _is_series(cells: Row) -> bool:
    if len(cells) < 3 or not all(re.fullmatch(PLAIN_NUMBER, cell) for cell in cells):
        return len(cells) > 1 and all(map(_PERIOD.fullmatch, cells))
    steps = np.diff(np.array(cells, float))
    is_even = np.allclose(steps, steps[0], atol=0) and (steps[0] == 1 or len(cells) > 4)
    return all(map(_PERIOD.fullmatch, cells)) or (min(steps) > 0 and (is_even or len(cells) > 20))
