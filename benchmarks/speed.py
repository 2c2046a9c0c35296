"""Time every public function and command, cold and warm, beside Isolation Forest and ADEngine."""

import argparse
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from measuring import (
    best_time,
    corpus_table,
    generated,
    in_new_process,
    mixed,
    peak_gb,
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
LARGE = ["shuttle", "aloi", "smtp", "skin", "cover"]
SMALL = ["adbench-wine", "adbench-glass", "hcv-liver", "oil-spill", "defects-pc3", "adbench-fault"]
WIDE_AND_SMALL = ["defects-mc1", "htp-parts", "arrhythmia-odds"]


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
        "Mixed, 30,000 x 18": mixed(30_000, 18),
    }


def whole_job(X):
    from outselect_py import recommend_detector

    return recommend_detector(X).build().fit(X)


def start_up(shared: Path, folder: Path) -> None:
    forest = min(in_new_process([sys.executable, "-c", FOREST])[0] for _ in range(5))
    out, model, answers = folder / "out.csv", folder / "model.npz", folder / "answers.csv"
    commands = {
        "import outselect_py": [sys.executable, "-c", "import outselect_py"],
        "--help": [*OUTSELECT, "--help"],
        "recommend": [*OUTSELECT, "recommend", EXAMPLE],
        "recommend --report": [*OUTSELECT, "recommend", EXAMPLE, "--report", folder / "r.html"],
        "score": [*OUTSELECT, "score", EXAMPLE, "-o", out],
        "fit --clean": [*OUTSELECT, "fit", EXAMPLE, "--clean", "-o", model],
        "score --model": [*OUTSELECT, "score", EXAMPLE, "--model", model, "-o", out],
        "review --list 5": [*OUTSELECT, "review", EXAMPLE, "--answers", answers, "--list", 5],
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
    for name in ("recommend", "score", "fit --clean", "features"):
        uncompiled = {**os.environ, "NUMBA_CACHE_DIR": str(folder / f"numba {name}")}
        fresh = ["--cache", folder / "first"] if name == "features" else []
        seconds, peak = in_new_process([*commands[name], *fresh], env=uncompiled)
        print_row(f"`{name}`, first after an install", seconds, seconds / forest, peak)


def streaming(shared: Path, folder: Path) -> None:
    in_new_process([sys.executable, "-c", WRITE_LONG, folder / "long.parquet"])
    print_header("10,000,000 x 20, Parquet", "Seconds", "Peak GB")
    for name, *more in (["recommend"], ["score", "-o", folder / "scored.parquet"]):
        print_row(f"`{name}`", *in_new_process([*OUTSELECT, name, folder / "long.parquet", *more]))


def peers(shared: Path, folder: Path) -> None:
    from pyod.models.iforest import IForest
    from pyod.utils.ad_engine import ADEngine

    from outselect_py.tables import encode

    tables = {name: corpus_table(shared, name) for name in SMALL + WIDE_AND_SMALL}
    tables |= {"mixed": mixed(1_500, 24), "mixed, long": mixed(120_000, 12)}
    tables |= {name: corpus_table(shared, f"adbench-{name}") for name in LARGE}
    print_header("Table", "Shape", "IForest fit", "ADEngine", "Ours", "Times faster than ADEngine")
    for name, X in sorted(tables.items(), key=lambda pair: len(pair[1])):
        values, repeats = encode(X).values if "mixed" in name else X, 7 if len(X) < 9_999 else 2
        forest = best_time(partial(IForest().fit, values), repeats)
        engine = best_time(partial(ADEngine(random_state=0).investigate, values), repeats)
        ours = best_time(partial(whole_job, X), repeats)
        shape = f"{len(X):,} x {X.shape[1]:,}"
        print_row(name.removeprefix("adbench-"), shape, forest, engine, ours, engine / ours)


def largest(shared: Path, folder: Path) -> None:
    from pyod.models.iforest import IForest

    from outselect_py import meta_features, recommend_detector
    from outselect_py.tables import encode

    long, typed, wide = generated(1_000_000, 12), mixed(1_000_000, 12), generated(8_000, 700)
    values, shown = encode(typed).values, recommend_detector(long)._repr_html_
    pairs = {
        "1,000,000 x 12, over an IForest fit": (
            lambda: whole_job(long),
            lambda: IForest().fit(long),
        ),
        "The same with mixed types": (lambda: whole_job(typed), lambda: IForest().fit(values)),
        "Features of 8,000 x 700, over `X @ X.T`": (
            lambda: meta_features(wide),
            lambda: wide @ wide.T,
        ),
        "Showing a recommendation, over making it": (shown, lambda: recommend_detector(long)),
    }
    print_header("Job", "Ours", "Yardstick", "Ratio")
    for name, calls in pairs.items():
        ours, theirs = (best_time(call, 3) for call in calls)
        print_row(name, ours, theirs, ours / theirs)


def functions(shared: Path, folder: Path) -> None:
    from pyod.utils.ad_engine import ADEngine

    from odm import ODM
    from outselect_py import AutoDetector, meta_features, recommend_detector
    from outselect_py.tables import encode

    print_header(
        *("Seconds, warm", "ADEngine, encoded", "AutoDetector", "Its peak GB", "Recommend"),
        *("With 5 known", "Score 1 row", "meta_features", "ODM, budget 1,000"),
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
            partial(ODM(max_observers=1_000, random_state=0).fit, values),
        ]
        times = [best_time(call, 1) for call in calls]
        times = [
            best_time(c, 2) if t < 0.5 or len(values) < 99 else t
            for c, t in zip(calls, times, strict=True)
        ]
        print_row(name, *times[:2], peak_gb(calls[1]), *times[2:])


def growth(shared: Path, folder: Path) -> None:
    from outselect_py import AutoDetector, Review, meta_features

    def review(X) -> None:
        loop = Review(X)
        loop.answer({row: row % 2 == 0 for row in loop.next(5)})
        loop.next(5)

    modes = {
        "default": AutoDetector().fit,
        "errors": AutoDetector(looking_for="errors").fit,
        "groups": AutoDetector(looking_for="groups").fit,
        "clean": lambda X: AutoDetector(clean=True).fit(X).predict(X),
        "5 known": lambda X: AutoDetector(known_outliers=range(5)).fit(X),
        "review": review,
        "features": meta_features,
    }
    by_rows = [mixed(5 * 10**power, 12) for power in range(3, 6)]
    by_columns = [generated(2_000, 15 * 10**power) for power in range(3)]
    for series in (by_rows, by_columns):
        shapes = (f"{len(X):,} x {X.shape[1]:,}" for X in series)
        print_header("Seconds", *shapes, "Largest growth in time", "In memory")
        for name, job in modes.items():
            times, peaks = [], []
            for X in series:
                times.append(best_time(partial(job, X), 2 if X.size < 1e6 else 1))
                peaks.append(peak_gb(partial(job, X)) + 8 * X.size / 1e9)
            print_row(name, *times, *(max(np.divide(v[1:], v[:-1])) for v in (times, peaks)))


if __name__ == "__main__":
    # New processes come first, while this one is still small.
    in_order = start_up, streaming, peers, largest, functions, growth
    parts = {part.__name__: part for part in in_order}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in args.only:
            parts[part](args.shared, Path(scratch))
