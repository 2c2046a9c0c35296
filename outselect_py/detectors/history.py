"""A history of normal rows, of any length, cut down to what a model is fitted on."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from odm import ODM
from outselect_py.detectors.drawing import distinct, row_keys, shuffled_rows
from outselect_py.detectors.sample import SAMPLE_ROWS, Kept, Sample, StandIns
from outselect_py.scalings import Transform, narrowed, sampled_axes
from outselect_py.tables import Encoder, Table
from outselect_py.tables.categories import Categories
from outselect_py.tables.frames import ColumnChoice
from outselect_py.tables.parts import Parts, encode_rows, joined
from outselect_py.threads import in_threads, serial_libraries

FOLDS = 5
ALARMS_TO_CALIBRATE = 20  # so many held-out rows above the threshold fix a rate to about a quarter
FEWEST_HELD_OUT, MANY_HELD_OUT = 400, 50_000
CORESET_CELLS = 131_072
CORESET_ROWS = 2_048, 8_192
MOST_AXES = 64
MOST_NEW_LEVELS = 1_000


def rows_to_hold_out(rate: float) -> int:
    wanted = min(max(ALARMS_TO_CALIBRATE / rate, FEWEST_HELD_OUT), MANY_HELD_OUT)
    return math.ceil(max(wanted, 2 / rate))


@dataclass(frozen=True, eq=False)
class Condenser:
    """Picks the row nearest to each observer of an ODM coreset, in the space of normal scores."""

    view: StandIns
    steps: tuple[Transform, ...]
    seed: int

    @classmethod
    def fit(cls, sample: Sample) -> "Condenser":
        steps = [sample.transform("normal")]
        if sample.values.shape[1] > MOST_AXES:
            steps.append(narrowed(steps[0](sample.values), MOST_AXES))
        return cls(sample.view, tuple(steps), sample.seed)

    def __call__(self, table: Table, populations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The picked rows, and how many rows each stands for. A few rows are all picked."""
        if len(table) <= SAMPLE_ROWS:
            return np.arange(len(table)), populations
        rows, codes = distinct(row_keys(points := self.view(table)))
        points, populations = points[rows], np.bincount(codes, populations).astype(int)
        size = int(np.clip(CORESET_CELLS // points.shape[1], *CORESET_ROWS))
        if len(rows) <= size:
            return rows, populations
        with serial_libraries():
            for step in self.steps:
                points = step(points)
            regions = _regions(points)

        def condense(region: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            budget, own = size // len(regions), points[region]
            odm = ODM(None, 0.0, max_observers=budget, metric="manhattan", random_state=self.seed)
            labels = odm.fit(own).labels_
            gaps = pd.Series(abs(own - odm.observers_[labels]).sum(axis=1))
            central = gaps.groupby(labels).idxmin()
            counts = np.bincount(labels, populations[region]).astype(int)
            return rows[region[central.to_numpy()]], counts[central.index]

        picked, counts = zip(*in_threads(condense, regions), strict=True)
        return np.concatenate(picked), np.concatenate(counts)


def _regions(points: np.ndarray) -> list[np.ndarray]:
    """Quarters that lie apart. Each is searched alone, which is quicker, and on its own thread."""
    regions = [np.arange(len(points))]
    for _ in range(2):
        axes = (sampled_axes(points[r[:: len(r) // 1_000 + 1]], 1)[1].sum(axis=0) for r in regions)
        orders = (r[(points[r] @ axis).argsort()] for r, axis in zip(regions, axes, strict=True))
        regions = [np.sort(half) for order in orders for half in np.array_split(order, 2)]
    return regions


@dataclass(frozen=True, eq=False)
class History:
    """The arrays hold positions in `table`."""

    table: Table
    n_rows: int
    drawn: np.ndarray
    """A random sample, in random order. The first `n_held` of it are held out, a fold at a time."""
    n_held: int
    others: np.ndarray
    """They stand for all the rows that are never held out."""
    populations: np.ndarray
    condense: Condenser

    @classmethod
    def of(cls, table: Table, n_held: int, seed: int) -> "History":
        drawn = shuffled_rows(table.values, seed, n_held + SAMPLE_ROWS)
        condense = Condenser.fit(Sample(table.bare(drawn), seed))
        others = np.delete(np.arange(len(table)), drawn[:n_held])
        if len(table) == len(drawn):
            others = drawn[n_held:]  # in an order that does not depend on the table's
        rows, populations = condense(table.bare(others), np.ones(len(others), int))
        n_held = min(n_held, len(table))
        return cls(table, len(table), drawn, n_held, others[rows], populations, condense)

    @classmethod
    def of_parts(
        cls, parts: Parts, n_held: int, seed: int, ignore: ColumnChoice, left_out: np.ndarray
    ) -> "History":
        """Each part is condensed where it lies. The rows at `left_out` are not normal."""
        drawn = parts.draw(n_held + SAMPLE_ROWS, seed)
        drawn = drawn[~np.isin(drawn, left_out)]
        taken = parts.take(np.union1d(drawn, parts.head()))
        first = encode_rows(taken, ignore)
        merge = partial(_condensed, first.encoder, Condenser.fit(Sample(first, seed)))
        skipped = np.union1d(drawn[:n_held], left_out)
        frame, populations = parts.reduce(partial(_condensed_part, merge, skipped), merge)
        rows = joined([taken, frame[~frame.index.isin(taken.index)]]).sort_index()
        encoder, rows = encode_rows(rows, ignore), rows[~rows.index.isin(left_out)]
        table = encoder.take(np.flatnonzero(~encoder.grid.index.isin(left_out)), encoder.notes)  # type: ignore[union-attr]
        drawn, others = (rows.index.get_indexer(pd.Index(at)) for at in (drawn, frame.index))
        condense, n_rows = (
            Condenser.fit(Sample(table.bare(drawn), seed)),
            parts.n_rows - len(left_out),
        )
        return cls(table, n_rows, drawn, min(n_held, len(drawn)), others, populations, condense)

    def folds(self) -> list[np.ndarray]:
        """Places in `drawn`. No fold is more than a fifth of the history."""
        count = math.ceil(FOLDS * self.n_held / self.n_rows)
        return np.array_split(np.arange(self.n_held), count)

    def sample(self, without: np.ndarray) -> Sample:
        """What to fit on while these places in `drawn` are held out."""
        held = np.delete(self.drawn[: self.n_held], without)
        rest = self.table.bare(np.concatenate([held, self.others]))
        populations = np.concatenate([np.ones(len(held), int), self.populations])
        rows, populations = self.condense(rest, populations)
        sampled = self.table.take(np.delete(self.drawn, without)[:SAMPLE_ROWS])
        return Sample(sampled, self.condense.seed, coreset=Kept(rest.bare(rows), populations))


Weighted = tuple[pd.DataFrame, np.ndarray]


def _condensed_part(merge: partial[Weighted], skipped: np.ndarray, part: pd.DataFrame) -> Weighted:
    part = part[~part.index.isin(skipped)]
    return merge([(part, np.ones(len(part), int))])


def _condensed(encoder: Encoder, condense: Condenser, parts: list[Weighted]) -> Weighted:
    frame, populations = joined([p[0] for p in parts]), np.concatenate([p[1] for p in parts])
    if len(frame) <= SAMPLE_ROWS:
        return frame, populations
    rows, counts = condense(table := encoder.read(frame), populations)
    extra = np.setdiff1d(_one_of_each(table), rows)
    return frame.take(np.concatenate([rows, extra])), np.concatenate([counts, populations[extra]])


def _one_of_each(table: Table) -> np.ndarray:
    """Rows that show what is normal, yet may lie near others: gaps, extremes and rare levels."""
    cells = table.cells
    is_gap = np.isnan(cells)
    rows = [is_gap.argmax(axis=0), is_gap.sum(axis=1).argmax(keepdims=True)]
    rows += [np.where(is_gap, -np.inf, side * cells).argmax(axis=0) for side in (1, -1)]
    for c, column in enumerate(table.encoder.columns):
        if isinstance(column.coder, Categories):
            unseen = np.flatnonzero(cells[:, c] == len(column.coder.levels))
            firsts = ~pd.Index(table.spelled(unseen, c)).duplicated()
            rows.append(unseen[firsts][:MOST_NEW_LEVELS])
    return np.concatenate(rows)
