"""The evaluations that need the corpus itself: peers, known outliers and the coreset."""

from pathlib import Path

import numpy as np
import pandas as pd

from outselect_py.detectors.candidates import BASELINE, as_candidate, as_candidates
from outselect_py.detectors.ensemble import (
    guides,
    lean_towards_examples,
    member_scores,
    standardiser,
)
from outselect_py.research.corpus import native_tasks
from outselect_py.research.evaluation import Evaluation, best_candidates
from outselect_py.research.metrics import ranking_metrics
from outselect_py.research.performance import candidate_scores, performance_steps
from outselect_py.research.runner import Runner, Step, Subject
from outselect_py.research.sources import as_sources
from outselect_py.research.store import Result
from outselect_py.selector.description import describe_sample
from outselect_py.selector.known import COMPARED_ROWS, Evidence, evidence_from
from outselect_py.selector.model import METRICS, Selector
from outselect_py.selector.ranking import expected_gains

PEERS = {
    "iforest": "Isolation Forest",
    "ecod": "ECOD",
    "adengine": "pyod ADEngine, its pick",
    "adengine-consensus": "pyod ADEngine, consensus",
    "iforest+knn": "Isolation Forest plus standardised 50-NN",
}
KNOWN_COUNTS = (1, 3, 5, 8)
DRAWS = 10
FEWEST_HIDDEN = 4


def peer_scores(corpus: Path) -> pd.DataFrame:
    """`peer-scores.csv`, laid out as `Evaluation.by_task`."""
    scores = pd.read_csv(corpus / "peer-scores.csv")
    keys = ["anomaly/" + scores["name"], scores["peer"].replace(PEERS)]
    index = pd.MultiIndex.from_arrays(keys, names=["table", "method"])
    return pd.DataFrame(scores[["auc", "ap"]].to_numpy(), index, list(METRICS))


def known_outlier_gains(found: Evaluation, corpus: Path, runner: Runner) -> pd.DataFrame:
    """ROC AUC by family, after some outliers are revealed, on the rows that never are."""
    enough = max(KNOWN_COUNTS) + FEWEST_HIDDEN
    tasks = [task for task in native_tasks(corpus) if task.is_outlier.sum() >= enough]
    pools = as_candidates(name for task in tasks for name in found.selectors[task.name].pool)
    results = {}
    for source, outcomes in runner.run(as_sources(tasks), performance_steps(pools)):
        selector, description = found.selectors[source.name], found.data.features.loc[source.name]
        every = {name: candidate_scores(outcomes, as_candidate(name)) for name in selector.pool}
        scores = pd.DataFrame({name: rows for name, rows in every.items() if rows is not None})
        subject, rng = Subject(source, runner.random_state), np.random.default_rng(0)
        draws = [_reveal(subject, scores, selector, description, rng) for _ in range(DRAWS)]
        results[source.name] = pd.DataFrame(draws).mean()
    return pd.DataFrame(results).T.groupby(found.data.tasks["family"]).mean()


def _reveal(
    subject: Subject,
    scores: pd.DataFrame,
    selector: Selector,
    description: pd.Series,
    rng: np.random.Generator,
) -> dict[str, float]:
    values, is_outlier = subject.sample.all_values, subject.source.labels
    revealed = rng.choice(np.flatnonzero(is_outlier), max(KNOWN_COUNTS), replace=False)

    def pick(evidence: Evidence | None) -> np.ndarray:
        ranking = expected_gains(selector, description, "roc_auc", list(scores), evidence)
        return scores[ranking.index[0]].to_numpy()

    methods = {"Isolation Forest": scores[BASELINE].to_numpy(), "0 known": pick(None)}
    for count in KNOWN_COUNTS:
        known = revealed[:count]
        others = scores.drop(known).head(COMPARED_ROWS)
        picked = pick(evidence_from(scores.loc[known].to_numpy().T, others.to_numpy().T))
        guided = member_scores(guides(subject.sample, values[known]), values)
        methods[f"{count} known, ranking only"] = picked
        methods[f"{count} known"] = lean_towards_examples(
            picked, standardiser(guided)(guided), count
        )
    hidden = np.delete(is_outlier, revealed)
    return {name: ranking_metrics(np.delete(s, revealed), hidden)[0] for name, s in methods.items()}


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


def _describe_exactly(subject: Subject, names: list[str]) -> Result:
    return Result(describe_sample(subject.sample, names, coreset=False).to_dict())
