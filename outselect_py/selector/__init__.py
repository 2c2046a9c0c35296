"""Features and landmarks in, a ranking out."""

from outselect_py.selector.model import Selector

__all__ = ["Selector"]
