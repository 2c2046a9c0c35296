"""The cells that make a row unusual, and what was expected in their place."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from outselect_py.detectors.cells.judge import CellJudge, cell_odds
from outselect_py.detectors.faults import Fault, Faults
from outselect_py.detectors.misspellings import level_meant
from outselect_py.detectors.model import Model
from outselect_py.detectors.normal_rows import NormalRows
from outselect_py.detectors.threshold import NEAR_MISS, odds_as_scores
from outselect_py.detectors.wording import USUAL, spell, usual_cells
from outselect_py.tables import Table
from outselect_py.threads import blocks, serial_libraries

# In log odds. A cell is named beside the likeliest if it is nearly as likely, or likely anyway.
NEARLY_AS_LIKELY, LIKELY = 1.0, 1.5
CLEAR_RESIDUAL = 3.0
EXTREME = 0.005  # of a column's values lie as far out


class Suspect(NamedTuple):
    """A cell, and the rows that it was compared with."""

    column: int
    shown: Table
    peers: np.ndarray
    by_hour: np.ndarray | None = None
    fault: Fault | None = None
    is_hidden: bool = False
    """Whether the value lies among those of its peers, so that their range shows nothing."""
    predicted: float | None = None


class Finding(NamedTuple):
    row: int
    column: str
    value: Any
    expected: str
    reason: str


def of_flagged_rows(
    model: Model, top: int, is_part: bool, table: Table
) -> list[tuple[float, Finding]]:
    """Each with its row's score. A part of a longer table has its rows' positions as its index."""
    scores = model.score(table)
    rows = np.flatnonzero(scores > model.threshold.value)
    start = pd.DataFrame(table.grid).index[0] if is_part and len(rows) else 0
    return [
        (scores[row], finding._replace(row=int(start + row)))
        for row, cells in zip(rows, of_rows(model, table.take(rows), top), strict=True)
        for finding in cells
    ]


def of_rows(model: Model, table: Table, top: int) -> list[list[Finding]]:
    named = enumerate(suspects(model, table, top))
    return [[as_finding(table, row, cell) for cell in cells] for row, cells in named]


def suspects(model: Model, table: Table, top: int) -> list[list[Suspect]]:
    """For each row, the cells behind its score."""
    ensemble = model.ensemble
    with serial_libraries():
        faulty = faulty_cells(model.faults, table, model.normal_rows)
        others = distant_cells(model.normal_rows, ensemble.view(table), top)
        by_judge = list(judged_cells(ensemble.judges[0], table, top)) if ensemble.judges else []
    is_odd = model.unguided(table).total > model.cut
    for row, (score, cells) in enumerate(by_judge):
        # A judge that found next to nothing would only name noise.
        if score > NEAR_MISS or not ensemble.members:
            others[row] = cells
    shown, named = model.normal_rows.shown.cells, []
    # A gap where fitted rows had none sends a row to the wrong peers, which blame its sound cells.
    has_new_gap = (np.isnan(table.cells) & ~np.isnan(shown).any(axis=0)).any(axis=1)
    for row in np.flatnonzero(has_new_gap).tolist():
        if faulty[row]:
            others[row] = [c for c in others[row] if _is_extreme(table.cells[row], shown, c.column)]
    for row, cells in enumerate(faulty):
        # A row that only a fault has raised has nothing else to answer for.
        cells = cells + others[row] if is_odd[row] or not cells else cells
        cells.sort(key=lambda cell: bool(cell.fault and cell.fault.kind == "gap"))
        first = {cell.column: cell for cell in reversed(cells)}
        named.append([first[c] for c in dict.fromkeys(cell.column for cell in cells)][:top])
    return named


def _is_extreme(cells: np.ndarray, shown: np.ndarray, column: int) -> bool:
    return (
        min((shown[:, column] <= cells[column]).mean(), (shown[:, column] >= cells[column]).mean())
        < EXTREME
    )


def faulty_cells(faults: Faults, table: Table, normal: NormalRows) -> list[list[Suspect]]:
    """For each row."""
    found: list[list[Suspect]] = [[] for _ in range(len(table))]
    for fault in faults.find(table):
        for row in fault.rows.tolist():
            found[row].append(Suspect(fault.column, normal.shown, normal.normal, fault=fault))
    return found


def distant_cells(normal: NormalRows, values: np.ndarray, top: int) -> list[list[Suspect]]:
    return [
        [Suspect(column, normal.shown, nearest) for column in columns]
        for columns, nearest in normal.compare(values, top)
    ]


def judged_cells(judge: CellJudge, table: Table, top: int) -> Iterator[tuple[float, list[Suspect]]]:
    """For each row, its score by the judge, and the cells that are likeliest to be wrong."""
    hearing, facets = judge.hearing_, judge.hearing_.facets
    for chunk in blocks(len(table), 64 * len(facets), least=16):
        rows = np.arange(chunk.start, chunk.stop)
        odds = cell_odds([judge], table, rows)[0]
        order = np.argsort(-odds, axis=0, kind="stable")[:top]
        ranked = np.take_along_axis(odds, order, axis=0)
        is_named = (ranked >= np.minimum(ranked[0] - NEARLY_AS_LIKELY, LIKELY)) & (ranked > -np.inf)
        named = {}
        for panel, prepared in hearing.prepare(table, rows):
            # Trees choose the peers that are shown, even where they had no say in the score.
            if "trees" not in panel.witnesses:
                panel.swear_in(["trees"])
            linear = panel.witnesses.get("linear")
            predicted, oddness = linear.expected(prepared) if linear else (odds, 0 * prepared.units)
            for f, peers in enumerate(panel.witnesses["trees"].peers(prepared)):
                facet, known = panel.part.start + f, panel.reference.rows.values[f]
                for row in np.nonzero(is_named & (order == facet))[1].tolist():
                    listed = peers[row][(peers[row] >= 0) & (peers[row] != prepared.own[row])]
                    listed = listed.astype(int) if len(listed) else np.flatnonzero(~np.isnan(known))
                    low, high = np.quantile(known[listed], USUAL)
                    is_hidden = (
                        low <= prepared.values[f, row] <= high and not facets.is_category[facet]
                    )
                    is_clear = oddness[f, row] > CLEAR_RESIDUAL
                    named[facet, row] = Suspect(
                        int(facets.column[facet]),
                        hearing.shown,
                        listed,
                        by_hour=known if facets.cycle[facet] else None,
                        is_hidden=is_hidden,
                        predicted=predicted[f, row] if is_hidden and is_clear else None,
                    )
        scores = odds_as_scores(np.logaddexp.reduce(odds, axis=0))
        for row, score in enumerate(scores):
            yield score, [named[facet, row] for facet in order[is_named[:, row], row].tolist()]


def as_finding(table: Table, row: int, suspect: Suspect) -> Finding:
    column, value = table.encoder.columns[suspect.column], table.typed(row, suspect.column)
    expected = usual_cells(suspect.shown, suspect.column, suspect.peers, suspect.by_hour)
    if suspect.fault:
        kind, expected = suspect.fault.kind, suspect.fault.expected or expected
        levels = column.coder.levels.to_pylist() if kind == "new level" else []  # type: ignore[union-attr]
        if meant := level_meant(str(value), levels):
            kind, expected = "misspelt", meant
        why = _FAULTS[kind].format(noun=column.coder.noun, expected=expected)
    elif suspect.predicted is not None and column.kind == "number" and suspect.by_hour is None:
        expected = f"about {spell(float(f'{suspect.predicted:.4g}'))}"
        why = f"; the rest of its row suggests {expected}"
    else:
        why = f"; {'similar' if len(table.encoder.columns) > 1 else 'most'} rows have {expected}"
        why += ", but few have a value like it" * bool(suspect.is_hidden)
    return Finding(row, column.name, value, expected, f"{column.name} is {spell(value)}{why}")


_FAULTS = {
    "unreadable": ", which cannot be read as a {noun} like the others; most rows have {expected}",
    "gap": ", which is rare here; most rows have {expected}",
    "constant": "; the other rows all have {expected}",
    "time": ", far from all other rows; most have {expected}",
    "misspelt": ", which looks like a slip for {expected}",
    "new level": ", which no fitted row has; most have {expected}",
}
