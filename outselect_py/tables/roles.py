"""Columns that describe the rows without measuring them. In doubt, a column measures."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from outselect_py.tables.categories import Categories
from outselect_py.tables.frames import numbered_names
from outselect_py.tables.kinds import Kind, Numbers

Coder = Kind | Categories

EMPTY = "it is empty"
ROW_INDEX = "it numbers the rows"
_LABEL = "it looks like a label (rename it if it is a measurement)"
_IDENTIFIER = "nearly every row has its own value, as with an identifier or free text"

# What a name suggests. The cells must then bear it out.
_NAMES = re.compile(
    r"(?P<classes>(class_?|true_?)?labels?|ground_?truth|y_true)(_\d)?"
    r"|(?P<verdict>(is_?)?(outlier|anomaly|anomalous|fraud)s?(_?(label|flag|class))?|class|target|y)"
    r"(_\d)?"
    r"|(?P<index>unnamed_0(_\d+)?|level_0|index_level_\d+|row_?names?)"
    r"|(?P<code>(?!year_)(.*_)?(id|pid|uuid|guid|zip|zipcode|zip_code|postcode|fips)|id_.*|index|idx"
    r"|row_?(id|number|no))"
)
_VERDICTS = {"outlier", "inlier", "anomaly", "anomalous"}
_MAX_CLASSES = 30
_NEARLY_ALL = 0.9


def plain_name(name: str) -> str:
    """Spell customerID and Customer id alike, as customer_id."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return re.sub(r"[\W_]+", "_", words).strip("_")


def suspects(names: Sequence[str]) -> dict[int, str]:
    plain = [plain_name(name) for name in names]
    found = {p: str(m.lastgroup) for p, name in enumerate(plain) if (m := _NAMES.fullmatch(name))}
    # Classes come last by custom, and so does a `y` that was stored beside an array `X`.
    if plain[-1] == "class" or plain == [*numbered_names(len(plain) - 1), "y"]:
        found[len(plain) - 1] = "classes"
    return {p: role for p, role in found.items() if plain[p] != "y" or "x" not in plain}


def plan_column(column: pd.Series, kind: Kind | None, suspicion: str) -> Coder | str:
    """How the column's cells become floats, or why it is left out."""
    if isinstance(kind, Numbers):
        counts = pd.Series(kind.measure(column)).value_counts()
        values = counts.index.to_numpy()
        # Every float past 2**64 is whole, which says nothing about what it measures.
        is_whole = ((values == np.round(values)) & (np.abs(values) <= 2.0**64)).all()
        are_classes = is_whole and len(counts) <= _MAX_CLASSES and not _are_distinct(counts)
        if suspicion in ("classes", "verdict"):
            is_flag = len(counts) <= 2 and (np.abs(values) <= 2).all()
            return _LABEL if is_flag or (suspicion == "classes" and are_classes) else kind
        kind = None if is_whole else kind
    if kind is not None:
        return kind
    if suspicion == "index":
        return ROW_INDEX
    categories = Categories.count(column)
    if not categories.counts.size or _are_distinct(categories.counts):
        return _IDENTIFIER if categories.counts.size else EMPTY
    words = {level.lower() for level in categories.levels[:3].to_pylist()}
    are_verdicts = words == {"o", "n"} or (len(words) == 2 and not words.isdisjoint(_VERDICTS))
    is_named = len(categories.levels) <= {"classes": _MAX_CLASSES, "verdict": 2}.get(suspicion, 0)
    return _LABEL if are_verdicts or is_named else categories


def own_output(frame: pd.DataFrame, names: Sequence[str]) -> list[int]:
    """The columns that `outselect score` added, told from a user's own by their cells."""
    bare = [re.sub(r"^(input_)+", "", name.lower()) for name in names]
    found = [p for p, name in enumerate(bare) if name in ("unusual_columns", "outlier_reason")]
    ours = ["score", "rank", "flag"]
    trios = [[p, p + 1, p + 2] for p in range(len(bare)) if bare[p : p + 3] == ours]
    for trio in [*trios, [names.index(name) for name in ours if name in names]]:
        if len(trio) == len(ours):
            cells = pd.DataFrame({p: Numbers().measure(frame.iloc[:, p]) for p in trio}).dropna()
            score, rank, flag = (cells[position] for position in trio)
            is_ranked = score.nunique() > 1 and cells.corr("spearman").iloc[0, 1] < -0.8
            is_unrounded = (score.round(3) != score).any() or trio[-1] + 1 in found
            trio += [trio[-1] + 1] * (bare[trio[-1] + 1 : trio[-1] + 2] == ["p_value"])
            found += trio * bool(is_ranked and is_unrounded and rank.min() >= 1 >= flag.max())
    return found


def row_counters(values: np.ndarray, any_start: bool) -> list[int]:
    """The columns that go up by one on each row."""
    first = values[0]
    starts_right = np.abs(first) < 2.0**53 if any_start else (first == 0) | (first == 1)
    candidates = np.flatnonzero(starts_right & (values[-1] == first + (len(values) - 1)))
    steps = np.arange(len(values) if len(candidates) else 0)
    return [int(c) for c in candidates if np.array_equal(values[:, c], first[c] + steps)]


def _are_distinct(counts: np.ndarray | pd.Series) -> bool:
    """Whether nearly every cell is the only one of its level."""
    return len(counts) > 2 and len(counts) >= _NEARLY_ALL * counts.sum()
