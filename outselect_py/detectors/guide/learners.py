"""Quick learners. Each is fitted on the answers, and gives a few signs for any row."""

import numpy as np

from outselect_py.detectors.forest import Forest
from outselect_py.detectors.guide import kernels
from outselect_py.detectors.guide.space import BINS, REACH, Seen
from outselect_py.detectors.network import product
from outselect_py.detectors.screening import direction_towards

_STEPS = abs(np.arange(BINS)[:, None] - np.arange(BINS)) * 2 * REACH / BINS
SMOOTHERS = [np.exp(-_STEPS / width).astype(np.float32) for width in (0.05, 0.25, 0.8)]
WIDTHS = 0.12, 0.5  # in usual distances
NOISE = 0.3
COMPARED_ROWS = 256
NEAR_SHARE = 0.03
FAR = 2.0
TREES, UNCHECKED_ROWS, UNCHECKED_VOTE = 32, 200, 0.15
DRAWS = np.random.RandomState(0).random_sample(10_007 + 3)


class ByColumn:
    """In each column alone: where the real outliers crowd, and where answers were mostly yes."""

    def __init__(
        self, background: Seen, answered: Seen, is_outlier: np.ndarray, n_columns: int
    ) -> None:
        real, n_real, n = is_outlier.astype(np.float32), int(is_outlier.sum()), len(is_outlier)
        bins, lines = answered.bins, np.arange(len(answered.points))[:, None]
        keys = (background.bins + BINS * lines).ravel()
        shares = np.bincount(keys, minlength=BINS * len(lines)).reshape(-1, BINS) / keys.size
        shares = (shares * len(lines)).astype(np.float32)
        rate, rate_without = (n_real + 0.5) / (n + 2), (n_real - real + 0.5) / (n + 1)
        is_column, n_scores = lines < n_columns, len(lines) - n_columns
        tables, crowding, telling = [], [], []
        for smoother in SMOOTHERS:
            near, weights = smoother[bins], real / ((shares @ smoother)[lines, bins] + 1e-3)
            lifts, yes, asked = (
                np.einsum("ca,cab->cb", weights, near),
                real @ near,
                near.sum(axis=1),
            )
            lift = np.log((lifts + 1) / (n_real + 1))
            odds = _log_odds((yes + rate) / (asked + 1)) - _log_odds(rate)
            # How well each column would have foretold each answer, from the others.
            own = np.log(((lifts[lines, bins] - weights).clip(min=0) + 1) / (n_real - real + 1))
            against = own.clip(min=0) @ (1 - real) * min(1, n_real / max(n - n_real, 1))
            crowding.append(own @ real - against)
            said = ((yes[lines, bins] - real + rate_without) / asked[lines, bins]).clip(0.02, 0.98)
            gains = np.where(is_outlier, said / rate_without, (1 - said) / (1 - rate_without))
            telling.append(np.log(gains).sum(axis=1))
            tables += [
                lift * is_column / np.sqrt(n_columns),
                lift * _softmax(crowding[-1] / np.sqrt(n_real + 1)),
                odds * is_column / np.sqrt(n_columns),
                odds * _softmax(telling[-1] / 2),
            ]
        tables += [odds * ~is_column / n_scores, lift * ~is_column / n_scores]
        self.tables = np.stack(tables, axis=-1).astype(np.float32)
        self.relevance = 0.1 + np.max(crowding, axis=0).clip(min=0) / (n_real + 2)
        self.relevance += np.max(telling, axis=0).clip(min=0) / np.sqrt(n + 10)

    def signs(self, rows: Seen) -> np.ndarray:
        return _damped(kernels.look_up(self.tables, rows.bins)).T


def _damped(sizes: np.ndarray) -> np.ndarray:
    return sizes / np.sqrt(1 + abs(sizes))


def _log_odds(chance: np.ndarray | float) -> np.ndarray:
    return np.log((chance + 0.02) / (1.02 - chance))


def _softmax(evidence: np.ndarray) -> np.ndarray:
    weights = np.exp(evidence - evidence.max())
    return (weights / weights.sum())[:, None]


class Likeness:
    """By distance: the nearest answers of each kind, and Gaussian processes of two widths."""

    def __init__(
        self, background: Seen, answered: Seen, is_outlier: np.ndarray, weights: np.ndarray
    ) -> None:
        order = np.argsort(~is_outlier, kind="stable")
        self.points, self.n_real = answered.points.take(order, axis=1), int(is_outlier.sum())
        self.weights = (weights / weights.sum()).astype(np.float32)
        usual = np.sort(self.distances(background.points[:, :COMPARED_ROWS].copy()), axis=1)
        scale = usual[:, usual.shape[1] // 2].mean() + np.float32(1e-3)
        self.weights /= scale
        self.near = usual[:, [int(NEAR_SHARE * usual.shape[1])]] / scale + np.float32(0.03)
        between, targets = (
            self.distances(self.points),
            [is_outlier[order] - 0.1, np.ones(len(order))],
        )
        self.layers = np.zeros((len(WIDTHS), 2, len(order) + 1), np.float32)
        for layer, width in zip(self.layers, WIDTHS, strict=True):
            covariance = np.exp(-between / width, dtype=float) + NOISE * np.eye(len(order))
            layer[:, :-1] = np.linalg.solve(covariance, np.transpose(targets)).T

    def distances(self, points: np.ndarray) -> np.ndarray:
        return kernels.distances(points, self.points, self.weights)

    def signs(self, rows: Seen) -> np.ndarray:
        """The last is how well the answers cover the row's surroundings."""
        gaps = self.distances(rows.points)
        kinds = slice(self.n_real), slice(self.n_real, None)
        nearest = [
            g[kind].min(axis=0, initial=FAR) for g in (gaps, gaps / self.near) for kind in kinds
        ]
        nearest.append(sum(gaps[: self.n_real], np.full(gaps.shape[1], np.float32(FAR))))
        nearest[-1] /= self.n_real + 1
        processes = [
            product(layer, np.exp(gaps * np.float32(-1 / width)))
            for layer, width in zip(self.layers, WIDTHS, strict=True)
        ]
        return np.vstack([np.log(np.array(nearest) + np.float32(0.02)), *processes[::-1]])


class Matches:
    """Cells that equal an answered row's, as codes and set prices do. A rare value counts more."""

    def __init__(
        self, background: Seen, answered: Seen, is_outlier: np.ndarray, n_columns: int
    ) -> None:
        order = np.argsort(~is_outlier, kind="stable")
        self.values, self.n_real = (
            answered.points[:n_columns].take(order, axis=1),
            int(is_outlier.sum()),
        )
        others = background.points[:n_columns, None, : 2 * COMPARED_ROWS]
        copies = (self.values[..., None] == others).sum(axis=2)
        self.worth = (np.log((others.shape[2] + 1) / (copies + 1)) / np.sqrt(n_columns)).astype(
            "f4"
        )

    def signs(self, rows: Seen) -> np.ndarray:
        shared = kernels.shared(rows.points, self.values, self.worth)
        kinds, none = np.split(shared, [self.n_real]), np.zeros(shared.shape[1], np.float32)
        means = [sum(kind, none) / (len(kind) + 1) for kind in kinds]
        most = [kind.max(axis=0, initial=0) for kind in kinds]
        return _damped(np.array([*means, *most, means[0] - means[1]]))


class Boxes:
    """Trees that fence in the real outliers. Unchecked rows count a little against a box."""

    def __init__(
        self, background: Seen, answered: Seen, is_outlier: np.ndarray, weights: np.ndarray
    ) -> None:
        points = np.hstack([answered.points, background.points[:, :UNCHECKED_ROWS]])
        votes = np.zeros((3, points.shape[1]))
        votes[:2, : len(is_outlier)], votes[2, len(is_outlier) :] = (
            (is_outlier, ~is_outlier),
            UNCHECKED_VOTE,
        )
        chances = weights.cumsum(dtype=float)
        *nodes, sums = kernels.grow_forest(points, votes, chances / chances[-1], DRAWS, TREES)
        shares = sums[:, :2] / (sums.sum(axis=1, keepdims=True) + 0.3)
        self.forest = Forest(TREES, *nodes, np.column_stack([shares, sums[:, 0] > 0]))  # type: ignore[call-arg]

    def signs(self, rows: Seen) -> np.ndarray:
        means = self.forest.mean(rows.points)
        return np.vstack([means, np.log(means[0] + 0.01)])


class Direction:
    """Position along the line from the ordinary rows to the real outliers."""

    def __init__(self, background: Seen, answered: Seen, is_outlier: np.ndarray) -> None:
        n_rows = len(background.keys)
        rows = np.hstack([background.measures, answered.measures[:, is_outlier]], dtype=float).T
        direction = direction_towards(rows, np.arange(len(rows)) >= n_rows)
        along = rows @ direction
        centre, spread = along[:n_rows].mean(), along[:n_rows].std() + 1e-9
        self.layer = (np.append(direction, -centre) / spread).astype(np.float32)[None]
        self.of_outliers = float(
            (along[n_rows:] - centre).sum() / spread / max(is_outlier.sum(), 1)
        )

    def signs(self, rows: Seen) -> np.ndarray:
        along = product(self.layer, rows.measures)[0]
        return _damped(np.array([along, np.full(len(along), self.of_outliers, np.float32)]))
