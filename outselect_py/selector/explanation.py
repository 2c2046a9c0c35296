"""A verdict in plain words."""

import numpy as np

from outselect_py.detectors.candidates import as_candidate
from outselect_py.selector.description import descriptors
from outselect_py.selector.model import COVERAGE, METRICS, percentiles
from outselect_py.selector.ranking import Verdict

METRIC_NAMES = {"roc_auc": "ROC AUC", "average_precision": "average precision"}
TIE = 0.005
DRIVERS = 2
NOTABLE_SPREAD = 1.25


def explain_verdict(verdict: Verdict) -> list[str]:
    """Paragraphs: what to expect, why this pick, and any cautions."""
    paragraphs = [_expectation(verdict), _reason(verdict), _stakes(verdict), *_cautions(verdict)]
    return [paragraph for paragraph in paragraphs if paragraph]


def describe_candidate(name: str) -> list[str]:
    """One line per member."""
    return [f"{member.name}: {member.recipe.meaning}" for member in as_candidate(name).members]


def strangeness(verdict: Verdict) -> str | None:
    """In what way the table is unlike the training tables, if it is."""
    about, (n_rows, n_columns) = verdict.selector.about, verdict.shape
    scores = verdict.selector.standardised(verdict.description)
    if n_rows < about["fewest_rows"]:
        return f"none had fewer than {about['fewest_rows']} rows"
    if n_columns > about["most_columns"]:
        return f"none had more than {about['most_columns']:,} columns"
    if len(scores) and (scores**2).mean() > about["strangeness_limit"]:
        return "its features are more extreme than those of 99% of them"
    return None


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
            "how each candidate did on the training tables. The detector also looks for rows like "
            "the known ones, which usually gains more than is stated above."
        )
    weights = selector.weights[metric]
    if pick == usual:
        opening = "It is the best choice on a typical table, and nothing here outweighs that."
        rival, against = selector.baseline, "Isolation Forest"
    else:
        opening = f"This table favours it over the usual choice, {selector.candidates[usual]}."
        rival, against = usual, "that"
    drivers = _drivers(verdict, weights[:, pick] - weights[:, rival])
    return (
        f"{opening} What speaks most for it against {against}: {drivers}." if drivers else opening
    )


def _stakes(verdict: Verdict) -> str:
    """Whether the choice of detector should matter more or less than it usually does."""
    selector = verdict.selector
    spread = selector.spread(selector.standardised(verdict.description))
    if 1 / NOTABLE_SPREAD < spread < NOTABLE_SPREAD:
        return ""
    drivers = _drivers(verdict, np.sign(spread - 1) * selector.spread_weights)
    return f"Detectors should differ {'more' if spread > 1 else 'less'} than usual here: {drivers}."


def _drivers(verdict: Verdict, weights: np.ndarray) -> str:
    """The features that push furthest in the direction of `weights`."""
    selector = verdict.selector
    effects = selector.standardised(verdict.description) * weights
    shares = percentiles(verdict.description[selector.features].to_numpy(), selector.knots)
    meanings = descriptors()["meaning"]
    return "; ".join(
        f"{_as_phrase(meanings[selector.features[f]])} ({_place(shares[f])})"
        for f in np.argsort(-effects)[:DRIVERS]
        if effects[f] > 0
    )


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
    if how := strangeness(verdict):
        cautions.append(f"This table is unlike the training tables: {how}. Trust the gain less.")
    if verdict.left_out:
        name, reason = next(iter(verdict.left_out.items()))
        cautions.append(
            f"Candidates left out for this table: {len(verdict.left_out)}. "
            f"For example, {name} {reason}."
        )
    return cautions
