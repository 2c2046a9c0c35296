"""Cells as they are shown in a sentence."""

from typing import Any

import numpy as np
import pandas as pd

from outselect_py.tables import Table

CELL_WIDTH = 40
USUAL = 0.1, 0.9
COMMON_LEVEL = 0.2


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"


def spell(cell: Any) -> str:
    """Six significant digits, but never fewer than the whole part has."""
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return "missing"
    if isinstance(cell, float | np.floating):
        return f"{cell:.0f}" if 1e5 <= abs(float(cell)) < 1e15 else f"{cell:.6g}"
    if isinstance(cell, pd.Timedelta) and 0 <= cell.days < 40 and not cell.microseconds:
        minutes, seconds = divmod(int(cell.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return shortened(str(cell).removesuffix(" 00:00:00"), CELL_WIDTH)


def usual_cells(
    shown: Table, column: int, rows: np.ndarray, by_hour: np.ndarray | None = None
) -> str:
    """What these rows have in a column: most of their range, or their commonest levels.

    `by_hour` orders the rows by time of day, where that wraps around midnight.
    """
    rows = rows[~np.isnan(shown.cells[rows, column])]
    if not len(rows):
        return "no value"
    cells = shown.cells[rows, column]
    if shown.encoder.columns[column].kind == "category":
        _, first, counts = np.unique(cells, return_index=True, return_counts=True)
        order = np.argsort(-counts, kind="stable")[:2]
        common = order[counts[order] >= min(counts.max(), COMMON_LEVEL * len(rows))]
        levels = " or ".join(spell(shown.typed(rows[place], column)) for place in first[common])
        return levels if counts[common].sum() > len(rows) / 2 else f"various, such as {levels}"
    order = np.argsort(cells if by_hour is None else by_hour[rows], kind="stable")
    ends = [shown.typed(rows[order[round(share * (len(rows) - 1))]], column) for share in USUAL]
    if by_hour is not None and shown.encoder.columns[column].coder.noun == "date":
        ends = [f"{end:%H:%M}" if isinstance(end, pd.Timestamp) else end for end in ends]
    if all(isinstance(end, float) for end in ends) and 0 < (width := ends[1] - ends[0]) < np.inf:
        ends = [round(float(end), max(0, 1 - int(np.floor(np.log10(width))))) for end in ends]
    return " to ".join(dict.fromkeys(map(spell, ends)))
