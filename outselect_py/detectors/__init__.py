"""The candidates, each declared once, and how each becomes a pyod detector."""

from outselect_py.detectors.candidates import candidate_names, register_detector
from outselect_py.detectors.estimator import TableDetector

__all__ = ["TableDetector", "candidate_names", "register_detector"]
