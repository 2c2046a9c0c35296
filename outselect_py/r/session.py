"""Start the embedded R and call the functions of bridge.R. Only this module imports rpy2."""

import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

_GET_RPY2 = "Install R first, then run `pip install rpy2`, or `pip install rpy2==3.5.17` for R 4.2."
_GET_R = (
    "Install R (`apt install r-base-core`, `conda install -c conda-forge r-base`, or from the R "
    "Project), then put `R` on the PATH or set R_HOME to the folder that `R RHOME` prints."
)


class RSetupError(ImportError):
    """R, rpy2, an R package or outselect is missing or does not load."""


def call(function: str, *arguments: Any) -> Any:
    """Call a function of bridge.R on lists of strings, on arrays and on tuples of those.

    An array goes column by column, a tuple becomes an R list, and None among strings is NA.
    Text comes back as a list of strings, numbers as a flat array, and an R list as a tuple.
    """
    library = start_r().openrlib
    with library.rlock, _interruptible(library.rlib):  # R runs one call at a time
        return _from_r(_functions()[function](*map(_to_r, arguments)))


def require_packages(packages: Sequence[str]) -> None:
    """Load R packages, or say which are missing and how to get them."""
    problems = dict(zip(packages, call("package_problems", list(packages)), strict=True))
    if absent := [name for name, problem in problems.items() if problem == "absent"]:
        quoted = ", ".join(f'"{name}"' for name in absent)
        conda = " ".join(f"r-{name.lower()}" for name in absent)
        raise RSetupError(
            f"R lacks {'the packages' if len(absent) > 1 else 'the package'} {', '.join(absent)}. "
            f"In R, run `install.packages(c({quoted}))`; "
            f"with conda, `conda install -c conda-forge {conda}`."
        )
    for name, problem in problems.items():
        if problem:
            raise RSetupError(
                f"The R package {name} is installed but does not load: {problem}. "
                "Install what it needs, or install it again for this version of R."
            )


@cache
def start_r() -> Any:
    """rpy2's low-level interface, with R running.

    The high-level one keeps conversion rules per thread, and other code may have changed them.
    """
    try:
        from rpy2 import situation
    except ImportError as error:
        raise RSetupError(
            f"The R bridge needs rpy2, which is not installed. {_GET_RPY2}"
        ) from error

    home = situation.get_r_home()
    if home is None:
        raise RSetupError(f"R was not found. {_GET_R}")
    if not Path(home, "library", "base").is_dir():
        raise RSetupError(f"R was not found in {home}, where R_HOME points. {_GET_R}")
    try:
        with _library_path_kept():
            from rpy2 import rinterface

            rinterface.initr()
    except Exception as error:  # a mismatched rpy2 fails in many ways, some of them cffi's own
        raise RSetupError(
            f"rpy2 cannot start the R in {home}: {error}. Install an rpy2 that suits this R. For "
            "R 4.2, run `pip uninstall rpy2 rpy2-rinterface rpy2-robjects`, then "
            "`pip install rpy2==3.5.17`."
        ) from error
    return rinterface


@contextmanager
def _library_path_kept() -> Iterator[None]:
    """rpy2 puts R's libraries first, so later Python processes could load another libpython."""
    before = os.environ.get("LD_LIBRARY_PATH")
    try:
        yield
    finally:
        os.environ.pop("LD_LIBRARY_PATH", None)
        if before is not None:
            os.environ["LD_LIBRARY_PATH"] = before


@contextmanager
def _interruptible(rlib: Any) -> Iterator[None]:
    """Pass Ctrl-C on to R, and raise it afterwards. rpy2 would lose it inside a C callback."""
    is_default = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not is_default or threading.current_thread() is not threading.main_thread():
        yield
        return
    flag = "UserBreak" if os.name == "nt" else "R_interrupts_pending"
    was_interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal was_interrupted
        was_interrupted = True
        setattr(rlib, flag, 1)

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if was_interrupted:
            setattr(rlib, flag, 0)
            raise KeyboardInterrupt from None


@cache
def _functions() -> dict[str, Any]:
    code = files(__package__).joinpath("bridge.R").read_text(encoding="utf-8")
    functions = start_r().evalr(f"local({{{code}}}, new.env(parent = baseenv()))")
    by_name = dict(zip(functions.names, functions, strict=True))
    # .ci/install-r puts two packages there, and its R_LIBS is gone in the next shell.
    by_name["add_library"](_to_r([str(Path(sys.prefix, "r-packages", "lib", "R", "library"))]))
    return by_name


def _to_r(value: Any) -> Any:
    rinterface = start_r()
    if isinstance(value, tuple):
        return rinterface.ListSexpVector([_to_r(item) for item in value])
    if isinstance(value, list):
        missing = rinterface.NA_Character
        return rinterface.StrSexpVector([missing if text is None else text for text in value])
    return rinterface.FloatSexpVector(np.asarray(value, dtype=np.float64).flatten(order="F"))


def _from_r(value: Any) -> Any:
    types = start_r().RTYPES
    if value.typeof == types.VECSXP:
        return tuple(map(_from_r, value))
    if value.typeof == types.STRSXP:
        return list(value)
    return np.array(value.memoryview(), dtype=np.float64)
