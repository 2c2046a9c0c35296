"""Any table in, one typed table out: each column's kind and role, and a note on what was done."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from outselect_py.tables import frames, roles
from outselect_py.tables.categories import Categories
from outselect_py.tables.errors import TableError, counted
from outselect_py.tables.frames import ColumnChoice, Grid
from outselect_py.tables.gaps import SMALLEST_SPAN, survey
from outselect_py.tables.inference import NUMBERS, find_kinds
from outselect_py.tables.limits import require_enough
from outselect_py.tables.options import READ_NOTES
from outselect_py.tables.periods import find_period, is_time_axis
from outselect_py.tables.roles import Coder
from outselect_py.tables.table import Column, Encoder, Note, Table, measure
from outselect_py.tables.typed_frames import as_table

_CONSTANT = "it is constant"
_UNITS = {"date": "dates, counted in days", "time": "times, counted in seconds"}


def encode(X: Any, *, ignore: ColumnChoice = None) -> Table:
    """Type a table, or the file at a path. `ignore` gives columns by name or position."""
    if isinstance(X, Table):
        return X
    grid = as_table(X, ignore=ignore)
    require_enough(*grid.shape)
    names, named = frames.column_names(grid), frames.has_names(grid)
    coders, reasons = _plan(grid, names, frames.find_listed_columns(grid, ignore))
    if not coders:
        raise _nothing_usable(names, reasons)
    cells, unreadable = measure(grid, coders)
    columns = [Column(names[position], position, coder) for position, coder in coders.items()]
    ranges, n_missing, n_infinite = survey(cells)
    is_constant = (ranges.high - ranges.low < SMALLEST_SPAN) & (n_infinite == 0)
    for c in np.flatnonzero(n_infinite == len(cells)).tolist():
        is_constant[c] = np.ptp(np.sign(cells[:, c])) == 0
    counters = set(roles.row_counters(cells, any_start=named))
    is_shown = ~is_constant
    for c, column in enumerate(columns) if isinstance(grid, pd.DataFrame) else ():
        if isinstance(column.coder, Categories):
            is_shown[c] = np.ptp(column.coder.spread(cells[:, c]), axis=0).any()
        if period := find_period(column.name, column.coder, cells[:, c]):
            is_axis = c in counters or (column.coder.noun == "date" and is_time_axis(cells[:, c]))
            columns[c] = column._replace(period=period, role="context" if is_axis else "judged")
        if period or column.kind != "number" or column.name.lower() == "rank":
            counters.discard(c)
    reasons |= {columns[c].position: roles.ROW_INDEX for c in counters}
    reasons |= {columns[c].position: roles.EMPTY for c in np.flatnonzero(n_missing == len(cells))}

    kept = ~np.isin(list(coders), list(reasons))
    is_judged = kept & [column.role == "judged" for column in columns]
    if not (is_judged & is_shown).any():
        raise _nothing_usable(names, dict.fromkeys(coders, _CONSTANT) | reasons)
    in_view = (is_judged & is_shown)[kept]
    if not kept.all():
        columns = [column for column, is_kept in zip(columns, kept, strict=True) if is_kept]
        cells, unreadable, ranges = cells.compress(kept, 1), unreadable[:, kept], ranges.take(kept)
    encoder = Encoder(tuple(names), named, tuple(columns), ranges, in_view)
    table = Table(encoder, grid, np.array([c.position for c in columns]), cells, unreadable)
    counts = np.array([n_missing, n_infinite, is_constant & ~is_shown])[:, kept]
    return replace(table, notes=_notes(table, counts, reasons))


def _plan(
    grid: Grid, names: list[str], ignored: list[int]
) -> tuple[dict[int, Coder], dict[int, str]]:
    """By position: the coder of each column to use, and the reason for each one left out."""
    reasons = dict.fromkeys(ignored, "you asked to ignore it")
    if not isinstance(grid, pd.DataFrame):
        return {p: NUMBERS for p in range(len(names)) if p not in reasons}, reasons
    earlier = roles.own_output(grid, names)
    reasons = dict.fromkeys(earlier, "it is the result of an earlier scoring") | reasons
    kinds = find_kinds(grid, [p for p in range(len(names)) if p not in reasons])
    suspects = roles.suspects(names) if frames.has_names(grid) else {}
    special = [p for p, kind in kinds.items() if kind is None or p in suspects]
    plans: dict[int, Any] = dict(kinds)
    for position, column in zip(special, frames.columns_at(grid, special), strict=True):
        plans[position] = roles.plan_column(column, kinds[position], suspects.get(position, ""))
    reasons |= {position: plan for position, plan in plans.items() if isinstance(plan, str)}
    return {position: plan for position, plan in plans.items() if position not in reasons}, reasons


def _notes(table: Table, counts: np.ndarray, reasons: dict[int, str]) -> tuple[Note, ...]:
    said = {position: [f"left out, as {reason}"] for position, reason in reasons.items()}
    unreadable, grid = table.describe_unreadable(), table.grid
    for c, (column, count) in enumerate(zip(table.encoder.columns, counts.T.tolist(), strict=True)):
        n_missing, n_infinite, is_constant = count
        n_missing -= table.unreadable[:, c].sum() if c in unreadable else 0
        coder = column.coder
        remarks = [
            coder.describe() if isinstance(coder, Categories) else _UNITS.get(coder.noun),
            getattr(coder, "units", ())[1:] and f"in several units, {coder.units}, taken alike",  # type: ignore[union-attr]
            column.role == "context" and "the time axis, so only context for the other columns",
            is_constant and f"{_CONSTANT}, so any other value is unusual",
            n_missing and column.kind != "category" and counted(n_missing, "missing cell"),
            n_infinite and counted(n_infinite, "infinite cell"),
            unreadable.get(c),
        ]
        if any(remarks):
            said[column.position] = [str(remark) for remark in remarks if remark]
    if not isinstance(grid, pd.DataFrame):
        return tuple(Note(table.encoder.names[p], "; ".join(said[p])) for p in sorted(said))
    for position in np.flatnonzero(grid.columns.duplicated()).tolist():
        renamed = f"renamed, as an earlier column is also called {grid.columns[position]!r}"
        said.setdefault(position, []).insert(0, renamed)
    of_file = (Note("", sentence) for sentence in grid.attrs.get(READ_NOTES, ()))
    return (*of_file, *(Note(table.encoder.names[p], "; ".join(said[p])) for p in sorted(said)))


def _nothing_usable(names: list[str], reasons: dict[int, str]) -> TableError:
    shown = "; ".join(f"{names[p]!r}: {reasons[p]}" for p in sorted(reasons)[:5])
    more = f"; and {len(reasons) - 5:,} more" if len(reasons) > 5 else ""
    return TableError(
        f"The table has no usable column ({shown}{more}). "
        "Give at least one column of numbers or categories that varies between rows."
    )
