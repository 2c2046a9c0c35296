"""Share work between threads without letting their number change a result."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import TypeVar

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
    """Map in order, on as many threads as `NUMBA_NUM_THREADS` allows."""
    workers = min(len(items), MOST_THREADS, config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    if workers < 2 or not worthwhile:
        return [function(item) for item in items]
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(function, items))


_controller = cache(ThreadpoolController)
_lock = Lock()
_limit = ExitStack()
_users = 0


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS on one thread: its own threads slow small products and change their rounding."""
    global _users
    with _lock:  # The limit is process-wide, so the last of several callers lifts it.
        if not _users:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
