"""The tables of a study, from a mapping, files or a folder."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from outselect_py.research.outside import Families, named_families
from outselect_py.research.planting import derive_error_tasks
from outselect_py.research.results import has_result_columns
from outselect_py.research.tasks import Task, derive_tasks, draw_history
from outselect_py.tables import Table, as_table, encode, read_table, split_labels
from outselect_py.tables.frames import drop_columns, find_columns, find_listed_columns

Tables = Mapping[str, Any] | Iterable[Any] | str | PathLike[str]

# In a folder, only these count as tables. A file named directly may end in anything.
SUFFIXES: tuple[str, ...] = (
    ".csv",
    ".tsv",
    ".csv.gz",
    ".parquet",
    ".xlsx",
    ".xls",
    ".ods",
    ".arff",
)
SUFFIXES += (".npy", ".npz", ".mat", ".rds", ".rda", ".rdata")


@dataclass(frozen=True)
class Source:
    """One table, not yet read. `labels` is None, values, or the name of a column."""

    name: str
    data: Any
    labels: Any = None
    family: str = ""
    kind: str = "native"
    ignore: Sequence[str] = ()
    read_options: Mapping[str, Any] = field(default_factory=dict)
    is_history: np.ndarray | None = None

    def fingerprint(self) -> str:
        """Changes with the content, and not with the name or the file's date."""
        content = self.data
        if isinstance(content, Path):
            with content.open("rb") as file:
                content = (content.suffixes, hashlib.file_digest(file, "sha256").hexdigest())
        split = () if self.is_history is None else (self.is_history,)
        return joblib.hash((content, self.labels, self.ignore, self.read_options, *split), "sha1")

    def load(self) -> tuple[Table, np.ndarray | None]:
        X, is_outlier = split_labels(self.read(), self.labels)
        return encode(X, ignore=self.ignore), is_outlier

    def load_split(self, seed: int) -> tuple[Table, Table, np.ndarray]:
        """A history of normal rows, and the other rows with their labels."""
        X, is_outlier = split_labels(as_table(self.read()), self.labels)
        is_history = self.is_history
        if is_history is None:
            is_history = draw_history(require_labels(is_outlier), seed)
        history = encode(X.take(np.flatnonzero(is_history), axis=0), ignore=self.ignore)
        new_rows = history.encoder.read(X.take(np.flatnonzero(~is_history), axis=0))
        return history, new_rows, require_labels(require_labels(is_outlier)[~is_history])

    def derived_tasks(self, count: int, random_state: int) -> Iterator[Task]:
        """Outlier tasks from a table whose label column holds classes."""
        table = self.read()
        classes = table.iloc[:, find_columns(table, self.labels)[0]]
        naming = {"name": self.name, "family": self.family}
        return derive_tasks(
            self._features(table), classes, **naming, count=count, random_state=random_state
        )

    def error_tasks(self, count: int, random_state: int) -> Iterator[Task]:
        """Tasks whose outliers are rows with a cell made wrong."""
        naming = {"name": self.name, "family": self.family}
        return derive_error_tasks(
            self._features(self.read()), **naming, count=count, random_state=random_state
        )

    def _features(self, table: Any) -> Any:
        label = [] if self.labels is None else find_columns(table, self.labels)
        return drop_columns(table, label + find_listed_columns(table, self.ignore))

    def read(self) -> Any:
        if not isinstance(self.data, Path):
            return self.data
        table = read_table(self.data, ignore=self.ignore, **self.read_options)
        if has_result_columns(table):
            raise ValueError("This file holds the results of a study. Move it from the tables.")
        return table


def require_labels(is_outlier: np.ndarray | None) -> np.ndarray:
    if is_outlier is None:
        raise ValueError("The table has no labels. Give (X, y), or name the label column.")
    if is_outlier.all() or not is_outlier.any():
        raise ValueError("All rows have the same label. Performance needs outliers and inliers.")
    return is_outlier


def as_sources(tables: Tables, label: str | None = None, **options: Any) -> list[Source]:
    """Accept a mapping of names to tables, paths or `(X, y)` pairs; or paths, folders and tasks."""
    if isinstance(tables, str | PathLike):
        tables = [tables]
    entries = tables.items() if isinstance(tables, Mapping) else _named(tables)
    sources = [_source(str(name), entry, label, options) for name, entry in entries]
    if not sources:
        raise ValueError(f"There are no tables. A folder needs files that end in {SUFFIXES}.")
    counts = Counter(source.name for source in sources)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise ValueError(f"These tables are given more than once: {repeated}. Give each once.")
    return sources


def with_families(sources: Sequence[Source], given: Families) -> list[Source]:
    """Set each table's family. A misspelt name would let a family leak across folds."""
    names = [source.name for source in sources]
    families = named_families(given, names)
    unknown = sorted(set(families) - set(names))
    unlisted = [name for name in names if name not in families]
    if unknown and unlisted:
        raise ValueError(
            f"The families name {unknown[:5]}, which are not among the tables, and leave out "
            f"{unlisted[:5]}. A file's table is named without its folder and its suffix."
        )
    return [replace(s, family=families.get(s.name, s.family)) for s in sources]


def _source(name: str, entry: Any, label: str | None, options: Mapping[str, Any]) -> Source:
    if isinstance(entry, Source):
        return entry
    if isinstance(entry, Task):
        return Source(
            name, entry.X, entry.is_outlier, entry.family, entry.kind, is_history=entry.is_history
        )
    data, labels = entry if isinstance(entry, tuple) and len(entry) == 2 else (entry, label)
    if isinstance(data, str | PathLike):
        data = Path(data).absolute()
    return Source(name, data, labels, family=name, **options)


def _named(entries: Iterable[Any]) -> list[tuple[str, Any]]:
    named: list[tuple[str, Any]] = []
    paths: list[Path] = []
    for entry in entries:
        if isinstance(entry, Task | Source):
            named.append((entry.name, entry))
        elif not isinstance(entry, str | PathLike):
            raise TypeError("Tables in memory need names. Pass a mapping such as {'name': X}.")
        elif Path(entry).is_dir():
            paths += sorted(path for path in Path(entry).iterdir() if _is_table(path))
        else:
            paths.append(Path(entry))
    stems = Counter(path.stem for path in paths)
    return named + [(path.stem if stems[path.stem] == 1 else str(path), path) for path in paths]


def _is_table(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES) and not path.name.startswith((".", "~$"))
