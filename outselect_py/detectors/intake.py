"""From what the user gave to what a detector is chosen by and fitted on."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from outselect_py.detectors.answers import Answers
from outselect_py.detectors.examples import read_examples
from outselect_py.detectors.history import History
from outselect_py.detectors.marks import Marks
from outselect_py.detectors.sample import SAMPLE_ROWS, Sample
from outselect_py.tables import Table, encode
from outselect_py.tables.frames import ColumnChoice
from outselect_py.tables.limits import require_enough
from outselect_py.tables.parts import Parts, as_parts, encode_rows

ROWS_OF_PARTS = 100_000


class Intake(NamedTuple):
    table: Table
    """All the rows, unless they are in `parts`."""
    parts: Parts | None
    sample: Sample
    history: Callable[[], History] | None
    """Put off, since choosing a detector needs no coreset."""
    answers: Answers | None


def take_in(
    X: Any,
    ignore: ColumnChoice,
    seed: int,
    n_held: int | None = None,
    marks: Marks = Marks(),  # noqa: B008 (a tuple)
    examples: tuple[Any, Any] = (None, None),
) -> Intake:
    """`n_held` makes `X` a clean history, with so many rows to calibrate on."""
    if (parts := as_parts(X)) is None:
        table = encode(X, ignore=ignore)
        index = table.grid.index if isinstance(table.grid, pd.DataFrame) else None
        return _of_table(table, marks.rows(len(table), index), examples, seed, n_held)
    has_index = marks.need_index and hasattr(X, "index")
    rows = marks.rows(parts.n_rows, X.index.compute() if has_index else None)
    if parts.n_rows <= (ROWS_OF_PARTS if n_held is None else SAMPLE_ROWS + n_held):
        table = encode(parts.take(np.arange(parts.n_rows)), ignore=ignore)
        return _of_table(table, rows, examples, seed, n_held)

    history = None
    if n_held is None:
        drawn = np.concatenate([parts.draw(ROWS_OF_PARTS, seed), parts.head(), *rows])
        table = encode_rows(parts.take(drawn), ignore)
        sample = Sample(table, seed)
    else:
        history = History.of_parts(parts, n_held, seed, ignore, rows[0])
        table, sample = history.table, Sample(history.table.take(history.drawn), seed)
    if any(map(len, rows)):
        known = parts.take(np.concatenate(rows))
        answers = Answers.of(table.encoder, *(known.loc[kind] for kind in rows))
    else:
        answers = read_examples(table, examples)
    return Intake(table, parts, sample, (lambda: history) if history else None, answers)


def _of_table(
    table: Table,
    rows: tuple[np.ndarray, np.ndarray],
    examples: tuple[Any, Any],
    seed: int,
    n_held: int | None,
) -> Intake:
    answers = Answers.at(table, *rows) if any(map(len, rows)) else read_examples(table, examples)
    if n_held is None:
        return Intake(table, None, Sample(table, seed), None, answers)
    normal = table
    if answers and answers.n_outliers:
        normal = table.take(np.flatnonzero(~answers.is_known_outlier(table)))
        require_enough(*normal.cells.shape)
    history = partial(History.of, normal, n_held, seed)
    return Intake(table, None, Sample(normal, seed), history, answers)
