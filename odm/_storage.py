"""The file of a coreset: a NumPy archive of plain arrays, with a JSON manifest."""

import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from odm._coreset import Coreset
from odm.archive import ArchiveFormat

FORMAT = ArchiveFormat("odm-coreset", 1, "coreset", "Write it again with ODM.save.")
PathLike = str | os.PathLike[str]


def write(path: PathLike, coreset: Coreset, details: dict[str, Any]) -> None:
    FORMAT.write(Path(path), coreset.arrays(), details)


def read(path: PathLike) -> tuple[Coreset, dict[str, Any]]:
    return FORMAT.read(Path(path), _unpack)


def _unpack(
    arrays: Mapping[str, np.ndarray], manifest: dict[str, Any]
) -> tuple[Coreset, dict[str, Any]]:
    coreset = Coreset(*(arrays[field.name] for field in fields(Coreset)))
    _check(coreset)
    return coreset, manifest


def _check(coreset: Coreset) -> None:
    observers, radii, populations, spreads = coreset.arrays().values()
    if not (
        observers.ndim == 2
        and observers.size
        and radii.shape == populations.shape == spreads.shape == observers.shape[:1]
        and populations.dtype == np.int64
        and all(a.dtype == np.float64 and np.isfinite(a).all() for a in (observers, radii, spreads))
        and min(radii.min(), spreads.min(), populations.min() - 1) >= 0
    ):
        raise ValueError("the arrays do not describe observers")
