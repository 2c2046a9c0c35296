"""Pick an outlier detector for a table that has no labels."""

from typing import TYPE_CHECKING

from outselect_py.loading import on_first_use

if TYPE_CHECKING:
    from outselect_py.detectors import BatchChangedWarning as BatchChangedWarning
    from outselect_py.detectors import TableDetector as TableDetector
    from outselect_py.detectors import load_detector as load_detector
    from outselect_py.features import meta_features as meta_features
    from outselect_py.recommendation import AutoDetector as AutoDetector
    from outselect_py.recommendation import Recommendation as Recommendation
    from outselect_py.recommendation import recommend_detector as recommend_detector
    from outselect_py.research import feature_table as feature_table
    from outselect_py.review import Review as Review
    from outselect_py.tables import TableError as TableError
    from outselect_py.tables import read_table as read_table

_HOMES = {
    "AutoDetector": "recommendation",
    "BatchChangedWarning": "detectors",
    "Recommendation": "recommendation",
    "Review": "review",
    "TableDetector": "detectors",
    "TableError": "tables",
    "feature_table": "research",
    "load_detector": "detectors",
    "meta_features": "features",
    "read_table": "tables",
    "recommend_detector": "recommendation",
}
__all__ = list(_HOMES)
# So that importing the package does not import scikit-learn.
__getattr__ = on_first_use(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
