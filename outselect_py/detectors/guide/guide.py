"""From the answers, the odds that each other row is a real outlier."""

from pathlib import Path

import numpy as np

from outselect_py.detectors.answers import at_most
from outselect_py.detectors.drawing import places_among
from outselect_py.detectors.guide.kernels import distances
from outselect_py.detectors.guide.learners import Boxes, ByColumn, Direction, Likeness, Matches
from outselect_py.detectors.guide.space import Seen
from outselect_py.detectors.network import load_networks
from outselect_py.detectors.threshold import FLAGGED, POINTS_PER_LOG_ODDS, Threshold

N_SIGNS = 54
SHIPPED = Path(__file__).with_name("guide.npz")
GUIDED_THRESHOLD = Threshold(
    FLAGGED,
    "an even chance of being an outlier, going by your answers, or evidence against a row that "
    "is like none of the harmless ones",
)
SCORES_WEIGHT = 0.3  # of a member's score, beside a column
MOST_COUNTED = 60  # the network has seen no longer review
SETTLED = 8.0  # in log odds
ORDINARY, TOLERANCE, CLOSE = 2.5, 0.35, 0.5


class Guide:
    """A small network weighs the learners' signs, and the model's own scores."""

    def __init__(
        self,
        background: Seen,
        answered: Seen,
        is_outlier: np.ndarray,
        n_columns: int,
        weights: Path,
    ) -> None:
        self.answered, self.is_outlier = answered, is_outlier
        self.network = load_networks(weights)["Guide"]
        used = at_most(is_outlier)
        lesson = background, answered.take(used), is_outlier[used]
        is_column = np.arange(len(answered.points)) < n_columns
        by_column = ByColumn(*lesson, n_columns)
        relevance, damping = by_column.relevance, np.where(is_column, 1, SCORES_WEIGHT)
        self.learners: list[ByColumn | Boxes | Direction | Matches | Likeness] = [
            by_column,
            Boxes(*lesson, np.sqrt(relevance) * damping),
            Direction(*lesson),
            Matches(*lesson, n_columns),
            Likeness(*lesson, relevance**1.5 * damping),
            Likeness(*lesson, is_column * 1.0),
        ]
        self.level = 0.0
        """The log odds at which a flag stands."""
        self.reaches = self._reaches(background)
        counts = np.bincount(is_outlier, minlength=2)
        ranks = np.bincount(is_outlier, answered.points[-1], 2) / np.maximum(counts, 1)
        rate = (counts[1] + 0.5) / (counts.sum() + 2)
        about = [*np.log1p(counts.clip(max=MOST_COUNTED)), *ranks, counts[1] == 0, np.log(rate)]
        self.about = np.array(about, np.float32)[:, None]

    def signs(self, rows: Seen) -> np.ndarray:
        """(signs, rows). The last is how well the answers cover each row's surroundings."""
        own = [rows.points[-1], np.arcsinh(rows.margin / 4), rows.margin > 0, *rows.opinions]
        about = np.broadcast_to(self.about, (len(self.about), len(rows.keys)))
        return np.vstack(
            [*own, about, *(learner.signs(rows) for learner in self.learners)], dtype="f4"
        )

    def score(self, rows: Seen, signs: np.ndarray | None = None) -> np.ndarray:
        """A flag stands until a row like it is found harmless, and then it falls."""
        standing = self.level + np.log1p(np.log1p(rows.margin.clip(min=0))) / 100
        return FLAGGED + POINTS_PER_LOG_ODDS * self.log_odds(rows, standing, signs)

    def log_odds(
        self, rows: Seen, floors: np.ndarray, signs: np.ndarray | None = None
    ) -> np.ndarray:
        """`floors` hold for the flagged rows that are like no harmless one."""
        odds = self.network.log_odds(self.signs(rows) if signs is None else signs).astype(float)
        odds = SETTLED * np.tanh(odds / SETTLED)
        flagged = np.flatnonzero(rows.margin > 0)
        is_like = self._is_like(rows.take(flagged))
        is_familiar = is_like[~self.is_outlier].any(axis=0) & ~is_like[self.is_outlier].any(axis=0)
        fallen = np.minimum(odds[flagged], odds[flagged] / 10 - SETTLED / 2)
        odds[flagged] = np.where(is_familiar, fallen, np.maximum(odds, floors)[flagged])
        places = places_among(self.answered.keys, rows.keys)
        return odds + (places >= 0) * np.where(self.is_outlier[places], 2 * SETTLED, -2 * SETTLED)

    def _reaches(self, background: Seen) -> np.ndarray:
        """Within these distances, a row is far nearer to each answer than unflagged rows are."""
        ordinary = background.measures[:, background.margin <= 0][:, :256].copy()
        gaps = _gaps(ordinary, self.answered.measures)
        return CLOSE * gaps.min(axis=1, keepdims=True, initial=1e9)

    def _is_like(self, rows: Seen) -> np.ndarray:
        """(answers, rows): near in all columns, or about as far out in just the same ones."""
        is_like = _gaps(rows.measures, self.answered.measures) <= self.reaches
        ours, theirs = (
            m - m.clip(-ORDINARY, ORDINARY) for m in (rows.measures, self.answered.measures)
        )
        return is_like | (_gaps(ours, theirs) < TOLERANCE * abs(theirs).sum(axis=0)[:, None])


def log_odds_of(scores: np.ndarray) -> np.ndarray:
    """From guided scores."""
    return (scores - FLAGGED) / POINTS_PER_LOG_ODDS


def _gaps(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return distances(points, others, np.ones(len(points), np.float32))
