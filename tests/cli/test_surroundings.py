"""A narrow console and a full disk."""

import io
import sys

import numpy as np
import pytest

from outselect_py.cli.main import main
from outselect_py.research.store import Result, Store


def test_a_name_that_the_console_cannot_spell_is_escaped(orders, tmp_path, monkeypatch):
    orders.assign(Δt=1).to_csv(tmp_path / "t.csv", index=False)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(output := io.BytesIO(), "cp1252"))
    assert main(["recommend", str(tmp_path / "t.csv")]) == 0
    sys.stdout.flush()
    assert rb"\u0394t" in output.getvalue()


def test_a_cache_that_cannot_grow_says_so_and_keeps_its_results(tmp_path):
    store = Store(tmp_path)
    store.put({"small": Result({"a": 1})})
    store.database.execute("PRAGMA max_page_count = 10")
    with pytest.raises(OSError, match=r"cache .*full.*Free some space"):
        store.put({"large": Result({}, np.zeros(100_000))})
    assert store.get("small").info == {"a": 1}
    store.close()
