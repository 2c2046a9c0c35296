"""What the benchmarks of the main job share: clocks, corpus tables and Markdown output."""

import os
import subprocess
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np


def best_time(call: Callable[[], object], repeats: int = 3) -> float:
    """The least wall time of a few calls, which leaves imports and compilation out."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        with warnings.catch_warnings(action="ignore"):
            call()
        times.append(time.perf_counter() - start)
    return min(times)


def in_new_process(command: list, **settings) -> tuple[float, float]:
    """Wall seconds and peak resident GB. Start it from a small process: Linux counts the parent."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([str(word) for word in command], **quiet, **settings)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def peak_gb(call) -> float:
    """The most that NumPy and Python hold at once during the call, beyond its input."""
    tracemalloc.start()
    with warnings.catch_warnings(action="ignore"):
        call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e9


def generated(n_rows: int, n_columns: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    return rng.standard_t(5, (n_rows, n_columns)) + 3 * rng.integers(3, size=(n_rows, 1))


def mixed(n_rows: int, n_columns: int):
    """Amounts, counts, categories, dates and flags in turn, which depend on each other. 2% gaps."""
    import pandas as pd

    rng = np.random.default_rng(1)
    size, words = rng.normal(size=n_rows), np.array([f"kind {i}" for i in range(8)])
    kinds = (
        lambda x: np.where(rng.random(n_rows) < 0.02, np.nan, np.exp(3 + x).round(2)),
        lambda x: rng.poisson(np.exp(1 + x / 3)),
        lambda x: words[(x + 4).clip(0, 7).astype(int)],
        lambda x: (x * 10).round(1),
        lambda x: np.datetime64("2020-01-01") + (200 * x).astype("m8[D]"),
        lambda x: x > 0,
    )
    columns = (kinds[c % len(kinds)](size + rng.normal(size=n_rows)) for c in range(n_columns))
    return pd.DataFrame({f"c{number}": column for number, column in enumerate(columns)})


def corpus_table(shared: Path, name: str) -> np.ndarray:
    return np.load(shared / "corpus" / "anomaly" / f"{name}.npz")["X"].astype(float)


def geometric_mean(values: Iterable[float]) -> float:
    return float(np.exp(np.log(list(values)).mean()))


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells: object) -> None:
    texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)
