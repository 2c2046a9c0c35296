"""Where to cut the scores: where the evidence is, or where the user says."""

import copy
from typing import Any, NamedTuple

import numpy as np

LOOKING_FOR = ("anything", "errors", "groups")
LARGEST_RATE = 0.5
# A row is flagged when the chance that one of its cells is wrong reaches this, and then scores 10.
LEAST_CHANCE = 0.2
LEAST_LOG_ODDS = float(np.log(LEAST_CHANCE / (1 - LEAST_CHANCE)))
FLAGGED = 10.0
POINTS_PER_LOG_ODDS = 4.0
RARITY_POINTS = 20.0
NEAR_MISS = 8.0  # from here to a flag, a judge's score rises through those of the rare rows
LEAST_FENCE = 5.0


class Caution(NamedTuple):
    """How far beyond the bulk of the scores a row must lie."""

    steps: float
    most_growth: float
    least: float = LEAST_FENCE


EAGER = Caution(1.5, 1.5)
"""For a user who has said that there are rare kinds of rows to find."""
STRICT = Caution(2.0, 3.0)
BESIDE_A_JUDGE = Caution(3.0, 3.0, FLAGGED)


class Threshold(NamedTuple):
    value: float
    method: str


CELL_THRESHOLD = Threshold(
    FLAGGED, f"a chance of at least {LEAST_CHANCE:.0%} that one of the row's cells is wrong"
)


CELL_OR_ROW_THRESHOLD = Threshold(
    FLAGGED, f"{CELL_THRESHOLD.method}, or a row far beyond all others"
)


def odds_as_scores(log_odds: np.ndarray) -> np.ndarray:
    return FLAGGED + POINTS_PER_LOG_ODDS * (log_odds - LEAST_LOG_ODDS)


def wrong_then_rare(of_cells: np.ndarray, of_rows: np.ndarray, row_fence: float) -> np.ndarray:
    """Rows with evidence against them come first, and among those the rarer ones.

    The others keep the order of `of_rows`, bent to stay below a flag, unless a cell came close.
    """
    rarity = np.maximum(of_rows, 0)
    flagged = np.maximum(of_cells, FLAGGED) + RARITY_POINTS * np.log1p(rarity / LEAST_FENCE)
    close = FLAGGED * (of_cells - NEAR_MISS) / (FLAGGED - NEAR_MISS)
    others = np.maximum(close, of_rows / (1 + rarity / (FLAGGED - 1)))
    return np.where((of_cells > FLAGGED) | (of_rows > row_fence), flagged, others)


def check_looking_for(looking_for: object) -> None:
    if looking_for not in LOOKING_FOR:
        raise ValueError(f"looking_for is one of {LOOKING_FOR}, not {looking_for!r}.")


def check_contamination(contamination: Any) -> None:
    is_rate = isinstance(contamination, float | np.floating) and 0 < contamination <= LARGEST_RATE
    is_thresholder = hasattr(contamination, "eval") and not isinstance(contamination, type)
    if not (contamination is None or is_rate or is_thresholder):
        raise ValueError(
            f"contamination is the share of rows to flag, so it must be above 0 and at most "
            f"{LARGEST_RATE}, not {contamination!r}. It may also be a PyThresh object. Leave it "
            "out to flag only rows with evidence against them."
        )


def check_rates(contamination: Any, false_alarm_rate: Any, clean: bool) -> None:
    check_contamination(contamination)
    if clean and contamination is not None:
        raise ValueError(
            "A clean history has no share of outliers, so contamination does not apply. Give the "
            "share of normal new rows to flag as the false alarm rate."
        )
    if false_alarm_rate is None:
        return
    if not clean:
        raise ValueError(
            "A false alarm rate needs rows that are known to be normal: add clean=True (--clean). "
            "To flag a share of a table that holds outliers, give contamination."
        )
    if not (
        isinstance(false_alarm_rate, float | np.floating) and 0 < false_alarm_rate <= LARGEST_RATE
    ):
        raise ValueError(
            f"The false alarm rate is a share above 0 and at most {LARGEST_RATE}, such as 0.01 "
            f"for 1%, not {false_alarm_rate!r}."
        )


def given_threshold(scores: np.ndarray, contamination: Any) -> Threshold:
    """From a rate or a PyThresh object. Rows above it are flagged, so equal scores never split."""
    if hasattr(contamination, "eval"):
        # Its own threshold is on scores that it has rescaled, so its count of outliers is used.
        n_flagged = int(np.sum(copy.deepcopy(contamination).eval(scores.copy())))
        value = np.sort(scores)[max(0, len(scores) - 1 - n_flagged)]
        return Threshold(float(value), f"set by PyThresh's {type(contamination).__name__}")
    value = np.quantile(scores, 1 - contamination)
    return Threshold(float(value), f"the top {100 * contamination:g}% of scores, as asked")


def fence(scores: np.ndarray, caution: Caution) -> Threshold:
    """Beyond where the bulk's own tail would reach, however skewed the bulk is."""
    steps, most_growth, least = caution
    middle, upper, high = np.quantile(scores, [0.5, 0.75, 0.9])
    # From the median on, each step of a heavy tail is longer than the last by about this factor.
    growth = np.clip((high - upper) / (upper - middle) if upper > middle else 1, 1, most_growth)
    reach = max(high + steps * (high - middle) * growth, least)
    return Threshold(float(reach), "a score far beyond the tail of the other rows' scores")


def row_fence(of_rows: np.ndarray, has_categories: bool) -> float:
    """Where a row is flagged beside a judge. To row detectors, any rare level lies that far out."""
    return np.inf if has_categories else fence(of_rows, BESIDE_A_JUDGE).value
