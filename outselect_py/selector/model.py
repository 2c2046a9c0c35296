"""The trained selector: plain arrays that turn a table's description into expected performance."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from odm.archive import ArchiveFormat
from outselect_py.detectors.candidates import BASELINE
from outselect_py.tables import atomic_path

FORMAT = ArchiveFormat("outselect-selector", 1, "selector", "Train and save it again.")
SHIPPED = Path(__file__).with_name("shipped")
METRICS = ("roc_auc", "average_precision")
COVERAGE = 0.9


def percentiles(description: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Where each value falls among the training tables'. An undefined value counts as typical."""
    values = description.astype(np.float32)[..., None]  # as the knots were stored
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
    """(m, c, c): between each metric of a candidate and the ROC AUC of another, across tasks."""
    costs: np.ndarray
    """(c, terms): CPU seconds per unit of each of `cost_terms`."""

    @property
    def baseline(self) -> int:
        return self.candidates.index(BASELINE)

    @property
    def suited(self) -> list[str]:
        """The part of the pool that does the job which the selector was trained for."""
        return self.about.get("suited", self.pool)

    @property
    def is_for_clean(self) -> bool:
        """Whether it learned from detectors that were fitted on clean histories."""
        return self.about.get("clean", False)

    def standardised(self, description: pd.Series | pd.DataFrame) -> np.ndarray:
        """Each feature as a normal score among the training tables."""
        return ndtri(percentiles(description[self.features].to_numpy(dtype=float), self.knots))

    def expected(self, scores: np.ndarray, metric: str) -> np.ndarray:
        """Each candidate's expected performance, given `standardised` features."""
        index = METRICS.index(metric)
        return self.means[index] + beyond(scores @ self.weights[index], self.margin)

    def spread(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(scores @ self.spread_weights)

    def seconds(self, n_rows: int, n_columns: int) -> np.ndarray:
        return self.costs @ cost_terms(n_rows, n_columns)

    def save(self, path: str | Path) -> None:
        """Write a NumPy archive of plain arrays and a JSON manifest."""
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays = {k: v for k, v in parts.items() if isinstance(v, np.ndarray)}
        plain = {name: value for name, value in parts.items() if name not in arrays}
        with atomic_path(Path(path)) as draft, draft.open("wb") as file:
            np.savez_compressed(file, **FORMAT.pack(arrays, plain))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read what `save` wrote. Nothing in the file is executed."""
        return FORMAT.read(Path(path), cls._unpack)

    @classmethod
    def _unpack(cls, arrays: Mapping[str, np.ndarray], manifest: dict[str, Any]) -> Self:
        parts: dict[str, Any] = {**arrays, **manifest}
        return cls(**{field.name: parts[field.name] for field in fields(cls)})

    def __post_init__(self) -> None:
        m, f, c = len(METRICS), len(self.features), len(self.candidates)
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
        if len(self.knots) != f or not {BASELINE, *self.pool} <= set(self.candidates):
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
