"""Copy what a fitted pyod detector learned into a formula that needs no pyod."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pyod.models.base import BaseDetector

from outselect_py.detectors import formulas
from outselect_py.detectors.forest import Forest
from outselect_py.detectors.nearest import Neighbourhood
from outselect_py.detectors.recipes import Recipe
from outselect_py.scalings import Scaling


def freeze(recipe: Recipe, detector: BaseDetector, points: np.ndarray) -> Any:
    """Something with a `decision_function`. Our own detectors and the user's stay as they are."""
    freezer = None if recipe.kind == "custom" else _FREEZERS.get(recipe.algorithm)
    return freezer(detector, points) if freezer else detector


def _iforest(detector: Any, points: np.ndarray) -> formulas.Isolation:
    model = detector.detector_
    trees = [estimator.tree_ for estimator in model.estimators_]
    sizes = np.array([tree.node_count for tree in trees])
    # The roots go first, and each tree's other nodes follow in their order.
    starts = len(trees) + np.cumsum(sizes - 1) - sizes
    places = np.concatenate([start + np.arange(n) for start, n in zip(starts, sizes, strict=True)])
    places[np.cumsum(sizes) - sizes] = np.arange(len(trees))
    order = np.argsort(places)

    def gathered(read: Callable[[Any], np.ndarray]) -> np.ndarray:
        return np.concatenate([read(tree) for tree in trees])[order]

    children = gathered(lambda tree: np.column_stack([tree.children_left, tree.children_right]))
    depths = gathered(lambda tree: tree.compute_node_depths() - 1 + _depth(tree.n_node_samples))
    forest = Forest(
        len(trees),
        gathered(lambda tree: tree.feature).astype(np.int64),
        gathered(lambda tree: tree.threshold),
        children + starts.repeat(sizes)[order, None],
        (depths / _depth(np.array([model.max_samples_])))[:, None],
    )
    return formulas.Isolation(forest, float(model.offset_))


def _depth(n: np.ndarray) -> np.ndarray:
    """The usual depth at which a random tree isolates one of `n` rows."""
    harmonic = np.log(np.maximum(n - 1, 1)) + np.euler_gamma
    return np.where(n > 2, 2 * harmonic - 2 * (n - 1) / n, n - 1)


def _inne(detector: Any, points: np.ndarray) -> formulas.Spheres:
    return formulas.Spheres(detector._centroids, detector._centroids_radius, detector._ratio)


def _odm(detector: Any, points: np.ndarray) -> formulas.MeanDistance:
    odm = detector.odm_
    rows = Neighbourhood(odm.observers_, "euclidean", odm.populations_, detector.spreads_)
    return formulas.MeanDistance(rows, detector.n_neighbors_)


def _abod(detector: Any, points: np.ndarray) -> formulas.Angles:
    return formulas.Angles(Neighbourhood(points), detector.n_neighbors)


def _cblof(detector: Any, points: np.ndarray) -> formulas.MeanDistance:
    large = detector.cluster_centers_[detector.large_cluster_labels_]
    return formulas.MeanDistance(Neighbourhood(large), 1)


def _lof(detector: Any, points: np.ndarray) -> formulas.LocalFactor:
    model = detector.detector_
    radii = model._distances_fit_X_[:, -1].copy()
    return formulas.LocalFactor(Neighbourhood(points), model.n_neighbors_, radii, model._lrd)


def _kde(detector: Any, points: np.ndarray) -> formulas.Bumps:
    (n, d), variance = points.shape, detector.bandwidth**2
    offset = d / 2 * np.log(2 * np.pi * variance)
    return formulas.Bumps(points, np.full(n, 1 / n), 1 / (2 * variance), offset, is_logged=True)


def _ocsvm(detector: Any, points: np.ndarray) -> formulas.Bumps:
    model = detector.detector_
    bumps = model.support_vectors_, model.dual_coef_[0], model._gamma, -model.intercept_[0]
    return formulas.Bumps(*bumps, is_logged=False)


def _hbos(detector: Any, points: np.ndarray) -> formulas.Histograms:
    edges, surprises = detector.bin_edges_.T, -np.log2(detector.hist_.T + detector.alpha)
    # pyod puts a value on an edge into the bin below, and lets the outer bins reach a little.
    reach = (edges[:, [1, -1]] - edges[:, [0, -2]]) * detector.tol
    upper = np.column_stack([edges[:, 1:-1], edges[:, -1] + reach[:, 1]])
    edges = np.column_stack([edges[:, 0] - reach[:, 0], np.nextafter(upper, np.inf)])
    outside = surprises.max(axis=1)
    return formulas.Histograms(None, edges, np.column_stack([outside, surprises, outside]))


def _loda(detector: Any, points: np.ndarray) -> formulas.Histograms:
    surprises = -np.log(detector.histograms_) * detector.weights[:, None] / detector.n_random_cuts
    return formulas.Histograms(detector.projections_, detector.limits_[:, 1:-1], surprises)


def _tails(detector: Any, points: np.ndarray) -> formulas.Tails:
    return detector.tails_


def _pca(detector: Any, points: np.ndarray) -> formulas.Components:
    standard = Scaling(detector.scaler_.mean_, detector.scaler_.scale_)
    weights = detector.selected_w_components_
    return formulas.Components(standard, detector.selected_components_, weights)


def _mcd(detector: Any, points: np.ndarray) -> formulas.Mixture:
    model = detector.detector_
    values, vectors = np.linalg.eigh(model.get_precision())
    root = vectors * np.sqrt(2 * values.clip(min=0))
    return formulas.Mixture(model.location_[None], root[None], np.zeros(1))


def _gmm(detector: Any, points: np.ndarray) -> formulas.Mixture:
    model = detector.detector_
    roots = model.precisions_cholesky_
    heights = np.log(roots.diagonal(axis1=1, axis2=2) / np.sqrt(2 * np.pi)).sum(axis=1)
    return formulas.Mixture(model.means_, roots, heights + np.log(model.weights_))


_FREEZERS: dict[str, Callable[[Any, np.ndarray], Any]] = {
    "IForest": _iforest,
    "INNE": _inne,
    "ODM": _odm,
    "ABOD": _abod,
    "CBLOF": _cblof,
    "LOF": _lof,
    "KDE": _kde,
    "OCSVM": _ocsvm,
    "HBOS": _hbos,
    "LODA": _loda,
    "ECOD": _tails,
    "COPOD": _tails,
    "PCA": _pca,
    "MCD": _mcd,
    "GMM": _gmm,
}
