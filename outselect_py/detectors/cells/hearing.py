"""Witnesses fitted on a table, and the evidence that they give on any of its cells."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from outselect_py.detectors.cells.facets import Facets
from outselect_py.detectors.cells.gaps import Gaps
from outselect_py.detectors.cells.linear import Linear
from outselect_py.detectors.cells.peer_kernels import MOST_FACETS
from outselect_py.detectors.cells.peers import Neighbours, Trees
from outselect_py.detectors.cells.reference import Reference, Rows, Testimony
from outselect_py.detectors.drawing import places_among, row_keys, scrambled, shuffled_rows
from outselect_py.tables import Table
from outselect_py.threads import in_threads

WITNESSES: dict[str, type] = {
    "gaps": Gaps,
    "linear": Linear,
    "trees": Trees,
    "neighbours": Neighbours,
}
REFERENCE_ROWS = 3_072  # `ROW_BITS` must hold each
REFERENCE_CELLS = 500_000
FEWEST_REFERENCE_ROWS = 1_000
THREADED_CELLS = 3_000


class Panel:
    """The witnesses of some facets. A very wide table has several, so that time stays linear."""

    def __init__(self, reference: Reference, part: slice) -> None:
        self.reference, self.part = reference, part
        self.witnesses: dict[str, Any] = {}

    def swear_in(self, names: Sequence[str]) -> list[Testimony]:
        """Fit these witnesses, and return each one's evidence on the reference rows."""

        def fit(name: str) -> tuple[Any, Testimony]:
            witness = WITNESSES[name]()
            return witness, witness.fit(self.reference)

        is_large = self.reference.rows.values.size > THREADED_CELLS
        witnesses, evidence = zip(*in_threads(fit, names, worthwhile=is_large), strict=True)
        self.witnesses = self.witnesses | dict(zip(names, witnesses, strict=True))
        return list(evidence)


class Hearing:
    """It draws nothing by the seed or by the order of the rows, so a table has one result."""

    def __init__(self, table: Table) -> None:
        size = min(REFERENCE_ROWS, REFERENCE_CELLS // table.cells.shape[1])
        self.drawn = shuffled_rows(table.filled, 0, max(size, FEWEST_REFERENCE_ROWS))
        self.shown = table.excerpt(self.drawn)
        self.facets = Facets(self.shown)
        values, keys = self.facets(self.shown), row_keys(self.shown.cells)
        self.keys, self.first = np.unique(keys, return_index=True)
        ends = np.linspace(0, len(values), -(-len(values) // MOST_FACETS) + 1).astype(int)
        self.panels = [
            Panel(Reference(values[part], self.facets, part, *self.identify(keys)), part)
            for part in map(slice, ends[:-1], ends[1:])
        ]

    def places(self, keys: np.ndarray) -> np.ndarray:
        """Among the reference rows, or -1."""
        return np.append(self.first, -1)[places_among(self.keys, keys)]

    def identify(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The `own` and `halves` of the rows with these keys."""
        own = self.places(keys)
        return own, np.where(own >= 0, own & 1, (scrambled(keys) >> 63).astype(int))

    def prepare(self, table: Table, rows: np.ndarray) -> Iterator[tuple[Panel, Rows]]:
        values, identity = self.facets(table, rows), self.identify(row_keys(table.cells[rows]))
        for panel in self.panels:
            yield panel, panel.reference.prepare(values[panel.part], *identity)
