"""The leading rows, each with its findings and a picture of it among its peers."""

from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from outselect_py.detectors import TableDetector
from outselect_py.detectors.findings import Suspect, as_finding
from outselect_py.detectors.wording import spell
from outselect_py.tables import Table
from outselect_py.tables.frames import column_names, columns_at

TOP_ROWS = 10
MOST_IDENTIFIERS = 2
MOST_DOTS = 120
MOST_LEVELS = 3
MOST_COUNTED_ROWS = 2_000
MOST_COUNTED_COLUMNS = 6


class Strip(NamedTuple):
    """Values along one axis, in percent of its width."""

    everyone: list[float]
    peers: list[float]
    value: float | None
    ends: tuple[str, str]
    is_broken: bool
    """Whether the value lies so far off that it is drawn nearer than it is."""


class Level(NamedTuple):
    name: str
    share: float
    is_own: bool


class ShownRow(NamedTuple):
    label: str
    identifiers: list[tuple[str, str]]
    score: float
    is_flagged: bool
    column: str
    reasons: list[str]
    strip: Strip | None
    levels: list[Level]


def top_rows(table: Table, fitted: TableDetector, left_out: pd.DataFrame) -> list[ShownRow]:
    grid, scores = table.grid, fitted.decision_scores_
    top = np.argsort(-scores, kind="stable")[:TOP_ROWS]
    names, used = column_names(grid), set(table.positions.tolist())
    dropped = ((names[p], columns_at(grid, [p])[0]) for p in range(len(names)) if p not in used)
    texts = (
        (spell(name), [spell(str(cell)) for cell in cells.iloc[top].fillna("")])
        for name, cells in ((n, c.astype(object)) for n, c in chain(left_out.items(), dropped))
    )
    telling = ((name, cells) for name, cells in texts if 2 * len(set(cells)) > len(cells))
    identifiers = list(islice(telling, MOST_IDENTIFIERS))
    labels, leading = grid.index[top] if isinstance(grid, pd.DataFrame) else top, table.take(top)
    rows = []
    for place, suspects in enumerate(fitted.suspects(leading)):
        findings = [as_finding(leading, place, suspect) for suspect in suspects]
        is_category = suspects and table.encoder.columns[suspects[0].column].kind == "category"
        rows.append(
            ShownRow(
                spell(labels[place]),
                [(name, cells[place]) for name, cells in identifiers if cells[place]],
                float(scores[top[place]]),
                bool(fitted.labels_[top[place]]),
                spell(findings[0].column) if findings else "",
                [spell(f.column) + f.reason.removeprefix(f.column) for f in findings],
                _strip(leading, place, suspects[0]) if suspects and not is_category else None,
                _levels(leading, place, suspects[0]) if is_category else [],
            )
        )
    return rows


def flags_by_column(table: Table, fitted: TableDetector) -> list[tuple[str, int]]:
    """How many flagged rows each column is the first to answer for. Empty if there are too many."""
    flagged = np.flatnonzero(fitted.labels_)
    if len(flagged) > MOST_COUNTED_ROWS:
        return []
    named = pd.Series(
        [c for names in fitted.unusual_columns(table.take(flagged), 1) for c in names]
    )
    counts = named.value_counts().head(MOST_COUNTED_COLUMNS)
    return [(spell(name), int(count)) for name, count in counts.items()]


def _strip(table: Table, row: int, suspect: Suspect) -> Strip | None:
    cells, value = suspect.shown.cells[:, suspect.column], table.cells[row, suspect.column]
    present = np.flatnonzero(abs(cells) < 1e300)
    if not len(present):
        return None
    # The axis spans nearly all rows. Other wild values would squeeze them into a point.
    present = present[np.argsort(cells[present], kind="stable")]
    present = present[len(present) // 100 : len(present) - len(present) // 100]
    low, high = cells[present[[0, -1]]]
    ends = tuple(spell(suspect.shown.typed(end, suspect.column)) for end in present[[0, -1]])
    span = high - low or 1.0

    def places(values: np.ndarray) -> list[float]:
        with np.errstate(over="ignore"):
            return (20 + 60 * ((values - low) / span)).clip(2, 98).round(1).tolist()

    everyone = cells[present[np.linspace(0, len(present) - 1, MOST_DOTS).astype(int)]]
    peers = cells[np.unique(suspect.peers)[:MOST_DOTS]]
    place = None if np.isnan(value) else places(np.array([value]))[0]
    is_broken = place in (2, 98)
    return Strip(
        places(everyone), places(peers[~np.isnan(peers)]), place, (ends[0], ends[1]), is_broken
    )


def _levels(table: Table, row: int, suspect: Suspect) -> list[Level]:
    """The peers' commonest levels, and the row's own."""
    own = spell(table.typed(row, suspect.column))
    cells = [spell(suspect.shown.typed(peer, suspect.column)) for peer in suspect.peers[:MOST_DOTS]]
    shares = pd.Series(cells, dtype=object).value_counts(normalize=True)
    names = dict.fromkeys([*shares.index[:MOST_LEVELS], own])
    return [Level(name, float(shares.get(name, 0)), name == own) for name in names]
