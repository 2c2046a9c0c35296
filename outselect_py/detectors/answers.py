"""Rows that someone has checked, each with its verdict."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from outselect_py.detectors.drawing import row_keys
from outselect_py.tables import Encoder, Table

MOST_OF_A_KIND = 500


@dataclass(frozen=True, eq=False)
class Answers:
    table: Table
    is_outlier: np.ndarray

    @classmethod
    def at(cls, table: Table, outliers: np.ndarray, inliers: np.ndarray) -> "Answers":
        """From row positions."""
        rows = np.concatenate([outliers, inliers]).astype(np.intp)
        return cls(table.take(rows), np.arange(len(rows)) < len(outliers))

    @classmethod
    def by_row(cls, table: Table, answers: Mapping[int, bool]) -> "Answers":
        return cls(table.take(np.array([*answers], np.intp)), np.array([*answers.values()], bool))

    @classmethod
    def of(cls, encoder: Encoder, outliers: Any, inliers: Any) -> "Answers | None":
        """From rows with the fitted table's columns. Either kind may be None."""
        kinds = ((outliers, True), (inliers, False))
        tables = [(encoder.read(rows), kind) for rows, kind in kinds if rows is not None]
        if not (tables := [(table, kind) for table, kind in tables if len(table)]):
            return None
        parts = [table.take(np.arange(len(table))) for table, _ in tables]
        grid = pd.concat([pd.DataFrame(part.grid) for part in parts], ignore_index=True)
        verdicts = np.concatenate([np.full(len(table), kind) for table, kind in tables])
        return cls(replace(_stacked(parts), grid=grid), verdicts)

    def __len__(self) -> int:
        return len(self.is_outlier)

    @property
    def n_outliers(self) -> int:
        return int(self.is_outlier.sum())

    def rows(self, is_outlier: bool) -> pd.DataFrame | None:
        """The rows of one kind as the user gave them, in the columns that are scored."""
        rows = np.flatnonzero(self.is_outlier == is_outlier)
        return pd.DataFrame(self.table.take(rows).grid) if len(rows) else None

    def after(self, earlier: "Answers | None") -> tuple["Answers", np.ndarray]:
        """Both together, as bare cells, and which of all their rows were kept.

        Equal rows count once. Among `self`, one that is called an outlier is one.
        """
        parts = [self, earlier] if earlier else [self]
        table = _stacked([part.table for part in parts])
        is_outlier = np.concatenate([part.is_outlier for part in parts])
        order = np.lexsort((~is_outlier, np.arange(len(table)) >= len(self)))
        # In the order of their keys, so that the order of the answers does not matter.
        kept = order[np.unique(row_keys(table.cells)[order], return_index=True)[1]]
        return Answers(table.bare(kept), is_outlier[kept]), kept

    def is_known_outlier(self, table: Table) -> np.ndarray:
        return np.isin(row_keys(table.cells), row_keys(self.table.cells[self.is_outlier]))


def at_most(is_outlier: np.ndarray) -> np.ndarray:
    """Positions spread evenly over each kind. Past a few hundred, answers add only time."""
    kinds = (np.flatnonzero(is_outlier == kind) for kind in (True, False))
    return np.concatenate([rows[:: len(rows) // (MOST_OF_A_KIND + 1) + 1] for rows in kinds])


def _stacked(tables: list[Table]) -> Table:
    cells = np.vstack([table.cells for table in tables])
    unreadable = np.vstack([table.unreadable for table in tables])
    return Table(
        tables[0].encoder, np.empty((len(cells), 0)), tables[0].positions, cells, unreadable
    )
