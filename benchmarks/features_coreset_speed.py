"""Coreset against exact label-free features, on 100,000 rows of the corpus's longest tables.

Exact features are quadratic in the distinct rows, and take a minute or so a table.
"""

import argparse
from pathlib import Path
from time import perf_counter, process_time

import numpy as np
import pandas as pd
from measuring import corpus_table

from outselect_py.features import catalogue, compute_features

LONGEST = [f"adbench-{name}" for name in ("celeba", "cover", "donors", "http", "skin")]


def timed(X: np.ndarray, *, coreset: bool) -> tuple[pd.Series, float, float]:
    started, used = perf_counter(), process_time()
    features = compute_features(X, coreset=coreset)
    return features, perf_counter() - started, process_time() - used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--tables", nargs="+", default=LONGEST)
    args = parser.parse_args()
    print(
        "| Table | Columns | Distinct rows | Exact, s | Coreset, s | Times faster | In CPU time "
        "| Median error in the worst group |"
    )
    print("| --- | --- | --- | --- | --- | --- | --- | --- |")
    for name in args.tables:
        X = corpus_table(args.shared, name)
        X = X[np.random.default_rng(0).permutation(len(X))[:100_000]]
        compute_features(X[:2_000], coreset=True)  # compiles or loads the kernels
        estimate, quick, quick_cpu = timed(X, coreset=True)
        exact, slow, slow_cpu = timed(X, coreset=False)
        errors = (estimate / exact - 1).abs().groupby(catalogue().group).median()
        print(
            f"| {name} | {X.shape[1]} | {len(np.unique(X, axis=0)):,} | {slow:.1f} | {quick:.2f} "
            f"| {slow / quick:.1f} | {slow_cpu / quick_cpu:.1f} "
            f"| {errors.max():.1%} ({errors.idxmax()}) |",
            flush=True,
        )


if __name__ == "__main__":
    main()
