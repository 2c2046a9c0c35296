"""loky's processes, so that a detector which crashes or hangs takes nothing else with it.

Each pool has one process, which keeps its table between steps and can be stopped alone.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, wait
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from typing import Any

import cloudpickle

# joblib's copy: the separate package would replace its start method, and leak its resources.
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor, process_executor

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)
_idle: SimpleQueue[ProcessPoolExecutor] = SimpleQueue()
_values: list[Iterator[Any]] = []  # in a worker, its one generator


class WorkerLostError(RuntimeError):
    """The process died, or was stopped at its time limit."""


@contextmanager
def in_worker(
    is_stopped: threading.Event, generator: Callable[..., Iterator[Any]], *args: Any
) -> Iterator[Callable[[float | None], Any]]:
    """Start a generator elsewhere, and give a function of a time limit that gets its next value."""
    try:
        pool = _idle.get_nowait()  # Workers are kept, as their imports take seconds.
    except Empty:
        multiprocessing.current_process().daemon = False  # or Dask's workers could start none
        pool = ProcessPoolExecutor(1, initializer=_settle, env=_ONE_THREAD)

    def call(time_limit: float | None, *work: Any) -> Any:
        future, deadline = pool.submit(*work), time.monotonic() + (time_limit or float("inf"))
        while not is_stopped.is_set() and time.monotonic() < deadline:
            if wait([future], 0.05).done:
                return future.result()
        raise CancelledError if is_stopped.is_set() else WorkerLostError(f"ran past {time_limit} s")

    try:
        call(None, _start, sys.path, cloudpickle.dumps((generator, args)))
        yield lambda time_limit: call(time_limit, _advance)
        call(None, _forget)
    except BaseException as error:
        pool.shutdown(kill_workers=True)
        if isinstance(error, BrokenProcessPool):
            raise WorkerLostError("crashed") from error
        raise
    _idle.put(pool)


def _settle() -> None:
    parent = os.getppid()

    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(0)  # even in the middle of a fit

    # loky would take a loaded table for a leak, and replace the process between two steps.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle.
    threading.Thread(target=follow_parent, daemon=True).start()


def _start(path: list[str], request: bytes) -> None:
    sys.path[:] = path  # It may have grown since the process began.
    generator, args = cloudpickle.loads(request)
    _values[:] = [generator(*args)]


def _advance() -> Any:
    return next(_values[0])


def _forget() -> None:
    _values.clear()
