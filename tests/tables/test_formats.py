import argparse
import gzip
import shutil
import subprocess
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

from outselect_py.cli import inputs
from outselect_py.tables import (
    TableError,
    encode,
    read_cells,
    read_table,
    write_batches,
    write_table,
)
from outselect_py.tables.options import READ_NOTES
from outselect_py.tables.parquet import ParquetBatches

LABELS = np.arange(40) % 9 == 0


def run_r(code, folder):
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed")
    done = subprocess.run(["Rscript", "-e", code], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def arguments(*words):
    parser = argparse.ArgumentParser()
    inputs.add_table_arguments(parser)
    return parser.parse_args(map(str, words))


def save_hdf5_mat(path, **arrays):
    with pytest.importorskip("h5py").File(path, "w", userblock_size=512) as file:
        for name, array in arrays.items():
            file[name] = np.atleast_2d(array.T)
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.npz", np.savez),
        ("t.mat", lambda path, **arrays: scipy.io.savemat(path, arrays)),
        (
            "t.mat",
            lambda path, X, y: scipy.io.savemat(path, {"X": scipy.sparse.csc_array(X), "y": y}),
        ),
        ("t.mat", save_hdf5_mat),
    ],
)
def test_y_beside_x_is_a_label(numeric, tmp_path, name, write):
    write(tmp_path / name, X=numeric.to_numpy(), y=LABELS.astype(float))
    assert_array_equal(read_table(tmp_path / name)["y"], LABELS)
    assert_array_equal(encode(tmp_path / name).values, numeric)


def test_single_arrays(numeric, tmp_path):
    np.save(tmp_path / "t.npy", numeric.to_numpy())
    scipy.sparse.save_npz(tmp_path / "t.npz", scipy.sparse.csr_array(numeric.to_numpy()))
    assert_array_equal(read_table(tmp_path / "t.npy"), numeric)
    assert_array_equal(read_table(tmp_path / "t.npz"), numeric)


def test_one_of_several_arrays_must_be_named(tmp_path):
    np.savez(tmp_path / "t.npz", train=np.eye(3), test=np.eye(2))
    with pytest.raises(TableError, match=r"'train', 'test'.*--sheet"):
        read_table(tmp_path / "t.npz")
    assert read_table(tmp_path / "t.npz", sheet="test").shape == (2, 2)


def test_nothing_is_unpickled(numeric, tmp_path):
    np.save(tmp_path / "t.npy", numeric.to_numpy(object))
    numeric.to_pickle(tmp_path / "t.pkl")
    with pytest.raises(TableError, match="pickle"):
        read_table(tmp_path / "t.npy")
    with pytest.raises(TableError, match="not read"):
        read_table(tmp_path / "t.pkl")


def test_excel_with_a_cover_sheet_and_margins(mixed, tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"About": ["Sales"]}).to_excel(book, sheet_name="Cover", index=False)
        mixed.to_excel(book, sheet_name="Data", startrow=3, startcol=1)
        book.sheets["Data"]["A1"] = "Sales in 2024"
    assert_array_equal(encode(tmp_path / "t.xlsx").values, encode(mixed).values)
    with pytest.raises(TableError, match="'Cover', 'Data'"):
        read_table(tmp_path / "t.xlsx", sheet="Other")


def test_arff_in_outselects_own_layout(numeric, save):
    rows = [
        f"{mass},{number * 7 % 41}.0,'{'yes' if flag else 'no'}'"
        for number, (mass, flag) in enumerate(zip(numeric["mass"], LABELS, strict=True))
    ]
    head = ["@RELATION 't'", "@ATTRIBUTE 'att1' real", "@ATTRIBUTE 'id' real"]
    path = save("\r\n".join([*head, "@ATTRIBUTE 'outlier' {'yes','no'}", "@DATA", *rows]), "t.arff")
    assert_array_equal(read_table(path)["outlier"] == "yes", LABELS)
    assert_array_equal(encode(path).values, numeric[["mass"]])


@pytest.mark.parametrize("index_name", [None, "customer"])
def test_a_parquet_index_is_no_measurement(mixed, tmp_path, index_name):
    path = tmp_path / "t.parquet"
    mixed.set_axis(pd.Index(np.arange(40) * 7 % 41, name=index_name)).to_parquet(path)
    assert_array_equal(encode(path).values, encode(mixed).values)
    loaded = inputs.load(arguments(path))
    assert (loaded.frame.shape[1], loaded.features.shape[1]) == (7, 6)


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "npz", "mat", "rds", "arff", "csv.gz"])
def test_a_damaged_file_is_named(save, suffix):
    with pytest.raises(TableError, match=f"Cannot read .*broken.{suffix}"):
        read_table(save("not what the name says", f"broken.{suffix}"))


def test_no_file(tmp_path):
    with pytest.raises(TableError, match="no file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(TableError, match="folder"):
        read_table(tmp_path)


def test_files_saved_by_r(tmp_path):
    run_r(
        """d <- data.frame(a = c(1.5, NA, 3), a = c(1L, NA, 3L), f = factor(c("u", NA, "v")),
             s = c("\\u00e9", NA, "x"), b = c(TRUE, NA, FALSE),
             day = as.Date("2024-01-01") + c(0, NA, 2),
             at = as.POSIXct("2024-01-01 12:00", tz = "UTC"), row.names = c("p", "q", "r"),
             check.names = FALSE)
           d$z <- scale(1:3); class(d) <- c("tbl_df", "tbl", "data.frame"); saveRDS(d, "d.rds")
           note <- "text"; save(note, d, file = "d.rda"); saveRDS(as.matrix(iris[1:4]), "m.rds")
           saveRDS(matrix(1:6, 3), "bare.rds"); saveRDS(lm(mpg ~ wt, mtcars), "model.rds")""",
        tmp_path,
    )
    table = read_table(tmp_path / "d.rds")
    pd.testing.assert_frame_equal(read_table(tmp_path / "d.rda"), table)
    assert list(table.columns) == ["Unnamed: 0", "a", "a.1", "f", "s", "b", "day", "at", "z"]
    moments = [pd.Timestamp("2024-01-01"), pd.Timestamp("2024-01-01 12:00", tz="UTC")]
    assert table.iloc[0].tolist() == ["p", 1.5, 1, "u", "é", True, *moments, -1]
    assert table.iloc[1, 1:7].isna().all()
    assert read_table(tmp_path / "m.rds")["Sepal.Width"][0] == 3.5
    assert read_table(tmp_path / "bare.rds").to_numpy().tolist() == [[1, 4], [2, 5], [3, 6]]
    with pytest.raises(TableError, match="not a table"):
        read_table(tmp_path / "model.rds")


def test_r_reads_what_we_write(tmp_path):
    frame = pd.DataFrame(
        {
            "text": ["é=1", None, "NA"],
            "real": [1.5, np.nan, -np.inf],
            "whole": pd.array([1, None, 3], dtype="Int64"),
            "long": [2**62 + 1, 0, 1],
            "flag": pd.array([True, None, False]),
            "kind": pd.Categorical(["b", None, "a"]),
            "at": pd.to_datetime(["1970-01-02", None, "1970-01-01"]),
            "void": [None] * 3,
        }
    ).rename(columns={"real": "text"})
    write_table(frame, tmp_path / "t.rds", metadata={"format_version": 2})
    run_r(
        """d <- readRDS("t.rds")
           expected <- data.frame(text = c("\\u00e9=1", NA, "NA"), text = c(1.5, NA, -Inf),
             whole = c(1L, NA, 3L), long = c("4611686018427387905", "0", "1"),
             flag = c(TRUE, NA, FALSE), kind = factor(c("b", NA, "a")),
             at = .POSIXct(c(86400, NA, 0), "UTC"), void = NA_character_, check.names = FALSE)
           attr(expected, "outselect") <- '{"format_version": 2}'
           stopifnot(identical(d, expected))""",
        tmp_path,
    )


def test_the_commands_keep_label_and_ignored_columns_out(save):
    path = save("code;size;when;truth\n007;1,5;01/02/2024;1\n008;n/a;03/04/2024;0\n")
    loaded = inputs.load(arguments(path, "--label", "truth", "--ignore", "code,when"))
    assert loaded.frame.iloc[1].tolist() == ["008", "n/a", "03/04/2024", "0"]
    assert_array_equal(loaded.features, [[1.5], [np.nan]])
    assert loaded.labels.tolist() == [1, 0]


class TestStreaming:
    @pytest.fixture
    def path(self, mixed, tmp_path):
        awkward = mixed.assign(
            day=mixed["day"].dt.strftime("%d/%m/%Y"),
            late=pd.array([None] * 30 + [2**62 + 1] * 10, dtype="Int64"),
            born=[None] * 30 + list(mixed["day"].dt.date[30:]),
            city=mixed["city"].astype("category"),
        )
        awkward.to_parquet(tmp_path / "t.parquet", row_group_size=16)
        return tmp_path / "t.parquet"

    def test_batches_are_written_back_unchanged(self, path):
        write_batches(ParquetBatches(path, batch_rows=7), path.with_name("copy.parquet"))
        pd.testing.assert_frame_equal(read_table(path.with_name("copy.parquet")), read_table(path))

    def test_the_sample_is_seeded_and_spread_out(self, path, mixed):
        file = ParquetBatches(path, batch_rows=7)
        sample = file.sample(15, random_state=3)
        assert sample.index.is_unique and sample.index.is_monotonic_increasing
        assert len(sample) == 15 and sample.index[-1] > 20
        assert_array_equal(sample["mass"], mixed["mass"][sample.index])
        assert sample.equals(ParquetBatches(path).sample(15, random_state=3))
        assert not sample.index.equals(file.sample(15, random_state=4).index)

    def test_batches_are_encoded_as_the_sample_was(self, path):
        assert inputs.stream(arguments(path), sample_rows=40) is None
        stream = inputs.stream(arguments(path, "--ignore", "count"), sample_rows=20)
        table = encode(stream.sample.features)
        values = np.vstack([table.encoder.transform(batch.features) for batch in stream.batches()])
        assert len(values) == stream.n_rows == 40
        assert_array_equal(values[stream.sample.frame.index], table.values)


def test_sparse_matlab_7_3(tmp_path):
    path, X = tmp_path / "t.mat", scipy.sparse.csc_array([[0, 1.5], [2, 0], [0, 0]])
    save_hdf5_mat(path, y=np.array([0.0, 1, 0]))
    with pytest.importorskip("h5py").File(path, "a") as file:
        file["X/data"], file["X/ir"], file["X/jc"] = X.data, X.indices, X.indptr
        file["X"].attrs["MATLAB_sparse"] = 3
        file.create_group("settings").attrs["MATLAB_class"] = np.bytes_("struct")
    cells = read_cells(path)
    assert cells.to_numpy().tolist() == [[0, 1.5, 0], [2, 0, 1], [0, 0, 0]]
    assert cells.attrs[READ_NOTES] == ["Object 'X' was read, with 'y' as its last column."]
    with pytest.raises(TableError, match="not a table"):
        read_cells(path, sheet="settings")


def test_every_part_of_arff(save):
    text = """% a comment
        @RELATION 'r'
        @attribute 'the size' NUMERIC % in cm
        @attribute kind {x, 'y z', é, "it's"}
        @attribute note string
        @attribute at date
        @attribute day date "dd/MM/yyyy 'at' HH"
        @data
        1.5,x,plain,2020-01-02T10:00:00,'01/02/2020 at 10'
        ?, 'y z', 'a, \\'b\\' 5%', ?, ? % unsure
        2 "it's" "{" ? ?, {5}
        {1 é, 2 sparse}
        {}
        3,y z,left unquoted,?,?"""
    cells = read_cells(save(text, "t.arff"))
    assert_array_equal(cells["the size"], [1.5, np.nan, 2, 0, 0, 3])
    assert cells["kind"].tolist() == ["x", "y z", "it's", "é", "x", "y z"]
    assert cells["note"].dropna().tolist() == ["plain", "a, 'b' 5%", "{", "sparse", "left unquoted"]
    assert cells.iloc[0, 3:].tolist() == [
        pd.Timestamp(2020, 1, 2, 10),
        pd.Timestamp(2020, 2, 1, 10),
    ]


@pytest.mark.parametrize("line", ["1", "1,2,3", "{2 1}", "{0"])
def test_an_arff_line_that_does_not_fit_is_named(save, line):
    with pytest.raises(TableError, match="Line 5 "):
        read_cells(save(f"@attribute a real\n@attribute b real\n@data\n1,2\n{line}", "t.arff"))


@pytest.mark.parametrize("name", ["t.jsonl", "t.ndjson", "t.jsonl.gz"])
def test_json_lines(tmp_path, name):
    text = b"""{"id": 4611686018427387905, "size": 1.5, "at": {"x": 1}, "tags": ["a"], "ok": true}

        {"size": "oops", "at": {"x": 2.5}, "code": "007", "ok": null}"""
    (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    cells = read_cells(tmp_path / name)
    assert {name: column.dropna().tolist() for name, column in cells.items()} == {
        "id": [2**62 + 1],
        "size": ["1.5", "oops"],
        "at.x": [1, 2.5],
        "tags": ['["a"]'],
        "ok": [True],
        "code": ["007"],
    }


def test_partitioned_parquet(tmp_path):
    folder = tmp_path / "t.parquet"
    frame = pd.DataFrame({"size": np.arange(12) + 0.5, "month": np.arange(12) + 1})
    frame.to_parquet(folder, partition_cols=["month"])
    assert read_cells(folder).to_dict("list") == frame.to_dict("list")
    pd.DataFrame({"size": ["big"]}).to_parquet(folder / "month=9" / "more.parquet")
    with pytest.raises(TableError, match=r"parts disagree.*size"):
        read_cells(folder)


@pytest.mark.filterwarnings("error")
def test_unusual_r_objects(tmp_path):
    run_r(
        """d <- data.frame(f = addNA(factor(c("b", NA, "a"))), n = c(1L, NA, 3L))
           d$at <- as.POSIXlt(c("2020-02-29 10:30:01.5", NA, "9999-12-31 00:00:00"), tz = "UTC")
           d$gap <- as.difftime(c(1.5, NA, 2), units = "hours")
           h <- function(x) x + 1; k <- compiler::cmpfun(h); fit <- lm(mpg ~ wt, mtcars)
           save(h, d, k, fit, file = "d.rda")
           X <- matrix(c(1L, NA, 3L, 4L), 2, dimnames = list(NULL, c("a", "b")))
           y <- factor(c("no", "yes")); save(X, y, file = "m.rda"); saveRDS(unname(X), "m.rds")""",
        tmp_path,
    )
    cells = read_cells(tmp_path / "d.rda")
    assert cells.attrs[READ_NOTES] == ["Object 'd' was read."]
    assert cells.iloc[1].isna().all()
    assert cells.iloc[[0, 2]].to_numpy().tolist() == [
        ["b", 1, datetime(2020, 2, 29, 10, 30, 1, 500_000), timedelta(hours=1.5)],
        ["a", 3, datetime(9999, 12, 31), timedelta(hours=2)],
    ]
    matrix = read_cells(tmp_path / "m.rda")
    assert matrix["y"].tolist() == ["no", "yes"]
    assert_array_equal(matrix[["a", "b"]], [[1, 3], [np.nan, 4]])
    assert_array_equal(read_cells(tmp_path / "m.rds"), [[1, 3], [np.nan, 4]])
