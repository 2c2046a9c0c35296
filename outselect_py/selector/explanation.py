"""A verdict in plain words."""

import numpy as np
import pandas as pd

from outselect_py.detectors.candidates import BASELINE, Candidate
from outselect_py.selector.description import descriptors
from outselect_py.selector.model import COVERAGE, percentiles
from outselect_py.selector.ranking import TIE, Verdict
from outselect_py.tables.errors import counted

METRIC_NAMES = {"roc_auc": "ROC AUC", "average_precision": "average precision"}
AIMS = {
    "anything": "wrong values first, then rare kinds of rows",
    "errors": "wrong values",
    "groups": "rare kinds of rows",
}
DRIVERS = 2
# What each group of features is about. Only those of `structure` mean something one by one.
THEMES = {
    "simple": "the table's size and shape",
    "statistical": "the skew, tails and correlations of the columns",
    "information": "how much the columns tell about each other",
    "dbscan": "the way the rows fall into clusters",
    "kde": "how unevenly the rows are spread",
    "local_density": "how crowded the rows' surroundings are",
    "residual": "how well the columns predict each other",
    "graph": "how the rows link up with their nearest neighbours",
    "landmarks": "what a few quick detectors made of a sample",
}


def explain_verdict(verdict: Verdict) -> list[str]:
    """Paragraphs: why this pick, what to expect, and any cautions."""
    return [_reason(verdict), _expectation(verdict), *_cautions(verdict)]


def describe_candidate(candidate: Candidate) -> list[str]:
    """One line per member."""
    return [f"{member.name}: {member.recipe.meaning}" for member in candidate.members]


def metric_and_baseline(verdict: Verdict) -> tuple[str, str]:
    """What a gain is in, and what it is over, in words."""
    baseline = verdict.selector.baseline_name
    words = "Isolation Forest" if baseline == BASELINE else baseline
    return METRIC_NAMES.get(verdict.metric, verdict.metric), words


def strangeness(verdict: Verdict) -> str | None:
    """In what way the table is unlike the training tables, if it is."""
    about, (n_rows, n_columns) = verdict.selector.about, verdict.shape
    scores = verdict.selector.standardised(verdict.description)
    if n_rows < about.get("fewest_rows", 0):
        return f"none had fewer than {about['fewest_rows']} rows"
    if n_columns > about.get("most_columns", np.inf):
        return f"none had more than {about['most_columns']:,} columns"
    if len(scores) and (scores**2).mean() > about["strangeness_limit"]:
        return "its features are more extreme than those of 99% of them"
    return None


def _expectation(verdict: Verdict) -> str:
    best, (metric, baseline) = verdict.ranking.iloc[0], metric_and_baseline(verdict)
    return (
        f"Expected {metric} relative to {baseline}: "
        f"{best['expected_gain']:+.3f} ({COVERAGE:.0%} of such tables fall between "
        f"{best['gain_low']:+.2f} and {best['gain_high']:+.2f})."
    )


def _reason(verdict: Verdict) -> str:
    selector, ranking = verdict.selector, verdict.ranking
    metric = selector.metrics.index(verdict.metric)
    positions = np.array([selector.candidates.index(name) for name in ranking.index])
    pick, usual = positions[0], positions[selector.means[metric][positions].argmax()]
    if verdict.n_known:
        percentile = ranking["known_percentile"]
        return (
            f"It scores your {verdict.n_known} known outlier{'s' * (verdict.n_known > 1)} above "
            f"{percentile.iloc[0]:.0%} of the other rows on average, where the candidates range "
            f"from {percentile.min():.0%} to {percentile.max():.0%}. That was weighed against "
            "how each candidate did on the training tables. The detector also looks for rows like "
            "the known ones, which usually gains more than is stated above."
            f"{_harmless(verdict)}"
        )
    if verdict.n_inliers:
        return f"This is the best for finding {_aim(verdict)}.{_harmless(verdict)}"
    if pick == usual:
        default = f"This is the default for finding {_aim(verdict)}"
        if not selector.features:
            return f"{default}: in training, no measure of a table pointed to a better choice."
        return f"{default}. Nothing that was measured in this table speaks for another choice."
    gained, lost = (
        " + ".join(
            m.name
            for m in selector.own.candidate(selector.candidates[a]).members
            if m not in selector.own.candidate(selector.candidates[b]).members
        )
        for a, b in ((pick, usual), (usual, pick))
    )
    change = (
        f"has {gained} in place of {lost}"
        if gained and lost
        else f"{'adds' if gained else 'drops'} {gained or lost}"
    )
    drivers = _drivers(
        verdict, selector.weights[metric][:, pick] - selector.weights[metric][:, usual]
    )
    return (
        f"Compared with the default for finding {_aim(verdict)}, this pick {change}. "
        f"That did better on tables like yours in {drivers}."
    )


def _aim(verdict: Verdict) -> str:
    return AIMS[verdict.looking_for] + ", among new rows after a clean history" * verdict.clean


def _harmless(verdict: Verdict) -> str:
    return bool(verdict.n_inliers) * (
        f" Candidates lost for ranking your {counted(verdict.n_inliers, 'known inlier')} high, and "
        "the detector scores rows like those lower."
    )


def _drivers(verdict: Verdict, weights: np.ndarray) -> str:
    """What pushes furthest in the direction of `weights`."""
    selector, about = verdict.selector, descriptors().reindex(verdict.selector.features)
    about = about.fillna({"meaning": about.index.to_series()})
    effects = pd.Series(selector.standardised(verdict.description) * weights)
    shares = percentiles(verdict.description[selector.features].to_numpy(), selector.knots)
    phrases = [
        THEMES.get(group) or f"{meaning} ({_place(share)})"
        for group, meaning, share in zip(about["group"], about["meaning"], shares, strict=True)
    ]
    leading = effects.groupby(phrases).sum().nlargest(DRIVERS)
    return ", and in ".join(leading.index[leading > 0])


def _place(share: float) -> str:
    side, beyond = ("higher", share) if share > 0.5 else ("lower", 1 - share)
    return f"{side} than on {beyond:.0%} of training tables"


def _cautions(verdict: Verdict) -> list[str]:
    cautions = []
    gains, tie = verdict.ranking["expected_gain"], TIE * verdict.selector.unit
    if (n_tied := int((gains > gains.iloc[0] - tie).sum())) > 1:
        advice = "More" if verdict.n_known else "A few"
        cautions.append(
            f"The top {n_tied} candidates are tied: within {tie:g} of each other. "
            f"{advice} known outliers would help to tell them apart."
        )
    if how := strangeness(verdict):
        cautions.append(f"This table is unlike the training tables: {how}. Trust the gain less.")
    if verdict.left_out:
        name, reason = next(iter(verdict.left_out.items()))
        cautions.append(
            f"Candidates left out for this table: {len(verdict.left_out)}. "
            f"For example, {name} {reason}."
        )
    return cautions
