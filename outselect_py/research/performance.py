"""Measure candidates on labelled tables, through the same code that users' detectors run."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from outselect_py.detectors.candidates import (
    Candidate,
    Member,
    as_candidates,
    candidate_names,
    members_of,
)
from outselect_py.detectors.ensemble import Ensemble
from outselect_py.detectors.history import History, rows_to_hold_out
from outselect_py.detectors.mixing import candidate_score, rows_standardiser
from outselect_py.detectors.sample import Sample
from outselect_py.detectors.watch import Watch
from outselect_py.research.metrics import METRICS, ranking_metrics
from outselect_py.research.results import KEYS, RESERVED, error_key, warn_of
from outselect_py.research.runner import OpenTable, Outcome, Runner, Step, versions
from outselect_py.research.sources import Tables, as_sources, require_labels
from outselect_py.research.store import StepResult
from outselect_py.selector.own import Functions, as_functions
from outselect_py.tables import Table

LABELS = "labels"
TIME_LIMIT = 600.0
MEASURED_RATE = 0.1  # The order of the rows hardly depends on it, and a low one takes more fits.


def performance_table(
    tables: Tables,
    candidates: Any = None,
    *,
    label: str | None = None,
    ignore: Sequence[str] = (),
    clean: bool = False,
    metrics: Functions = None,
    seeds: int | Iterable[int] = 1,
    **running: Any,
) -> pd.DataFrame:
    """Metrics and CPU seconds of each candidate on each labelled table, indexed by both.

    `candidates` are names or unfitted pyod or scikit-learn detectors, or a mapping from your own
    names to those. The default is every single detector. `metrics` adds functions of
    `(is_outlier, scores)`. Several `seeds`, listed or counted from `random_state`, add a level to
    the index. With `clean`, each is fitted on half of the normal rows and scores the other rows.

    The other arguments are `feature_table`'s, and `time_limit` defaults to 600 s. A detector that
    fails, crashes or runs past the limit gets NaN, a warning, and an entry in `attrs["errors"]`.
    """
    sources = as_sources(tables, label, ignore=ignore)
    every = candidate_names(ensembles=False, clean=clean)
    chosen = as_candidates(every if candidates is None else candidates)
    runners = seeded_runners(seeds, running)
    measured = Measurements(chosen, metrics, runners)
    for runner in runners:
        for source, outcomes in runner.run(sources, performance_steps(chosen, clean)):
            measured.add(source.name, runner.random_state, outcomes)
    table = measured.table([source.name for source in sources])
    warn_of(measured.causes)
    return table


def seeded_runners(seeds: int | Iterable[int], running: Mapping[str, Any]) -> list[Runner]:
    first = Runner(**{"time_limit": TIME_LIMIT, **running})
    if not isinstance(seeds, Iterable):
        seeds = range(first.random_state, first.random_state + seeds)
    if not (runners := [replace(first, random_state=seed) for seed in dict.fromkeys(seeds)]):
        raise ValueError("There are no seeds. Give how many, or a list of them.")
    return runners


def performance_steps(candidates: Sequence[Candidate], clean: bool = False) -> dict[str, Step]:
    """One step per member. Their row scores are stored, so a new ensemble needs no new fit."""
    read, score = (_read_split, _score_new_rows) if clean else (_read_task, _score_rows)
    return {LABELS: Step(read), **{m.name: Step(score, (m,)) for m in members_of(candidates)}}


def candidate_scores(outcomes: Mapping[str, Outcome], candidate: Candidate) -> np.ndarray | None:
    """The candidate's score for each row, or None if a member has none."""
    members = [outcomes[member.name] for member in candidate.members]
    scores = [m.scores for m in members if isinstance(m, StepResult) and len(m.scores)]
    if len(scores) < len(members) or isinstance(task := outcomes[LABELS], str):
        return None
    is_mixed, is_clean = task.info["has_categories"], "n_new_rows" in task.info
    return candidate_score(candidate.members, scores, is_mixed, is_clean)


class Measurements:
    """Collects the candidates' metrics as tables finish."""

    def __init__(
        self, candidates: Sequence[Candidate], metrics: Functions, runners: Sequence[Runner]
    ) -> None:
        self.candidates, self.metrics = candidates, as_functions(metrics)
        if taken := sorted(self.metrics.keys() & {*METRICS, *KEYS, *RESERVED}):
            raise ValueError(f"A performance table has the columns {taken}. Choose other names.")
        self.columns = [*METRICS, *self.metrics, "seconds"]
        self.seeds = [runner.random_state for runner in runners]
        self.blocks: dict[tuple[str, int], np.ndarray] = {}
        self.errors: dict[str, str] = {}
        """For each missing row, the reason."""
        self.causes: dict[str, str] = {}
        """Each real failure once: a broken table, or a detector on a table."""

    def add(self, table: str, seed: int, outcomes: Mapping[str, Outcome]) -> None:
        block = np.full((len(self.candidates), len(self.columns)), np.nan)
        self.blocks[table, seed], run = block, [seed] * (len(self.seeds) > 1)
        if isinstance(labels := outcomes[LABELS], str):
            self.causes[table] = labels
            self.errors |= {error_key(table, c.name, *run): labels for c in self.candidates}
            return
        reasons, seconds = {}, {}
        for member in members_of(self.candidates):
            if isinstance(outcome := outcomes[member.name], str):
                reasons[member] = self.causes[error_key(table, member.name)] = outcome
            elif "obstacle" in outcome.info:
                reasons[member] = outcome.info["obstacle"]
            else:
                seconds[member] = outcome.info["seconds"]
        is_outlier = labels.scores == 1
        for row, candidate in zip(block, self.candidates, strict=True):
            if (scores := candidate_scores(outcomes, candidate)) is None:
                reason = next(reasons[member] for member in candidate.members if member in reasons)
                self.errors[error_key(table, candidate.name, *run)] = reason
            else:
                spent = sum(seconds[member] for member in candidate.members)
                own = (metric(is_outlier.copy(), scores.copy()) for metric in self.metrics.values())
                row[:] = *ranking_metrics(scores, is_outlier), *own, spent

    def table(self, tables: Sequence[str]) -> pd.DataFrame:
        names = [candidate.name for candidate in self.candidates]
        index = pd.MultiIndex.from_product([tables, names, self.seeds], names=[*KEYS, "seed"])
        values = np.array([[self.blocks[name, seed] for seed in self.seeds] for name in tables])
        frame = pd.DataFrame(values.swapaxes(1, 2).reshape(len(index), -1), index, self.columns)
        frame = frame if self.seeds[1:] else frame.droplevel("seed")
        frame.attrs = {"seed": self.seeds[0], "versions": versions(), "errors": self.errors}
        frame.attrs["failures"] = self.causes
        return frame


def _about(table: Table) -> dict[str, Any]:
    n_rows, n_columns = table.values.shape
    return {
        "n_rows": n_rows,
        "n_columns": n_columns,
        "has_categories": table.encoder.has_categories,
    }


def _read_task(opened: OpenTable) -> StepResult:
    table, is_outlier = opened.loaded
    return StepResult(_about(table), require_labels(is_outlier))


def _read_split(opened: OpenTable) -> StepResult:
    history, _, is_outlier = opened.split
    return StepResult(_about(history) | {"n_new_rows": len(is_outlier)}, is_outlier)


def _score_rows(opened: OpenTable, member: Member) -> StepResult:
    require_labels(opened.loaded[1])
    if obstacle := opened.sample.obstacle(member.recipe):
        return StepResult({"obstacle": obstacle})
    _ = opened.sample.columns  # All members share the sample, so none is charged for it.
    start, ensemble = time.process_time(), Ensemble([member], opened.sample)
    scores = ensemble.score(opened.sample.table)
    seconds = time.process_time() - start
    scores = rows_standardiser(scores, ensemble.is_judge)(scores)
    return StepResult({"seconds": seconds}, scores[0].astype(np.float32))


def _score_new_rows(opened: OpenTable, member: Member) -> StepResult:
    table, new_rows, _ = opened.split
    if not member.recipe.scores_new_rows:
        return StepResult({"obstacle": "cannot score new rows"})
    if obstacle := Sample(table, opened.seed).obstacle(member.recipe):
        return StepResult({"obstacle": obstacle})
    history = History.of(table, rows_to_hold_out(MEASURED_RATE), opened.seed)
    start = time.process_time()
    scores = Watch(Candidate((member,)), history, MEASURED_RATE).unguided(new_rows).total
    return StepResult({"seconds": time.process_time() - start}, scores.astype(np.float32))
