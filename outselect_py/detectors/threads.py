"""Use every core without letting the number of cores change a result."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _native_pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def single_threaded() -> Iterator[None]:
    """Keep BLAS and OpenMP to one thread: how they split a sum changes its rounding."""
    with _native_pools().limit(limits=1):
        yield


@contextmanager
def quietly() -> Iterator[None]:
    """Hide pyod's warnings, which concern settings that the user did not choose."""
    with warnings.catch_warnings(action="ignore"), single_threaded():
        yield


def thread_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Map over threads. joblib and Dask set OMP_NUM_THREADS in their workers, which caps them."""
    cap = os.environ.get("OMP_NUM_THREADS", "")
    n_threads = min(len(items), int(cap) if cap.isdigit() else len(items))
    if n_threads <= 1:
        return [function(item) for item in items]
    # OpenMP's limit holds for the thread that sets it.
    openmp = _native_pools().select(user_api="openmp")
    n_threads = min(n_threads, cpu_count())
    with ThreadPoolExecutor(n_threads, initializer=lambda: openmp.limit(limits=1)) as pool:
        return list(pool.map(function, items))
