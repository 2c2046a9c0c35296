"""Every feature in order, and the catalogue that is read from their declarations."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from outselect_py.features.columns import SUFFIXES
from outselect_py.features.declaration import Family
from outselect_py.features.families import (
    contrasts,
    dbscan,
    graph,
    information,
    normalisation,
    simple,
    statistical,
    unscaled,
)


class Feature(NamedTuple):
    name: str
    meaning: str
    family: Family
    scaling: str | None
    position: int  # among its family's values


def _features(*families: Family) -> list[Feature]:
    return [
        Feature(f"OPO_{stem}_{SUFFIXES[name]}" if name else stem, meaning, family, name, position)
        for name in (SUFFIXES if families[0].scaled else [None])
        for family in families
        for position, (stem, meaning) in enumerate(family.meanings.items())
    ]


_ORIGINAL = [
    *_features(
        simple.shape,
        simple.binary_ratio,
        statistical.correlation,
        statistical.first_component,
        information.column_entropy,
        information.row_entropy,
        information.mutual_information,
        statistical.signal_to_noise,
        unscaled.modality,
        statistical.moments,
        statistical.iqr_to_sd,
        unscaled.spread,
    ),
    *_features(dbscan.outlying_proxies, *contrasts.KDE, *contrasts.RESIDUAL),
    *_features(*contrasts.LOCAL_DENSITY, *graph.GRAPH),
    *_features(normalisation.angle, normalisation.gap_quotients),
]

ORIGINAL_LAYOUT = tuple(feature.name for feature in _ORIGINAL)
"""The original's 346 column names in order. Four of them occur twice."""

_ADDED = (dbscan.structure,)
"""The families that the original lacks."""

FEATURES = {f.name: f for listed in (_ORIGINAL, *map(_features, _ADDED)) for f in listed}
GROUPS = tuple(dict.fromkeys(feature.family.group for feature in FEATURES.values()))


def original_layout() -> list[str]:
    """The original's 346 column names in order. Four of them occur twice."""
    return list(ORIGINAL_LAYOUT)


def catalogue() -> pd.DataFrame:
    """One row per feature, in order: group, scaling, need for labels, meaning, how R differs."""
    rows = [
        {
            "feature": name,
            "group": feature.family.group,
            "scaling": feature.scaling or "",
            "needs_labels": feature.family.needs_labels,
            "in_original": feature.family.in_r is not None,
            "meaning": feature.meaning,
            "difference_in_r": "Absent." if feature.family.in_r is None else feature.family.in_r,
        }
        for name, feature in FEATURES.items()
    ]
    return pd.DataFrame(rows).set_index("feature")


def _known(kind: str, chosen: str | Iterable[str], known: Iterable[str], hint: str) -> list[str]:
    chosen = [chosen] if isinstance(chosen, str) else list(dict.fromkeys(chosen))
    if unknown := [name for name in chosen if name not in known]:
        raise ValueError(f"Unknown {kind} {unknown}. {hint}")
    return chosen


def select_features(
    groups: str | Iterable[str] | None,
    scaling: str | None,
    names: str | Iterable[str] | None,
    *,
    labelled: bool,
    original: bool,
) -> list[Feature]:
    """The features that a call asks for: `names` in their own order, else catalogue order."""
    if names is not None:
        if groups is not None or scaling is not None:
            raise ValueError("`names` already says which features. Leave out groups and scaling.")
        names = _known("features", names, FEATURES, "catalogue() lists their names.")
        if not labelled and (lacking := [n for n in names if FEATURES[n].family.needs_labels]):
            raise ValueError(f"Features {lacking} need labels. Pass y, or leave them out.")
        if original and (absent := [n for n in names if FEATURES[n].family.in_r is None]):
            raise ValueError(f"The original has no {absent}. Use definition='documented'.")
        return [FEATURES[name] for name in names]
    if groups is not None:
        groups = _known("groups", groups, GROUPS, f"Choose from {list(GROUPS)}.")
    elif scaling is not None:  # as in the original's min-max set, which compares no scalings
        groups = [group for group in GROUPS if group != "normalisation"]
    if scaling is not None:
        _known("scaling", [scaling], SUFFIXES, f"Choose from {list(SUFFIXES)}.")
    return [
        feature
        for feature in FEATURES.values()
        if (groups is None or feature.family.group in groups)
        and (scaling is None or feature.scaling in (None, scaling))
        and (labelled or not feature.family.needs_labels)
        and not (original and feature.family.in_r is None)
    ]
