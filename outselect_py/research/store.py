"""Finished results on disk, so that a long run resumes after a kill."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Result:
    """What one step found out about one table: JSON values, and perhaps a score for each row."""

    info: dict[str, Any]
    scores: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))


class Store:
    """Results under keys that cover their data, settings and versions. None keeps nothing."""

    def __init__(self, folder: str | Path | None) -> None:
        self.keeps = folder is not None
        self.path: str | Path = ":memory:"
        if folder is not None:
            Path(folder).mkdir(parents=True, exist_ok=True)
            self.path = Path(folder) / "results-1.sqlite"
        with self._explaining_failure():
            self.database = sqlite3.connect(self.path, timeout=60)
            self.database.execute("PRAGMA journal_mode = WAL")
            self.database.execute(
                "CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, info TEXT, scores BLOB)"
            )

    def get(self, key: str) -> Result | None:
        query = "SELECT info, scores FROM results WHERE key = ?"
        with self._explaining_failure():
            row = self.database.execute(query, (key,)).fetchone()
        return Result(json.loads(row[0]), np.frombuffer(row[1], "<f4")) if row else None

    def put(self, results: Mapping[str, Result]) -> None:
        if not self.keeps:
            return
        rows = [
            (key, json.dumps(result.info), result.scores.astype("<f4").tobytes())
            for key, result in results.items()
        ]
        with self._explaining_failure(), self.database:
            self.database.executemany("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", rows)

    def close(self) -> None:
        self.database.close()

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise OSError(
                f"Cannot use the cache {self.path} ({error}). Free some space, or choose another "
                "cache folder. The results that it holds are kept, and a new run resumes from them."
            ) from error
        except sqlite3.DatabaseError as error:
            raise OSError(
                f"Cannot use {self.path} ({error}). Delete it to start afresh."
            ) from error
