"""Read a corpus folder: labelled `KIND/NAME.npz` files, and mixed tables in `raw/NAME.csv.gz`."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from outselect_py.research.planting import MOST_ROWS, derive_error_tasks
from outselect_py.research.tasks import Task, derive_tasks
from outselect_py.tables import read_cells, read_table

NATIVE_ROWS = 20_000
CLEAN_ROWS = 6_000
TASKS_PER_TABLE = 2
NUMERIC_TABLES_PER_ERROR_TASK = 4
MOST_ERROR_COLUMNS = 40


def is_corpus(folder: Path) -> bool:
    return (folder / "manifest.csv").is_file()


def listed(corpus: Path, kind: str) -> pd.DataFrame:
    """A folder's tables, with `name` and `family`. It may have an index of its own."""
    if not is_corpus(corpus):
        raise FileNotFoundError(
            f"{corpus} has no manifest.csv. A corpus folder needs one, with the columns kind "
            "(anomaly or classification), name and family, beside the files KIND/NAME.npz."
        )
    if (index := corpus / kind / "index.csv").is_file():
        return pd.read_csv(index)
    return pd.read_csv(corpus / "manifest.csv").query("kind == @kind")


def corpus_tables(corpus: Path, kind: str) -> Iterator[tuple[str, str, np.ndarray, np.ndarray]]:
    """The name, family, X and y of each table in a folder of labelled ones, at full size."""
    for name, family in listed(corpus, kind)[["name", "family"]].to_numpy():
        with np.load(corpus / kind / f"{name}.npz") as stored:
            yield f"{kind}/{name}", family, stored["X"].astype(np.float64), stored["y"]


def native_tasks(corpus: Path, kind: str = "anomaly") -> Iterator[Task]:
    """Tables with their publishers' outliers, shuffled as rows are often sorted by label."""
    for name, family, X, y in corpus_tables(corpus, kind):
        rows = np.random.default_rng(0).permutation(len(X))[:NATIVE_ROWS]
        yield Task(name, family, X[rows], y[rows] == 1)


def history_tasks(corpus: Path, kind: str, most_rows: int | None = None) -> Iterator[Task]:
    """Tables with their publishers' outliers, and their publishers' training rows if they say."""
    for name, family, X, y in corpus_tables(corpus, kind):
        rows = np.random.default_rng(0).permutation(len(X))[:most_rows]
        with np.load(corpus / f"{name}.npz") as stored:
            is_history = stored["train"].astype(bool)[rows] if "train" in stored else None
        yield Task(name, family, X[rows], y[rows] == 1, is_history=is_history)


def error_sources(corpus: Path) -> Iterator[tuple[str, str, Any]]:
    """The name, family and cells of each table to plant errors in, the mixed ones first."""
    mixed = listed(corpus, "raw")
    for name, family in mixed[["name", "family"]].to_numpy():
        yield f"raw/{name}", family, read_table(corpus / "raw" / f"{name}.csv.gz")
    # A numeric copy of a mixed table has another family, and would leak across folds.
    manifest = pd.read_csv(corpus / "manifest.csv").reindex(columns=["family", "origin"])
    source = manifest["origin"].astype(str).str.extract(r"csv/([^/]+)/(.+)\.csv")
    copies = set(manifest.loc[(source[0] + "-" + source[1]).isin(mixed["name"]), "family"])
    for kind in ("oddbench", "anomaly", "classification"):
        for name, family, X, _ in corpus_tables(corpus, kind):
            rng = np.random.default_rng(0)
            rows, columns = rng.permutation(len(X)), rng.permutation(X.shape[1])
            if family not in copies:
                yield name, family, X[np.ix_(rows[:MOST_ROWS], columns[:MOST_ERROR_COLUMNS])]


def planted_tasks(corpus: Path) -> Iterator[Task]:
    """The mixed tables with the cells of `raw/planted.csv` overwritten. Never trained on."""
    families = listed(corpus, "raw").set_index("name")["family"]
    for name, cells in read_cells(corpus / "raw" / "planted.csv").groupby("name"):
        X, rows = read_cells(corpus / "raw" / f"{name}.csv.gz"), cells["row"].astype(int)
        for row, column, value in zip(rows, cells["column"], cells["value"], strict=True):
            X.at[row, column] = value
        yield Task(f"raw/{name}", families[name], X, X.index.isin(rows), "errors")


def corpus_tasks(corpus: Path, clean: bool = False) -> Iterator[Task]:
    """Every task of the corpus, one table at a time. Clean ones cost more, so fewer are derived."""
    for kind in ("anomaly", "oddbench"):
        yield from history_tasks(corpus, kind, CLEAN_ROWS) if clean else native_tasks(corpus, kind)
    count = 1 if clean else TASKS_PER_TABLE
    for name, family, X, classes in corpus_tables(corpus, "classification"):
        yield from derive_tasks(X, classes, name=name, family=family, count=count)
    sources = error_sources(corpus)
    for name, family, X in islice(sources, len(listed(corpus, "raw"))):
        yield from derive_error_tasks(X, name=name, family=family, count=count)
    for name, family, X in () if clean else islice(sources, 0, None, NUMERIC_TABLES_PER_ERROR_TASK):
        yield from derive_error_tasks(X, name=name, family=family, count=1)
