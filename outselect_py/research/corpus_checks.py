"""The evaluations that need the corpus itself: peers, known outliers and the coreset."""

from pathlib import Path

import numpy as np
import pandas as pd

from outselect_py.detectors.candidates import BASELINE, as_candidate, as_candidates
from outselect_py.research.corpus import native_tasks
from outselect_py.research.evaluation import Evaluation, best_candidates
from outselect_py.research.metrics import ranking_metrics
from outselect_py.research.performance import candidate_scores, performance_steps
from outselect_py.research.runner import Runner, Step, Subject
from outselect_py.research.sources import as_sources
from outselect_py.research.store import Result
from outselect_py.selector.description import describe_sample
from outselect_py.selector.known import COMPARED_ROWS, evidence_from
from outselect_py.selector.model import METRICS
from outselect_py.selector.ranking import expected_gains

PEERS = {
    "iforest": "Isolation Forest",
    "ecod": "ECOD",
    "adengine": "pyod ADEngine, its pick",
    "adengine-consensus": "pyod ADEngine, consensus",
    "iforest+knn": "Isolation Forest plus standardised 50-NN",
}
KNOWN_COUNTS = (0, 1, 3, 5, 8)
DRAWS = 20
FEWEST_HIDDEN = 4


def peer_scores(corpus: Path) -> pd.DataFrame:
    """`peer-scores.csv`, laid out as `Evaluation.by_task`."""
    scores = pd.read_csv(corpus / "peer-scores.csv")
    keys = ["anomaly/" + scores["name"], scores["peer"].replace(PEERS)]
    index = pd.MultiIndex.from_arrays(keys, names=["table", "method"])
    return pd.DataFrame(scores[["auc", "ap"]].to_numpy(), index, list(METRICS))


def known_outlier_gains(found: Evaluation, corpus: Path, runner: Runner) -> pd.DataFrame:
    """ROC AUC by family, after some outliers are revealed, on the rows that never are."""
    most = max(KNOWN_COUNTS)
    tasks = [t for t in native_tasks(corpus) if t.is_outlier.sum() >= most + FEWEST_HIDDEN]
    pools = as_candidates(name for task in tasks for name in found.selectors[task.name].pool)
    results = {}
    for source, outcomes in runner.run(as_sources(tasks), performance_steps(pools)):
        selector, description = found.selectors[source.name], found.data.features.loc[source.name]
        every = {name: candidate_scores(outcomes, as_candidate(name)) for name in selector.pool}
        rows = {name: scores for name, scores in every.items() if scores is not None}
        names, scores = list(rows), np.array(list(rows.values()))
        rng, is_outlier = np.random.default_rng(runner.random_state), source.labels
        draws = []
        for _ in range(DRAWS):
            revealed = rng.choice(np.flatnonzero(is_outlier), most, replace=False)
            picks = {"Isolation Forest": BASELINE}
            for count in KNOWN_COUNTS:
                others = np.delete(np.arange(len(is_outlier)), revealed[:count])[:COMPARED_ROWS]
                seen = (
                    evidence_from(scores[:, revealed[:count]], scores[:, others]) if count else None
                )
                ranking = expected_gains(selector, description, "roc_auc", names, seen)
                picks[f"{count} known"] = ranking.index[0]
            hidden = np.delete(is_outlier, revealed)
            draws.append(
                {
                    method: ranking_metrics(np.delete(rows[pick], revealed), hidden)[0]
                    for method, pick in picks.items()
                }
            )
        results[source.name] = pd.DataFrame(draws).mean()
    return pd.DataFrame(results).T.groupby(found.data.tasks["family"]).mean()


def exact_feature_means(found: Evaluation, corpus: Path, runner: Runner) -> pd.Series:
    """The selector's held-out means if it reads exact features in place of the coreset's."""
    results = {}
    for source, outcomes in runner.run(
        as_sources(list(native_tasks(corpus))),
        {"exact": Step(_describe_exactly, (next(iter(found.selectors.values())).features,))},
    ):
        if isinstance(outcome := outcomes["exact"], str):
            raise ValueError(f"{source.name}: {outcome}")
        features = pd.DataFrame([outcome.info])
        pick = best_candidates(found.selectors[source.name], features, "roc_auc").iloc[0]
        results[source.name] = found.data.performance.loc[(source.name, pick), list(METRICS)]
    return found.family_mean(pd.DataFrame(results).T)


def _describe_exactly(subject: Subject, names: list[str]) -> Result:
    return Result(describe_sample(subject.sample, names, coreset=False).to_dict())
