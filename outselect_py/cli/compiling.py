"""Say so when a run is slow because numba is compiling."""

import sys
from contextlib import AbstractContextManager

from numba.core import event

_ONCE = "compiling, once after an install. It takes a moment."
_EVERY_RUN = "compiling, as on every run until NUMBA_CACHE_DIR names a writable folder."


class _Announcer(event.Listener):
    announced = False

    def on_start(self, started: event.Event) -> None:
        dispatcher = started.data["dispatcher"]
        module = dispatcher.py_func.__module__
        if not self.announced and module.startswith(("odm.", "outselect_py.")):
            self.announced = True
            notice = _ONCE if dispatcher.stats.cache_path else _EVERY_RUN
            print(f"outselect: {notice}", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


def announce_compiling() -> AbstractContextManager[object]:
    """Loading from numba's cache is no compilation, so later runs stay silent."""
    return event.install_listener("numba:compile", _Announcer())
