"""A narrow console and a full disk."""

import io
import sys

import numpy as np
import pytest

from outselect_py.cli.main import main
from outselect_py.research.store import StepResult, Store


def test_a_name_that_the_console_cannot_spell_is_escaped(orders, tmp_path, monkeypatch):
    orders.assign(Δt=1).to_csv(tmp_path / "t.csv", index=False)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(output := io.BytesIO(), "cp1252"))
    assert main(["recommend", str(tmp_path / "t.csv")]) == 0
    sys.stdout.flush()
    assert rb"\u0394t" in output.getvalue()


def test_a_cache_that_cannot_grow_says_so_and_keeps_its_results(tmp_path):
    store = Store(tmp_path)
    store.put({"small": StepResult({"a": 1})})
    store.cache.reset("sqlite_max_page_count", 30)
    with pytest.raises(OSError, match=r"cache .*full.*Free some space"):
        store.put({str(key): StepResult({}, np.zeros(5_000)) for key in range(50)})
    assert store.get("small").info == {"a": 1}
    store.close()
