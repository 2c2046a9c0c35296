"""Read a corpus folder: `manifest.csv`, and `KIND/NAME.npz` files that hold `X` and `y`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from outselect_py.research.tasks import Task, derive_tasks, resample_task

NATIVE_ROWS = 20_000
TASKS_PER_CLASSIFICATION_TABLE = 12
RESAMPLES_PER_NATIVE_TABLE = 5


def is_corpus(folder: Path) -> bool:
    return (folder / "manifest.csv").is_file()


def corpus_tables(corpus: Path, kind: str) -> Iterator[tuple[str, str, np.ndarray, np.ndarray]]:
    """The name, family, X and y of each `anomaly` or `classification` table, at full size."""
    if not is_corpus(corpus):
        raise FileNotFoundError(
            f"{corpus} has no manifest.csv. A corpus folder needs one, with the columns kind "
            "(anomaly or classification), name and family, beside the files KIND/NAME.npz."
        )
    manifest = pd.read_csv(corpus / "manifest.csv")
    for name, family in manifest.loc[manifest["kind"] == kind, ["name", "family"]].to_numpy():
        with np.load(corpus / kind / f"{name}.npz") as stored:
            yield f"{kind}/{name}", family, stored["X"].astype(np.float64), stored["y"]


def native_tasks(corpus: Path) -> Iterator[Task]:
    """The anomaly tables, shuffled because their rows are often sorted by label."""
    for name, family, X, y in corpus_tables(corpus, "anomaly"):
        rows = np.random.default_rng(0).permutation(len(X))[:NATIVE_ROWS]
        yield Task(name, family, X[rows], y[rows] == 1)


def corpus_tasks(corpus: Path) -> Iterator[Task]:
    """Every task of the corpus, one table at a time."""
    for task in native_tasks(corpus):
        yield task
        yield from resample_task(task, RESAMPLES_PER_NATIVE_TABLE)
    for name, family, X, classes in corpus_tables(corpus, "classification"):
        yield from derive_tasks(
            X, classes, name=name, family=family, count=TASKS_PER_CLASSIFICATION_TABLE
        )
