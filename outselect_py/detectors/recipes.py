"""Every detector with its settings, each declared once."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, Literal

import numpy as np
from pyod.models.base import BaseDetector
from sklearn.base import clone

from outselect_py.detectors.cells.judge import JUDGES

_OWN = "outselect_py.detectors"
ALL_ROWS = 0
"""As `fit_rows`: every row of a history, or the coreset of a long one."""

MEANINGS = {
    "IForest": "how few random cuts isolate a row",
    "INNE": "isolation by spheres around random rows",
    "KNN": "distance to the nearest rows",
    "Nearest": "Manhattan distance to the 3 nearest rows, of all the table's",
    "Sparsity": "distance to the 5 nearest rows, relative to theirs",
    "ODM": "distance to the nearest rows of a coreset",
    "ABOD": "how narrow the angles to a row's neighbours are",
    "CBLOF": "distance to the nearest large cluster",
    "LOF": "density relative to a row's neighbours",
    "SimplifiedLOF": "mean distance to a row's neighbours, relative to theirs",
    "LoOP": "root mean square distance to a row's neighbours relative to theirs, as a probability",
    "LDOF": "distance to a row's neighbours, relative to the distances among them",
    "LDF": "kernel density relative to a row's neighbours",
    "KDEOS": "low kernel density among a row's neighbours, at several widths",
    "INFLO": "density relative to a row's neighbours, and to the rows whose neighbour it is",
    "ODIN": "how few rows have it among their neighbours",
    "COF": "chaining distance relative to a row's neighbours",
    "KDE": "low kernel density",
    "OCSVM": "distance outside a one-class boundary",
    "HBOS": "rarity in each column's histogram",
    "LODA": "rarity in histograms of random projections",
    "ECOD": "tail probability in each column",
    "COPOD": "tail probability in each column, mostly on its skewed side",
    "PCA": "distance weighted by the principal components",
    "MCD": "Mahalanobis distance from a robust fit",
    "GMM": "Mahalanobis distance from Gaussian components",
    "Contrast": "position along the direction in which the most remote rows lie",
    "Kinship": "nearness to the most remote rows, against nearness to the rest",
    "Rarity": "how few rows share its exact values",
    "Zeros": "how many of its cells are 0",
    "Gaps": "each cell against the other values of its column",
    "Linear": "each cell against its column, and a linear prediction from the rest of its row",
    "Neighbours": "each cell against its column, and the rows nearest in all other columns",
    "Trees": "each cell against its column, and the rows that trees find to be like it",
    "Jury": "each cell against its column, a linear prediction, and rows like it",
}


@dataclass(frozen=True)
class Share:
    """A neighbourhood size that follows the number of fitted rows."""

    share: float
    at_least: int = 3

    def __call__(self, points: np.ndarray) -> int:
        return min(max(self.at_least, round(self.share * len(points))), len(points) - 1)


def kernel_width(points: np.ndarray) -> float:
    """Half the typical distance from the centre, so that the kernel follows the scale."""
    return float(np.sqrt(points.var(axis=0).sum())) / 2 or 1.0


@dataclass(frozen=True)
class Recipe:
    """A pyod detector, its settings, and which rows and columns it is fitted on."""

    name: str
    kind: str
    detector: str | BaseDetector = field(compare=False)
    """The import path of a class, loaded on first use, or an instance to clone."""
    settings: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """A callable setting is given the rows to be fitted."""
    fit_rows: int = 1_024
    """Larger tables are fitted on a sample of this size, so that time is linear in the rows."""
    core: bool = False
    """Leave the most remote rows out of the fit."""
    distinct: bool = False
    """Fit each repeated row once, for detectors that divide by distances or variances."""
    max_columns: int | None = None
    """Wider tables are reduced to their principal axes."""
    spacing: Literal["linear", "squared", "ratio", "negative"] = "linear"
    """How the scores relate to distance, so that they can be made comparable."""
    scores_new_rows: bool = True
    """False if it can only score the rows that it was fitted on. It is then never recommended."""
    fits_closest_half: bool = False
    """It then fails where half of the rows are nearly equal."""
    most_deviations: float = np.inf
    """The most that it counts for in an ensemble."""

    @property
    def judges_cells(self) -> bool:
        """Whether it takes the typed table, and gives the log odds that a cell is wrong."""
        return self.kind == "cells"

    @property
    def can_be_saved(self) -> bool:
        return self.scores_new_rows and self.kind != "custom"

    @property
    def algorithm(self) -> str:
        return self.name.partition("(")[0]

    @property
    def meaning(self) -> str:
        meaning = MEANINGS.get(self.algorithm, "your own detector")
        return f"{meaning}, fitted without the suspect rows" if self.core else meaning

    def build(self, points: np.ndarray, seed: int) -> BaseDetector:
        settings = {
            key: value(points) if callable(value) else value for key, value in self.settings.items()
        }
        if isinstance(self.detector, str):
            detector = resolve_name(self.detector)(**settings)
        else:
            detector = clone(self.detector)
        if getattr(detector, "random_state", 0) is None:
            detector.random_state = seed
        return detector


def _pyod(name: str, kind: str, settings: Mapping[str, Any] | None = None, **how: Any) -> Recipe:
    algorithm = name.partition("(")[0]
    return Recipe(name, kind, f"pyod.models.{algorithm.lower()}:{algorithm}", settings or {}, **how)


def _knn(percent: float, fit_rows: int, *, manhattan: bool = False, core: bool = False) -> Recipe:
    name = f"KNN(k={percent}%{', L1' * manhattan}{', core' * core})"
    settings = {
        "n_neighbors": Share(percent / 100),
        "method": "mean" if core else "largest",
        "p": 1 if manhattan else 2,
    }
    return Recipe(name, "distance", f"{_OWN}.knn:KNN", settings, fit_rows, core)


def _lof(percent: int, fit_rows: int) -> Recipe:
    settings = {"n_neighbors": Share(percent / 100, 10), "algorithm": _search_algorithm}
    name = f"LOF(k={percent}%)"
    return _pyod(name, "density", settings, fit_rows=fit_rows, distinct=True, spacing="ratio")


def _local(algorithm: str, **how: Any) -> Recipe:
    path, settings = f"{_OWN}.local:{algorithm}", {"n_neighbors": Share(0.05, 10)}
    return Recipe(f"{algorithm}(k=5%)", "density", path, settings, distinct=True, **how)


def _gmm(components: int, *, core: bool = False) -> Recipe:
    settings = {"n_components": components, "reg_covar": 0.05, "init_params": "k-means++"}
    name = f"GMM({components}{', core' * core})"
    return _pyod(name, "covariance", settings, core=core, max_columns=200, spacing="squared")


def _search_algorithm(points: np.ndarray) -> str:
    # Against a sample this small, a tree pays off only in very few dimensions.
    return "kd_tree" if points.shape[1] <= 4 else "brute"


_LOCAL_KNN = {"n_neighbors": Share(0, 3), "method": "mean"}
_LOCAL_LOF = {"n_neighbors": Share(0, 20), "algorithm": _search_algorithm}

RECIPES: dict[str, Recipe] = {
    recipe.name: recipe
    for recipe in (
        _pyod("IForest", "isolation", fit_rows=10_000),
        _pyod("INNE", "isolation", {"n_estimators": 50}, fit_rows=4_096),
        Recipe("KNN(k=3, mean)", "distance", f"{_OWN}.knn:KNN", _LOCAL_KNN, fit_rows=3_072),
        _knn(0.5, 2_048),
        _knn(3, 1_024),
        _knn(12, 512),
        _knn(3, 1_024, manhattan=True),
        _knn(1, 1_024, core=True),
        _knn(6, 512, core=True),
        _knn(6, 512, manhattan=True, core=True),
        Recipe(
            "ODM(k=3%)",
            "distance",
            "odm.detector:ODMDetector",
            {"n_neighbors": Share(0.03), "max_observers": 512},
            fit_rows=10_000,
        ),
        Recipe("Nearest", "distance", f"{_OWN}.nearest:Nearest", {}, ALL_ROWS, max_columns=200),
        Recipe("Sparsity", "density", f"{_OWN}.nearest:Sparsity", {}, 4_096, max_columns=200),
        _pyod("ABOD", "distance", distinct=True, spacing="negative"),
        # With 8 clusters the 7 largest always hold 75% of the rows, so a split always exists.
        _pyod("CBLOF", "distance", {"alpha": 0.75}, distinct=True),
        _lof(1, 2_048),
        _lof(10, 512),
        _pyod("LOF(k=20)", "density", _LOCAL_LOF, fit_rows=3_072, distinct=True, spacing="ratio"),
        *(_local(name, spacing="ratio") for name in ("INFLO", "LDOF", "SimplifiedLOF")),
        *map(_local, ("KDEOS", "LDF", "LoOP", "ODIN")),
        _pyod("COF", "density", fit_rows=500, distinct=True, scores_new_rows=False),
        _pyod("KDE", "density", {"bandwidth": kernel_width}, fit_rows=512, spacing="squared"),
        _pyod("OCSVM", "density", {"gamma": "scale"}),
        _pyod("HBOS", "histogram", fit_rows=10_000),
        _pyod("LODA", "histogram", fit_rows=10_000),
        Recipe("ECOD", "histogram", f"{_OWN}.tails:ECOD", fit_rows=10_000),
        Recipe("COPOD", "histogram", f"{_OWN}.tails:COPOD", fit_rows=10_000),
        _pyod("PCA", "covariance", fit_rows=4_096, distinct=True, max_columns=100),
        _pyod(
            "MCD",
            "covariance",
            fit_rows=400,
            distinct=True,
            max_columns=20,
            spacing="squared",
            fits_closest_half=True,
        ),
        _gmm(1),
        _gmm(1, core=True),
        _gmm(4),
        Recipe("Contrast", "self-trained", f"{_OWN}.self_trained:Contrast", fit_rows=2_048),
        Recipe("Kinship", "self-trained", f"{_OWN}.self_trained:Kinship", fit_rows=2_048),
        Recipe("Rarity", "profile", f"{_OWN}.profiles:Rarity", fit_rows=5_000),
        # Where few rows have a 0, each lies very many deviations out, yet that is only a hint.
        Recipe("Zeros", "profile", f"{_OWN}.profiles:Zeros", fit_rows=64, most_deviations=4),
        *(Recipe(j, "cells", f"{_OWN}.cells.judge:CellJudge", {"judge": j}) for j in JUDGES),
    )
}
