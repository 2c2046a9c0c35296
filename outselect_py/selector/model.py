"""The trained selector: plain arrays that turn a table's description into expected performance."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from odm.archive import ArchiveFormat
from outselect_py.detectors.candidates import BASELINE, as_candidates
from outselect_py.selector.own import Functions, Own, as_functions

FORMAT = ArchiveFormat("outselect-selector", 1, "selector", "Train and save it again.")
SHIPPED = Path(__file__).with_name("shipped")
METRICS = ("roc_auc", "average_precision")
COVERAGE = 0.9
LARGEST = float(np.finfo(np.float32).max)


def percentiles(description: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Where each value falls among the training tables'. An undefined value counts as typical."""
    values = description.clip(-LARGEST, LARGEST).astype(np.float32)[
        ..., None
    ]  # as the knots were stored
    below = (values > knots).sum(axis=-1) + (values >= knots).sum(axis=-1)
    shares = (below + 1) / (2 * knots.shape[1] + 2)
    return np.where(np.isnan(description) | np.isnan(knots[:, 0]), 0.5, shares)


def beyond(effects: np.ndarray, margin: float) -> np.ndarray:
    """What is left of each effect after taking off a margin for doubt."""
    return effects - np.clip(effects, -margin, margin)


def cost_terms(n_rows: np.ndarray | int, n_columns: np.ndarray | int) -> np.ndarray:
    """Fitting is paid on a bounded sample, and scoring on every row."""
    n, d = np.asarray(n_rows, dtype=float), np.asarray(n_columns, dtype=float)
    few, many = np.minimum(n, 1_024), np.minimum(n, 10_000)
    return np.stack([n**0, d, few**2, few**2 * d, many * d, n, n * d], axis=-1)


@dataclass(frozen=True, eq=False, repr=False)
class Selector:
    """Made by `train_selector`. Array axes are m (metric), f (feature) and c (candidate)."""

    candidates: list[str]
    pool: list[str]
    """The candidates that earned a place. The others are ranked only on request."""
    features: list[str]
    about: dict[str, Any]
    """The training data's size and versions, and the settings that tuning chose."""
    knots: np.ndarray
    """(f, quantiles): each feature's distribution over the training tables."""
    means: np.ndarray
    """(m, c): performance on a typical table."""
    weights: np.ndarray
    """(m, f, c): how features move a candidate relative to the best fixed one."""
    margin: float
    """Only the part of such a move that exceeds this counts."""
    spread_weights: np.ndarray
    """(f,): how features widen or narrow the differences between candidates, in logs."""
    intervals: np.ndarray
    """(m, 2, c): lower and upper error in the gain over Isolation Forest, at unit spread."""
    gain_variances: np.ndarray
    """(m, c): the variance of that error."""
    covariance: np.ndarray
    """(m, c, c): between each metric of a candidate and the first of another, across tasks."""
    costs: np.ndarray
    """(c, terms): CPU seconds per unit of each of `cost_terms`."""
    own: Own = field(default_factory=Own)

    @property
    def metrics(self) -> list[str]:
        return self.about.get("metrics", list(METRICS))

    @property
    def unit(self) -> float:
        """The arrays hold performance divided by this, so that it lies between -1 and 1."""
        return self.about.get("unit", 1.0)

    @property
    def baseline_name(self) -> str:
        """Gains are over Isolation Forest, or else over the best fixed candidate."""
        return self.about.get("baseline", BASELINE)

    @property
    def baseline(self) -> int:
        return self.candidates.index(self.baseline_name)

    @property
    def suited(self) -> list[str]:
        """The part of the pool that does the job which the selector was trained for."""
        return self.about.get("suited", self.pool)

    @property
    def is_for_clean(self) -> bool:
        """Whether it learned from detectors that were fitted on clean histories."""
        return self.about.get("clean", False)

    def using(self, *, candidates: Any = None, features: Functions = None) -> Self:
        """A copy that can build these detectors, and has these functions or values of features."""
        given = {c.name: c for c in as_candidates(candidates)} if candidates is not None else {}
        if unknown := sorted(given.keys() - set(self.candidates)):
            raise ValueError(f"The selector has no {unknown}. Its names are {self.candidates}.")
        functions = {**self.own.features, **as_functions(features)}
        return replace(self, own=Own({**self.own.candidates, **given}, functions))

    def judged_by(self, metric: str | None, looking_for: str = "anything") -> str:
        """Wrong values are few and are read from the top, which ROC AUC hardly sees."""
        usual = "roc_auc" if looking_for == "groups" else "average_precision"
        if metric not in (None, *self.metrics):
            raise ValueError(f"There is no metric {metric!r}. Use one of {self.metrics}.")
        return metric or (usual if usual in self.metrics else self.metrics[0])

    def rank(
        self, features: Mapping[str, float] | pd.Series, metric: str | None = None
    ) -> pd.DataFrame:
        """Every candidate for a table with these features, best first. Nothing is built."""
        description = pd.Series(features, dtype=float)
        if missing := [name for name in self.features if name not in description]:
            raise ValueError(f"The selector also reads the features {missing[:5]}. Give them.")
        scores, metric = self.standardised(description), self.judged_by(metric)
        gains = self.gains(scores, metric, self.expected(scores, metric))
        return gains.sort_values("expected_gain", ascending=False, kind="stable")

    def gains(
        self, scores: np.ndarray, metric: str, expected: np.ndarray, narrowing: Any = 1.0
    ) -> pd.DataFrame:
        """Each candidate's gain over the baseline, and its interval."""
        gain = expected - expected[self.baseline]
        low, high = self.intervals[self.metrics.index(metric)] * self.spread(scores) * narrowing
        columns = {"expected_gain": gain, "gain_low": gain + low, "gain_high": gain + high}
        names = pd.Index(self.candidates, name="candidate")
        return pd.DataFrame(columns, names).clip(-1, 1) * self.unit

    def standardised(self, description: pd.Series | pd.DataFrame) -> np.ndarray:
        """Each feature as a normal score among the training tables."""
        return ndtri(percentiles(description[self.features].to_numpy(dtype=float), self.knots))

    def expected(self, scores: np.ndarray, metric: str) -> np.ndarray:
        """Each candidate's expected performance, given `standardised` features."""
        index = self.metrics.index(metric)
        return self.means[index] + beyond(scores @ self.weights[index], self.margin)

    def spread(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(scores @ self.spread_weights)

    def seconds(self, n_rows: int, n_columns: int) -> np.ndarray:
        return self.costs @ cost_terms(n_rows, n_columns)

    def save(self, path: str | Path) -> None:
        """Write a NumPy archive of plain arrays and a JSON manifest."""
        parts = {name: getattr(self, name) for name in self._stored()}
        arrays = {k: v for k, v in parts.items() if isinstance(v, np.ndarray)}
        plain = {name: value for name, value in parts.items() if name not in arrays}
        FORMAT.write(Path(path), arrays, plain)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read what `save` wrote. Nothing in the file is executed."""
        return FORMAT.read(Path(path), cls._unpack)

    @classmethod
    def _unpack(cls, arrays: Mapping[str, np.ndarray], manifest: dict[str, Any]) -> Self:
        parts: dict[str, Any] = {**arrays, **manifest}
        own = Own(dict.fromkeys(parts["about"].get("own", ())))
        return cls(**{name: parts[name] for name in cls._stored()}, own=own)

    @classmethod
    def _stored(cls) -> list[str]:
        return [part.name for part in fields(cls) if part.name != "own"]

    def __post_init__(self) -> None:
        m, f, c = len(self.metrics), len(self.features), len(self.candidates)
        shapes = {
            "means": (m, c),
            "weights": (m, f, c),
            "spread_weights": (f,),
            "intervals": (m, 2, c),
            "gain_variances": (m, c),
            "covariance": (m, c, c),
            "costs": (c, len(cost_terms(1, 1))),
        }
        for name, shape in shapes.items():
            if getattr(self, name).shape != shape or not np.isfinite(getattr(self, name)).all():
                raise ValueError(f"{name} must be a finite array of shape {shape}.")
        if len(self.knots) != f or not {self.baseline_name, *self.pool} <= set(self.candidates):
            raise ValueError("The selector's names do not match its arrays.")

    def __repr__(self) -> str:
        return (
            f"<Selector over {len(self.candidates)} candidates and {len(self.features)} features, "
            f"trained on {self.about['tasks']:,} tasks>"
        )


@cache
def _shipped(name: str) -> Selector:
    return Selector.load(SHIPPED / f"{name}.npz")


def as_selector(
    selector: Selector | str | Path | None, looking_for: str = "anything", clean: bool = False
) -> Selector:
    """A selector, the path of a saved one, or None for the one that ships in the package."""
    if selector is None:
        return _shipped("clean-" * bool(clean) + looking_for)
    selector = selector if isinstance(selector, Selector) else Selector.load(selector)
    if selector.is_for_clean != bool(clean):
        trained = "clean histories" if selector.is_for_clean else "tables that hold their outliers"
        raise ValueError(
            f"This selector was trained on {trained}. Use it {'without' if clean else 'with'} "
            "clean=True (--clean), or measure and train another one."
        )
    return selector
