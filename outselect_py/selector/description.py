"""What the selector knows about a table: outselect's label-free features, and the landmarks."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

from outselect_py.detectors.sample import Sample
from outselect_py.features import catalogue, compute_features
from outselect_py.selector.landmarks import (
    LARGE_TABLE_ROWS,
    MEANINGS,
    OBSERVERS,
    described_part,
    landmarks,
)
from outselect_py.selector.structure import MEANINGS as STRUCTURE
from outselect_py.selector.structure import structure
from outselect_py.threads import serial_libraries

# These groups change with a column's units, and a recommendation must not.
_UNIT_BOUND = ("unscaled", "normalisation")


@cache
def descriptors() -> pd.DataFrame:
    """The `group` and `meaning` of everything that a selector can use, by name."""
    features = catalogue().query("not needs_labels and group not in @_UNIT_BOUND")
    probes = pd.DataFrame({"group": "landmarks", "meaning": MEANINGS})
    typed = pd.DataFrame({"group": "structure", "meaning": STRUCTURE})
    return pd.concat([features[["group", "meaning"]], probes, typed])


def describe_sample(
    sample: Sample, names: Sequence[str] | None = None, *, coreset: bool = True
) -> pd.Series:
    """The named descriptors, or all. Only the families that they belong to are computed."""
    names = list(descriptors().index if names is None else names)
    parts = []
    with serial_libraries():
        if any(name in MEANINGS for name in names):
            parts.append(landmarks(sample, coreset=coreset))
        if any(name in STRUCTURE for name in names):
            parts.append(structure(sample))
        if features := [name for name in names if name not in MEANINGS | STRUCTURE]:
            parts.append(_features(sample, features, coreset))
    return pd.concat(parts).reindex(names) if parts else pd.Series(dtype=float)


def _features(sample: Sample, names: list[str], coreset: bool) -> pd.Series:
    rows, columns = described_part(sample)
    values = rows[:, columns]
    if (values == values[0]).all():  # the few rows that differ were not drawn
        return pd.Series(np.nan, names)
    size = OBSERVERS if coreset and sample.n_rows > LARGE_TABLE_ROWS else False
    return compute_features(values, names=names, coreset=size, random_state=sample.seed)
