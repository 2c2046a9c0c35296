"""How well scores rank the known outliers. Ties count as scikit-learn counts them."""

import numpy as np

METRICS = (
    "roc_auc",
    "average_precision",
    "precision_at_n",
    "adjusted_average_precision",
    "adjusted_precision_at_n",
)


def ranking_metrics(scores: np.ndarray, is_outlier: np.ndarray) -> tuple[float, ...]:
    """The values of `METRICS`, from one sort. An adjusted form is 0 for chance and 1 at best."""
    ordered, outliers = np.sort(scores), np.sort(scores[is_outlier])
    n, n_outliers = len(ordered), len(outliers)
    below, through = (np.searchsorted(ordered, outliers, side) for side in ("left", "right"))
    roc_auc = ((below + through).mean() - n_outliers) / 2 / (n - n_outliers)
    outliers_from_here = n_outliers - np.searchsorted(outliers, outliers)
    average_precision = (outliers_from_here / (n - below)).mean()
    # Rows tied across the cut share the places that are left.
    at_n = np.clip((through - (n - n_outliers)) / (through - below), 0, 1).mean()
    rate = n_outliers / n
    adjusted = ((value - rate) / (1 - rate) for value in (average_precision, at_n))
    return roc_auc, average_precision, at_n, *adjusted
