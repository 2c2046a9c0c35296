"""Train the networks with which the cell judges weigh their evidence."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from joblib import Memory, Parallel, delayed

from outselect_py.detectors.cells.hearing import WITNESSES, Hearing
from outselect_py.detectors.cells.judge import JUDGES
from outselect_py.detectors.cells.reference import Testimony
from outselect_py.detectors.network import Network
from outselect_py.research.corpus import error_sources
from outselect_py.research.generated import generate_table
from outselect_py.research.networks import train_network
from outselect_py.research.planting import plant_errors, some_rows
from outselect_py.research.tasks import generator_for
from outselect_py.tables import Table, TableError, encode
from outselect_py.threads import serial_libraries

LESSONS_PER_MIXED_TABLE = 5
GENERATED_TABLES = 1_500
SOUND_CELLS = 600
SOUND_WEIGHT = 1 / 8  # balances the classes in training, and is taken out of the odds again
HIDDEN = (32, 16)
EPOCHS = 24


class Lesson(NamedTuple):
    """Some cells of one table with planted errors: all the wrong ones, and a sample of the rest."""

    family: str
    evidence: dict[str, np.ndarray]
    """By witness, (cells, measures)."""
    is_wrong: np.ndarray
    stands_for: np.ndarray
    """How many of the table's cells each one represents."""


def gather_lessons(corpus: Path, cache: Path | None = None, n_jobs: int = -1) -> list[Lesson]:
    """From errors planted in the corpus's tables, and in generated ones."""
    learn = delayed(Memory(cache, verbose=0).cache(lessons_from))

    def jobs() -> Iterator[Any]:
        for name, family, X in error_sources(corpus):
            yield learn(X, name, family, LESSONS_PER_MIXED_TABLE if name.startswith("raw/") else 1)
        for name in (f"generated/{number}" for number in range(GENERATED_TABLES)):
            yield learn(generate_table(generator_for(name, 0)), name, name, 1)

    return [lesson for lessons in Parallel(n_jobs)(jobs()) for lesson in lessons]


def lessons_from(X: Any, name: str, family: str, count: int) -> list[Lesson]:
    rng, lessons = generator_for(name, 1), []
    try:
        table = encode(X)
        for _ in range(count):
            planted = plant_errors(some_rows(table, rng), rng)
            wrong = {(row, column) for row, column, _ in planted.cells.to_numpy()}
            lessons += [_lesson(encode(planted.X), wrong, family, rng)] if wrong else []
    except TableError:  # nothing varies in the rows that were drawn
        pass
    return lessons


def _lesson(
    table: Table, wrong: set[tuple[int, str]], family: str, rng: np.random.Generator
) -> Lesson:
    hearing = Hearing(table)
    panel, facets = hearing.panels[0], hearing.facets
    values = panel.reference.rows.values
    with serial_libraries():
        heard = [_by_cell(said, values.shape) for said in panel.swear_in(list(WITNESSES))]
    is_wrong = np.zeros((len(facets), len(table)), bool)
    names = [table.encoder.columns[c].name for c in facets.column]
    for row, column in wrong:
        if column in names:
            is_wrong[names.index(column), row] = True
    is_wrong = is_wrong[panel.part, hearing.drawn]
    cells = np.flatnonzero(facets.is_judged[panel.part, None] & ~np.isnan(values))

    # Sound cells that look odd teach the most, and so do those beside a wrong one.
    evidence = np.vstack(heard)[:, cells].T
    oddness = (((evidence - evidence.mean(0)) / (evidence.std(0) + 0.3)) ** 2).mean(axis=1) ** 2
    chance = SOUND_CELLS * (0.25 / len(cells) + 0.75 * oddness / oddness.sum())
    beside = np.broadcast_to(is_wrong.any(axis=0) * 4 / len(values), values.shape)
    chance = np.maximum(chance, np.maximum(beside, is_wrong).ravel()[cells]).clip(max=1)
    is_kept = rng.random(len(cells)) < chance
    kept = {w: e[:, cells[is_kept]].T.astype("f2") for w, e in zip(WITNESSES, heard, strict=True)}
    return Lesson(family, kept, is_wrong.ravel()[cells[is_kept]], 1 / chance[is_kept])


def _by_cell(said: Testimony, shape: tuple[int, ...]) -> np.ndarray:
    parts = [np.broadcast_to(np.atleast_3d(part), (len(part), *shape)) for part in said.measures]
    return np.concatenate(parts).reshape(-1, shape[0] * shape[1])


def train_judges(lessons: Sequence[Lesson], n_jobs: int = -1) -> dict[str, Network]:
    is_wrong = np.concatenate([lesson.is_wrong for lesson in lessons])
    # A table with many errors has more say than one with few, but not in proportion.
    weight = np.concatenate([e.stands_for / np.sqrt(e.is_wrong.sum() + 5) for e in lessons])
    weight *= np.where(is_wrong, 1, SOUND_WEIGHT)
    evidence = {w: np.vstack([lesson.evidence[w] for lesson in lessons]) for w in WITNESSES}
    jobs = (
        delayed(_train)([evidence[witness] for witness in witnesses], is_wrong, weight)
        for witnesses in JUDGES.values()
    )
    return dict(zip(JUDGES, Parallel(n_jobs)(jobs), strict=True))


def _train(evidence: list[np.ndarray], is_wrong: np.ndarray, weight: np.ndarray) -> Network:
    network = train_network(np.hstack(evidence, dtype="f4"), is_wrong, weight, HIDDEN, EPOCHS)
    network.last[:, -1] += np.log(SOUND_WEIGHT)
    return network
