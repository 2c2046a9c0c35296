import csv
import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from outselect_py.tables import TableError, encode, read_cells, read_table
from outselect_py.tables.options import READ_NOTES


def text_of(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def with_line(frame, number, line):
    lines = text_of(frame).splitlines()
    lines.insert(number, line)
    return "\n".join(lines)


FORMS = {
    "semicolons and decimal commas": lambda f: text_of(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: text_of(f, decimal=","),
    "tabs": lambda f: text_of(f, sep="\t"),
    "bars": lambda f: text_of(f, sep="|"),
    "byte-order mark": lambda f: "\ufeff" + text_of(f, quoting=csv.QUOTE_ALL),
    "Windows line ends": lambda f: text_of(f, lineterminator="\r\n"),
    "old Mac line ends": lambda f: text_of(f, lineterminator="\r"),
    "title": lambda f: "Sales, by month\r\n\r\nExported: 2024-01-01\r\n" + text_of(f),
    "padded title": lambda f: "Sales,,,,,\n,,,,,\n" + text_of(f) + ",,,,,\n",
    "comments": lambda f: "# made by hand\n" + with_line(f, 9, "# checked to here"),
    "separator line": lambda f: "sep=;\n" + text_of(f, sep=";"),
    "footnote": lambda f: text_of(f) + "\nSource: our shop\n",
    "padded footnote": lambda f: text_of(f) + "Source: our shop,,,,,\n",
    "blank lines": lambda f: "\n" + text_of(f).replace("\n", "\n\n"),
    "line of spaces": lambda f: with_line(f, 7, "   "),
    "padding": lambda f: text_of(f, sep=";", quoting=csv.QUOTE_NONNUMERIC).replace(";", " ; "),
    "trailing delimiters": lambda f: text_of(f).replace("\n", ",\n"),
    "trailing delimiters below": lambda f: text_of(f).replace("\n", ",\n").replace(",\n", "\n", 1),
    "repeated header": lambda f: text_of(f[:20]) + text_of(f[20:]),
    "saved index": lambda f: text_of(f.set_axis(np.arange(40) * 7 % 41), index=True),
    "R row names": lambda f: text_of(f, index=True, index_label=False),
    "day first": lambda f: text_of(f, date_format="%d/%m/%Y"),
    "month names": lambda f: text_of(f, date_format="%d-%b-%y"),
    "missing marker": lambda f: text_of(f, na_rep="n/a"),
}


@pytest.mark.parametrize("form", FORMS)
def test_an_untidy_file_gives_the_clean_result(mixed, save, form):
    table, expected = encode(save(FORMS[form](mixed))), encode(mixed)
    assert table.sources == expected.sources
    assert_array_equal(table.values, expected.values)


@pytest.mark.parametrize(
    "write",
    [
        lambda f: text_of(f, header=False),
        lambda f: text_of(f, header=False, sep=";", decimal=","),
        lambda f: "\ufeff" + text_of(f, header=False),
        lambda f: text_of(f, header=[0, 1, 2]),
        lambda f: text_of(f, header=[2021, 2022, 2023]),
        lambda f: text_of(f, header=[0, 1, 2], index=True),
        lambda f: text_of(f, header=["2024-01", "2024-02", "2024-03"]),
        lambda f: f.to_string(index=False, header=False),
        lambda f: "# a b c\n" + text_of(f, header=False, sep=" ", float_format="%.18e"),
    ],
)
def test_no_row_is_lost_to_or_gained_from_a_header(numeric, save, write):
    assert_array_equal(encode(save(write(numeric))).values, numeric)


@pytest.mark.parametrize("above", ["", "Report\n\n"])
@pytest.mark.parametrize("decimal", ".,")
def test_one_column(numeric, save, above, decimal):
    table = read_table(save(above + text_of(numeric[["length"]], sep=";", decimal=decimal)))
    pd.testing.assert_frame_equal(table, numeric[["length"]])


def test_other_columns_show_that_a_point_groups_thousands(save):
    table = read_table(save("price;sold\n1,5;1.234\n2,25;987\n"))
    assert table.to_numpy().tolist() == [[1.5, 1234], [2.25, 987]]


def test_a_row_of_empty_cells_keeps_its_place(numeric, save):
    assert len(read_table(save(with_line(numeric, 4, ",,")))) == 41


def test_a_last_row_with_only_its_text_is_no_footnote(save):
    assert (
        len(read_table(save("remark,size\nall went as planned,1\nnothing was measured here,\n")))
        == 2
    )


def test_a_header_may_begin_with_a_hash(save):
    assert list(read_table(save("# of beds,size\n1,2\n3,4\n")).columns) == ["# of beds", "size"]


def test_a_header_with_many_blank_names_is_no_title(save):
    assert read_table(save("a,,,b\n1,2,3,4\n5,6,7,9\n"))["b"].tolist() == [4, 9]


def test_types(mixed, save):
    table = read_table(save(text_of(mixed.assign(code=2**62 + 1))))
    assert [dtype.kind for dtype in table.dtypes] == list("ffiObMi")
    assert table["code"][0] == 2**62 + 1


def test_cells_are_as_the_file_has_them(save):
    rows = [["00123", "12345678901234567891", "n/a", "3 Jan 2024", " a\nb"], list("12345")]
    cells = read_cells(
        save('a,a,b,c,d\n00123,12345678901234567891,n/a,3 Jan 2024," a\nb"\n1,2,3,4,5')
    )
    assert list(cells.columns) == list("aabcd")
    assert cells.to_numpy().tolist() == rows


def test_compressed(numeric, tmp_path):
    path = tmp_path / "table.csv.gz"
    path.write_bytes(gzip.compress(text_of(numeric).encode()))
    pd.testing.assert_frame_equal(read_table(path), numeric)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_asked_for_and_then_read(mixed, save, encoding):
    path = save(text_of(mixed), encoding=encoding)
    with pytest.raises(TableError, match=f"--encoding.*{encoding}"):
        read_table(path)
    assert read_table(path, encoding=encoding)["city"].tolist() == mixed["city"].tolist()


def test_a_foreign_byte_far_down_is_noticed(save):
    with pytest.raises(TableError, match="--encoding"):
        read_table(save("a,b\n" + "1,x\n" * 9000 + "2,é\n", encoding="cp1252"))


@pytest.mark.parametrize(
    ("text", "message", "options", "first_row"),
    [
        ("a;b\n1.234;1\n987;2\n", "--decimal", {"decimal": ","}, [1234, 1]),
        ("a;b\n1,234;1\n987;2\n", "--decimal", {"decimal": ","}, [1.234, 1]),
        ("1,oops,3,9\n4,5,6,1\n7,8,2,1\n", "--no-header", {"header": False}, [1, "oops", 3, 9]),
        ("a,b\nkg,cm\n1,2\n3,4\n5,6\n", "--skip-rows 1", {"skip_rows": 1}, [1, 2]),
        (
            "a,b\n01/02/2024,1\n03/04/2024,2\n",
            "--date-order",
            {"date_order": "day-first"},
            [pd.Timestamp("2024-02-01"), 1],
        ),
    ],
)
def test_doubt_is_settled_by_an_option_not_a_guess(save, text, message, options, first_row):
    with pytest.raises(TableError, match=message):
        read_table(save(text))
    assert read_table(save(text), **options).iloc[0].tolist() == first_row


@pytest.mark.parametrize(
    ("number", "line", "message"),
    [
        (12, "1,2", "Line 13 has 2 cells"),
        (12, "1,2,3,4", "Line 13 has 4 cells"),
        (12, '1,2,"3', "never closes"),
        (41, "Total,9,9", "row of totals"),
    ],
)
def test_a_broken_line_is_refused(numeric, save, number, line, message):
    with pytest.raises(TableError, match=message):
        read_table(save(with_line(numeric, number, line)))


@pytest.mark.parametrize("text", ["", "\n \n", ",,\n,,\n", "a,b\n"])
def test_empty_files(save, text):
    with pytest.raises(TableError, match="empty"):
        encode(save(text))


def test_what_is_set_aside_is_noted(save):
    cells = read_cells(save("Sales 2024\na,b\n1,2\n# checked\na,b\n3,5\n4,9\n,\nSource: us,\n"))
    assert cells["a"].tolist() == ["1", "3", "4"]
    assert cells.attrs[READ_NOTES] == [
        "Line 1 was set aside as a title: 'Sales 2024'.",
        "Line 4 was set aside as a comment: '# checked'.",
        "Line 5 was set aside as a repeated header: 'a b'.",
        "Line 8 was set aside as empty.",
        "Line 9 was set aside as a footer: 'Source: us'.",
    ]


def test_notes_are_few_and_only_there_when_needed(save):
    assert read_cells(save("a,b\n1,2\n\n3,5\n")).attrs == {}
    notes = read_cells(save("a,b\n1,2\n3,5\n" * 51)).attrs[READ_NOTES]
    assert notes[10:] == ["In all, 50 lines were set aside."]


@pytest.mark.parametrize("place", [1, 50, 150])
@pytest.mark.parametrize("line", ["Row without any readings", "# 7,10.1", '1,2,"urgent'])
def test_a_line_that_would_lose_rows_is_named(save, place, line):
    lines = ["a,b,note", *["0.5,7,ok"] * 200, "", ""]
    lines[place] = line
    with pytest.raises(TableError, match=f"[Ll]ine {place + 1} "):
        read_cells(save("\n".join(lines)))


@pytest.mark.parametrize("places", [(0,), (50, 120), (7, 8, 199)])
def test_a_ditto_mark_is_text(save, places):
    notes = ['"' if number in places else "ok" for number in range(200)]
    cells = read_cells(save("a\tb\tnote\n" + "".join(f"0.5\t7\t{note}\n" for note in notes)))
    assert cells["note"].tolist() == notes


@pytest.mark.parametrize(
    "cell", ["12 Main St\nSpringfield, IL", "x" * 140_000, "a\n" * 150], ids=len
)
@pytest.mark.parametrize("footer", ["", "Source: us\n"])
def test_long_cells_and_cells_of_several_lines(save, cell, footer):
    cells = read_cells(save(f'size,"the\nplace"\n1.5,here\n2.5,"{cell}"\n3.5,there\n{footer}'))
    assert cells["the\nplace"].tolist() == ["here", cell, "there"]


def test_a_sparse_first_row_with_no_header_is_asked_about(save):
    path = save("P0,,,\n" + "".join(f"P{n},1.5,{n},2\n" for n in range(1, 20)))
    with pytest.raises(TableError, match=r"line 1 .*--no-header.*--skip-rows 1"):
        read_cells(path)
    assert len(read_cells(path, header=False)) == 20
    assert len(read_cells(path, skip_rows=1)) == 19


@pytest.mark.parametrize("row", ["1,2\n", '1, "2"\n'])
def test_a_file_past_the_limit_is_refused_before_its_end(tmp_path, monkeypatch, row):
    monkeypatch.setattr("outselect_py.tables.limits.MAX_ROWS", 100)
    monkeypatch.setattr("outselect_py.tables.delimited._BLOCK_BYTES", 1000)
    # Reading to the end would meet the foreign byte, and give another error.
    (tmp_path / "t.csv").write_bytes(f"a,b\n{row * 50_000}3,é\n".encode("cp1252"))
    with pytest.raises(TableError, match="limit is 100"):
        read_cells(tmp_path / "t.csv")


@pytest.mark.parametrize("gap", ["", "\n"])
def test_a_padded_footer_is_numbered_and_rows_with_gaps_stay(save, gap):
    cells = read_cells(save(f"a,b\n1,2\n{gap}3,5\n4,9\n6,\n,\nSource: us,\n"))
    assert cells["a"].tolist() == ["1", "3", "4", "6"]
    assert cells.attrs[READ_NOTES][-1].startswith(f"Line {7 + len(gap)} ")
