"""The evaluations that need the corpus itself: peers, known outliers and the coreset."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from outselect_py.detectors.answers import Answers
from outselect_py.detectors.candidates import BASELINE, as_candidate
from outselect_py.detectors.guide.guide import SHIPPED
from outselect_py.detectors.guide.space import Scores
from outselect_py.detectors.survey import Survey
from outselect_py.research.corpus import native_tasks
from outselect_py.research.evaluation import Evaluation, best_candidates
from outselect_py.research.metrics import ranking_metrics
from outselect_py.research.runner import OpenTable, Runner, Step
from outselect_py.research.sources import as_sources
from outselect_py.research.store import StepResult
from outselect_py.research.tasks import Task
from outselect_py.selector.description import describe_sample
from outselect_py.selector.known import Trial
from outselect_py.selector.model import METRICS, Selector
from outselect_py.selector.ranking import Preferences, rank_candidates

PEERS = {
    "iforest": "Isolation Forest",
    "knn5": "Standardised 5-NN",
    "kcm": "KCM",
    "ecod": "ECOD",
    "adengine": "pyod ADEngine, its pick",
    "adengine-consensus": "pyod ADEngine, consensus",
    "iforest+knn": "Isolation Forest plus standardised 50-NN",
}
KNOWN_COUNTS = (1, 3, 5, 8)
DRAWS = 10
FEWEST_HIDDEN = 4


def peer_scores(corpus: Path, clean: bool = False) -> pd.DataFrame:
    """`peer-scores.csv`, or the `clean` job of `peers.csv`, laid out as `Evaluation.by_task`."""
    scores = pd.read_csv(corpus / ("peers.csv" if clean else "peer-scores.csv"))
    scores, folder = (
        (scores.query("job == 'clean'"), "oddbench/") if clean else (scores, "anomaly/")
    )
    keys = [folder + scores["name"], scores["peer"].replace(PEERS)]
    index = pd.MultiIndex.from_arrays(keys, names=["table", "method"])
    return pd.DataFrame(scores[["auc", "ap"]].to_numpy(), index, list(METRICS))


def known_outlier_gains(
    selectors: dict[str, Selector],
    corpus: Path,
    runner: Runner,
    looking_for: str,
    weights: Callable[[str], Path] = lambda family: SHIPPED,
) -> pd.DataFrame:
    """ROC AUC by family, after some outliers are revealed, on the rows that never are.

    `selectors` has one for each task, and `weights` gives a family its guide's.
    """
    enough = max(KNOWN_COUNTS) + FEWEST_HIDDEN
    tasks = [task for task in native_tasks(corpus) if task.is_outlier.sum() >= enough]
    groups: dict[tuple[Selector, Path], list[Task]] = {}
    for task in tasks:
        groups.setdefault((selectors[task.name], weights(task.family)), []).append(task)
    results = {}
    for settings, group in groups.items():
        step = Step(_reveal, (*settings, looking_for))
        for source, outcomes in runner.run(as_sources(group), {"known": step}):
            if isinstance(outcome := outcomes["known"], str):
                raise ValueError(f"{source.name}: {outcome}")
            results[source.family, source.name] = outcome.info
    return pd.DataFrame(results).T.groupby(level=0).mean()


def _reveal(opened: OpenTable, selector: Selector, weights: Path, looking_for: str) -> StepResult:
    """The steps of `AutoDetector.fit`, of which those that no answer changes are taken once."""
    sample, table, is_outlier = opened.sample, opened.sample.table, opened.source.labels
    preferences, trial, rng = Preferences(looking_for), cache(Trial), np.random.default_rng(0)

    @cache
    def fitted(name: str) -> tuple[Survey, Scores]:
        model = Survey()
        model.weights = weights
        return model, model.fit(as_candidate(name), sample, looking_for)

    def pick(answers: Answers | None) -> tuple[Survey, Scores]:
        return fitted(
            rank_candidates(selector, sample, answers, preferences, trial).ranking.index[0]
        )

    unguided = {"Isolation Forest": fitted(BASELINE), "0 known": pick(None)}
    draws = []
    for _ in range(DRAWS):
        revealed = rng.choice(np.flatnonzero(is_outlier), max(KNOWN_COUNTS), replace=False)
        methods = {name: model.score(table, found) for name, (model, found) in unguided.items()}
        for count in KNOWN_COUNTS:
            answers = Answers.at(table, revealed[:count], revealed[:0])
            model, found = pick(answers)
            methods[f"{count} known, ranking only"] = model.score(table, found)
            methods[f"{count} known"] = model.learn(answers).score(table, found)
        hidden = np.delete(is_outlier, revealed)
        draws.append(
            {n: ranking_metrics(np.delete(s, revealed), hidden)[0] for n, s in methods.items()}
        )
    return StepResult(pd.DataFrame(draws).mean().to_dict())


def exact_feature_means(found: Evaluation, corpus: Path, runner: Runner) -> pd.Series:
    """The selector's held-out means if it reads exact features in place of the coreset's."""
    used = sorted({name for selector in found.selectors.values() for name in selector.features})
    results = {}
    for source, outcomes in runner.run(
        as_sources(list(native_tasks(corpus))),
        {"exact": Step(_describe_exactly, (used,))},
    ):
        if isinstance(outcome := outcomes["exact"], str):
            raise ValueError(f"{source.name}: {outcome}")
        features = pd.DataFrame([outcome.info])
        pick = best_candidates(found.selectors[source.name], features, "roc_auc").iloc[0]
        results[source.name] = found.data.performance.loc[(source.name, pick), list(METRICS)]
    return found.family_mean(pd.DataFrame(results).T)


def _describe_exactly(opened: OpenTable, names: list[str]) -> StepResult:
    return StepResult(describe_sample(opened.sample, names, coreset=False).to_dict())
