"""Time every public function and command, cold and warm, beside Isolation Forest and ADEngine."""

import argparse
import os
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from measuring import (
    best_time,
    corpus_table,
    geometric_mean,
    in_new_process,
    print_header,
    print_row,
)

OUTSELECT = [sys.executable, "-m", "outselect_py"]
EXAMPLE = Path(__file__).parent.parent / "data" / "tumours.csv"
FOREST = """import numpy as np; from pyod.models.iforest import IForest
IForest().fit(np.random.default_rng(0).random((378, 30)))"""
WRITE_LONG = """import sys, numpy as np, pyarrow as pa, pyarrow.parquet as pq
rng = np.random.default_rng(0)
names = [f"x{i}" for i in range(20)]
with pq.ParquetWriter(sys.argv[1], pa.schema((n, pa.float64()) for n in names)) as writer:
    for _ in range(10):
        writer.write_table(pa.table(list(rng.standard_t(5, (20, 1_000_000))), names))"""
LARGE = ["adbench-shuttle", "adbench-aloi", "adbench-skin", "adbench-cover"]
SMALL = ["adbench-wine", "adbench-glass", "hcv-liver", "oil-spill", "defects-pc3", "adbench-fault"]


def generated(n_rows: int, n_columns: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    return rng.standard_t(5, (n_rows, n_columns)) + 3 * rng.integers(3, size=(n_rows, 1))


def shapes() -> dict:
    import pandas as pd
    from scipy import sparse

    rng = np.random.default_rng(0)
    words = np.array([f"word {i}" for i in range(300)])
    text = {f"t{i}": words[rng.zipf(1.5, 50_000) % (4 + 15 * i)] for i in range(18)}
    return {
        "Tiny, 30 x 3": generated(30, 3),
        "10,000 x 20": generated(10_000, 20),
        "200 x 5,000": generated(200, 5_000),
        "5,000 x 500": generated(5_000, 500),
        "95% duplicates, 100,000 x 20": generated(5_000, 20)[rng.integers(5_000, size=100_000)],
        "Mostly text, 50,000 x 20": pd.DataFrame(text).assign(a=rng.random(50_000), b=words[0]),
        "Sparse, 10,000 x 1,000": sparse.random(10_000, 1_000, 0.01, "csr", random_state=0),
        "100,000 x 20": generated(100_000, 20),
    }


def whole_job(X):
    from outselect_py import recommend_detector

    return recommend_detector(X).build().fit(X)


def peak_gb(call) -> float:
    """The most that NumPy and Python hold at once during the call, beyond its input."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e9


def start_up(shared: Path, folder: Path) -> None:
    forest = min(in_new_process([sys.executable, "-c", FOREST])[0] for _ in range(5))
    out = folder / "out.csv"
    commands = {
        "import outselect_py": [sys.executable, "-c", "import outselect_py"],
        "--help": [*OUTSELECT, "--help"],
        "recommend": [*OUTSELECT, "recommend", EXAMPLE],
        "recommend --report": [*OUTSELECT, "recommend", EXAMPLE, "--report", folder / "r.html"],
        "score": [*OUTSELECT, "score", EXAMPLE, "-o", out],
        "coreset": [*OUTSELECT, "coreset", EXAMPLE, "-o", out],
        "features": [*OUTSELECT, "features", EXAMPLE, "-o", out],
        "performance": [*OUTSELECT, "performance", EXAMPLE, "--label", "outlier", "-o", out],
        "train": [*OUTSELECT, "train", "-o", folder / "s.npz"],
        "analyse space": [*OUTSELECT, "analyse", "space"],
    }
    print_header("New process", "Seconds", "Over the IForest process", "Peak GB")
    print_row("Import pyod's IForest and fit it", forest, 1.0, "")
    for name, command in commands.items():
        runs = []
        for repeat in range(3):
            resumable = name in ("features", "performance")
            fresh = ["--cache", folder / f"{name}{repeat}"] if resumable else []
            runs.append(in_new_process([*command, *fresh]))
        seconds, peak = min(runs)
        print_row(f"`{name}`", seconds, seconds / forest, peak)
    uncompiled = {**os.environ, "NUMBA_CACHE_DIR": str(folder / "numba")}
    seconds, peak = in_new_process(
        [*OUTSELECT, "score", EXAMPLE.with_stem("states"), "-o", out], env=uncompiled
    )
    print_row("`score`, first run after an install", seconds, seconds / forest, peak)


def streaming(shared: Path, folder: Path) -> None:
    in_new_process([sys.executable, "-c", WRITE_LONG, folder / "long.parquet"])
    print_header("10,000,000 x 20, Parquet", "Seconds", "Peak GB")
    for name, *more in (["recommend"], ["score", "-o", folder / "scored.parquet"]):
        print_row(f"`{name}`", *in_new_process([*OUTSELECT, name, folder / "long.parquet", *more]))


def peers(shared: Path, folder: Path) -> None:
    from pyod.models.iforest import IForest
    from pyod.utils.ad_engine import ADEngine

    from outselect_py import recommend_detector

    for names, repeats in ((SMALL, 7), (LARGE, 2)):
        print_header(
            *("Table", "Shape", "IForest fit", "Recommend", "Ratio"),
            *("ADEngine", "Recommend, fit and score", "Speed-up"),
        )
        ratios, speed_ups = [], []
        for name in names:
            X = corpus_table(shared, name)
            calls = (
                IForest().fit,
                recommend_detector,
                ADEngine(random_state=0).investigate,
                whole_job,
            )
            forest, pick, engine, whole = (best_time(partial(call, X), repeats) for call in calls)
            ratios.append(pick / forest)
            speed_ups.append(engine / whole)
            shape = f"{len(X):,} x {X.shape[1]:,}"
            label = name.removeprefix("adbench-")
            print_row(label, shape, forest, pick, ratios[-1], engine, whole, speed_ups[-1])
        print_row(
            "Geometric mean", *[""] * 3, geometric_mean(ratios), "", "", geometric_mean(speed_ups)
        )


def functions(shared: Path, folder: Path) -> None:
    from pyod.utils.ad_engine import ADEngine

    from odm import ODM
    from outselect_py import AutoDetector, feature_table, meta_features, recommend_detector
    from outselect_py.tables import encode

    print_header(
        *("Seconds, warm", "ADEngine, encoded", "AutoDetector", "Its peak GB", "Recommend"),
        *("With 5 known", "Score 1 row", "meta_features", "feature_table", "ODM, budget 1,000"),
    )
    for name, X in shapes().items():
        values, detector = encode(X).values, whole_job(X)
        calls = [
            partial(ADEngine(random_state=0).investigate, values),
            partial(AutoDetector().fit, X),
            partial(recommend_detector, X),
            partial(recommend_detector, X, range(5)),
            partial(detector.decision_function, X[:1]),
            partial(meta_features, X),
            partial(feature_table, {name: X}),
            partial(ODM(max_observers=1_000, random_state=0).fit, values),
        ]
        times = [best_time(call, 1) for call in calls]
        times = [
            best_time(c, 2) if t < 0.5 or len(values) < 99 else t
            for c, t in zip(calls, times, strict=True)
        ]
        print_row(name, *times[:2], peak_gb(calls[1]), *times[2:])


def growth(shared: Path, folder: Path) -> None:
    print_header(
        "Recommend, fit and score",
        "Seconds",
        "Peak GB",
        "Time, over the last",
        "Memory, over the last",
    )
    whole_job(generated(3_000, 20))
    by_rows = [(10**power, 20) for power in range(3, 7)]
    by_columns = [(5_000, 5 * 10**power) for power in range(4)]
    for series in (by_rows, by_columns):
        last = None
        for n_rows, n_columns in series:
            X = generated(n_rows, n_columns)
            seconds = best_time(partial(whole_job, X), 3 if X.size < 1e7 else 1)
            now = np.array([seconds, peak_gb(partial(whole_job, X)) + X.nbytes / 1e9])
            print_row(
                f"{n_rows:,} x {n_columns:,}", *now, *(["", ""] if last is None else now / last)
            )
            last = now


if __name__ == "__main__":
    # New processes come first, while this one is still small.
    parts = {part.__name__: part for part in (start_up, streaming, peers, functions, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in args.only:
            parts[part](args.shared, Path(scratch))
