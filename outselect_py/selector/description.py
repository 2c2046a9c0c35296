"""What the selector knows about a table: outselect's label-free features, and the landmarks."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
import pandas as pd

from outselect_py.detectors.sample import Sample
from outselect_py.features import catalogue, compute_features, meta_features
from outselect_py.selector.landmarks import (
    LARGE_TABLE_ROWS,
    MEANINGS,
    OBSERVERS,
    described_part,
    landmarks,
)
from outselect_py.selector.model import Selector
from outselect_py.selector.own import own_features
from outselect_py.selector.structure import MEANINGS as STRUCTURE
from outselect_py.selector.structure import structure
from outselect_py.threads import serial_libraries

# These groups change with a column's units, and a recommendation must not.
_UNIT_BOUND = ("unscaled", "normalisation")
MOST_OWN_GROUPS = 12


@cache
def descriptors() -> pd.DataFrame:
    """The `group` and `meaning` of everything that a selector can use, by name."""
    features = catalogue().query("not needs_labels and group not in @_UNIT_BOUND")
    probes = pd.DataFrame({"group": "landmarks", "meaning": MEANINGS})
    typed = pd.DataFrame({"group": "structure", "meaning": STRUCTURE})
    return pd.concat([features[["group", "meaning"]], probes, typed])


def feature_groups(names: Iterable[str]) -> pd.Series:
    """By name. The user's `family.key` is in `family`. Many lone ones make the group "own"."""
    groups = descriptors()["group"].combine_first(catalogue()["group"]).reindex(list(names))
    is_own = groups.isna()
    groups[is_own] = [str(name).partition(".")[0] for name in groups.index[is_own]]
    is_lone = is_own & ~groups.duplicated(keep=False)
    return groups.mask(is_lone, "own") if is_lone.sum() > MOST_OWN_GROUPS else groups


def describe_for(selector: Selector, sample: Sample) -> pd.Series:
    """The features that the selector reads, computed as those of its training tables were."""
    if not (names := selector.features):
        return pd.Series(dtype=float)
    needed = {part for name in names for part in (name, name.partition(".")[0])}
    functions = {name: f for name, f in selector.own.features.items() if name in needed}
    found = own_features(functions, sample.table.values)
    definition = selector.about.get("definition")
    known = descriptors().index if definition is None else catalogue().index
    # A family's function may leave out a key, which is then undefined.
    rest = [name for name in names if not {name, name.partition(".")[0]} & functions.keys()]
    if missing := [name for name in rest if name not in known]:
        raise ValueError(
            f"The selector reads your own features {missing[:5]}. Give a function or a value for "
            "each with selector.using(features=...), or a function with --feature."
        )
    if rest and definition is None:
        # The pick must not change with the seed, so the table is described by one fixed sample.
        found |= describe_sample(Sample(sample.table, 0) if sample.seed else sample, rest).to_dict()
    elif rest:
        table = sample.table.grid if definition == "r" else sample.table.values
        found |= meta_features(table, definition=str(definition), names=rest).to_dict()
    return pd.Series(found, dtype=float).reindex(names)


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
