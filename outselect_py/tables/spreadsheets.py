"""Excel and OpenDocument workbooks, read as text cells like the CSV file they would export."""

from functools import partial
from pathlib import Path

import pandas as pd
from python_calamine import CalamineSheet, CalamineWorkbook

from outselect_py.tables.errors import TableError, listing
from outselect_py.tables.layout import HEAD_ROWS, build_frame, find_layout, is_blank, rows_to_cells
from outselect_py.tables.limits import MIN_ROWS
from outselect_py.tables.options import ReadOptions


def read_spreadsheet(path: Path, options: ReadOptions) -> pd.DataFrame:
    with path.open("rb") as stream:
        sheet = _choose_sheet(CalamineWorkbook.from_filelike(stream), options.sheet)
    cells = sheet.to_python(skip_empty_area=not options.skip_rows)[options.skip_rows :]
    rows = [[_spell(cell) for cell in row] for row in cells]
    width = len(rows[0]) if rows else 0
    layout = find_layout(rows[:HEAD_ROWS], width, options.header)
    body = (row for row in rows[layout.first_row :] if not is_blank(row))
    return build_frame(rows_to_cells(body, width), layout.names)


def _choose_sheet(workbook: CalamineWorkbook, name: str | None) -> CalamineSheet:
    names = workbook.sheet_names
    if name is not None and name not in names:
        raise TableError(f"It has no sheet {name!r}. Its sheets are {listing(names)}.")
    load = partial(workbook.get_sheet_by_name, load_merged_cells=False)
    if name is not None:
        return load(name)
    # A cover or notes sheet often comes before the data.
    return next((sheet for sheet in map(load, names) if sheet.height >= MIN_ROWS), None) or load(
        names[0]
    )


def _spell(cell: object) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
