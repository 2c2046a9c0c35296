import openpyxl
import pytest

from outselect_py.tables import TableError, read_cells
from outselect_py.tables.options import READ_NOTES

ROWS = [["group", "size"], *([None, n + 0.5] for n in range(12))]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


@pytest.fixture
def read(tmp_path):
    def save_and_read(book, **options):
        book.save(tmp_path / "t.xlsx")
        return read_cells(tmp_path / "t.xlsx", **options)

    return save_and_read


def test_a_hidden_sheet_is_read_only_by_name(read):
    book = workbook(Lookup=ROWS * 2, Data=ROWS[:4])
    book["Lookup"].sheet_state, book.active = "hidden", 1
    assert read(book).attrs[READ_NOTES] == ["Sheet 'Data' was read."]
    assert len(read(book, sheet="Lookup")) == 24


def test_several_plausible_sheets_are_listed(read):
    with pytest.raises(TableError, match=r"--sheet.* of 'Codebook', 'Data'\."):
        read(workbook(Cover=[["About"]], Codebook=ROWS, Data=ROWS))


def test_an_empty_workbook(read):
    with pytest.raises(TableError, match="empty"):
        read(workbook(Data=[]))


def test_merged_cells_give_their_value_to_each_row(read):
    book = workbook(Data=[[], ["Sales"], *ROWS])
    sheet = book["Data"]
    sheet["A4"], sheet["A10"] = "north", "south"
    for cells in ("A2:B2", "A4:A9", "A10:A15", "F20:G30"):
        sheet.merge_cells(cells)
    cells = read(book)
    assert cells["group"].tolist() == ["north"] * 6 + ["south"] * 6
    assert cells.attrs[READ_NOTES][1:] == ["Line 2 was set aside as a title: 'Sales'."]


def test_a_row_of_errors_is_a_row_and_an_empty_one_is_noted(read):
    cells = read(workbook(Data=[*ROWS[:5], [], *ROWS[5:], ["#N/A", "#DIV/0!"]]))
    assert len(cells) == 13
    assert cells.iloc[-1].tolist() == ["#N/A", "#DIV/0!"]
    assert cells.attrs[READ_NOTES][1:] == ["Line 6 was set aside as empty."]


def test_skipped_rows_count_from_the_top_of_the_sheet(read):
    cells = read(workbook(Data=[[], ["a", "b"], *ROWS]), skip_rows=2)
    assert list(cells.columns) == ROWS[0]
