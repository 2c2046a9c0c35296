"""`AutoDetector(clean=True)` on held-out families: accuracy, false alarms, strays and coresets.

    python benchmarks/watching.py SHARED WORK

WORK is a folder that keeps finished work, so that a run resumes.
"""

import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from folds import fold_of, train_folds, use_fold
from joblib import Memory, Parallel, delayed
from pyod.models.knn import KNN
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from outselect_py import AutoDetector
from outselect_py.detectors.candidates import as_candidate
from outselect_py.detectors.history import History, rows_to_hold_out
from outselect_py.detectors.watch import DEFAULT_RATE, Watch
from outselect_py.research.corpus import history_tasks, planted_tasks
from outselect_py.research.metrics import ranking_metrics
from outselect_py.research.tasks import draw_history
from outselect_py.tables import encode

STRAYS = 0.01
LONG_HISTORY = 20_000


def figures(scores, threshold, is_outlier) -> dict:
    auc, ap, *_ = ranking_metrics(scores, is_outlier)
    is_flagged = scores > threshold
    return {
        "auc": auc,
        "ap": ap,
        "caught": is_flagged[is_outlier].mean(),
        "false alarms": is_flagged[~is_outlier].mean(),
    }


def measure(task, work: Path, with_strays: bool) -> list[dict]:
    warnings.simplefilter("ignore")
    selector, y = work / f"clean-anything-{use_fold(task.family, work)}.npz", task.is_outlier
    is_history = draw_history(y, 0) if task.is_history is None else task.is_history

    def fitted(is_fitted):
        rows = task.X.take(np.flatnonzero(is_fitted), axis=0)
        return AutoDetector(clean=True, selector=selector).fit(rows)

    detector = fitted(is_history)
    scores = detector.decision_function(task.X)
    found = {"clean": figures(scores[~is_history], detector.threshold_, y[~is_history])}
    if with_strays:
        count = min(round(STRAYS * is_history.sum()), y.sum() // 2)
        is_fitted = is_history | np.isin(np.arange(len(y)), np.flatnonzero(y)[:count])
        tainted, rest = fitted(is_fitted), ~is_fitted
        found["without strays"] = figures(scores[rest], detector.threshold_, y[rest])
        found["with strays"] = figures(
            tainted.decision_function(task.X[rest]), tainted.threshold_, y[rest]
        )
    if with_strays and task.is_history is not None:
        for label, rows in {"without": is_history, "with": is_fitted}.items():
            peer = make_pipeline(StandardScaler(), KNN(method="mean", contamination=DEFAULT_RATE))
            peer_scores = peer.fit(task.X[rows]).decision_function(task.X[rest])
            found[f"5-NN, {label} strays"] = figures(peer_scores, peer[-1].threshold_, y[rest])
    about = {"name": task.name, "family": task.family, "pick": detector.name_}
    return [about | {"history": name} | values for name, values in found.items()]


def coreset_cost(task, work: Path, name: str) -> dict:
    """The same model with every row kept, with its coreset, and with a sample of that size."""
    use_fold(task.family, work)
    is_history = draw_history(task.is_outlier, 0)
    table, rows = encode(task.X[is_history]), np.flatnonzero(~is_history)[:30_000]
    history = History.of(table, rows_to_hold_out(DEFAULT_RATE), 0)
    size = len(history.sample(np.empty(0, int)).kept.table)
    others = np.delete(np.arange(len(table)), history.drawn[: history.n_held])

    def keeping(kept):
        def keep_all(table, populations):
            return np.arange(len(table)), populations

        vars(keep_all).update(vars(history.condense))
        return replace(history, others=kept, populations=np.ones(len(kept), int), condense=keep_all)

    drawn = np.random.default_rng(0).permutation(others)[: max(size - history.n_held, 0)]
    found, new_rows = {"rows": len(table), "kept": size}, table.encoder.read(task.X[rows])
    for label, source in {
        "all": keeping(others),
        "coreset": history,
        "sample": keeping(drawn),
    }.items():
        scores = Watch(as_candidate(name), source, None).score(new_rows)
        found[f"{label} auc"], found[f"{label} ap"], *_ = ranking_metrics(
            scores, task.is_outlier[rows]
        )
    return found


def main(corpus: Path, work: Path) -> None:
    train_folds(corpus, work, clean=True)
    published = pd.read_csv(corpus / "published-clean.csv", index_col="name")
    standard = [t for t in history_tasks(corpus, "anomaly") if t.name[8:] in published.index]
    runs = [(task, True) for task in standard]
    runs += [(task, n % 2 == 0) for n, task in enumerate(history_tasks(corpus, "oddbench"))]
    runs += [(task, False) for task in planted_tasks(corpus)]
    cached = Memory(work / "results", verbose=0).cache
    found = Parallel(-1)(delayed(cached(measure))(task, work, strays) for task, strays in runs)
    ours = pd.DataFrame([row for rows in found for row in rows])
    ours["benchmark"] = ours["name"].str.split("/").str[0]
    ours.to_csv(work / "watching.csv", index=False)
    columns = ["auc", "ap", "caught", "false alarms"]
    for title, part in {"All": ours, "Kept aside": ours[ours["family"].map(fold_of) == 0]}.items():
        by_kind = part.groupby(["benchmark", "history"])
        print(title, by_kind[columns].mean().round(4).assign(tables=by_kind.size()), sep="\n")
        names = part["name"].str.split("/").str[1]
        peers = pd.read_csv(corpus / "peers.csv").query("job == 'clean'")
        print(peers[peers["name"].isin(names)].groupby("peer")[["auc", "ap"]].mean().round(4))
        print(published[published.index.isin(names)].mean().round(4))
    clean = ours.query("history == 'clean'").set_index("name")
    print(
        clean.groupby("benchmark")["false alarms"].quantile([0.1, 0.5, 0.9, 1]).unstack().round(4)
    )
    print(clean.groupby("benchmark")["pick"].value_counts().to_string())

    long = [task for task in standard if (~task.is_outlier).sum() > 2 * LONG_HISTORY]
    jobs = (delayed(cached(coreset_cost))(t, work, clean.loc[t.name, "pick"]) for t in long)
    costs = pd.DataFrame(Parallel(-1)(jobs), [task.name for task in long])
    print(pd.concat([costs, costs.mean().to_frame("mean").T]).round(3).to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "corpus", Path(sys.argv[2]).absolute())
