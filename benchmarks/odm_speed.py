"""Time ODM against a pyod IForest fit, and its budgeted fit from 100,000 to 1,000,000 rows."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from measuring import best_time, corpus_table
from pyod.models.iforest import IForest
from sklearn.datasets import make_blobs
from sklearn.preprocessing import minmax_scale

from odm import ODM

BUDGET = 2000


def seconds(model, X) -> float:
    return best_time(partial(model.fit, X))


def against_forest(shared: Path) -> None:
    print(f"| Table | Shape | IForest | ODM | Ratio | Observers | With a budget of {BUDGET:,} |")
    print("| --- " * 7 + "|")
    ratios = []
    for name in ("mnist", "shuttle", "skin", "cover"):
        X = minmax_scale(corpus_table(shared, f"adbench-{name}"))
        model = ODM(random_state=0)
        forest, default = seconds(IForest(random_state=0), X), seconds(model, X)
        budgeted = seconds(ODM(max_observers=BUDGET, random_state=0), X)
        ratios.append(default / forest)
        print(
            f"| {name} | {len(X):,} x {X.shape[1]} | {forest:.3f} s | {default:.3f} s "
            f"| {ratios[-1]:.2f} | {len(model.observers_):,} | {budgeted:.3f} s |"
        )
    print(f"\nGeometric mean ratio: {np.exp(np.log(ratios).mean()):.2f} (target: at most 0.5)\n")


def growth() -> None:
    print(f"| Budget of {BUDGET:,} | 100,000 rows | 1,000,000 rows | Ratio (target: at most 12) |")
    print("| --- " * 4 + "|")
    rng, n_rows = np.random.default_rng(0), 1_000_000
    tables = {
        "10 clusters, 20 columns": lambda: make_blobs(n_rows, 20, centers=10, random_state=0)[0],
        "Gaussian, 20 columns": partial(rng.normal, size=(n_rows, 20)),
        "Cauchy, 8 columns": partial(rng.standard_cauchy, (n_rows, 8)),
        "Uniform, 3 columns": partial(rng.random, (n_rows, 3)),
    }
    for name, make in tables.items():
        X, model = make(), ODM(max_observers=BUDGET, random_state=0)
        small, large = seconds(model, X[: n_rows // 10]), seconds(model, X)
        print(f"| {name} | {small:.3f} s | {large:.3f} s | {large / small:.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder that holds corpus/")
    against_forest(parser.parse_args().shared)
    growth()
