"""Outliers found by `Review` and by coniferest on held-out families, and known outliers.

    python benchmarks/reviewing.py SHARED WORK [PICTURE.png]

WORK is a folder that keeps finished work, so that a run resumes.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from coniferest.aadforest import AADForest
from coniferest.pineforest import PineForest
from folds import FOLDS, fold_of, train_folds, train_guides, use_fold
from joblib import Memory, Parallel, delayed
from matplotlib.figure import Figure

from outselect_py import Review
from outselect_py.research import Selector
from outselect_py.research.corpus import corpus_tables, listed, planted_tasks
from outselect_py.research.corpus_checks import known_outlier_gains
from outselect_py.research.runner import Runner
from outselect_py.research.tasks import Task, generator_for
from outselect_py.tables import encode

ROUNDS, ROUND_ROWS = 10, 5
FEWEST_OUTLIERS = 15
WRONG = 0.1


class PeerReview:
    """coniferest behind the interface of `Review`. It labels an anomaly -1."""

    def __init__(self, forest, X: np.ndarray) -> None:
        self.X, self.answers = np.ascontiguousarray(X), {}
        self.forest = forest(random_seed=0).fit(self.X)

    def answer(self, answers: dict) -> None:
        self.answers |= answers
        labels = np.where([*self.answers.values()], -1, 1)
        self.forest.fit_known(self.X, self.X[[*self.answers]], labels)

    def next(self, count: int) -> list[int]:
        scores = self.forest.score_samples(self.X)
        scores[[*self.answers]] = np.inf
        top = np.argpartition(scores, count)[:count]
        return top[np.argsort(scores[top])].tolist()


def shown_rows(review, task, wrong: float) -> list[int]:
    """Every method gets its wrong answers at the same turns."""
    is_wrong, shown = generator_for(task.name, 9).random(ROUNDS * ROUND_ROWS) < wrong, []
    for _ in range(ROUNDS):
        rows = review.next(ROUND_ROWS)
        turns = enumerate(rows, len(shown))
        review.answer({row: bool(task.is_outlier[row] != is_wrong[turn]) for turn, row in turns})
        shown += rows
    return shown


def curve(task, rows: list[int]) -> np.ndarray:
    """The outliers found after each row, and then how many of them are distinct."""
    found = np.pad(task.is_outlier[rows], (0, ROUNDS * ROUND_ROWS - len(rows))).cumsum()
    shown = pd.DataFrame(task.X).iloc[rows][task.is_outlier[rows]]
    return np.append(found, len(shown.drop_duplicates()))


def ours(task, work: Path) -> dict:
    warnings.simplefilter("ignore")
    review = Review(task.X, selector=work / f"anything-{use_fold(task.family, work)}.npz")
    top = np.argsort(-review.detector().decision_scores_, kind="stable")[: ROUNDS * ROUND_ROWS]
    found = {("Our default, with no answers", 0.0): curve(task, top)}
    for wrong in (0.0, WRONG):
        review.answer(dict.fromkeys(review.answers))
        found["Review", wrong] = curve(task, shown_rows(review, task, wrong))
    return found


def peers(task) -> dict:
    X = encode(task.X).values if task.kind == "errors" else task.X
    runs = [(AADForest, 0.0), (AADForest, WRONG), (PineForest, 0.0)]
    return {
        (forest.__name__, wrong): curve(task, shown_rows(PeerReview(forest, X), task, wrong))
        for forest, wrong in runs
    }


def draw(means: pd.DataFrame, path: str) -> None:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for axes, benchmark in zip(figure.subplots(1, 2), means.index.unique(0), strict=True):
        colours = {method: f"C{n}" for n, method in enumerate(means.index.unique(1))}
        for (method, wrong), found in means.loc[benchmark].iterrows():
            label = f"{method}, 1 answer in 10 wrong" if wrong else method
            axes.plot([0, *found], "--" if wrong else "-", color=colours[method], label=label)
        axes.set(title=benchmark, xlabel="Rows reviewed", ylabel="Outliers found", xlim=0, ylim=0)
    figure.axes[0].legend(fontsize=8, frameon=False)
    figure.savefig(path, dpi=110)


def main(corpus: Path, work: Path, picture: str | None) -> None:
    train_folds(corpus, work)
    train_guides(corpus, work)
    tables = (Task(*table[:3], table[3] == 1) for table in corpus_tables(corpus, "oddbench"))
    tasks = [t for t in tables if t.is_outlier.sum() >= FEWEST_OUTLIERS] + [*planted_tasks(corpus)]
    cached = Memory(work / "results", verbose=0).cache
    found = Parallel(-1)(delayed(cached(ours))(task, work) for task in tasks)
    theirs = Parallel(-1)(delayed(cached(peers))(task) for task in tasks)
    curves = {
        ("Planted errors" if t.kind == "errors" else "OddBench", *key, fold_of(t.family), t.name): c
        for t, *results in zip(tasks, found, theirs, strict=True)
        for result in results
        for key, c in result.items()
    }
    curves = pd.DataFrame([*curves.values()], pd.MultiIndex.from_tuples(curves))
    curves.to_csv(work / "reviewing.csv")
    distinct, last = curves.pop(ROUNDS * ROUND_ROWS), curves.iloc[:, -1]
    means = curves.groupby(level=[0, 1, 2], sort=False).mean()
    more = {"aside": last.xs(0, level=3), "distinct": distinct}
    more = {name: found.groupby(level=[0, 1, 2]).mean() for name, found in more.items()}
    print(
        means.iloc[:, [9, 24, 49]]
        .set_axis([10, 25, 50], axis=1)
        .assign(**more)
        .round(2)
        .to_string()
    )
    leads = (last.xs("Review", level=1) - last.xs("AADForest", level=1)).groupby(level=[0, 1])
    print("Lead over AADForest", leads.agg(["mean", "sem", "size"]).round(2), sep="\n", flush=True)
    if picture:
        draw(means, picture)

    folds = {
        f"anomaly/{n}": fold_of(f) for n, f in listed(corpus, "anomaly")[["name", "family"]].values
    }
    selectors = [Selector.load(work / f"groups-{fold}.npz") for fold in range(FOLDS)]
    gains = known_outlier_gains(
        {name: selectors[fold] for name, fold in folds.items()},
        corpus,
        Runner(cache=work / "known"),
        "groups",
        lambda family: work / f"guide-{fold_of(family)}.npz",
    )
    print(f"Known outliers, on {len(gains)} families", gains.mean().round(4), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "corpus", Path(sys.argv[2]).absolute(), [*sys.argv, None][3])
