"""Account for each line of a sheet: it is the header or a row, or it is noted or refused."""

import re
from collections.abc import Iterable, Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from outselect_py.tables.errors import TableError, counted
from outselect_py.tables.frames import arrow_to_frame, numbered_names
from outselect_py.tables.header import Line, Row, find_start, is_blank, is_caption, is_value
from outselect_py.tables.lines import rows_to_cells
from outselect_py.tables.options import with_notes

_TOTAL = re.compile(r"\s*((grand )?totals?|sum):?\s*", re.IGNORECASE)


class Layout:
    """The table that begins in `head`. Messages count in `unit`s, "Line" or "Row"."""

    def __init__(self, head: list[Line], width: int, header: bool | None, unit: str) -> None:
        start, has_header = find_start(head, width, header)
        self.start, self.width, self.unit = start, width, unit
        self.notes: list[str] = []
        for line in head[:start]:
            self._set_aside(line, "a title")
        self.first_line, first = head[start]
        self.names: Row = []
        if has_header:
            self.first_line += 1 + len(re.findall(r"\r\n?|\n", " ".join(first)))
            # R's write.table gives the column of row names no header cell.
            if len(first) == width - 1:
                has_last = any(row[-1] for _, row in head[start + 1 :] if row)
                first = ["", *first] if has_last else [*first, ""]
            self.names = self._fitted((head[start][0], first))
        # Names that are all numbers may come again as data.
        self._repeat = None if all(map(is_value, filter(None, self.names))) else head[start][1]

    def is_all_data(self, cells: pa.Table) -> bool:
        """Whether `cells_of` would pass every one of these rows. False in case of doubt."""
        ends = [[column[i].as_py() or "" for column in cells.columns] for i in (0, -1)]
        if any(is_blank(row) or is_caption(row) or _total_mark(row) for row in ends):
            return False
        if self.width == 1 and pc.any(pc.utf8_is_space(cells.column(0))).as_py():
            return False
        named = zip(cells.columns, self._repeat or (), strict=False)
        found = (pc.any(pc.equal(column, name)).as_py() for column, name in named if name)
        return self._repeat is None or not all(found)

    def cells_of(self, body: Iterable[Line]) -> pa.Table:
        cells = rows_to_cells(self._rows(body), self.width)
        for column in cells.columns[:3] if cells.num_rows else ():
            word = column[-1].as_py() or ""
            if _total_mark([word]) and pc.sum(pc.equal(column, word)).as_py() == 1:
                raise TableError(
                    f"The last row is marked {word!r}, and a row of totals would be scored as the "
                    "worst outlier. Delete that row."
                )
        return cells

    def frame_of(self, cells: pa.Table) -> pd.DataFrame:
        """Name the columns, and shed those that have neither a name nor a cell."""
        kept = [
            position
            for position, column in enumerate(cells.columns)
            if (self.names and self.names[position].strip()) or column.null_count < len(column)
        ]
        names = [self.names[p] for p in kept] if self.names else numbered_names(len(kept))
        return with_notes(arrow_to_frame(cells.select(kept).rename_columns(names)), self.notes)

    def _rows(self, body: Iterable[Line]) -> Iterator[Row]:
        waiting: list[Line] = []  # These are footnotes and margin, unless the table goes on.
        may_end = True
        for line in body:
            row = line[1]
            if row == self._repeat:
                self._set_aside(line, "a repeated header")
            elif len(row) != self.width and _is_comment(row):
                self._set_aside(line, "a comment")
            elif is_blank(row):
                may_end = True
                if len(row) >= self.width and (self.width > 1 or row == [""]):
                    waiting.append(line)
            elif self.width > 1 and (may_end or len(row) != self.width) and is_caption(row):
                waiting.append(line)
            else:
                yield from map(self._fitted, [*waiting, line])
                # In a column of text, a sentence is a footnote only after a blank line.
                waiting, may_end = [], is_value(row[0])
        for line in waiting:
            self._set_aside(line, "a footnote")
        if n_empty := sum(is_blank(row) for _, row in waiting):
            self.notes.append(
                f"The margin below the table, {counted(n_empty, 'empty row')}, was set aside."
            )

    def _fitted(self, line: Line) -> Row:
        number, row = line
        if len(row) < self.width or not is_blank(row[self.width :]):
            raise TableError(
                f"{self.unit} {number:,} has {counted(len(row), 'cell')} where the others have "
                f"{self.width}. Give each row one cell per column, and look for a stray quote or "
                "delimiter. If the table is misjudged, pass --delimiter or --skip-rows."
            )
        return row[: self.width]

    def _set_aside(self, line: Line, reason: str) -> None:
        if text := " ".join(" ".join(line[1]).split()):
            shown = text if len(text) <= 60 else text[:57] + "..."
            self.notes.append(f"{self.unit} {line[0]:,} was set aside as {reason}: {shown!r}.")


def _is_comment(row: Row) -> bool:
    return bool(row) and row[0].startswith("#") and not any(map(is_value, row))


def _total_mark(row: Row) -> bool:
    return any(map(_TOTAL.fullmatch, row[:3]))
