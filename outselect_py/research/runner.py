"""Run steps over many tables: on all cores or a Dask cluster, resumably, and past any failure."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import cache, cached_property, partial
from importlib.metadata import version
from pathlib import Path
from threading import Event
from typing import Any

import joblib
import numpy as np
from tqdm import tqdm

from outselect_py.detectors.sample import Sample, as_seed
from outselect_py.research.sources import Source
from outselect_py.research.store import StepResult, Store
from outselect_py.research.worker import WorkerLostError, in_worker
from outselect_py.tables import Table

Outcome = StepResult | str
"""A result, or why there is none."""


@cache
def versions() -> dict[str, str]:
    """The packages whose versions can change a feature or a score."""
    return {
        name: version(name) for name in ("outselect-py", "pyod", "scikit-learn", "numpy", "scipy")
    }


class OpenTable:
    """A table being worked on. Its steps share the reading, the encoding and the sample."""

    def __init__(self, source: Source, seed: int) -> None:
        self.source, self.seed = source, seed

    @cached_property
    def loaded(self) -> tuple[Table, np.ndarray | None]:
        return self.source.load()

    @cached_property
    def sample(self) -> Sample:
        return Sample(self.loaded[0], self.seed)

    @cached_property
    def split(self) -> tuple[Table, Table, np.ndarray]:
        return self.source.load_split(self.seed)


@dataclass(frozen=True)
class Step:
    """`function(opened, *settings)`, once per table."""

    function: Callable[..., StepResult]
    settings: tuple[Any, ...] = ()
    is_kept: bool = True
    """False if it runs the user's functions, in which a cache could not see an edit."""


@dataclass(frozen=True)
class Runner:
    """Where and how steps run. Results are the same under every choice but the seed."""

    random_state: int = 0
    cache: str | Path | None = None
    """A folder that keeps finished work."""
    n_jobs: int = -1
    client: Any = None
    """A `dask.distributed.Client` to run on, in place of this machine's cores."""
    time_limit: float | None = None
    """Seconds for one step on one table."""
    progress: bool | None = None
    """Show a bar. By default only on a terminal."""

    def __post_init__(self) -> None:
        # Settled here, so that a bad seed is refused once, and results record the one in use.
        object.__setattr__(self, "random_state", as_seed(self.random_state))
        if self.n_jobs == 0:
            raise ValueError("The number of jobs cannot be 0. Give 1 or more, or -1 for all cores.")
        if self.time_limit is not None and not self.time_limit > 0:
            raise ValueError(f"The time limit must be above 0 seconds, not {self.time_limit}.")

    def run(
        self, sources: Sequence[Source], steps: Mapping[str, Step]
    ) -> Iterator[tuple[Source, dict[str, Outcome]]]:
        """Yield each table with the outcome of every step, in the order in which they finish."""
        hidden = None if self.progress is None else not self.progress
        with nullcontext() if self.cache is None else closing(Store(self.cache)) as store:
            finished = self._run(sources, steps, store)
            yield from tqdm(finished, total=len(sources), unit="table", disable=hidden)

    def _run(
        self, sources: Sequence[Source], steps: Mapping[str, Step], store: Store | None
    ) -> Iterator[tuple[Source, dict[str, Outcome]]]:
        step_keys = {
            name: joblib.hash((step, self.random_state, versions()), "sha1")
            for name, step in steps.items()
            if store and step.is_kept
        }
        executor, lanes = self._executor()
        # Starting a process costs more than a lone table usually does.
        isolated = self.time_limit is not None or min(lanes, len(sources)) > 1
        is_stopped = Event()
        shared = None if self.client else is_stopped  # A cluster cancels its own work.
        job = partial(_run_isolated, is_stopped=shared) if isolated else _run_here
        running: dict[Future[dict[str, Outcome]], tuple[Source, str, dict[str, Outcome]]] = {}

        def keep(table_key: str, fresh: dict[str, Outcome]) -> dict[str, Outcome]:
            results = {
                n: r for n, r in fresh.items() if isinstance(r, StepResult) and n in step_keys
            }
            if store:
                store.put({table_key + step_keys[name]: r for name, r in results.items()})
            return fresh

        def collect(leave: int) -> Iterator[tuple[Source, dict[str, Outcome]]]:
            while len(running) > leave:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    source, table_key, stored = running.pop(future)
                    yield source, stored | keep(table_key, future.result())

        try:
            for source in sources:
                try:
                    table_key = source.fingerprint() if store else ""
                except OSError as error:
                    yield source, dict.fromkeys(steps, _describe(error))
                    continue
                stored: dict[str, Outcome] = {
                    name: result
                    for name, key in step_keys.items()
                    if store and (result := store.get(table_key + key))
                }
                missing = {name: step for name, step in steps.items() if name not in stored}
                work = source, missing, self.random_state, self.time_limit
                if not missing:
                    yield source, stored
                elif isolated or self.client:
                    running[executor.submit(job, *work)] = source, table_key, stored
                    yield from collect(leave=2 * lanes - 1)
                else:  # in this thread, which is the one that Ctrl-C reaches
                    yield source, stored | keep(table_key, job(*work))
            yield from collect(leave=0)
        finally:
            for future in running:
                future.cancel()
            is_stopped.set()
            executor.shutdown(wait=False)

    def _executor(self) -> tuple[Executor, int]:
        if self.client is not None:
            lanes = max(1, sum(self.client.nthreads().values()))
            return self.client.get_executor(pure=False), lanes
        lanes = joblib.effective_n_jobs(self.n_jobs)
        return ThreadPoolExecutor(lanes), lanes


def _outcomes(source: Source, steps: Mapping[str, Step], seed: int) -> Iterator[Outcome]:
    opened = OpenTable(source, seed)
    for step in steps.values():
        try:
            yield step.function(opened, *step.settings)
        except Exception as error:  # any detector may fail in any way, and the rest must go on
            yield _describe(error)


def _run_here(
    source: Source, steps: Mapping[str, Step], seed: int, time_limit: float | None
) -> dict[str, Outcome]:
    return dict(zip(steps, _outcomes(source, steps, seed), strict=True))


def _run_isolated(
    source: Source,
    steps: Mapping[str, Step],
    seed: int,
    time_limit: float | None,
    is_stopped: Event | None,
) -> dict[str, Outcome]:
    done: dict[str, Outcome] = {}
    while pending := {name: step for name, step in steps.items() if name not in done}:
        try:
            with in_worker(is_stopped or Event(), _outcomes, source, pending, seed) as next_outcome:
                for name in pending:
                    done[name] = next_outcome(time_limit)
        except WorkerLostError as error:
            done[next(name for name in pending if name not in done)] = str(error)
    return done


def _describe(error: Exception) -> str:
    return str(error) if isinstance(error, ValueError | OSError) else repr(error)
