"""From the members' scores to one score per row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from outselect_py.detectors.candidates import Member
from outselect_py.detectors.threshold import FLAGGED, odds_as_scores, row_fence, wrong_then_rare
from outselect_py.scalings import Scaling
from outselect_py.threads import BLOCK_CELLS, blocks, in_threads

SHARPNESS = 0.5


def standardiser(scores: np.ndarray) -> Scaling:
    """Put each member's scores in mean absolute deviations from their median.

    Unlike ranks this keeps how far an outlier stands out, and unlike the MAD it survives ties.
    """

    def measure(line: np.ndarray) -> tuple[float, float]:
        centre = float(np.median(line))
        is_noise = np.ptp(line) <= 1e-6 * (abs(centre) + 1)
        return centre, np.inf if is_noise else abs(line - centre).mean()

    found = in_threads(measure, list(scores), worthwhile=scores.size > BLOCK_CELLS)
    return Scaling(*np.reshape(found, (-1, 2)).T[..., None].copy())


def rows_standardiser(scores: np.ndarray, is_judge: np.ndarray) -> Scaling:
    """As `standardiser`, but a judge's log odds mean something as they are."""
    centre, spread = np.zeros((len(scores), 1)), np.ones((len(scores), 1))
    found = standardiser(scores[~is_judge])
    centre[~is_judge], spread[~is_judge] = found.centre, found.spread
    return Scaling(centre, spread)


def soft_maximum(standardised: np.ndarray) -> np.ndarray:
    """Over members: near their mean, but one sure member is not outvoted."""
    if len(standardised) == 1:
        return standardised[0]
    highest, total = standardised.max(axis=0), 0.0
    for scores in standardised:  # in one order, whatever the number of rows
        total = total + np.exp(SHARPNESS * (scores - highest))
    return highest + np.log(total / len(standardised)) / SHARPNESS


class Mixed(NamedTuple):
    total: np.ndarray
    of_rows: np.ndarray
    """By the row detectors alone, or by the judges if there are none."""
    has_wrong_cell: np.ndarray


class Mix:
    """Wrong values first, then rare rows. It takes scores as `rows_standardiser` leaves them."""

    def __init__(self, members: Sequence[Member], scores: np.ndarray, has_categories: bool) -> None:
        self.is_judge = np.array([member.recipe.judges_cells for member in members])
        self.limits = np.array([[m.recipe.most_deviations] for m in members], float)[~self.is_judge]
        is_mixed = 0 < self.is_judge.sum() < len(members)
        self.row_fence = row_fence(self._of_rows(scores), has_categories) if is_mixed else np.inf

    def __call__(self, scores: np.ndarray) -> Mixed:
        if not self.is_judge.any():
            of_rows = self._of_rows(scores)
            return Mixed(of_rows, of_rows, np.zeros(len(of_rows), bool))
        of_cells = odds_as_scores(scores[self.is_judge].mean(axis=0))
        if self.is_judge.all():
            return Mixed(of_cells, of_cells, of_cells > FLAGGED)
        total = wrong_then_rare(of_cells, of_rows := self._of_rows(scores), self.row_fence)
        return Mixed(total, of_rows, of_cells > FLAGGED)

    def _of_rows(self, scores: np.ndarray) -> np.ndarray:
        def mix(rows: slice) -> np.ndarray:
            part = scores[:, rows][~self.is_judge]
            return soft_maximum(part.clip(-self.limits, self.limits) if len(part) > 1 else part)

        return np.concatenate(in_threads(mix, blocks(scores.shape[1], len(scores)) or [slice(0)]))


def candidate_score(
    members: Sequence[Member], scores: Sequence[np.ndarray], has_categories: bool, clean: bool
) -> np.ndarray:
    """What a fitted candidate would give, from its members' `Scores.parts`."""
    stacked = np.array(scores, dtype=float)
    return soft_maximum(stacked) if clean else Mix(members, stacked, has_categories)(stacked).total
