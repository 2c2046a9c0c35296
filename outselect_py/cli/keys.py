"""Read one key at a time."""

import os
import select
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def key_reader() -> Iterator[Callable[[], str]]:
    """A function that waits for a key, and gives "" when there are no more."""
    if not sys.stdin.isatty():
        yield lambda: sys.stdin.read(1)
    elif sys.platform == "win32":
        import msvcrt

        yield msvcrt.getwch
    else:
        import termios
        import tty

        terminal = sys.stdin.fileno()
        before = termios.tcgetattr(terminal)
        try:
            tty.setcbreak(terminal)
            yield lambda: _read(terminal)
        finally:
            termios.tcsetattr(terminal, termios.TCSAFLUSH, before)


def _read(terminal: int) -> str:
    key = os.read(terminal, 1)
    # An arrow or function key is an escape and more bytes, which may spell an answer.
    while key[:1] == b"\x1b" and len(key) < 3 and select.select([terminal], [], [], 0.02)[0]:
        key += os.read(terminal, 1)
    return key.decode(errors="replace")
