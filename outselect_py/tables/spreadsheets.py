"""Excel and OpenDocument workbooks, read as text cells like the CSV file they would export."""

from contextlib import suppress
from pathlib import Path

import pandas as pd
import python_calamine as calamine

from outselect_py.tables.errors import TableError, listing
from outselect_py.tables.header import HEAD_ROWS, is_blank
from outselect_py.tables.layout import Layout
from outselect_py.tables.limits import MIN_ROWS
from outselect_py.tables.options import ReadOptions


def read_spreadsheet(path: Path, options: ReadOptions) -> pd.DataFrame:
    with path.open("rb") as stream:
        sheet = _choose_sheet(calamine.load_workbook(stream), options.sheet, path.suffix)
    top, left = sheet.start or (0, 0)
    rows = [list(map(_spell, row)) for row in sheet.to_python(preserve_errors=True)]
    with suppress(calamine.MergedCellsNotSupported):
        # Down only: a title that is merged across the table must stay one cell.
        for (first, column), (last, _) in sheet.merged_cell_ranges:
            is_inside = first >= top and 0 <= column - left < sheet.width
            for row in rows[first - top + 1 : last - top + 1] if is_inside else ():
                row[column - left] = rows[first - top][column - left]
    # A sheet's empty row is its blank line.
    lines = [(n, [] if is_blank(row) else row) for n, row in enumerate(rows, top + 1)]
    lines = lines[max(0, options.skip_rows - top) :]
    layout = Layout(lines[:HEAD_ROWS], sheet.width, options.header, "Row")
    body = lines[layout.start + bool(layout.names) :]
    layout.notes.insert(0, f"Sheet {sheet.name!r} was read.")
    if blank := [number for number, row in body if not row]:
        layout.notes.append(f"Empty rows were set aside: {listing(blank)}.")
    return layout.frame_of(layout.cells_of(body))


def _choose_sheet(
    book: calamine.CalamineWorkbook, name: str | None, suffix: str
) -> calamine.CalamineSheet:
    shown = [s.name for s in book.sheets_metadata if s.visible == calamine.SheetVisibleEnum.Visible]
    names = shown if name is None else [found for found in book.sheet_names if found == name]
    sheets = [book.get_sheet_by_name(n, load_merged_cells=suffix.lower() != ".ods") for n in names]
    # A cover or a sheet of notes is too short to be the table.
    plausible = [s for s in sheets if s.height >= MIN_ROWS] or [s for s in sheets if s.height]
    if len(candidates := plausible or sheets[:1]) != 1:
        choices = listing([sheet.name for sheet in candidates] or book.sheet_names, limit=30)
        raise TableError(f"Name the sheet to read with --sheet: one of {choices}.")
    return candidates[0]


def _spell(cell: object) -> str:
    if isinstance(cell, calamine.CellError):
        return cell.value
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
