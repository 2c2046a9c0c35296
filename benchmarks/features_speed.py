"""The cheap groups beside pymfe's and an Isolation Forest fit, and all label-free features.

Needs the `benchmarks` extra.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from measuring import best_time, corpus_table
from pymfe.mfe import MFE
from pyod.models.iforest import IForest

from outselect_py import meta_features

TABLES = ["wine", "pima", "cardio", "pageblocks", "optdigits", "magic-gamma", "shuttle"]
CHEAP_GROUPS = ["simple", "statistical", "information"]


def run_pymfe(X: np.ndarray) -> None:
    MFE(groups=["general", "statistical", "info-theory"]).fit(X).extract()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    shared = parser.parse_args().shared
    rng = np.random.default_rng(0)
    tables = {name: corpus_table(shared, f"adbench-{name}") for name in TABLES}
    tables["normal"] = rng.normal(size=(1_000, 20))
    awkward = {
        "wide": rng.normal(size=(200, 5_000)),
        "wider": rng.normal(size=(60, 20_000)),
        "94% duplicates": rng.normal(size=(1_200, 6))[np.minimum(np.arange(20_000), 1_199)],
    }
    meta_features(tables["normal"], coreset=True)  # compiles or loads the kernels
    print("| Table | Shape | Cheap groups, ms | pymfe, ms | Times faster | IForest, ms | All, ms |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for name, X in (tables | awkward).items():
        cheap = best_time(partial(meta_features, X, groups=CHEAP_GROUPS))
        against_pymfe = "not run | "
        if name in tables:
            pymfe = best_time(partial(run_pymfe, X), 2)
            against_pymfe = f"{pymfe * 1e3:.0f} | {pymfe / cheap:.0f}"
        forest = best_time(partial(IForest(random_state=0).fit, X))
        everything = best_time(partial(meta_features, X))
        print(
            f"| {name} | {len(X):,} x {X.shape[1]:,} | {cheap * 1e3:.1f} | {against_pymfe} "
            f"| {forest * 1e3:.0f} | {everything * 1e3:.0f} |"
        )


if __name__ == "__main__":
    main()
