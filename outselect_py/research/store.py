"""Finished results on disk, so that a long run resumes after a kill."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from diskcache import Cache, Timeout


@dataclass(frozen=True)
class StepResult:
    """What one step found out about one table: JSON values, and perhaps a score for each row."""

    info: dict[str, Any]
    scores: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))


class Store:
    """A diskcache of results, under keys that cover their data, settings and versions."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        with self._explaining_failure():
            self.cache = Cache(self.folder, eviction_policy="none")

    def get(self, key: str) -> StepResult | None:
        with self._explaining_failure():
            info, _, scores = self.cache.get(key, b"").partition(b"\0")
        return StepResult(json.loads(info), np.frombuffer(scores, "<f4")) if info else None

    def put(self, results: Mapping[str, StepResult]) -> None:
        with self._explaining_failure(), self.cache.transact():
            for key, result in results.items():  # as bytes, which are not pickled
                info = json.dumps(result.info).encode()
                self.cache[key] = info + b"\0" + result.scores.astype("<f4").tobytes()

    def close(self) -> None:
        self.cache.close()

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError, Timeout) as error:
            raise OSError(
                f"Cannot use the cache {self.folder} ({error}). Free some space, or choose another "
                "cache folder. The results that it holds are kept, and a new run resumes from them."
            ) from error
        except sqlite3.DatabaseError as error:
            raise OSError(
                f"Cannot use {self.folder} ({error}). Delete it to start afresh."
            ) from error
