"""A helper process, so that a detector which crashes or hangs takes nothing else with it.

It is a plain subprocess because Dask's workers may not start `multiprocessing` children.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import IO, Any

import cloudpickle

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)


class WorkerLostError(RuntimeError):
    """The process died, or was stopped at its time limit."""


class Worker:
    """Runs generators, and hands their values back one at a time."""

    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **_ONE_THREAD, "PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for the parent to handle
        )
        assert self.process.stdin and self.process.stdout
        self.requests, self.replies = self.process.stdin, self.process.stdout

    def start(self, generator: Callable[..., Iterator[Any]], *args: Any) -> None:
        request = cloudpickle.dumps((generator, args))
        with suppress(BrokenPipeError):  # `next_value` reports a dead process
            _send((sys.path, request), self.requests)  # the path may have grown since the start

    def next_value(self, time_limit: float | None = None) -> Any:
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            self.process.kill()

        timer = threading.Timer(time_limit or threading.TIMEOUT_MAX, expire)
        timer.daemon = True
        timer.start()
        try:
            return pickle.load(self.replies)
        except (EOFError, pickle.UnpicklingError):
            status = self.process.wait()
            cause = f"ran past {time_limit} s" if expired.is_set() else f"crashed (status {status})"
            raise WorkerLostError(cause) from None
        finally:
            timer.cancel()

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()


_idle: SimpleQueue[Worker] = SimpleQueue()


class Crew:
    """The workers that one run has borrowed, so that an interrupted run can stop them."""

    def __init__(self) -> None:
        self._busy: set[Worker] = set()
        self._is_dismissed = False
        self._lock = threading.Lock()

    @contextmanager
    def borrow(self) -> Iterator[Worker]:
        """Lend an idle worker or a new one. Workers are kept, as their imports take seconds."""
        with self._lock:
            if self._is_dismissed:
                raise CancelledError
            try:
                worker = _idle.get_nowait()
            except Empty:
                worker = Worker()
            self._busy.add(worker)
        is_sound = False
        try:
            yield worker
            is_sound = True
        finally:
            with self._lock:
                self._busy.remove(worker)
            if is_sound and not self._is_dismissed:
                _idle.put(worker)
            else:
                worker.close()

    def dismiss(self) -> None:
        with self._lock:
            self._is_dismissed = True
            for worker in self._busy:
                worker.process.kill()


@atexit.register
def _close_idle_workers() -> None:
    while not _idle.empty():
        _idle.get().close()


def _send(value: Any, stream: IO[bytes]) -> None:
    pickle.dump(value, stream)
    stream.flush()


def serve() -> None:
    """The helper process's own loop."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a detector prints must not land among the replies
    requests: SimpleQueue[tuple[list[str], bytes]] = SimpleQueue()

    def listen() -> None:
        with suppress(EOFError, pickle.UnpicklingError), os.fdopen(os.dup(0), "rb") as stream:
            while True:
                requests.put(pickle.load(stream))
        os._exit(0)  # the parent is gone, so stop even in the middle of a fit

    threading.Thread(target=listen, daemon=True).start()
    while True:
        sys.path[:], request = requests.get()
        generator, args = pickle.loads(request)
        for value in generator(*args):
            _send(value, replies)
