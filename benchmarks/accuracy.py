"""The three benchmarks through `AutoDetector`, with judges and selectors from other families.

    python benchmarks/accuracy.py SHARED WORK

WORK is a folder that keeps finished work, so that a run resumes.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from folds import fold_of, train_folds, use_fold
from joblib import Memory, Parallel, delayed

from outselect_py import AutoDetector, TableDetector
from outselect_py.research import Selector
from outselect_py.research.corpus import native_tasks, planted_tasks
from outselect_py.research.metrics import ranking_metrics

AIMS = {"raw": "errors", "oddbench": "groups", "anomaly": "groups"}


def measure(task, work: Path) -> list[dict]:
    warnings.simplefilter("ignore")
    fold, (folder, name) = use_fold(task.family, work), task.name.split("/")

    def fitted(aim: str, X=task.X, seed: int = 0) -> AutoDetector:
        selector = work / f"{aim}-{fold}.npz"
        return AutoDetector(looking_for=aim, selector=selector, random_state=seed).fit(X)

    detectors = {"default": fitted("anything"), "aimed": fitted(AIMS[folder])}
    extra = {}
    if folder == "raw":
        selector = Selector.load(work / f"errors-{fold}.npz")
        fixed = selector.candidates[selector.means[1].argmax()]
        is_same = fixed == detectors["aimed"].name_
        detectors["best fixed"] = (
            detectors["aimed"] if is_same else TableDetector(fixed).fit(task.X)
        )
        order = np.random.default_rng(1).permutation(len(task.X))
        again = fitted("anything", task.X.iloc[order], seed=1).labels_[order.argsort()]
        both = detectors["default"].labels_ + again
        extra = {"jaccard": (both == 2).sum() / (both > 0).sum() if both.any() else 1.0}
    return [
        {
            "benchmark": folder,
            "name": name,
            "family": task.family,
            "method": method,
            "pick": detector.name_,
            **dict(
                zip(
                    ("auc", "ap"),
                    ranking_metrics(detector.decision_scores_, task.is_outlier),
                    strict=False,
                )
            ),
            "found": detector.labels_[task.is_outlier].mean(),
            "others": detector.labels_[~task.is_outlier].mean(),
            **(extra if method == "default" else {}),
        }
        for method, detector in detectors.items()
    ]


def peers(corpus: Path, ours: pd.DataFrame) -> pd.DataFrame:
    jobs = pd.read_csv(corpus / "peers.csv")
    jobs["benchmark"] = jobs["job"].map({"errors": "raw", "groups": "oddbench"})
    native = pd.read_csv(corpus / "peer-scores.csv").assign(benchmark="anomaly")
    found = pd.concat([jobs, native])[["benchmark", "name", "peer", "auc", "ap"]]
    families = ours[["benchmark", "name", "family"]].drop_duplicates()
    return found.rename(columns={"peer": "method"}).merge(families)


def means(results: pd.DataFrame) -> pd.DataFrame:
    """Over tables, as the peers' figures are given; over families for `anomaly`."""
    unit = results["family"].where(results["benchmark"] == "anomaly", results["name"])
    columns = ["auc", "ap", "found", "others"]
    by_unit = results.groupby(["benchmark", "method", unit])[columns].mean()
    return by_unit.groupby(["benchmark", "method"]).mean().round(4)


def clean_tables() -> pd.DataFrame:
    """The share of rows flagged in tables of 1,000 rows that have no outliers, over 3 draws."""
    rng, shares = np.random.default_rng(0), {}
    shapes = {
        "Gaussian": lambda size: rng.normal(size=size),
        "correlated": lambda size: rng.normal(size=size) + 2 * rng.normal(size=(size[0], 1)),
        "log-normal": lambda size: rng.lognormal(3, 1, size).round(2),
        "exponential": lambda size: rng.exponential(10, size).round(2),
        "counts": lambda size: rng.poisson(3, size),
        "uniform": lambda size: rng.random(size),
    }
    for name, draw in shapes.items():
        for width in (1, 2, 5, 10, 20, 50):
            flagged = [AutoDetector().fit(draw((1_000, width))).contamination_ for _ in range(3)]
            shares[name, width] = np.mean(flagged)
    return pd.Series(shares).unstack().round(4)


def main(corpus: Path, work: Path) -> None:
    train_folds(corpus, work)
    tasks = [*planted_tasks(corpus), *native_tasks(corpus, "oddbench"), *native_tasks(corpus)]
    job = delayed(Memory(work / "results", verbose=0).cache(measure))
    ours = pd.DataFrame([row for rows in Parallel(-1)(job(t, work) for t in tasks) for row in rows])
    results = pd.concat([ours, peers(corpus, ours)], ignore_index=True)
    results.to_csv(work / "results.csv", index=False)
    print("All families", means(results).to_string(), sep="\n")
    print(
        "Those kept aside",
        means(results[results["family"].map(fold_of) == 0]).to_string(),
        sep="\n",
    )
    planted = ours.query("benchmark == 'raw' and method == 'default'")
    print("Planted: tables with over 2% of the others flagged", (planted["others"] > 0.02).mean())
    print("Overlap of flags with another seed and order", planted["jaccard"].describe(), sep="\n")
    print(
        "Picks", ours.groupby(["benchmark", "method"])["pick"].value_counts().to_string(), sep="\n"
    )
    print("Flagged in clean tables", clean_tables().to_string(), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "corpus", Path(sys.argv[2]).absolute())
