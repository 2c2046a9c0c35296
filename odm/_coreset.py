"""The coreset itself: weighted observers, as plain arrays."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np


@dataclass(frozen=True, eq=False)
class Coreset:
    """Observers, each with its radius, its number of rows and their RMS distance to it."""

    observers: np.ndarray
    radii: np.ndarray
    populations: np.ndarray
    spreads: np.ndarray

    def __len__(self) -> int:
        return len(self.observers)

    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def most_populous(self, count: int) -> tuple["Coreset", np.ndarray]:
        """Keep at most `count` observers, largest first. Also give each one's new place, or -1."""
        kept = np.argsort(-self.populations, kind="stable")[:count]
        places = np.full(len(self), -1)
        places[kept] = np.arange(len(kept))
        return Coreset(*(array[kept] for array in self.arrays().values())), places

    @staticmethod
    def join(parts: Iterable["Coreset"]) -> "Coreset":
        """Put coresets end to end, as the paper does with those of batches."""
        columns = zip(*(part.arrays().values() for part in parts), strict=True)
        return Coreset(*map(np.concatenate, columns))
