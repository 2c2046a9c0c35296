import csv

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from outselect_py.tables import (
    TableError,
    encode,
    read_cells,
    read_table,
    with_exact_numbers,
    write_batches,
    write_table,
)


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as stream:
        return list(csv.reader(stream))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "rds"])
def test_a_table_survives_the_round_trip(mixed, tmp_path, suffix):
    path = tmp_path / f"t.{suffix}"
    mixed["mass"] /= 7
    write_batches([mixed[:9], mixed[9:9], mixed[9:]], path)
    assert_array_equal(encode(path).values, encode(mixed).values)


@pytest.mark.parametrize("suffix", ["parquet", "rds"])
def test_metadata_comes_back(numeric, tmp_path, suffix):
    write_table(numeric, tmp_path / f"t.{suffix}", metadata={"format_version": 3})
    assert read_table(tmp_path / f"t.{suffix}").attrs == {"format_version": 3}


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path, dtype):
    formulas = [
        "=1+1",
        "+A1",
        "-2+3",
        "@SUM(A1)",
        " =A1",
        "\t=A1",
        '=HYPERLINK("a","b")',
        "-1\n=A1",
    ]
    harmless = ["-5", "-1.5e-3", "-1,5", "+7", "-12%", "-", "a=b", 'say "hi"', "a\r\nb", "00123"]
    frame = pd.DataFrame({"=name": pd.Series(formulas + harmless, dtype=dtype), "n": -1.5})
    write_table(frame, tmp_path / "t.csv")
    cells = ["'" + cell for cell in formulas] + harmless
    assert rows_of(tmp_path / "t.csv") == [["'=name", "n"]] + [[cell, "-1.5"] for cell in cells]


def test_a_files_cells_are_written_back_as_they_were(save, tmp_path):
    text = "id,id,size,day\n00123,12345678901234567891,n/a,3 Jan 2024\n7,8,-1.50,\n"
    write_table(read_cells(save(text)), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == text


def test_only_lossless_text_becomes_numbers(save):
    cells = read_cells(save("a,b,c,d,e\n00123,12345678901234567891,n/a,-1.5,3\n7,8,1,,4\n"))
    assert [dtype.kind for dtype in with_exact_numbers(cells).dtypes] == list("OOOfi")


def test_an_empty_cell_alone_keeps_its_row(tmp_path):
    write_table(pd.DataFrame({"a": [1, np.nan, 2]}), tmp_path / "t.csv")
    assert rows_of(tmp_path / "t.csv") == [["a"], ["1"], [""], ["2"]]


def test_parquet_keeps_both_columns_of_one_name(tmp_path):
    write_table(pd.DataFrame([[1, "x"], [2, 3]], columns=["a", "a"]), tmp_path / "t.parquet")
    assert pd.read_parquet(tmp_path / "t.parquet").to_dict("list") == {
        "a": [1, 2],
        "a.1": ["x", "3"],
    }


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_an_input_is_never_overwritten(numeric, save, link):
    source = save("precious")
    alias = source.with_name("alias.csv")
    getattr(alias, link)(source)
    for target in (source, alias):
        with pytest.raises(TableError, match="also an input"):
            write_table(numeric, target, inputs=[source])
    assert source.read_text() == "precious"


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_an_interrupted_write_leaves_the_old_file(numeric, save, name):
    def batches():
        yield numeric
        raise KeyboardInterrupt

    path = save("old", name)
    with pytest.raises(KeyboardInterrupt):
        write_batches(batches(), path)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


def test_a_replaced_file_stays_private(numeric, save):
    path = save("old")
    path.chmod(0o600)
    mode = path.stat().st_mode
    write_table(numeric, path)
    assert path.stat().st_mode == mode


@pytest.mark.parametrize(
    ("name", "message"), [("t.docx", "'.csv'"), ("no/t.csv", "does not exist")]
)
def test_a_bad_destination(numeric, tmp_path, name, message):
    with pytest.raises(TableError, match=message):
        write_table(numeric, tmp_path / name)
