"""The candidates, each declared once, and how each becomes a pyod detector."""

from outselect_py.detectors.candidates import candidate_names, register_detector
from outselect_py.detectors.changes import BatchChangedWarning
from outselect_py.detectors.estimator import TableDetector, load_detector

__all__ = [
    "BatchChangedWarning",
    "TableDetector",
    "candidate_names",
    "load_detector",
    "register_detector",
]
