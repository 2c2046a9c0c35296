"""Where to cut the scores: at the user's outlier rate, or at one estimated from the scores."""

from typing import NamedTuple

import numpy as np

FENCE = 2.0
LARGEST_RATE = 0.5


class Threshold(NamedTuple):
    value: float
    method: str


def check_contamination(contamination: object) -> None:
    is_number = isinstance(contamination, float | np.floating)
    if contamination is not None and not (is_number and 0 < contamination <= LARGEST_RATE):  # type: ignore[operator]
        raise ValueError(
            f"contamination is the share of rows to flag, so it must be above 0 and at most "
            f"{LARGEST_RATE}, not {contamination!r}. Leave it out to have a threshold estimated."
        )


def find_threshold(scores: np.ndarray, contamination: float | None) -> Threshold:
    """Rows that score above the threshold are flagged. Equal scores are never split."""
    if contamination is not None:
        value = np.quantile(scores, 1 - contamination)
        return Threshold(float(value), f"the top {100 * contamination:g}% of scores, as asked")
    lower, upper = np.quantile(scores, [0.25, 0.75])
    # When most rows tie the quartiles meet, and the mean deviation has to stand in.
    spread = max(upper - lower, abs(scores - np.median(scores)).mean() / 2)
    method = f"estimated as {FENCE:g} interquartile ranges above the scores' upper quartile"
    return Threshold(float(upper + FENCE * spread), method)
