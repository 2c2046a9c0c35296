"""Cross-check small random data frames that are rich in ties, binary columns, factors and gaps.

Usage: python benchmarks/r_awkward.py [SHARED] [--tables 120] [--seed 0]

Needs R, rpy2 and the original (docs/r.md). The tables are generated, so SHARED is not read.
Exits with 1 if any feature differs.
"""

import argparse
import sys

import numpy as np
import pandas as pd

from outselect_py.r import crosscheck

WORDS = ["north", "South", "east", "West", "été", "10", "9"]

# Each makes a column from a generator and the last column of numbers.
COLUMNS = {
    "normal": lambda rng, last: rng.normal(5, 10 ** rng.uniform(-1, 2), len(last)),
    "heavy": lambda rng, last: rng.lognormal(0, rng.uniform(0.5, 2), len(last)),
    "integer": lambda rng, last: rng.integers(rng.integers(3, 12), size=len(last)),
    "rounded": lambda rng, last: rng.normal(size=len(last)).round(1),
    "binary": lambda rng, last: rng.binomial(1, rng.uniform(0.2, 0.6), len(last)),
    "logical": lambda rng, last: rng.permutation(len(last)) < len(last) // rng.integers(2, 5),
    "sparse": lambda rng, last: rng.exponential(5, len(last)) * (rng.random(len(last)) < 0.2),
    "two clumps": lambda rng, last: rng.normal(1000 * (rng.random(len(last)) < 0.2)),
    "multiple": lambda rng, last: last * rng.choice([1, 2, -0.3]),
    "near copy": lambda rng, last: rng.normal(last, 10.0 ** -rng.integers(3, 10)),
    "counter": lambda rng, last: np.arange(len(last)) + 1,
    "factor": lambda rng, last: pd.Categorical(
        rng.choice(WORDS[:3], len(last)), rng.permutation(WORDS)
    ),
    "text": lambda rng, last: rng.choice(WORDS[: rng.integers(2, 8)], len(last)),
}
TIED = ["integer", "rounded", "binary", "logical", "factor", "text"]
NAMES = ["y", "class", "ID", "zip code", *"abcdefghijklmn"]


def awkward_table(rng, number):
    """Every 30th table is long enough for ks to bin it, and every 30th has over ten columns."""
    n_rows, n_columns = rng.integers(21, 130), rng.integers(2, 6)
    if number % 30 == 29:
        n_rows, n_columns = rng.integers(501, 1200), rng.integers(2, 4)
    if number % 30 == 14:
        n_rows, n_columns = rng.integers(21, 80), rng.integers(11, 14)
    kinds = [rng.choice(TIED), *rng.choice([*COLUMNS, *TIED], n_columns - 1)]
    table, last = pd.DataFrame(), rng.random(n_rows)
    for name, kind in zip(rng.permutation(NAMES).tolist(), rng.permutation(kinds), strict=False):
        table[name] = COLUMNS[kind](rng, last)
        last = table[name].to_numpy(float) if table[name].dtype.kind in "bif" else last
    if rng.random() < 0.3:
        table = table.mask(rng.random(table.shape) < 0.08)
        kinds.append("gaps")
    if rng.random() < 0.25:
        table = table.iloc[rng.integers(n_rows // 2, size=n_rows)]
        kinds.append("duplicate rows")
    if rng.random() < 0.3:
        name, cells = [("id", rng.random(n_rows)), ("constant", 3)][rng.integers(2)]
        table.insert(rng.integers(n_columns), name, cells)
        kinds.append(name)
    return table, rng.permutation(n_rows) < rng.choice([1, 2, 5, n_rows // 8]), kinds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shared", nargs="?")
    parser.add_argument("--tables", type=int, default=120)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)

    print("| Columns | Rows | Outliers | Match | Differ | Not reproducible |")
    print("| --- |" + " ---: |" * 5)
    totals = 0
    for number in range(args.tables):
        X, y, kinds = awkward_table(rng, number)
        counts = crosscheck(X, y).families.sum()
        totals = totals + counts
        cells = ", ".join(kinds), len(X), y.sum(), *counts
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    print(f"| All | | | {' | '.join(map(str, totals))} |")
    return 1 if totals["differs"] else 0


if __name__ == "__main__":
    sys.exit(main())
