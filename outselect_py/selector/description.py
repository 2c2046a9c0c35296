"""What the selector knows about a table: outselect's label-free features, and the landmarks."""

from collections.abc import Sequence
from functools import cache

import pandas as pd

from outselect_py.detectors.sample import Sample
from outselect_py.detectors.threads import single_threaded
from outselect_py.features import catalogue, compute_features
from outselect_py.selector.landmarks import CORESET_ROWS, MEANINGS, OBSERVERS, landmarks

# These groups change with a column's units, and a recommendation must not.
_UNIT_BOUND = ("unscaled", "normalisation")


@cache
def descriptors() -> pd.DataFrame:
    """The `group` and `meaning` of everything that a selector can use, by name."""
    features = catalogue().query("not needs_labels and group not in @_UNIT_BOUND")
    probes = pd.DataFrame({"group": "landmarks", "meaning": MEANINGS})
    return pd.concat([features[["group", "meaning"]], probes])


def describe_sample(
    sample: Sample, names: Sequence[str] | None = None, *, coreset: bool = True
) -> pd.Series:
    """The named descriptors, or all. Only the families that they belong to are computed.

    No candidate learns from more rows than a sample holds, so the sample is what is described.
    """
    names = list(descriptors().index if names is None else names)
    parts = []
    with single_threaded():
        if any(name in MEANINGS for name in names):
            parts.append(landmarks(sample, coreset=coreset))
        if features := [name for name in names if name not in MEANINGS]:
            values = sample.values[:CORESET_ROWS]
            size = OBSERVERS if coreset and len(values) > 2 * OBSERVERS else False
            parts.append(
                compute_features(values, names=features, coreset=size, random_state=sample.seed)
            )
    return pd.concat(parts).reindex(names) if parts else pd.Series(dtype=float)
