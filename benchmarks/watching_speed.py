"""Time a clean history, one new row and a round of a review, each beside its peers.

python benchmarks/watching_speed.py SHARED [--only PART...]
"""

import argparse
import multiprocessing
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import best_time, corpus_table, print_header, print_row

from outselect_py import AutoDetector, Review
from outselect_py.research.tasks import draw_history
from outselect_py.tables import encode

LARGEST = ["donors", "http", "cover", "skin", "celeba"]
PATIENCE = 20  # seconds


def mixed_table(n_rows: int, seed: int) -> pd.DataFrame:
    """14 numbers, 5 categories and a date."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(n_rows, 14)) + rng.normal(size=(n_rows, 1)))
    table = table.add_prefix("m").round(3)
    for number in range(5):
        table[f"c{number}"] = rng.choice([*"abcdefg"][: 3 + number], n_rows)
    days = pd.to_timedelta(rng.integers(0, 700, n_rows), "D")
    return table.assign(day=pd.Timestamp("2024-01-01") + days)


def ours(history: np.ndarray, rest: np.ndarray) -> None:
    AutoDetector(clean=True).fit(history).decision_function(rest)


def kcm(history: np.ndarray, rest: np.ndarray) -> None:
    from karkcm import KCM

    KCM(random_state=0).fit(history).anomaly_score(rest)


def knn_seconds(history: np.ndarray, rest: np.ndarray) -> float:
    from pyod.models.knn import KNN

    return best_time(lambda: KNN().fit(history).decision_function(rest), 1)


def long_histories(shared: Path) -> None:
    print_header("Fit and score, s", "History", "Scored", "pyod KNN", "KCM", "Ours", "Times faster")
    for name in LARGEST:
        X = corpus_table(shared, f"adbench-{name}")
        y = np.load(shared / "corpus" / "anomaly" / f"adbench-{name}.npz")["y"] == 1
        is_history = draw_history(y, 0)
        standard = (X - X[is_history].mean(axis=0)) / (X[is_history].std(axis=0) + 1e-12)
        split = standard[is_history], standard[~is_history]
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            (job := pool.apply_async(knn_seconds, split)).wait(PATIENCE + 5)
            knn = job.get() if job.ready() else np.inf
        theirs = best_time(partial(kcm, *split), 2)
        own = best_time(partial(ours, X[is_history], X[~is_history]), 2)
        shape = f"{is_history.sum():,} x {X.shape[1]}", f"{(~is_history).sum():,}"
        shown = knn if knn < np.inf else f"over {PATIENCE}"
        print_row(name, *shape, shown, theirs, own, min(knn, theirs) / own)


def one_row(shared: Path) -> None:
    from pyod.models.iforest import IForest

    print_header("History, 20 mixed columns", "IForest, ms", "Ours, as a dict", "As a DataFrame")
    for n_rows in (1_000, 10_000, 200_000):
        history, later = mixed_table(n_rows, 0), mixed_table(200, 1)
        detector, table = AutoDetector(clean=True).fit(history), encode(history)
        forest, encoded = IForest(random_state=0).fit(table.values), table.encoder.transform(later)
        runs = [
            (forest, [row[None] for row in encoded]),
            (detector, later.to_dict("records")),
            (detector, [later[row : row + 1] for row in range(len(later))]),
        ]
        medians = [
            1e3 * np.median([best_time(partial(model.predict, row), 1) for row in rows])
            for model, rows in runs
        ]
        shown = (f"{ms:.2f} ({ms / medians[0]:.2f} of it)" for ms in medians[1:])
        print_row(f"{n_rows:,} rows", medians[0], *shown)


def rounds(shared: Path) -> None:
    from coniferest.aadforest import AADForest
    from reviewing import ROUND_ROWS, ROUNDS, PeerReview

    print_header("From 5 answers to the next rows, ms", "AADForest", "Review", "Ratio", "Start, s")
    for n_rows, n_columns in ((5_000, 8), (5_000, 30), (1_000_000, 12)):
        rng = np.random.default_rng(0)
        X = rng.standard_t(5, (n_rows, n_columns))
        is_outlier = rng.random(n_rows) < 0.01
        X[is_outlier, :3] += 4
        means, starts = [], []
        for start in (partial(PeerReview, AADForest), Review):
            start(X[:500]).answer({0: True, 1: False})  # imports and compiles
            began = time.perf_counter()
            review, times = start(X), []
            rows = review.next(ROUND_ROWS)
            starts.append(time.perf_counter() - began)
            for _ in range(ROUNDS):
                began = time.perf_counter()
                review.answer({row: bool(is_outlier[row]) for row in rows})
                rows = review.next(ROUND_ROWS)
                times.append(time.perf_counter() - began)
            means.append(1e3 * np.median(times))
        start_up = f"{starts[1]:.2g}, against {starts[0]:.2g}"
        print_row(f"{n_rows:,} x {n_columns}", *means, means[1] / means[0], start_up)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (long_histories, one_row, rounds)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    for part in args.only:
        parts[part](args.shared)
