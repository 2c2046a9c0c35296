"""Share work between threads without letting their number change a result."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import copy_context
from functools import cache
from threading import Lock
from typing import Any, Generic, TypeVar

import numpy as np
from numba import config
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 8

BLOCK_CELLS = 1 << 18
"""Large arrays are worked on in blocks of about this many numbers."""


def blocks(length: int, width: int = 1, least: int = 1) -> list[slice]:
    """Cut `length` items of `width` numbers each into blocks of at least `least` items."""
    step = max(least, BLOCK_CELLS // width)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def in_threads(
    function: Callable[[Item], Result], items: Sequence[Item], *, worthwhile: bool = True
) -> list[Result]:
    """Map in order, on as many threads as there are cores to spare."""
    cores = min(MOST_THREADS, _allowed_threads()) if worthwhile and items[1:] else 1
    # One item more than cores would otherwise run alone at the end.
    workers = len(items) if 1 < cores >= len(items) - 1 else cores
    if workers < 2:
        return [function(item) for item in items]
    context = copy_context()  # It holds NumPy's error settings.
    with ThreadPoolExecutor(workers, initializer=_serial_openmp) as pool:
        return list(pool.map(lambda item: context.copy().run(function, item), items))


class lazy(Generic[Result]):
    """`functools.cached_property`, which before Python 3.12 lets one instance compute at a time."""

    def __init__(self, compute: Callable[[Any], Result]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Result:
        if instance is None:
            return self  # type: ignore[return-value]
        return vars(instance).setdefault(self.compute.__name__, self.compute(instance))


def _allowed_threads() -> int:
    """joblib and Dask set these variables in their workers, so nested work keeps to its share."""
    cores = config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    cap = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(cap)) if cap.isdigit() else cores


def _serial_openmp() -> AbstractContextManager[object]:
    """Unlike that of BLAS, this limit holds only for the thread that sets it."""
    return _controller("openmp").limit(limits=1)


@cache
def _controller(api: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=api)


@cache
def keep_freed_memory() -> None:
    """glibc keeps twice the largest block yet freed, so later chunks need no fresh pages."""
    np.empty(31 << 20, np.uint8)


_LIBRARIES = r"(pyod|sklearn|scipy|numpy|outselect_py\.detectors)\b"
_lock = Lock()
_limit = ExitStack()
_users = 0


@contextmanager
def serial_libraries() -> Iterator[None]:
    """Keep BLAS and OpenMP on one thread: theirs slow small products and change rounding.

    Also hide the detectors' warnings, which concern settings that the user did not choose.
    """
    global _users
    with _lock:  # Both are process-wide, so the last of several callers restores them.
        if not _users:
            _limit.enter_context(_controller("blas").limit(limits=1))
            _limit.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", module=_LIBRARIES)
        _users += 1
    try:
        with _serial_openmp():
            yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
