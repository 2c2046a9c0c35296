"""What the benchmarks of the main job share: clocks, corpus tables and Markdown output."""

import os
import subprocess
import time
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
