"""Peak memory of the label-free features of 1,000,000 x 20, the table included. Linux only."""

import argparse
import re
from pathlib import Path
from time import perf_counter

import numpy as np

from outselect_py import meta_features


def resident_bytes(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", status)[0])


def clustered_table(n_rows: int, n_columns: int = 20) -> np.ndarray:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    for cluster in np.array_split(X, 10):
        cluster *= rng.uniform(0.3, 2, n_columns)
        cluster += rng.normal(0, 3, n_columns)
    return X


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?", help="not used")
    parser.add_argument("--rows", type=int, default=1_000_000)
    args = parser.parse_args()
    meta_features(clustered_table(6_000))  # finishes the imports and loads the compiled code
    Path("/proc/self/clear_refs").write_text("5")  # forgets this process's peak so far
    baseline = resident_bytes("VmRSS")
    X = clustered_table(args.rows)
    started = perf_counter()
    features = meta_features(X)
    seconds = perf_counter() - started
    peak = resident_bytes("VmHWM") - baseline
    print("| Table | Features | Seconds | Input, MB | Peak above imports, MB | Peak / input |")
    print("| --- | --- | --- | --- | --- | --- |")
    print(
        f"| {len(X):,} x {X.shape[1]} | {len(features)} | {seconds:.1f} | {X.nbytes / 1e6:.0f} "
        f"| {peak / 1e6:.0f} | {peak / X.nbytes:.2f} |"
    )


if __name__ == "__main__":
    main()
