"""A verdict in plain words."""

import numpy as np

from outselect_py.detectors.candidates import as_candidate
from outselect_py.selector.description import descriptors
from outselect_py.selector.model import COVERAGE, METRICS, percentiles
from outselect_py.selector.ranking import Verdict

METRIC_NAMES = {"roc_auc": "ROC AUC", "average_precision": "average precision"}
TIE = 0.005
DRIVERS = 3
SMALLEST_EFFECT = 1e-4


def explain_verdict(verdict: Verdict) -> list[str]:
    """Paragraphs: what to expect, why this pick, and any cautions."""
    paragraphs = [_expectation(verdict), _reason(verdict), *_cautions(verdict)]
    return [paragraph for paragraph in paragraphs if paragraph]


def describe_candidate(name: str) -> list[str]:
    """One line per member."""
    return [f"{member.name}: {member.recipe.meaning}" for member in as_candidate(name).members]


def is_unfamiliar(verdict: Verdict) -> bool:
    """Whether the table lies farther out than 99% of the training tables."""
    scores = verdict.selector.standardised(verdict.description)
    return len(scores) > 0 and (scores**2).mean() > verdict.selector.about["strangeness_limit"]


def _expectation(verdict: Verdict) -> str:
    best = verdict.ranking.iloc[0]
    return (
        f"Expected {METRIC_NAMES[verdict.metric]} relative to Isolation Forest: "
        f"{best['expected_gain']:+.3f} ({COVERAGE:.0%} of such tables fall between "
        f"{best['gain_low']:+.2f} and {best['gain_high']:+.2f})."
    )


def _reason(verdict: Verdict) -> str:
    selector, ranking = verdict.selector, verdict.ranking
    metric = METRICS.index(verdict.metric)
    positions = np.array([selector.candidates.index(name) for name in ranking.index])
    pick, usual = positions[0], positions[selector.means[metric][positions].argmax()]
    if verdict.n_known:
        percentile = ranking["known_percentile"]
        return (
            f"It scores your {verdict.n_known} known outlier{'s' * (verdict.n_known > 1)} above "
            f"{percentile.iloc[0]:.0%} of the other rows on average, where the candidates range "
            f"from {percentile.min():.0%} to {percentile.max():.0%}. That was weighed against "
            "how each candidate did on the training tables."
        )
    if pick == usual:
        opening = (
            "It is the best choice on a typical table, and this table gives no reason to leave"
        )
        opening, rival = f"{opening} it.", selector.baseline
        lead = "Its lead over Isolation Forest here is"
    else:
        opening = f"On a typical table the best choice is {selector.candidates[usual]}."
        rival, lead = usual, "The balance here is"
    drivers = _drivers(
        verdict, selector.weights[metric][:, pick] - selector.weights[metric][:, rival]
    )
    return f"{opening} {lead} moved most by: {'; '.join(drivers)}." if drivers else opening


def _drivers(verdict: Verdict, weights: np.ndarray) -> list[str]:
    selector = verdict.selector
    effects = selector.standardised(verdict.description) * weights
    shares = percentiles(verdict.description[selector.features].to_numpy(), selector.knots)
    meanings = descriptors()["meaning"]
    return [
        f"{_as_phrase(meanings[selector.features[f]])} ({_place(shares[f])}, {effects[f]:+.4f})"
        for f in np.argsort(-abs(effects))[:DRIVERS]
        if abs(effects[f]) >= SMALLEST_EFFECT
    ]


def _as_phrase(meaning: str) -> str:
    return meaning[0].lower() + meaning[1:].rstrip(".")


def _place(share: float) -> str:
    side, beyond = ("higher", share) if share > 0.5 else ("lower", 1 - share)
    return f"{side} than on {beyond:.0%} of training tables"


def _cautions(verdict: Verdict) -> list[str]:
    cautions = []
    gains = verdict.ranking["expected_gain"]
    if (n_tied := int((gains > gains.iloc[0] - TIE).sum())) > 1:
        advice = "More" if verdict.n_known else "A few"
        cautions.append(
            f"The top {n_tied} candidates are tied: within {TIE} of each other. "
            f"{advice} known outliers would help to tell them apart."
        )
    if is_unfamiliar(verdict):
        cautions.append(
            "This table is unlike 99% of the training tables, so trust the expected gain less."
        )
    if verdict.left_out:
        name, reason = next(iter(verdict.left_out.items()))
        cautions.append(
            f"Candidates left out for this table: {len(verdict.left_out)}. "
            f"For example, {name} {reason}."
        )
    return cautions
