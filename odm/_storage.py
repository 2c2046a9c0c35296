"""The file of a coreset: a NumPy archive of plain arrays, with a JSON manifest."""

import json
import os
import tempfile
import zipfile
import zlib
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from odm._coreset import Coreset

FORMAT = "odm-coreset"
VERSION = 1
PathLike = str | os.PathLike[str]

# What NumPy, zipfile and json raise on bytes that are not what they expect.
_DAMAGE = (
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)


def write(path: PathLike, coreset: Coreset, details: dict[str, Any]) -> None:
    """Replace `path` in one step, so that a failure leaves the old file whole."""
    manifest = {"format": FORMAT, "version": VERSION, **details}
    text = json.dumps(manifest, default=lambda number: number.item())
    arrays: dict[str, Any] = {"manifest": np.frombuffer(text.encode(), np.uint8)}
    arrays |= coreset.arrays()
    path = Path(path)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, "coreset.npz")
        np.savez(draft, **arrays)
        draft.replace(path)


def read(path: PathLike) -> tuple[Coreset, dict[str, Any]]:
    with Path(path).open("rb") as file:
        try:
            archive = np.load(file, allow_pickle=False)
            manifest = json.loads(archive["manifest"].tobytes())
            if manifest["format"] != FORMAT:
                raise ValueError("another format")
            if manifest["version"] <= VERSION:
                coreset = Coreset(*(archive[field.name] for field in fields(Coreset)))
                _check(coreset)
                return coreset, manifest
        except _DAMAGE as error:
            raise damaged(path) from error
    raise ValueError(
        f"{path} has coreset format {manifest['version']}, and this release reads up to "
        f"{VERSION}. Upgrade outselect-py."
    )


def damaged(path: PathLike) -> ValueError:
    return ValueError(f"{path} is damaged, or is not a coreset. Write it again with ODM.save.")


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
