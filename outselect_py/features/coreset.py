"""Neighbour search through an ODM coreset."""

from outselect_py.features.neighbours import Search
from outselect_py.features.points import Points


class CoresetSearch(Search):
    def __init__(self, points: Points, max_observers: int, seed: int) -> None:
        raise NotImplementedError
