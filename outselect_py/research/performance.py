"""Measure candidates on labelled tables, through the same code that users' detectors run."""

import time
from collections.abc import Iterable, Mapping, Sequence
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
from outselect_py.detectors.ensemble import (
    candidate_score,
    fit_judge,
    fit_members,
    member_scores,
    standardiser,
)
from outselect_py.research.metrics import METRICS, ranking_metrics
from outselect_py.research.results import KEYS, error_key, warn_of
from outselect_py.research.runner import Outcome, Runner, Step, Subject, versions
from outselect_py.research.sources import Tables, as_sources
from outselect_py.research.store import Result

LABELS = "labels"
TIME_LIMIT = 600.0


def performance_table(
    tables: Tables,
    candidates: Iterable[str] | None = None,
    *,
    label: str | None = None,
    ignore: Sequence[str] = (),
    **running: Any,
) -> pd.DataFrame:
    """Metrics and CPU seconds of each candidate on each labelled table, indexed by both.

    `candidates` defaults to every single detector. The other arguments are `feature_table`'s, and
    `time_limit` defaults to 600 s. A detector that fails, crashes or runs past the limit gets NaN,
    a warning, and an entry in `attrs["errors"]`.
    """
    sources = as_sources(tables, label, ignore=ignore)
    chosen = as_candidates(candidate_names(ensembles=False) if candidates is None else candidates)
    runner = Runner(**{"time_limit": TIME_LIMIT, **running})
    measured = Measurements(chosen)
    for source, outcomes in runner.run(sources, performance_steps(chosen)):
        measured.add(source.name, outcomes)
    table = measured.table([source.name for source in sources], runner.random_state)
    warn_of(measured.causes)
    return table


def performance_steps(candidates: Sequence[Candidate]) -> dict[str, Step]:
    """One step per member. Their row scores are stored, so a new ensemble needs no new fit."""
    members = {member.name: Step(_score_rows, (member,)) for member in members_of(candidates)}
    return {LABELS: Step(_read_task), **members}


def candidate_scores(outcomes: Mapping[str, Outcome], candidate: Candidate) -> np.ndarray | None:
    """The candidate's score for each row, or None if a member has none."""
    members = [outcomes[member.name] for member in candidate.members]
    scores = [m.scores for m in members if isinstance(m, Result) and len(m.scores)]
    is_mixed = isinstance(task := outcomes[LABELS], Result) and task.info["has_categories"]
    return candidate_score(candidate, scores, is_mixed) if len(scores) == len(members) else None


class Measurements:
    """Collects the candidates' metrics as tables finish."""

    COLUMNS = (*METRICS, "seconds")

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self.candidates = candidates
        self.blocks: dict[str, np.ndarray] = {}
        self.errors: dict[str, str] = {}
        """For each missing row, the reason."""
        self.causes: dict[str, str] = {}
        """Each real failure once: a broken table, or a detector on a table."""

    def add(self, table: str, outcomes: Mapping[str, Outcome]) -> None:
        block = self.blocks[table] = np.full((len(self.candidates), len(self.COLUMNS)), np.nan)
        if isinstance(labels := outcomes[LABELS], str):
            self.causes[table] = labels
            self.errors |= {error_key(table, c.name): labels for c in self.candidates}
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
                self.errors[error_key(table, candidate.name)] = reason
            else:
                spent = sum(seconds[member] for member in candidate.members)
                row[:] = *ranking_metrics(scores, is_outlier), spent

    def table(self, tables: Sequence[str], seed: int) -> pd.DataFrame:
        names = [candidate.name for candidate in self.candidates]
        index = pd.MultiIndex.from_product([tables, names], names=KEYS)
        frame = pd.DataFrame(np.vstack([self.blocks[name] for name in tables]), index, self.COLUMNS)
        frame.attrs = {"seed": seed, "versions": versions(), "errors": self.errors}
        frame.attrs["failures"] = self.causes
        return frame


def _read_task(subject: Subject) -> Result:
    values, is_outlier = _labelled(subject)
    shape = {"n_rows": len(values), "n_columns": values.shape[1]}
    return Result(shape | {"has_categories": subject.loaded[0].encoder.has_categories}, is_outlier)


def _labelled(subject: Subject) -> tuple[np.ndarray, np.ndarray]:
    values, is_outlier = subject.sample.all_values, subject.loaded[1]
    if is_outlier is None:
        raise ValueError("The table has no labels. Give (X, y), or name the label column.")
    if is_outlier.all() or not is_outlier.any():
        raise ValueError("All rows have the same label. Performance needs outliers and inliers.")
    return values, is_outlier


def _score_rows(subject: Subject, member: Member) -> Result:
    values, sample = _labelled(subject)[0], subject.sample
    if obstacle := sample.obstacle(member.recipe):
        return Result({"obstacle": obstacle})
    start = time.process_time()
    if member.recipe.judges_cells:
        log_odds = fit_judge(member, sample.table).decision_scores_
        return Result({"seconds": time.process_time() - start}, log_odds.astype(np.float32))
    scores = member_scores(fit_members([member], sample), values)
    seconds = time.process_time() - start
    return Result({"seconds": seconds}, standardiser(scores)(scores)[0].astype(np.float32))
