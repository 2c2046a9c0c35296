"""The original outselect through rpy2, the cross-check against it, and tables for R users.

R starts on the first call that needs it, so importing this package needs neither R nor rpy2.
"""

from outselect_py.r.comparison import CrossCheck, crosscheck
from outselect_py.r.export import export_rds, to_original_layout
from outselect_py.r.original import r_features
from outselect_py.r.session import RSetupError

__all__ = [
    "CrossCheck",
    "RSetupError",
    "crosscheck",
    "export_rds",
    "r_features",
    "to_original_layout",
]
