"""Cross-check random tables with ties, duplicates, gaps, and binary or collinear columns.

Usage: python benchmarks/r_awkward.py [SHARED] [--tables 24] [--seed 0]

Needs R, rpy2 and the original (docs/r.md). The tables are generated, so SHARED is not read.
Exits with 1 if any feature differs.
"""

import argparse
import sys

import numpy as np

from outselect_py.r import crosscheck

# Each makes a column from a generator and the column before it.
COLUMNS = {
    "normal": lambda rng, last: rng.normal(5, 10 ** rng.uniform(-1, 2), len(last)),
    "heavy": lambda rng, last: rng.lognormal(0, rng.uniform(0.5, 2), len(last)),
    "integer": lambda rng, last: rng.integers(rng.integers(3, 12), size=len(last)),
    "rounded": lambda rng, last: rng.normal(size=len(last)).round(1),
    "binary": lambda rng, last: rng.random(len(last)) < rng.uniform(0.2, 0.6),
    "sparse": lambda rng, last: rng.exponential(5, len(last)) * (rng.random(len(last)) < 0.2),
    "gap": lambda rng, last: rng.normal(1000 * (rng.random(len(last)) < 0.2)),
    "multiple": lambda rng, last: last * rng.choice([1, 2, -0.3]),
    "near copy": lambda rng, last: rng.normal(last, 10.0 ** -rng.integers(3, 10)),
}


def awkward_table(rng, is_long):
    n_rows = rng.integers(501, 1200) if is_long else rng.integers(30, 130)
    kinds = list(rng.choice(list(COLUMNS), rng.integers(2, 4 if is_long else 6)))
    columns = [rng.random(n_rows)]
    for kind in kinds:
        columns.append(COLUMNS[kind](rng, columns[-1]).astype(float))
    X = np.column_stack(columns[1:])
    if rng.random() < 0.25:
        X = X[rng.integers(n_rows // 2, size=n_rows)]
        kinds.append("duplicate rows")
    return X, rng.permutation(n_rows) < rng.choice([1, 2, 5, n_rows // 8]), kinds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shared", nargs="?")
    parser.add_argument("--tables", type=int, default=24)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)

    print("| Columns | Rows | Outliers | Match | Differ | Not reproducible |")
    print("| --- |" + " ---: |" * 5)
    totals = 0
    for number in range(args.tables):
        X, y, kinds = awkward_table(rng, is_long=number % 8 == 7)
        counts = crosscheck(X, y).families.sum()
        totals = totals + counts
        cells = ", ".join(kinds), len(X), y.sum(), *counts
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    print(f"| All | | | {' | '.join(map(str, totals))} |")
    return 1 if totals["differs"] else 0


if __name__ == "__main__":
    sys.exit(main())
