"""Time the original in R and definition="r" side by side, and cross-check them.

Usage: python benchmarks/r_speed.py SHARED [--only NAME...]

Needs R, rpy2 and the original (docs/r.md). R takes about ten minutes on the 20 reference tables.
Times are wall clock, with no coreset. R's is one run, without starting R or loading packages.
Ours is the median of five calls of meta_features. Exits with 1 if any feature differs.
"""

import argparse
import statistics
import sys
import timeit
from pathlib import Path

import numpy as np
import pandas as pd

from outselect_py import meta_features
from outselect_py.r import crosscheck, r_features
from outselect_py.r.original import definition_for


def our_seconds(X, y, definition):
    def run():
        meta_features(X, y, definition=definition, coreset=False)

    return statistics.median(timeit.repeat(run, number=1, repeat=5))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shared", type=Path)
    parser.add_argument("--only", nargs="+", metavar="NAME")
    args = parser.parse_args()
    cases = pd.read_csv(args.shared / "outselect-reference" / "index.csv", index_col="name")

    # R compiles its functions on their first calls.
    r_features(np.random.default_rng(0).normal(size=(40, 3)), np.arange(40) < 3)

    print("| Table | Rows | Columns | R (s) | Ours (ms) | Times faster | Match | Differ | Noise |")
    print("| --- |" + " ---: |" * 8)
    speedups, passed = {}, True
    for name in args.only or cases.index:
        with np.load(args.shared / cases["data"][name]) as data:
            X, y = data["X"].astype(float), data["y"] == 1
        check = crosscheck(X, y)
        seconds = our_seconds(X, y, definition_for(check.versions))
        speedups[name] = check.r_seconds / seconds
        passed &= check.passed
        times = f"{check.r_seconds:.2f}", f"{1000 * seconds:.1f}", f"{speedups[name]:.0f}"
        cells = name, *X.shape, *times, *check.families.sum()
        print(f"| {' | '.join(map(str, cells))} |", flush=True)

    slowest = min(speedups, key=speedups.get)
    print(
        f"\nGeometric mean: {statistics.geometric_mean(speedups.values()):.0f} times faster. "
        f"Least: {speedups[slowest]:.0f} times, on {slowest}. "
        f"R {check.versions['R']}, ks {check.versions['ks']}."
    )
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
