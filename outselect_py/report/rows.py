"""The highest-scoring rows, with the cells that make them unusual."""

from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from outselect_py.detectors import TableDetector
from outselect_py.report.style import shortened
from outselect_py.tables.frames import Grid, column_names, columns_at

TOP_ROWS = 10
MOST_IDENTIFIERS = 2
TYPICAL_FROM_ROWS = 10_000
CELL_WIDTH = 40


class Cell(NamedTuple):
    column: str
    value: str
    typical: str


class Row(NamedTuple):
    label: str
    identifiers: list[str]
    score: float
    is_flagged: bool
    cells: list[Cell]


class TopRows(NamedTuple):
    identifiers: list[str]
    """The names of the unscored columns that help to recognise a row."""
    rows: list[Row]


def top_rows(grid: Grid, fitted: TableDetector, left_out: pd.DataFrame) -> TopRows:
    scores = fitted.decision_scores_
    top = np.argsort(-scores, kind="stable")[:TOP_ROWS]
    positions = {name: position for position, name in enumerate(column_names(grid))}

    def column(name: str) -> pd.Series:
        return columns_at(grid, [positions[name]])[0]

    dropped = (note.column for note in fitted.notes_ if "left out" in note.treatment)
    unscored = chain(left_out.items(), ((n, column(n)) for n in dropped if n in positions))
    texts = ((as_text(n), [as_text(cell) for cell in cells.iloc[top]]) for n, cells in unscored)
    telling = ((name, cells) for name, cells in texts if 2 * len(set(cells)) > len(cells))
    identifiers = list(islice(telling, MOST_IDENTIFIERS))
    unusual = fitted.unusual_columns(grid.take(top, axis=0))
    typical = {name: _typical(column(name)) for name in set().union(*unusual)}
    labels = grid.index[top] if isinstance(grid, pd.DataFrame) else top
    rows = [
        Row(
            as_text(label),
            [cells[place] for _, cells in identifiers],
            float(scores[row]),
            bool(fitted.labels_[row]),
            [Cell(as_text(n), _rounded(column(n).iloc[row]), typical[n]) for n in names],
        )
        for place, (row, label, names) in enumerate(zip(top, labels, unusual, strict=True))
    ]
    return TopRows([name for name, _ in identifiers], rows)


def as_text(cell: Any) -> str:
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return "missing"
    text = str(cell)
    if isinstance(cell, pd.Timestamp | float):
        text = text.removesuffix(" 00:00:00").removesuffix(".0")
    return shortened(text, CELL_WIDTH)


def _rounded(cell: Any) -> str:
    """Six significant digits, but never fewer than the whole part has."""
    if not isinstance(cell, float | np.floating) or np.isnan(cell):
        return as_text(cell)
    return f"{cell:.0f}" if 1e5 <= abs(float(cell)) < 1e15 else f"{cell:.6g}"


def _typical(column: pd.Series) -> str:
    """The median of numbers and dates, or else the most common value."""
    cells = column.iloc[:: max(1, len(column) // TYPICAL_FROM_ROWS)].dropna().infer_objects()
    if cells.empty:
        return "mostly missing"
    if cells.dtype.kind in "iufmM":
        return f"median {_rounded(cells.sort_values().iloc[(len(cells) - 1) // 2])}"
    numbers = pd.to_numeric(cells.astype(str), errors="coerce").dropna()
    if 2 * len(numbers) > len(cells):
        return _typical(numbers)
    return f"commonest {as_text(cells.astype(str).mode().iloc[0])}"
