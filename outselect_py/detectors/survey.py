"""The model of a table that holds its own outliers."""

import numpy as np
from scipy.special import expit

from outselect_py.detectors.candidates import Candidate
from outselect_py.detectors.ensemble import Ensemble
from outselect_py.detectors.faults import Faults
from outselect_py.detectors.guide.guide import GUIDED_THRESHOLD
from outselect_py.detectors.guide.space import Scores
from outselect_py.detectors.mixing import Mix, Mixed, rows_standardiser
from outselect_py.detectors.model import BACKGROUND_ROWS, Model
from outselect_py.detectors.normal_rows import GROUP_SHARE, NormalRows
from outselect_py.detectors.sample import Sample
from outselect_py.detectors.threshold import (
    CELL_OR_ROW_THRESHOLD,
    CELL_THRESHOLD,
    EAGER,
    STRICT,
    fence,
)
from outselect_py.scalings import Scaling
from outselect_py.tables import Table


class Survey(Model):
    """Flags need evidence: a cell that is likely wrong, or a row far beyond the others."""

    def fit(self, candidate: Candidate, sample: Sample, looking_for: str) -> Scores:
        """Returns the `unguided` scores of the sample's whole table."""
        table = sample.table
        self.ensemble = ensemble = Ensemble(candidate.members, sample)
        raw, self.typical_row = ensemble.score(table), None
        self.standardise = rows_standardiser(raw, ensemble.is_judge)
        spreads = np.asarray(self.standardise.spread)[~ensemble.is_judge]
        if ensemble.members and not np.isfinite(spreads).any():
            self.typical_row = _typical_row(sample)
        parts = self._parts(raw, table)
        self.mix = Mix(candidate.members, parts, table.encoder.has_categories)
        mixed = self.mix(parts)
        self.flags_groups = looking_for == "groups"
        if ensemble.judges:
            has_fence = self.mix.row_fence < np.inf
            self.threshold = CELL_OR_ROW_THRESHOLD if has_fence else CELL_THRESHOLD
        else:
            self.threshold = fence(mixed.total, EAGER if self.flags_groups else STRICT)
        self.cut = self.threshold.value
        self.spares_groups = bool((mixed.total > self.cut).mean() > GROUP_SHARE / 4)
        self.faults, self.normal_rows = Faults(table), NormalRows(sample, mixed.of_rows)
        found, rows = Scores(self._settle(mixed, table), parts), sample.rows[:BACKGROUND_ROWS]
        self.background, self.background_scores = table.bare(rows), found.take(rows)
        return found

    def unguided(self, table: Table) -> Scores:
        parts = self._parts(self.ensemble.score(table), table)
        return Scores(self._settle(self.mix(parts), table), parts)

    def lift(self, scores: np.ndarray, table: Table) -> np.ndarray:
        return self.faults.lift(scores, table, GUIDED_THRESHOLD.value if self.guide else self.cut)

    def _set_guided_threshold(self) -> None:
        self.threshold = GUIDED_THRESHOLD

    def _parts(self, raw: np.ndarray, table: Table) -> np.ndarray:
        parts = self.standardise(raw)
        if self.typical_row is not None:
            offsets = self.typical_row(self.ensemble.view(table))
            parts[~self.ensemble.is_judge] = np.linalg.norm(offsets, axis=1)
        return parts

    def _settle(self, mixed: Mixed, table: Table) -> np.ndarray:
        """Put dense groups on the side of the threshold that was asked for."""
        scores, cut = mixed.total, self.cut
        if self.flags_groups:
            is_moved = scores <= cut
        else:  # Groups are slow to find, so they are sought only if a row depends on it.
            is_moved = (scores > cut) & ~mixed.has_wrong_cell & self.spares_groups
        if not is_moved.any():
            return scores
        is_moved &= self.normal_rows.in_a_group(self.ensemble.view(table), mixed.of_rows)
        # Members keep their order, within one point of the threshold.
        return np.where(
            is_moved, cut + expit((scores - cut) / 10) - (not self.flags_groups), scores
        )


def _typical_row(sample: Sample) -> Scaling:
    """Where no member tells the rows apart, as in a balanced design, distance from this row can."""
    spread = sample.columns.standard.spread
    gaps = abs((sample.values - sample.columns.median) / spread).sum(axis=1)
    return Scaling(sample.values[gaps.argmin()], spread)
