"""The HTML report, and every plot. Plots are matplotlib figures that pyplot knows nothing of."""

from outselect_py.report.comparison import plot_comparison
from outselect_py.report.origin import Origin
from outselect_py.report.page import check_page_path, render_report, write_page
from outselect_py.report.space import plot_instance_space
from outselect_py.report.studies import plot_clusters, plot_critical_difference, plot_difficulty

__all__ = [
    "Origin",
    "check_page_path",
    "plot_clusters",
    "plot_comparison",
    "plot_critical_difference",
    "plot_difficulty",
    "plot_instance_space",
    "render_report",
    "write_page",
]
