"""The quirks of the R package. Nothing here is needed to understand the documented features."""

from outselect_py.features.original.definition import Original
from outselect_py.features.original.ks import kernel_density, plugin_bandwidth

__all__ = ["Original", "kernel_density", "plugin_bandwidth"]
