"""The one place that decides how kernels are compiled."""

import sys
import zlib
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and cache the result where a folder is writable."""
    # The name picks the cache's file. numba would otherwise open one that an earlier release left,
    # fail on a type that has since been renamed, and overlook edits to the steps of other files.
    function.__qualname__ += f"_{_fingerprint(function.__module__):08x}"
    try:
        return cast(Function, njit(cache=True, nogil=True, error_model="numpy")(function))
    except RuntimeError:  # numba found nowhere to write its cache
        return cast(Function, njit(nogil=True, error_model="numpy")(function))


def subroutine(function: Function, *, fused: bool = False) -> Function:
    """Compile a step that only kernels call, and that creates no array.

    It gets no Python entry point, which saves compile time, and counts no references, which
    would cost two atomic operations per array per call. With `fused`, a product and a sum may be
    rounded as one, so the last bit depends on the processor.
    """
    options: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    options["fastmath"] = {"contract"} if fused else False
    return cast(Function, njit(error_model="numpy", **options)(function))


@cache
def _fingerprint(name: str) -> int:
    """Of a module's source, and of that of the modules here which it takes names from."""
    homes = {str(getattr(value, "__module__", "")) for value in vars(sys.modules[name]).values()}
    used = sorted(home for home in homes if home.startswith("odm.") and home != name)
    modules: list[Any] = [sys.modules[home] for home in (name, *used)]
    return zlib.crc32(b"".join(module.__loader__.get_data(module.__file__) for module in modules))
