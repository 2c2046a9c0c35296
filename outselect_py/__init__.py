"""Pick an outlier detector for a table that has no labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from outselect_py.features import meta_features
    from outselect_py.selector import AutoDetector, Recommendation, recommend_detector
    from outselect_py.tables import TableError, read_table

__all__ = [
    "AutoDetector",
    "Recommendation",
    "TableError",
    "meta_features",
    "read_table",
    "recommend_detector",
]

_HOMES = {
    "AutoDetector": "selector",
    "Recommendation": "selector",
    "TableError": "tables",
    "meta_features": "features",
    "read_table": "tables",
    "recommend_detector": "selector",
}


def __getattr__(name: str) -> Any:
    # Names load on first use, so that importing the package does not import scikit-learn.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
