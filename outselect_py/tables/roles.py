"""Columns that describe the rows without measuring them: labels, identifiers and indexes."""

import re
from collections.abc import Sequence

import numpy as np

_LABEL = re.compile(
    r"(is_?)?(outlier|anomaly|anomalous|fraud)s?(_?(label|flag|class))?"
    r"|(class_?|true_?)?labels?|class|target|ground_?truth|y_true"
)
_VERDICTS = {"outlier", "inlier", "anomaly", "anomalous"}
_MAX_CLASSES = 30
_IDENTIFIER = re.compile(r"(.*_)?(id|uuid|guid)|id_.*|index|idx|row_?(id|number|no)")
_ROW_INDEX = re.compile(r"unnamed_0(_\d+)?|level_0|index_level_\d+|row_?names?")
_OWN_OUTPUT = ("score", "rank", "flag")
_NEARLY_ALL = 0.9


def plain_name(name: str) -> str:
    """Spell customerID and Customer id alike, as customer_id."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return re.sub(r"[\W_]+", "_", words).strip("_")


def suspects(names: Sequence[str]) -> dict[int, str]:
    """The columns whose names suggest a role, which their cells must then bear out."""
    plain = [plain_name(name) for name in names]
    was_scored = set(_OWN_OUTPUT) <= set(names)
    roles = {}
    for position, name in enumerate(plain):
        # "y" beside "x" is a coordinate, and a repeated name gets a number.
        if _LABEL.fullmatch(re.sub(r"_\d$", "", name)) or (name == "y" and "x" not in plain):
            roles[position] = "label"
        elif _ROW_INDEX.fullmatch(name):
            roles[position] = "index"
        elif _IDENTIFIER.fullmatch(name):
            roles[position] = "identifier"
        elif was_scored and name in _OWN_OUTPUT:
            roles[position] = "output"
    return roles


def are_whole(values: np.ndarray) -> bool:
    # Every float past 2**64 is whole, which says nothing about what it measures.
    present = values[~np.isnan(values)]
    return bool(np.all((present == np.round(present)) & (np.abs(present) <= 2.0**64)))


def are_classes(counts: np.ndarray) -> bool:
    return len(counts) <= _MAX_CLASSES and not are_distinct(counts)


def are_verdicts(levels: Sequence[str]) -> bool:
    """Whether two levels say outlier and inlier, whatever their column is called."""
    words = {level.lower() for level in levels}
    return words == {"o", "n"} or (len(words) == 2 and not words.isdisjoint(_VERDICTS))


def are_distinct(counts: np.ndarray) -> bool:
    """Whether nearly every cell is the only one of its level."""
    return len(counts) > 2 and len(counts) >= _NEARLY_ALL * counts.sum()


def row_counters(values: np.ndarray, any_start: bool) -> list[int]:
    """The columns that go up by one on each row."""
    first = values[0]
    starts_right = np.abs(first) < 2.0**53 if any_start else (first == 0) | (first == 1)
    candidates = np.flatnonzero(starts_right & (values[-1] == first + (len(values) - 1)))
    return [
        int(column)
        for column in candidates
        if np.array_equal(values[:, column], first[column] + np.arange(len(values)))
    ]


def is_time_axis(days: np.ndarray) -> bool:
    """Whether the rows are in date order, with no date far from the others."""
    steps = np.diff(days[~np.isnan(days)])
    in_order = (steps >= 0).all() or (steps <= 0).all()
    return bool(steps.size and in_order and np.abs(steps).max() < np.abs(steps.sum()) / 2)
