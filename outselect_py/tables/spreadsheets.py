"""Excel and OpenDocument workbooks, read as text cells like the CSV file they would export."""

from pathlib import Path

import pandas as pd
from python_calamine import CalamineSheet, CellError, SheetVisibleEnum, load_workbook

from outselect_py.tables.errors import TableError, listing
from outselect_py.tables.layout import Layout, is_blank, rows_to_cells
from outselect_py.tables.limits import HEAD_ROWS, MIN_ROWS
from outselect_py.tables.options import ReadOptions


def read_spreadsheet(path: Path, options: ReadOptions) -> pd.DataFrame:
    has_merges = path.suffix.lower() != ".ods"
    sheet = _choose_sheet(path, options.sheet, has_merges)
    grid = [list(map(_spell, row)) for row in sheet.to_python(False, preserve_errors=True)]
    # Down only: a title that is merged across the table must stay one cell.
    for (first, column), (last, _) in sheet.merged_cell_ranges if has_merges else ():
        for row in grid[first + 1 : last + 1]:
            row[column : column + 1] = grid[first][column : column + 1]
    top, left = sheet.start or (0, 0)
    lines = [(n, [] if is_blank(row) else row[left:]) for n, row in enumerate(grid, 1)]
    del lines[: max(top, options.skip_rows)]
    layout = Layout(lines[:HEAD_ROWS], sheet.width, options.header)
    body = lines[len(lines[:HEAD_ROWS]) - len(layout.body) :]
    cells = rows_to_cells(layout.rows(body), sheet.width)
    layout.aside += [(line, "empty") for line in body if not line[1]]
    return layout.frame(cells, notes=[f"Sheet {sheet.name!r} was read."])


def _choose_sheet(path: Path, name: str | None, has_merges: bool) -> CalamineSheet:
    with path.open("rb") as stream, load_workbook(stream) as book:
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        names = shown if name is None else [found for found in book.sheet_names if found == name]
        sheets = [book.get_sheet_by_name(n, load_merged_cells=has_merges) for n in names]
    # A cover or a sheet of notes is too short to be the table.
    plausible = [s for s in sheets if s.height >= MIN_ROWS] or [s for s in sheets if s.height]
    if len(plausible := plausible or sheets[:1]) != 1:
        choices = listing([sheet.name for sheet in plausible] or book.sheet_names, limit=30)
        raise TableError(f"Pass --sheet with a sheet that holds a table, one of {choices}.")
    return plausible[0]


def _spell(cell: object) -> str:
    text = cell.value if isinstance(cell, CellError) else str(cell)
    return text.removesuffix(".0") if isinstance(cell, float) else text
