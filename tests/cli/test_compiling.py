"""Kernels work with or without a cache, and the command says when it compiles them."""

import sys
from importlib.util import module_from_spec, spec_from_file_location

import pytest
from numba import config

from outselect_py.cli.compiling import announce_compiling

SOURCE = """
from odm.jit import kernel

@kernel
def double(x):
    return 2 * x
"""


@pytest.fixture
def load_kernel(tmp_path, monkeypatch):
    """Each call gives a kernel that is not in memory yet, as in a new process."""
    monkeypatch.setattr(config, "CACHE_DIR", "")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    path = tmp_path / "doubling.py"
    path.write_text(SOURCE)

    def load(module="odm.doubling"):
        spec = spec_from_file_location(module, path)
        monkeypatch.setitem(sys.modules, module, module_from_spec(spec))
        spec.loader.exec_module(sys.modules[module])
        return sys.modules[module].double

    return load


def notices(double, capsys):
    with announce_compiling():
        assert double(2) == 4
        assert double(0.25) == 0.5  # a second type is a second compilation
    printed = capsys.readouterr()
    assert not printed.out
    return printed.err.splitlines()


def test_only_the_first_run_says_that_it_compiles(load_kernel, capsys):
    [notice] = notices(load_kernel(), capsys)
    assert "compiling, once" in notice
    assert notices(load_kernel(), capsys) == []


def test_kernels_of_other_packages_are_not_announced(load_kernel, capsys):
    assert notices(load_kernel("doubling"), capsys) == []


def test_with_nowhere_to_cache_every_run_compiles(load_kernel, tmp_path, capsys):
    # A file in a folder's place stops even root, which permissions would not.
    (tmp_path / "__pycache__").touch()
    (tmp_path / "home").touch()
    for _ in range(2):
        [notice] = notices(load_kernel(), capsys)
        assert "compiling" in notice and "NUMBA_CACHE_DIR" in notice
