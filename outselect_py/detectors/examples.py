"""Answered rows that travel with an unfitted detector, and a check that they fit its table."""

import json
from typing import Any

import numpy as np
import pandas as pd

from outselect_py.detectors.answers import Answers
from outselect_py.detectors.drawing import row_keys
from outselect_py.detectors.sample import Sample
from outselect_py.tables import Table
from outselect_py.tables.frames import column_names, has_names, numbered_names

UNITS = "outselect_units"
"""The key of `DataFrame.attrs` under which examples remember the table that they came from."""
MOST_SHIFT, MOST_STRETCH = 1.0, 2.5


def as_examples(answers: Answers | None, sample: Sample) -> tuple[Any, Any]:
    """The real outliers and the harmless rows, each as a DataFrame or None."""
    if not answers:
        return None, None
    examples, units = (answers.rows(True), answers.rows(False)), _units(sample.table, sample.rows)
    for rows in examples:
        if rows is not None:
            rows.attrs = {UNITS: json.dumps(units.tolist())}
    return examples


def read_examples(table: Table, examples: tuple[Any, Any]) -> Answers | None:
    """Refuse them if `table` has been through a transformer and they have not."""
    answers = Answers.of(table.encoder, *examples)
    if not answers or np.isin(row_keys(answers.table.cells), row_keys(table.cells)).any():
        return answers
    given = next(rows for rows in examples if rows is not None)
    if UNITS in getattr(given, "attrs", {}):
        drawn = np.arange(0, len(table), len(table) // 10_000 + 1)
        is_alike = _are_alike(np.array(json.loads(given.attrs[UNITS])), _units(table, drawn))
    else:
        is_named = has_names(given) and column_names(given) != numbered_names(given.shape[1])
        is_alike = not (_is_scaled(table) or (is_named and not table.encoder.has_names))
    if not is_alike:
        raise ValueError(
            "The examples are not rows of this table, and it seems to be in other units, as after "
            "a transformer in a Pipeline. Drop the transformer, since this detector scales columns "
            "itself; or use AutoDetector with a boolean mask; or add the examples to the table."
        )
    return answers


def _units(table: Table, rows: np.ndarray) -> np.ndarray:
    """Each column of numbers' 10%, 50% and 90% points. Dates and the like move on anyway."""
    is_plain = [c.kind == "number" and not c.period for c in table.encoder.columns]
    cells = pd.DataFrame(table.cells[rows][:, is_plain]).clip(-1e300, 1e300)
    return cells.quantile([0.1, 0.5, 0.9]).to_numpy(dtype=float)


def _are_alike(before: np.ndarray, now: np.ndarray) -> bool:
    if before.shape != now.shape:
        return False
    narrow, wide = np.sort([before[2] - before[0], now[2] - now[0]], axis=0)
    is_off = abs(before[1] - now[1]) > MOST_SHIFT * narrow
    return not ((narrow > 0) & (is_off | (wide > MOST_STRETCH * narrow))).any()


def _is_scaled(table: Table) -> bool:
    """Whether most columns bear the exact mark of one of scikit-learn's scalers."""
    cells = pd.DataFrame(table.cells[:, table.encoder.in_view])
    cells = cells.loc[:, cells.nunique() > 2]
    spread = cells.quantile(0.75) - cells.quantile(0.25)
    marks = (cells.mean(), cells.std(ddof=0)), (cells.min(), cells.max()), (cells.median(), spread)
    return any(((abs(zero) + abs(one - 1)) < 1e-5).mean() > 0.5 for zero, one in marks)
