"""The bridge in real R, with code of our own standing in for the original."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from outselect_py import TableError, meta_features
from outselect_py.features import Original
from outselect_py.r import RSetupError, original, r_features, session

from .tables import TABLES

X, y = TABLES["plain"]


def test_features_come_back_as_ours_do(stand_in):
    stand_in()
    theirs, ours = r_features(X, y), meta_features(X, y, definition="r")
    assert list(theirs.index) == list(ours.index)
    np.testing.assert_allclose(theirs.drop("Density_Disparity"), ours.drop("Density_Disparity"))


@pytest.mark.parametrize("labels", [y, y.astype(int), np.where(y, "yes", "no")])
def test_r_gets_every_bit_and_yes_or_no(stand_in, labels):
    stand_in('features[1:240] <- c(table[[2]], table$outlier == "yes")')
    returned = original.run_original(*original.labelled_table(X, labels)).features
    assert returned[:240].tolist() == [*X[:, 1], *y]


def test_r_gets_the_users_columns_under_their_names(stand_in):
    stand_in(r"""
        stopifnot(identical(names(table), c("id", "y", "stop('x')", "\u00e9 b", "row", "outlier")))
    """)
    frame = pd.DataFrame(X, columns=["id", "y", "stop('x')", "é b"]).assign(row=range(120), known=y)
    assert len(r_features(frame, "known")) == 342


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (pd.Categorical(["b", "a", "b", None], ["c", "b", "a"]), [2, 3, 2, 2]),
        (pd.Categorical([1, "1", 1, 1], ["1", 1]), [2, 1, 2, 2]),
        (["b", "Z", "é", "stop('x')"], [2, 1, 4, 3]),
        (["b", None, "a", "n/a"], [2, 1, 1, 1]),
        (["10", "2.5", "7", "7"], [10, 2.5, 7, 7]),
        ([True, False, None, True], [1, 0, 1, 1]),
        (pd.array([4, None, 9, 5], dtype="Int64"), [4, 5, 9, 5]),
        ([1, np.inf, 3, -np.inf], [1, 5, 3, -1]),
        (pd.to_datetime(["1970-01-03", "1970-01-02", None, "1970-02-01"]), [2, 1, 2, 31]),
    ],
)
def test_each_side_makes_the_same_numbers_of_a_column(stand_in, cells, numbers):
    stand_in("features[1:4] <- table$column[1:4]")
    frame = pd.DataFrame(X).add_prefix("x").assign(column=pd.Series(cells).array[[0, 1, 2, 3] * 30])
    assert r_features(frame, y)[:4].tolist() == numbers
    assert Original().read(frame, [])[0][:4, -1].tolist() == numbers


def test_na_and_infinities_survive(stand_in):
    stand_in("features[1:4] <- c(NA, NaN, Inf, -Inf)")
    np.testing.assert_array_equal(r_features(X, y)[:4], [np.nan, np.nan, np.inf, -np.inf])


def test_errors_that_the_original_handles_neither_stop_it_nor_print(stand_in, capfd, caplog):
    stand_in("""
        print("Computing"); message("a note"); warning("a warning")
        tryCatch(stop("singular"), error = function(condition) message(condition))
        tryCatch(warning("empty"), warning = function(condition) message(condition))
    """)
    assert r_features(X, y)["Num_Observations"] == len(X)
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")


def test_an_error_in_r_is_reported_and_r_goes_on(stand_in):
    stand_in('stop("out of luck")')
    with pytest.raises(ValueError, match="R said: out of luck"):
        r_features(X, y)
    stand_in()
    assert len(r_features(X, y)) == 342


def test_rs_generator_and_workspace_are_neither_used_nor_changed(stand_in, r):
    stand_in("set.seed(101); features[1:3] <- c(sample(10)[1:2], sd(1:3))")
    r('set.seed(1, kind = "Wichmann-Hill"); sd <- function(x) 99; before <- .Random.seed')
    try:
        assert r_features(X, y)[:3].tolist() == [9, 10, 1]
        assert r('identical(.Random.seed, before) && !exists("ComputeMetaFeaturesAll")')[0]
    finally:
        r('RNGkind("default"); rm(sd, before, .Random.seed)')
    r_features(X, y)
    assert not r('exists(".Random.seed")')[0]


def test_ctrl_c_stops_r(stand_in, r, tmp_path):
    finished = tmp_path / "finished"
    stand_in(f"""
        tools::pskill(Sys.getpid(), tools::SIGINT)
        for (turn in 1:1e8) turn
        file.create("{finished.as_posix()}")
    """)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            r_features(X, y)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert not finished.exists()
    assert r("1 + 1")[0] == 2


def test_threads_take_turns(stand_in):
    stand_in("features[1] <- nrow(table)")
    with ThreadPoolExecutor(3) as pool:
        sizes = pool.map(lambda size: r_features(X[:size], y[:size]).iloc[0], [30, 40, 50])
    assert list(sizes) == [30, 40, 50]


def test_the_installed_package_is_used_without_the_variable(stand_in, tmp_path_factory):
    package, library = stand_in("features[1] <- 7"), tmp_path_factory.mktemp("library")
    (package / "DESCRIPTION").write_text("Package: outselect\nVersion: 0.0.1\n")
    (package / "NAMESPACE").write_text("import(stats)\nexport(ComputeMetaFeaturesAll)\n")
    install = ["R", "CMD", "INSTALL", "--no-test-load", "-l", library, package]
    subprocess.run(install, check=True, capture_output=True)
    code = """
import numpy as np
from outselect_py.r import original
original.PACKAGES = ()
run = original.run_original(*original.labelled_table(np.eye(30), np.arange(30) < 3))
print(run.features.iloc[0], run.versions["outselect"])
"""
    environment = os.environ | {original.SOURCE_VARIABLE: "", "R_LIBS": str(library)}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed.split() == ["7.0", "0.0.1"]


@pytest.mark.parametrize(
    ("table", "labels", "message"),
    [(X, None, "Pass y"), (X[:20], y[:20], "20 rows.*21"), (X[:, :1], y, "columns vary.*2")],
)
def test_tables_that_the_original_cannot_use(table, labels, message):
    with pytest.raises(TableError, match=message):
        r_features(table, labels)


def test_importing_the_bridge_does_not_import_rpy2():
    code = "import sys, outselect_py.r; assert 'rpy2' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_starting_r_leaves_the_library_path_of_child_processes_alone(r):
    code = """import subprocess
from outselect_py.r.session import start_r
show = ["sh", "-c", "echo $LD_LIBRARY_PATH"]
before = subprocess.check_output(show)
start_r()
assert subprocess.check_output(show) == before"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_packages_in_the_virtual_environment_need_no_variable(r, tmp_path):
    library = tmp_path / "r-packages" / "lib" / "R" / "library"
    library.mkdir(parents=True)
    code = """import sys
from outselect_py.r import session
rinterface, sys.prefix = session.start_r(), sys.argv[1]
session.require_packages(["stats"])
print(*rinterface.evalr(".libPaths()"), sep="\\n")"""
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True)
    assert str(library.resolve()) in printed.splitlines()


def test_missing_rpy2(monkeypatch):
    monkeypatch.setitem(sys.modules, "rpy2", None)
    with pytest.raises(RSetupError, match=r"needs rpy2.*pip install"):
        session.start_r.__wrapped__()


def test_missing_r(r, monkeypatch, tmp_path):
    monkeypatch.setenv("R_HOME", str(tmp_path))
    with pytest.raises(RSetupError, match=r"R was not found in .*R_HOME.*Install R"):
        session.start_r.__wrapped__()
    monkeypatch.delenv("R_HOME")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(RSetupError, match=r"R was not found\. Install R"):
        session.start_r.__wrapped__()


def test_an_rpy2_that_does_not_suit_r(r, monkeypatch):
    def fail():
        raise AttributeError("symbol not found")

    monkeypatch.setattr(session.start_r(), "initr", fail)
    with pytest.raises(RSetupError, match=r"symbol not found.*rpy2==3\.5\.17"):
        session.start_r.__wrapped__()


def test_missing_r_packages(stand_in, monkeypatch):
    stand_in()
    monkeypatch.setattr(original, "PACKAGES", ("ks", "NoSuchA", "NoSuchB"))
    with pytest.raises(RSetupError, match=r'install\.packages\(c\("NoSuchA", "NoSuchB"\)\)'):
        r_features(X, y)


def test_missing_outselect(r, monkeypatch, tmp_path):
    monkeypatch.setenv(original.SOURCE_VARIABLE, str(tmp_path))
    with pytest.raises(RSetupError, match=r"OUTSELECT_R_SOURCE is .* holds no R/"):
        r_features(X, y)
    monkeypatch.delenv(original.SOURCE_VARIABLE)
    if r('nzchar(system.file(package = "outselect"))')[0]:
        pytest.skip("outselect is installed")
    with pytest.raises(RSetupError, match=r"outselect was not found.*OUTSELECT_R_SOURCE"):
        r_features(X, y)
