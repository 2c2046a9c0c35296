"""From a table to ranked candidates."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Real

import pandas as pd

from outselect_py.detectors.answers import Answers
from outselect_py.detectors.candidates import is_single
from outselect_py.detectors.recipes import Recipe
from outselect_py.detectors.sample import Sample
from outselect_py.detectors.threshold import check_looking_for
from outselect_py.selector import known
from outselect_py.selector.description import describe_for
from outselect_py.selector.model import Selector

# Unless the user gives a budget, a candidate may take this long, or this many times as long as the
# quickest that is nearly as good as the best, whichever is more.
PATIENCE_SECONDS = 1.0
PATIENCE_FACTOR = 1.25
NEARLY_AS_GOOD = 0.035  # as a share of its gain over Isolation Forest
TIE = 0.005


@dataclass(frozen=True)
class Preferences:
    """What the user asked for. See `recommend_detector`."""

    looking_for: str = "anything"
    metric: str | None = None
    candidates: str | Iterable[str] | None = None
    single: bool = False
    time_budget: float | None = None
    clean: bool = False

    def __post_init__(self) -> None:
        check_looking_for(self.looking_for)
        budget = self.time_budget
        if budget is not None and not (isinstance(budget, Real) and budget > 0):
            raise ValueError(f"time_budget must be a positive number of seconds, not {budget!r}.")


@dataclass(frozen=True, eq=False)
class Verdict:
    """A ranking, and what went into it."""

    ranking: pd.DataFrame
    looking_for: str
    metric: str
    selector: Selector
    description: pd.Series
    shape: tuple[int, ...]
    n_known: int
    n_inliers: int
    left_out: dict[str, str]
    """Candidates that this table rules out, and why."""

    @property
    def clean(self) -> bool:
        return self.selector.is_for_clean


def rank_candidates(
    selector: Selector,
    sample: Sample,
    answers: Answers | None,
    preferences: Preferences,
    trial: Callable[..., known.Trial] = known.Trial,
) -> Verdict:
    """To rank one sample for many sets of answers, give a `trial` that keeps its fits."""
    shape, metric = (
        sample.all_values.shape,
        selector.judged_by(preferences.metric, preferences.looking_for),
    )
    seconds = pd.Series(selector.seconds(*shape), selector.candidates)
    wanted = _wanted(selector, preferences, has_known=bool(answers))
    names, left_out = _feasible(selector, wanted, sample, seconds, metric, preferences.time_budget)
    description, evidence = describe_for(selector, sample), None
    if answers:
        candidates = tuple(map(selector.own.candidate, names))
        evidence = trial(candidates, sample, preferences.clean).evidence(answers)
    ranking = expected_gains(selector, description, metric, names, evidence)
    ranking.insert(3, "seconds", seconds)
    listed = ranking if preferences.candidates is not None else _without_ties(ranking, selector)
    n_known = answers.n_outliers if answers else 0
    about = description, shape, n_known, len(answers or ()) - n_known, left_out
    return Verdict(listed, preferences.looking_for, metric, selector, *about)


def _without_ties(ranking: pd.DataFrame, selector: Selector) -> pd.DataFrame:
    """Leave out each candidate that shares a member with a better one, and ties with it."""
    gains, kept = ranking["expected_gain"].to_dict(), {}  # type: ignore[var-annotated]
    for name, gain in gains.items():
        parts = {member.recipe.algorithm for member in selector.own.candidate(str(name)).members}
        is_tied = any(gains[n] - gain < TIE * selector.unit and parts & kept[n] for n in kept)
        if name == selector.baseline_name or not is_tied:
            kept[name] = parts
    return ranking.loc[list(kept)]


def expected_gains(
    selector: Selector,
    description: pd.Series,
    metric: str,
    names: list[str],
    evidence: known.Evidence | None = None,
) -> pd.DataFrame:
    """The named candidates, best first, with their gain over the baseline and its interval."""
    scores = selector.standardised(description)
    positions = pd.Index(selector.candidates).get_indexer(pd.Index(names))
    if evidence is None:
        ranking = selector.gains(scores, metric, selector.expected(scores, metric))
    else:
        updated = known.update(selector, scores, metric, positions, evidence)
        ranking = selector.gains(scores, metric, *updated)
    ranking = ranking.iloc[positions]
    if evidence is not None and evidence.n_known:
        ranking = ranking.assign(known_percentile=evidence.percentiles)
    return ranking.sort_values("expected_gain", ascending=False, kind="stable")


def _feasible(
    selector: Selector,
    names: list[str],
    sample: Sample,
    seconds: pd.Series,
    metric: str,
    budget: float | None,
) -> tuple[list[str], dict[str, str]]:
    left_out = {
        name: obstacle
        for name in names
        for member in selector.own.candidate(name).members
        if (obstacle := sample.obstacle(member.recipe))
    }
    if not (names := [name for name in names if name not in left_out]):
        name, obstacle = next(iter(left_out.items()))
        raise ValueError(f"No chosen candidate suits this table: {name} {obstacle}. Allow others.")
    quickest = seconds[names].idxmin()
    means = selector.means[selector.metrics.index(metric)]
    gains = pd.Series(means - means[selector.baseline], selector.candidates)[names]
    nearly_best = gains.index[gains >= gains.max() - NEARLY_AS_GOOD * abs(gains.max())]
    limit = budget or max(PATIENCE_SECONDS, PATIENCE_FACTOR * seconds[nearly_best].min())
    if seconds[quickest] > limit:
        raise ValueError(
            f"No candidate fits a budget of {limit:g} s. The quickest, {quickest}, needs about "
            f"{seconds[quickest]:.2g} s. Raise time_budget."
        )
    slow = seconds[names][lambda s: s > limit]
    left_out |= {str(name): f"would take about {spent:.2g} s" for name, spent in slow.items()}
    return [name for name in names if name not in left_out], left_out


def _wanted(selector: Selector, preferences: Preferences, has_known: bool) -> list[str]:
    if preferences.candidates is not None:
        names = _matching(selector, preferences.candidates)
    elif preferences.single or preferences.time_budget:  # the pool was pruned without these
        names = selector.candidates
    else:  # answers say what to look for
        names = selector.pool if has_known else selector.suited
    if preferences.single and not (names := list(filter(is_single, names))):
        raise ValueError("Only ensembles were named, yet a single detector was asked for.")
    return list(names)


def _matching(selector: Selector, wanted: str | Iterable[str]) -> list[str]:
    """Candidates that are named, or whose members all have a named algorithm, recipe or kind."""
    words = {word.lower(): word for word in ([wanted] if isinstance(wanted, str) else wanted)}
    known = {n: found for n in selector.candidates if (found := selector.own.find(n))}
    labels = {
        name: [
            {label.lower() for label in (name, member.name, *_labels(member.recipe))}
            for member in candidate.members
        ]
        for name, candidate in known.items()
    }
    offered = {label for members in labels.values() for member in members for label in member}
    if (unknown := [words[word] for word in words if word not in offered]) or not words:
        members = [member for candidate in known.values() for member in candidate.members]
        raise ValueError(
            f"The selector cannot recommend {unknown}. Name candidates, their algorithms "
            f"{sorted({member.recipe.algorithm for member in members})} or their kinds "
            f"{sorted({member.recipe.kind for member in members})}."
        )
    return [name for name, members in labels.items() if all(m & words.keys() for m in members)]


def _labels(recipe: Recipe) -> tuple[str, ...]:
    return recipe.name, recipe.algorithm, recipe.kind
