"""Rerun the experiments behind Tables 3 to 5 of the ODM paper, and print both sets of figures.

The published figures are from Meghdouri, Iglesias Vázquez and Zseby, "Modeling data with
observers" (2022). docs/benchmarks.md says how the data and the methods here differ from theirs.
"""

import argparse
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn import metrics
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import minmax_scale

from odm import ODM, ObserverIndex
from odm.classifier import ODMClassifier
from odm.cluster import ODMClustering
from odm.detector import ODMDetector

RATIOS = (0.005, 0.01, 0.05, 0.1)
SEEDS = (0, 1)
NEIGHBOURS = 5
MOST_ROWS = 50_000  # k-means with a tenth as many centres as rows is quadratic
BASELINE, BUDGET = "No coreset", "ODM, budget"


def most_populous(X, size, seed):
    """Halve the radius until there are enough observers to choose from."""
    for halvings in range(12):
        model = ODM(n_observers=size, radius_correction=0.5**halvings, random_state=seed).fit(X)
        if len(model.observers_) == size:
            break
    return model.observers_


def random_sample(X, size, seed):
    return X[np.random.default_rng(seed).permutation(len(X))[:size]]


def k_means(X, size, seed):
    start, _ = kmeans_plusplus(X, size, random_state=seed, n_local_trials=1)
    return KMeans(size, init=start, n_init=1, max_iter=20).fit(X).cluster_centers_


def sparse_data_observers(X, size, seed):
    """A sample, less the 30% that are least often among a row's five nearest."""
    sample = random_sample(X, math.ceil(size / 0.7), seed)
    _, found = ObserverIndex(sample).query(X, min(NEIGHBOURS, len(sample)))
    activity = np.bincount(found.ravel(), minlength=len(sample))
    return sample[np.argsort(-activity, kind="stable")[:size]]


EXTRACTORS = {
    "ODM": most_populous,
    "Random sample": random_sample,
    "SDO": sparse_data_observers,
    "k-means": k_means,
}


def detect(X, y, method, ratio, seed):
    size = max(round(ratio * len(X)), NEIGHBOURS)
    if method == BASELINE:
        scores = ObserverIndex(X).query(X, NEIGHBOURS + 1)[0][:, -1]
    elif method == BUDGET:
        scores = ODMDetector(NEIGHBOURS, size, "largest", random_state=seed).fit(X).decision_scores_
    else:
        scores = ObserverIndex(EXTRACTORS[method](X, size, seed)).query(X, NEIGHBOURS)[0][:, -1]
    precision, recall, _ = metrics.precision_recall_curve(y, scores)
    return (
        metrics.roc_auc_score(y, scores),
        metrics.average_precision_score(y, scores),
        (2 * precision * recall / np.maximum(precision + recall, 1e-12)).max(),
        y[np.argsort(-scores, kind="stable")[: y.sum()]].mean(),
    )


def cluster(X, y, method, ratio, seed):
    n_clusters = len(np.unique(y[y >= 0]))
    size = max(round(ratio * len(X)), n_clusters)
    if method == BUDGET:
        labels = ODMClustering(n_clusters, size, random_state=seed).fit_predict(X)
    else:
        coreset = X if method == BASELINE else EXTRACTORS[method](X, size, seed)
        labels = KMeans(n_clusters, n_init=10, random_state=seed).fit(coreset).predict(X)
    return (
        metrics.adjusted_rand_score(y, labels),
        metrics.silhouette_score(X, labels, sample_size=1000, random_state=0),
    )


def classify(X, y, method, ratio, seed):
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)
    model = KNeighborsClassifier(NEIGHBOURS)
    if method == BUDGET:
        model = ODMClassifier(NEIGHBOURS, round(ratio * len(X)), random_state=seed)
    elif method != BASELINE:
        classes, sizes = np.unique(y, return_counts=True)
        parts = [
            EXTRACTORS[method](X[y == label], math.ceil(ratio * size), seed)
            for label, size in zip(classes, sizes, strict=True)
        ]
        X, y = np.vstack(parts), np.repeat(classes, list(map(len, parts)))
    guesses = model.fit(X, y).predict(X_test)
    precision, recall, *_ = metrics.precision_recall_fscore_support(
        y_test, guesses, average="macro", zero_division=0
    )
    return metrics.accuracy_score(y_test, guesses), precision, recall


class Experiment(NamedTuple):
    title: str
    run: Callable
    files: tuple[str, ...]
    measures: tuple[str, ...]
    published: dict[str, str]  # hundredths, a group of measures for each ratio


EXPERIMENTS = (
    Experiment(
        "Table 3: anomaly detection",
        detect,
        tuple(f"anomaly/adbench-{name}" for name in ("aloi", "cover", "glass", "shuttle", "smtp")),
        ("ROC AUC", "Average precision", "Max F1", "P@n"),
        {
            BASELINE: "83 19 32 14",
            "ODM": "86 26 45 23, 84 24 41 20, 84 22 40 17, 84 22 39 16",
            "Random sample": "81 22 38 17, 82 22 38 17, 83 23 39 18, 84 21 39 16",
            "SDO": "85 27 43 23, 84 22 41 19, 83 22 38 17, 83 22 39 16",
            "k-means": "83 27 44 25, 83 22 40 18, 81 21 41 16, 81 21 38 16",
        },
    ),
    Experiment(
        "Table 4: clustering",
        cluster,
        ("odm-paper/mdcgen-*",),
        ("Adjusted Rand index", "Silhouette"),
        {
            BASELINE: "93 73",
            "ODM": "66 52, 90 71, 90 70, 89 70",
            "Random sample": "51 44, 84 67, 90 71, 92 72",
            "SDO": "46 35, 75 59, 90 71, 92 72",
            "k-means": "56 49, 69 63, 68 59, 66 57",
        },
    ),
    Experiment(
        "Table 5: classification",
        classify,
        tuple(f"odm-paper/{n}" for n in ("avila", "htru2", "occupancy", "wilt", "wine-quality")),
        ("Accuracy", "Macro precision", "Macro recall"),
        {
            BASELINE: "94 88 84",
            "ODM": "85 56 56, 88 63 59, 90 67 62, 91 78 64",
            "Random sample": "83 60 52, 85 62 56, 89 75 62, 90 77 64",
            "SDO": "75 46 51, 83 60 57, 64 50 44, 63 54 49",
            "k-means": "82 55 46, 86 62 54, 89 66 60, 90 77 61",
        },
    ),
)


def load(path: Path) -> tuple[np.ndarray, np.ndarray]:
    with np.load(path) as file:
        X, y = file["X"].astype(np.float64), file["y"].astype(np.int64)
    rows = np.random.default_rng(0).permutation(len(X))[:MOST_ROWS]
    return minmax_scale(X[rows]), y[rows]


def report(experiment: Experiment, corpus: Path) -> None:
    tables = [
        load(path) for name in experiment.files for path in sorted(corpus.glob(f"{name}.npz"))
    ]
    print(f"{experiment.title}, mean of {len(tables)} tables (the paper's in brackets)\n")
    print("| Size | Method |", " | ".join(experiment.measures), "| CPU seconds a table |")
    print("| --- " * (len(experiment.measures) + 3) + "|")
    runs = [(0, 1.0, BASELINE)] + [
        (step, ratio, method)
        for step, ratio in enumerate(RATIOS)
        for method in (BUDGET, *EXTRACTORS)
    ]
    for step, ratio, method in runs:
        start = time.process_time()
        results = [experiment.run(X, y, method, ratio, seed) for X, y in tables for seed in SEEDS]
        seconds = (time.process_time() - start) / len(results)
        cells = [f"{value:.2f}" for value in np.mean(results, axis=0)]
        if method in experiment.published:
            theirs = experiment.published[method].split(",")[step].split()
            cells = [f"{ours} (0.{value})" for ours, value in zip(cells, theirs, strict=True)]
        print(f"| {100 * ratio:g}% | {method} |", " | ".join(cells), f"| {seconds:.2f} |")
    print(flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder that holds corpus/")
    shared = parser.parse_args().shared
    for experiment in EXPERIMENTS:
        report(experiment, shared / "corpus")
