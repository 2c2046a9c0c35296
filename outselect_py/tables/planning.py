"""Decide, column by column, how each is turned into numbers or why it is left out."""

import numpy as np
import pandas as pd

from outselect_py.tables import kinds, roles
from outselect_py.tables.categories import Categories
from outselect_py.tables.errors import TableError
from outselect_py.tables.frames import Grid, columns_at, has_names
from outselect_py.tables.options import ReadOptions
from outselect_py.tables.text import as_text

Coder = kinds.Kind | Categories
NUMBERS = kinds.Numbers()

EMPTY = "it is empty"
ROW_INDEX = "it numbers the rows"
_LABEL = "it looks like a label (rename it if it is a measurement)"
_IDENTIFIER = "nearly every row has its own value, as with an identifier or free text"
_TIME_AXIS = "its dates are in order, so it is the time axis"
_BY_NAME_ALONE = {"index": ROW_INDEX, "output": "it is the result of an earlier scoring"}


def plan_columns(
    grid: Grid, names: list[str], ignored: list[int]
) -> tuple[dict[int, Coder], dict[int, str]]:
    """By position: the coder of each column to use, and the reason for each one left out."""
    reasons = dict.fromkeys(ignored, "you asked to ignore it")
    coders: dict[int, Coder] = {p: NUMBERS for p in range(len(names)) if p not in reasons}
    if not isinstance(grid, pd.DataFrame):
        return coders, reasons

    suspects = roles.suspects(names) if has_names(grid) else {}
    special = [
        position
        for position, dtype in enumerate(grid.dtypes.tolist())
        if position in coders and (position in suspects or not kinds.holds_numbers(dtype))
    ]
    columns = dict(zip(special, columns_at(grid, special), strict=True))
    found = _find_kinds(columns, names)
    for position, column in columns.items():
        plan = _plan_column(column, found[position], suspects.get(position))
        if isinstance(plan, str):
            reasons[position] = plan
            del coders[position]
        else:
            coders[position] = plan
    return coders, reasons


def _find_kinds(columns: dict[int, pd.Series], names: list[str]) -> dict[int, kinds.Kind | None]:
    found, texts = {}, {}
    for position, column in columns.items():
        if column.dtype.kind == "c":
            raise TableError(
                f"Complex data not supported, as in column {names[position]!r}. "
                "Give the real and imaginary parts apart."
            )
        found[position] = kinds.declared_kind(column)
        if found[position] is None and not isinstance(column.dtype, pd.CategoricalDtype):
            texts[position] = as_text(column)
    return found | kinds.written_kinds(texts, names, ReadOptions())


def _plan_column(column: pd.Series, kind: kinds.Kind | None, role: str | None) -> Coder | str:
    if role in _BY_NAME_ALONE:
        return _BY_NAME_ALONE[role]
    if kind is None:
        return _plan_categories(Categories.count(column), role)
    if isinstance(kind, kinds.Dates) and roles.is_time_axis(kind.measure(column)):
        return _TIME_AXIS
    if role is None or not isinstance(kind, kinds.Numbers):
        return kind

    values = kind.measure(column)
    if role == "label":
        counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
        is_label = len(counts) <= 2 or (roles.are_whole(values) and roles.are_classes(counts))
        return _LABEL if is_label else kind
    return _plan_categories(Categories.count(column), role) if roles.are_whole(values) else kind


def _plan_categories(categories: Categories, role: str | None) -> Coder | str:
    counts = categories.present_counts
    if not counts.size:
        return EMPTY
    if roles.are_distinct(counts):
        return _IDENTIFIER
    is_label = role == "label" or roles.are_verdicts(categories.levels[:3].to_pylist())
    return _LABEL if is_label else categories
