"""The detectors. Each learns a few figures per fitted row, and scores any row from its links."""

from abc import abstractmethod
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from pyod.models.base import BaseDetector
from scipy.special import erf, ndtr
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from odm.jit import kernel
from outselect_py.detectors.local.graph import (
    NEAREST,
    TIE,
    Links,
    NeighbourGraph,
    nearest_links,
    reverse_links,
)
from outselect_py.threads import blocks, in_threads


class LocalDetector(BaseDetector):
    """`n_neighbors` does not count the row itself. `fit` also takes a `NeighbourGraph`."""

    is_reversed: ClassVar[bool] = False
    """Whether it also asks which rows have a row among their neighbours."""

    def __init__(self, n_neighbors: int = 20, contamination: float = 0.1) -> None:
        super().__init__(contamination=contamination)
        self.n_neighbors = n_neighbors

    def fit(self, X: np.ndarray | NeighbourGraph, y: None = None) -> Self:
        graph = X if isinstance(X, NeighbourGraph) else NeighbourGraph(X, self.n_neighbors)
        self.k_ = min(self.n_neighbors, len(graph.fitted.points) - 1)
        if not 2 <= self.k_ <= graph.k:
            raise ValueError(f"This graph serves n_neighbors from 2 to {graph.k}, not {self.k_}.")
        self._set_n_classes(y)
        links = graph.links if self.k_ == graph.k else graph.links.nearest(self.k_)
        self.rows_, self.radii_ = graph.fitted, links.radii
        reverse = Links(links.n_rows, links.others, links.rows, links.distances)
        self._learn(links, reverse)
        self.decision_scores_ = self._score(links, reverse)[graph.codes]
        return self._process_decision_scores()

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Each row is compared with the fitted rows, whose own figures stay as they are."""
        check_is_fitted(self, "rows_")
        X = check_array(X, dtype=float)
        links = reverse = nearest_links(self.rows_, X, self.k_)
        if self.is_reversed:
            reverse = reverse_links(self.rows_.points, self.radii_, X)
        return self._score(links, reverse)

    def _learn(self, links: Links, reverse: Links) -> None:
        """Most need only the fitted rows' radii."""

    @abstractmethod
    def _score(self, links: Links, reverse: Links) -> np.ndarray: ...


class SimplifiedLOF(LocalDetector):
    """LOF without reachability distances (Schubert, Zimek and Kriegel, 2014)."""

    def _learn(self, links: Links, reverse: Links) -> None:
        self.densities_ = 1 / links.mean(links.distances)

    def _score(self, links: Links, reverse: Links) -> np.ndarray:
        return links.mean(self.densities_[links.others]) * links.mean(links.distances)


class LoOP(LocalDetector):
    """Local outlier probabilities (Kriegel, Kröger, Schubert and Zimek, 2009). `extent` is λ."""

    def __init__(
        self, n_neighbors: int = 20, extent: float = 2, contamination: float = 0.1
    ) -> None:
        super().__init__(n_neighbors, contamination)
        self.extent = extent

    def _learn(self, links: Links, reverse: Links) -> None:
        self.deviations_ = np.sqrt(links.mean(links.distances**2))
        self.unit_ = float(self.extent * np.sqrt(2 * (self._excess(links) ** 2).mean())) or 1.0

    def _excess(self, links: Links) -> np.ndarray:
        own = np.sqrt(links.mean(links.distances**2))
        # Only sparse rows set the unit, as in the authors' ELKI. The order is the same either way.
        return (own / links.mean(self.deviations_[links.others]) - 1).clip(0, 1e150)

    def _score(self, links: Links, reverse: Links) -> np.ndarray:
        return erf(self._excess(links) / self.unit_)


class LDOF(LocalDetector):
    """Distance to the neighbours, over that among them (Zhang, Hutter and Jin, 2009)."""

    def _score(self, links: Links, reverse: Links) -> np.ndarray:
        def among(rows: slice) -> np.ndarray:
            spans = links.starts[rows], links.counts[rows]
            return _mean_distance_among(self.rows_.points, links.others, *spans)

        inner = np.concatenate(in_threads(among, blocks(links.n_rows, 16 * self.k_)))
        return links.mean(links.distances) / inner.clip(min=NEAREST)


@kernel
def _mean_distance_among(
    points: np.ndarray, others: np.ndarray, starts: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    means = np.zeros(len(starts))
    near, squares = np.empty((points.shape[1], counts.max())), np.empty(counts.max())
    for row in range(len(starts)):
        count = counts[row]
        for a in range(count):
            squares[:a] = 0
            for column in range(points.shape[1]):
                near[column, a] = value = points[others[starts[row] + a], column]
                for b in range(a):
                    squares[b] += (near[column, b] - value) ** 2
            for b in range(a):
                means[row] += np.sqrt(squares[b])
        means[row] /= count * (count - 1) / 2
    return means


class ODIN(LocalDetector):
    """Minus the in-degree in the graph, over k (Hautamäki, Kärkkäinen and Fränti, 2004)."""

    is_reversed = True

    def _score(self, links: Links, reverse: Links) -> np.ndarray:
        return -reverse.counts / self.k_


class INFLO(LocalDetector):
    """Density against the neighbours and reverse neighbours (Jin, Tung, Han and Wang, 2006)."""

    is_reversed = True

    def _score(self, links: Links, reverse: Links) -> np.ndarray:
        more = reverse.keep(reverse.distances > links.radii[reverse.rows] * TIE)
        densities = sum(part.total(1 / self.radii_[part.others]) for part in (links, more))
        return densities / (links.counts + more.counts) * links.radii


class LDF(LocalDetector):
    """The local density factor (Latecki, Lazarevic and Pokrajac, 2007), at most 1 / `c`."""

    def __init__(
        self, n_neighbors: int = 20, h: float = 1, c: float = 0.1, contamination: float = 0.1
    ) -> None:
        super().__init__(n_neighbors, contamination)
        self.h, self.c = h, c

    def _learn(self, links: Links, reverse: Links) -> None:
        self.densities_ = self._log_densities(links)

    def _log_densities(self, links: Links) -> np.ndarray:
        """In logarithms, since a width to the power of many columns overflows."""
        radii = self.radii_[links.others]
        reach = (links.distances / radii).clip(1, 1e150) / self.h
        return _log_mean_exp(-self.rows_.points.shape[1] * np.log(radii) - reach**2 / 2, links)

    def _score(self, links: Links, reverse: Links) -> np.ndarray:
        theirs = _log_mean_exp(self.densities_[links.others], links)
        return 1 / (np.exp((self._log_densities(links) - theirs).clip(max=700)) + self.c)


def _log_mean_exp(logs: np.ndarray, links: Links) -> np.ndarray:
    most = np.maximum.reduceat(logs, links.starts)
    return most + np.log(links.mean(np.exp(logs - most[links.rows])))


class KDEOS(LocalDetector):
    """Kernel density outlier scores (Schubert, Zimek and Kriegel, 2014).

    Each row spreads a Gaussian kernel over its neighbours. Its width is the mean distance to the k
    nearest rows, for every k from `fewest` (by default half of `n_neighbors`) up. The score is the
    normal probability of the row's mean z-score among the densities of its nearest rows. As in the
    authors' ELKI, a row is one of its own nearest. `dimension` is the power of the width that
    divides a kernel.
    """

    is_reversed = True

    def __init__(
        self,
        n_neighbors: int = 20,
        fewest: int | None = None,
        dimension: float = 1,
        contamination: float = 0.1,
    ) -> None:
        super().__init__(n_neighbors, contamination)
        self.fewest, self.dimension = fewest, dimension

    def _learn(self, links: Links, reverse: Links) -> None:
        self.widths_ = self._widths(links)
        self.densities_ = self._densities(links, reverse)

    def _widths(self, links: Links) -> np.ndarray:
        """A line for each k. In units of the median radius, so that their powers stay finite."""
        ks = np.arange(2, self.k_ + 1)[:, None]
        means = links.distances[links.starts + ks - 2].cumsum(axis=0) / ks
        fewest = np.clip(self.fewest or self.k_ // 2, 2, self.k_)
        return means[fewest - 2 :] / np.median(self.radii_)

    def _densities(self, links: Links, reverse: Links) -> np.ndarray:
        densities = self._widths(links) ** -self.dimension
        exponents = (reverse.distances / np.median(self.radii_)) ** 2 / -2
        for line, widths in zip(densities, self.widths_, strict=True):
            kernels = np.exp(exponents * (widths**-2)[reverse.others])
            line += reverse.total(kernels * (widths**-self.dimension)[reverse.others])
        return densities

    def _score(self, links: Links, reverse: Links) -> np.ndarray:
        is_fitted = reverse.rows is links.others
        own = self.densities_ if is_fitted else self._densities(links, reverse)
        links, z_scores = links.nearest(self.k_ - 1), np.zeros(links.n_rows)
        for ours, theirs in zip(own, self.densities_, strict=True):
            # The row counts among its neighbours, with a gap of 0.
            gaps = theirs[links.others] - ours[links.rows]
            mean = links.total(gaps) / (links.counts + 1)
            variance = (links.total(gaps**2) - mean**2 * (links.counts + 1)) / links.counts
            z_scores += mean / np.where(variance > (1e-12 * ours) ** 2, variance, np.inf) ** 0.5
        return ndtr(z_scores / len(own))


METHODS = {m.__name__: m for m in (INFLO, KDEOS, LDF, LDOF, LoOP, ODIN, SimplifiedLOF)}


def local_scores(X: np.ndarray, n_neighbors: int = 20) -> pd.DataFrame:
    """Each row's score under all seven, with their defaults, from one search."""
    graph = NeighbourGraph(X, n_neighbors)

    def scores(method: type[LocalDetector]) -> np.ndarray:
        return method(n_neighbors).fit(graph).decision_scores_

    found = in_threads(scores, [*METHODS.values()])
    return pd.DataFrame(
        dict(zip(METHODS, found, strict=True)), X.index if isinstance(X, pd.DataFrame) else None
    )
