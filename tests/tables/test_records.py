"""In generated files of each format, every record becomes a row or the error names its line."""

import csv
import io
import json
import re
import tempfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import rdata
import scipy.io
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from outselect_py.tables import TableError, read_cells
from outselect_py.tables.options import READ_NOTES

seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)

AWKWARD = st.text("ab é,;\t\"'\\%{}#?\n", min_size=1, max_size=6)
WORDS = st.sampled_from(["ok", "late", "all went as planned"])
STRAYS = st.sampled_from(['"', '"urgent', '12"', 'a "b', '"a" b', '""'])
BROKEN_LINES = st.sampled_from([["No readings were taken"], ["# 7", "9.5"], ["T"], list("12345")])


def records(text, max_size=20):
    """Rows of a ticket, a number and a remark. Tickets count from T0."""
    cells = st.tuples(st.integers(-999, 999).map(lambda n: n / 4 + 0.1), text)
    rows = st.lists(cells, min_size=10, max_size=max_size)
    return rows.map(lambda found: [[f"T{n}", *row] for n, row in enumerate(found)])


def read(name, write, **options):
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, name))
        return read_cells(path, **options)


def read_text(name, text, **options):
    return read(name, lambda path: path.write_bytes(text.encode()), **options)


def named_line(error):
    return int(re.search(r"[Ll]ine (\d+)", str(error))[1])


@settings(seeded, max_examples=300)
@given(records(WORDS), st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n", "\r"]), st.data())
def test_delimited_text_with_stray_quotes_and_broken_lines(rows, delimiter, ending, data):
    order = data.draw(st.permutations(range(3)))
    places = st.integers(0, len(rows) - 1)
    faults = data.draw(st.dictionaries(places, STRAYS | BROKEN_LINES, max_size=3))
    lines = [[["ticket", "size", "note"][j] for j in order]]
    for number, row in enumerate(rows):
        fault = faults.get(number, row[2])
        cells = [row[0], str(row[1]), fault]
        lines.append(fault if isinstance(fault, list) else [cells[j] for j in order])
    text = ending.join(map(delimiter.join, lines)) + ending * data.draw(st.integers(0, 2))
    try:
        cells = read_text("t.csv", text)
    except TableError as error:
        assert named_line(error) - 2 in faults
    else:
        noted = {named_line(note) - 2 for note in cells.attrs.get(READ_NOTES, [])}
        assert all(isinstance(faults.get(number), list) for number in noted)
        assert cells["ticket"].tolist() == [r[0] for n, r in enumerate(rows) if n not in noted]


@settings(seeded, max_examples=150)
@given(records(AWKWARD), st.sampled_from(",;\t"), st.sets(st.sampled_from("tcrf")))
def test_well_quoted_text_with_lines_to_set_aside(rows, delimiter, extras):
    def spelled(*lines):
        csv.writer(stream := io.StringIO(), delimiter=delimiter, quoting=csv.QUOTE_ALL).writerows(
            lines
        )
        return stream.getvalue()

    header = spelled(["ticket", "size", "note"])
    title, comment = "Sales 2024\n" * ("t" in extras), "# checked\n" * ("c" in extras)
    repeat, footer = header * ("r" in extras), "\nSource: us\n" * ("f" in extras)
    text = title + header + spelled(*rows[:5]) + comment + repeat + spelled(*rows[5:]) + footer
    cells = read_text("t.csv", text)
    assert cells.to_numpy().tolist() == [list(map(str, row)) for row in rows]
    assert len(cells.attrs.get(READ_NOTES, [])) == len(extras)


@seeded
@given(records(WORDS), st.sets(st.integers(0, 9)), st.integers(0, 3), st.integers(0, 2))
def test_workbooks(rows, failed, top, left):
    for number in failed:
        rows[number] = ["#N/A", "#DIV/0!", "#REF!"]
    book = openpyxl.Workbook()
    for row in [[]] * top + [["ticket", "size", "note"], *rows]:
        book.active.append([None] * left + row)
    assert read("t.xlsx", book.save)["ticket"].tolist() == [row[0] for row in rows]


@seeded
@given(records(AWKWARD), st.sets(st.integers(0, 9)), st.sampled_from([",", ", ", "\t"]))
def test_arff(rows, sparse, delimiter):
    lines = ["@relation r", "@attribute t string", "@attribute s real", "@attribute n string"]
    lines.append("@data")
    for number, (ticket, size, note) in enumerate(rows):
        quoted = re.sub(r"['\\]", r"\\\g<0>", note).replace("\n", r"\n")
        dense = delimiter.join([ticket, str(size), f"'{quoted}'"])
        lines.append(f"{{0 {ticket}, 1 {size}, 2 '{quoted}'}}" if number in sparse else dense)
    assert read_text("t.arff", "\n".join(lines)).to_numpy().tolist() == rows


@seeded
@given(records(st.none() | st.integers() | st.text()), st.none() | st.integers(0, 9))
def test_json_lines(rows, cut):
    lines = [json.dumps({"ticket": t, "size": s} | ({"note": n} if n else {})) for t, s, n in rows]
    if cut is None:
        cells = read_text("t.jsonl", "\n".join(lines))
        assert cells[["ticket", "size"]].to_numpy().tolist() == [row[:2] for row in rows]
    else:
        lines[cut] = lines[cut][:-1]
        with pytest.raises(TableError, match=f"Line {cut + 1} "):
            read_text("t.jsonl", "\n".join(lines))


@seeded
@given(records(WORDS), st.sets(st.integers(0, 9)))
def test_parquet_parts(rows, without_note):
    def write(folder):
        folder.mkdir()
        for number, row in enumerate(rows):
            part = pd.DataFrame([row], columns=["ticket", "size", "note"])
            kept = part.iloc[:, :2] if number in without_note else part
            kept.to_parquet(folder / f"part-{number}.parquet")

    cells = read("t.parquet", write).reindex(columns=["ticket", "note"]).astype(object).fillna("")
    expected = [[row[0], "" if n in without_note else row[2]] for n, row in enumerate(rows)]
    assert cells.to_numpy().tolist() == expected


MATRIX_WRITERS = {
    "t.npy": np.save,
    "t.npz": lambda path, X: np.savez(path, X=X),
    "sparse.npz": lambda path, X: scipy.sparse.save_npz(path, scipy.sparse.csr_array(X)),
    "t.mat": lambda path, X: scipy.io.savemat(path, {"X": scipy.sparse.csc_array(X)}),
    "t.rds": lambda path, X: rdata.write_rds(path, X),
    "t.rda": lambda path, X: rdata.write_rda(path, {"X": X}),
}


@pytest.mark.parametrize("name", MATRIX_WRITERS)
@settings(seeded, max_examples=10)
@given(st.lists(st.tuples(*[st.sampled_from([0.0, np.nan, 2.5])] * 2), min_size=2))
def test_matrices(name, rows):
    cells = read(name, lambda path: MATRIX_WRITERS[name](path, np.array(rows)))
    np.testing.assert_array_equal(cells, rows)
