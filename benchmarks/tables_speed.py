"""Time reading, encoding and writing on awkward shapes, each in a new process with capped memory.

Usage: python benchmarks/tables_speed.py [SHARED] [--only WORD] [--stream-rows 10000000]

The tables are generated, so SHARED is not read. Linux only, for the cap and the peak.
"""

import argparse
import multiprocessing
import re
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse

from outselect_py.cli import inputs
from outselect_py.tables import encode, read_table, write_batches, write_table

CAP_GB = 4
FIT_ROWS = 200_000


def numbers(n_rows, n_columns, seed=0):
    values = np.random.default_rng(seed).normal(size=(n_rows, n_columns)).round(5)
    return pd.DataFrame(values, copy=False).add_prefix("c")


def mostly_text(n_rows):
    rng = np.random.default_rng(0)
    frame = numbers(n_rows, 2)
    for position, n_levels in enumerate([2, 3, 8, 50, 5_000, n_rows * 10] * 3):
        codes = pd.Series(rng.integers(0, n_levels, n_rows)).astype("string[pyarrow]")
        frame[f"t{position}"] = "level " + codes
    days = pd.date_range("2020-01-01", periods=2_000).strftime("%d/%m/%Y")
    return frame.assign(day=days[rng.integers(0, len(days), n_rows)])


def saved(frame, path, **options):
    if options:
        frame.to_csv(path, index=False, **options)
    else:
        write_table(frame, path)
    return path


def encoding(X):
    return lambda: encode(X)


def reading(path):
    return lambda: encode(read_table(path))


def writing(frame, path):
    return lambda: write_table(frame, path)


def streaming(folder, n_rows):
    """Sample, encode every batch and write it back with one more column, as scoring does."""
    source = folder / "long.parquet"
    write_batches((numbers(100_000, 20, seed) for seed in range(n_rows // 100_000)), source)
    parser = argparse.ArgumentParser()
    inputs.add_table_arguments(parser)

    def run():
        stream = inputs.stream(parser.parse_args([str(source)]), FIT_ROWS)
        transform = encode(stream.sample.features).encoder.transform
        scored = (b.frame.assign(score=transform(b.features).sum(axis=1)) for b in stream.batches())
        write_batches(scored, folder / "scored.parquet")

    return run


def cases(folder, stream_rows):
    """By name, a function that prepares a case and returns the work to time."""
    csv, rng = folder / "table.csv", np.random.default_rng(0)
    return {
        "Array, 1,000,000 x 20": lambda: encoding(rng.normal(size=(1_000_000, 20))),
        "Array, 60 x 20,000": lambda: encoding(rng.normal(size=(60, 20_000))),
        "Frame, 60 x 20,000": lambda: encoding(numbers(60, 20_000)),
        "Frame, mostly text, 1,000,000 x 21": lambda: encoding(mostly_text(1_000_000)),
        "Sparse, 50,000 x 2,000": lambda: encoding(
            scipy.sparse.random_array((50_000, 2_000), density=0.005, random_state=rng)
        ),
        "CSV, 1,000 x 20": lambda: reading(saved(numbers(1_000, 20), csv)),
        "CSV, 1,000,000 x 20": lambda: reading(saved(numbers(1_000_000, 20), csv)),
        "CSV, 60 x 20,000": lambda: reading(saved(numbers(60, 20_000), csv)),
        "CSV, decimal commas, 100,000 x 20": lambda: reading(
            saved(numbers(100_000, 20), csv, sep=";", decimal=",")
        ),
        "CSV, decimal commas, 60 x 20,000": lambda: reading(
            saved(numbers(60, 20_000), csv, sep=";", decimal=",")
        ),
        "CSV, mostly text, 200,000 x 21": lambda: reading(saved(mostly_text(200_000), csv)),
        "Write CSV, 1,000,000 x 20": lambda: writing(numbers(1_000_000, 20), csv),
        "Write CSV, 60 x 20,000": lambda: writing(numbers(60, 20_000).astype("string"), csv),
        f"Stream Parquet, {stream_rows:,} x 20": lambda: streaming(folder, stream_rows),
    }


def measure(name, stream_rows):
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_GB * 10**9,) * 2)
    with tempfile.TemporaryDirectory() as folder:
        work = cases(Path(folder), stream_rows)[name]()
        started, cpu_started = time.perf_counter(), time.process_time()
        work()
        seconds, cpu = time.perf_counter() - started, time.process_time() - cpu_started
    peak_kb = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return f"| {name} | {seconds:.2f} | {cpu:.2f} | {int(peak_kb) * 1024 / 1e9:.2f} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?")
    parser.add_argument("--only", default="", help="run the cases whose name holds this")
    parser.add_argument("--stream-rows", type=int, default=10_000_000)
    args = parser.parse_args()
    print(f"| Case | Seconds | CPU seconds | Peak GB of the process (cap {CAP_GB}) |")
    print("| --- | --- | --- | --- |")
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        for name in cases(Path(), args.stream_rows):
            if args.only in name:
                print(pool.submit(measure, name, args.stream_rows).result(), flush=True)


if __name__ == "__main__":
    main()
