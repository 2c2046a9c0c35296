"""From a table to ranked candidates."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from outselect_py.detectors.candidates import as_candidate, is_single
from outselect_py.detectors.recipes import Recipe
from outselect_py.detectors.sample import Sample
from outselect_py.selector import known
from outselect_py.selector.description import describe_sample
from outselect_py.selector.model import METRICS, Selector

# Unless the user gives a budget, a candidate may take this long, or this many times as long as the
# best fixed one, whichever is more.
PATIENCE_SECONDS = 10.0
PATIENCE_FACTOR = 2.0


@dataclass(frozen=True)
class Wishes:
    """What the user asked for. See `recommend_detector`."""

    metric: str = "roc_auc"
    candidates: str | Iterable[str] | None = None
    single: bool = False
    time_budget: float | None = None

    def __post_init__(self) -> None:
        if self.metric not in METRICS:
            raise ValueError(f"There is no metric {self.metric!r}. Use one of {METRICS}.")
        budget = self.time_budget
        if budget is not None and not (isinstance(budget, Real) and budget > 0):
            raise ValueError(f"time_budget must be a positive number of seconds, not {budget!r}.")


@dataclass(frozen=True, eq=False)
class Verdict:
    """A ranking, and what went into it."""

    ranking: pd.DataFrame
    metric: str
    selector: Selector
    description: pd.Series
    shape: tuple[int, ...]
    n_known: int
    left_out: dict[str, str]
    """Candidates that this table rules out, and why."""


def rank_candidates(
    selector: Selector, values: np.ndarray, sample: Sample, known_rows: np.ndarray, wishes: Wishes
) -> Verdict:
    seconds = pd.Series(selector.seconds(*values.shape), selector.candidates)
    names, left_out = _feasible(selector, sample, seconds, wishes)
    description = describe_sample(sample, selector.features)
    evidence = None
    if len(known_rows):
        candidates = [as_candidate(name) for name in names]
        evidence = known.gather_evidence(candidates, values, sample, known_rows)
    ranking = expected_gains(selector, description, wishes.metric, names, evidence)
    ranking.insert(3, "seconds", seconds)
    return Verdict(
        ranking, wishes.metric, selector, description, values.shape, len(known_rows), left_out
    )


def expected_gains(
    selector: Selector,
    description: pd.Series,
    metric: str,
    names: list[str],
    evidence: known.Evidence | None = None,
) -> pd.DataFrame:
    """The named candidates, best first, with their gain over Isolation Forest and its interval."""
    scores = selector.standardised(description)
    positions = pd.Index(selector.candidates).get_indexer(pd.Index(names))
    errors = selector.intervals[METRICS.index(metric)] * selector.spread(scores)
    if evidence is None:
        expected = selector.expected(scores, metric)
    else:
        expected, narrowing = known.update(selector, scores, metric, positions, evidence)
        errors = errors * narrowing
    gain = expected - expected[selector.baseline]
    columns = {"expected_gain": gain, "gain_low": gain + errors[0], "gain_high": gain + errors[1]}
    ranking = pd.DataFrame(columns, pd.Index(selector.candidates, name="candidate")).clip(-1, 1)
    ranking = ranking.iloc[positions]
    if evidence is not None:
        ranking = ranking.assign(known_percentile=evidence.percentiles)
    return ranking.sort_values("expected_gain", ascending=False, kind="stable")


def _feasible(
    selector: Selector, sample: Sample, seconds: pd.Series, wishes: Wishes
) -> tuple[list[str], dict[str, str]]:
    names = _wanted(selector, wishes)
    left_out = {
        name: obstacle
        for name in names
        for member in as_candidate(name).members
        if (obstacle := sample.obstacle(member.recipe))
    }
    if not (names := [name for name in names if name not in left_out]):
        name, obstacle = next(iter(left_out.items()))
        raise ValueError(f"No chosen candidate suits this table: {name} {obstacle}. Allow others.")
    quickest = seconds[names].idxmin()
    limit = wishes.time_budget or max(
        PATIENCE_SECONDS, PATIENCE_FACTOR * seconds[[selector.pool[0], quickest]].max()
    )
    if seconds[quickest] > limit:
        raise ValueError(
            f"No candidate fits a budget of {limit:g} s. The quickest, {quickest}, needs about "
            f"{seconds[quickest]:.2g} s. Raise time_budget."
        )
    slow = seconds[names][lambda s: s > limit]
    left_out |= {str(name): f"would take about {spent:.2g} s" for name, spent in slow.items()}
    return [name for name in names if name not in left_out], left_out


def _wanted(selector: Selector, wishes: Wishes) -> list[str]:
    if wishes.candidates is not None:
        names = _matching(selector, wishes.candidates)
    else:  # a narrower wish widens the search, since the pool was pruned without it
        names = selector.candidates if wishes.single or wishes.time_budget else selector.pool
    if wishes.single and not (names := list(filter(is_single, names))):
        raise ValueError("Only ensembles were named, yet a single detector was asked for.")
    return list(names)


def _matching(selector: Selector, wanted: str | Iterable[str]) -> list[str]:
    """Candidates that are named, or whose members all have a named algorithm, recipe or kind."""
    words = {word.lower(): word for word in ([wanted] if isinstance(wanted, str) else wanted)}
    labels = {
        name: [
            {label.lower() for label in (name, member.name, *_labels(member.recipe))}
            for member in as_candidate(name).members
        ]
        for name in selector.candidates
    }
    offered = {label for members in labels.values() for member in members for label in member}
    if (unknown := [words[word] for word in words if word not in offered]) or not words:
        members = [member for name in labels for member in as_candidate(name).members]
        raise ValueError(
            f"The selector cannot recommend {unknown}. Name candidates, their algorithms "
            f"{sorted({member.recipe.algorithm for member in members})} or their kinds "
            f"{sorted({member.recipe.kind for member in members})}."
        )
    return [name for name, members in labels.items() if all(m & words.keys() for m in members)]


def _labels(recipe: Recipe) -> tuple[str, ...]:
    return recipe.name, recipe.algorithm, recipe.kind
