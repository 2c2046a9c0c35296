"""The HTML report, and every plot. Plots are matplotlib figures that pyplot knows nothing of."""

from outselect_py.loading import on_first_use

_HOMES = {
    "Origin": "origin",
    "check_page_path": "page",
    "plot_clusters": "studies",
    "plot_comparison": "comparison",
    "plot_critical_difference": "studies",
    "plot_difficulty": "studies",
    "plot_instance_space": "space",
    "render_report": "page",
    "write_page": "page",
}
__all__ = list(_HOMES)
# So that the report does not import the research workbench, nor a notebook's summary matplotlib.
__getattr__ = on_first_use(__name__, _HOMES)
