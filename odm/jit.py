"""The one place that decides how kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and cache the result where a folder is writable."""
    try:
        return cast(Function, njit(cache=True, nogil=True, error_model="numpy")(function))
    except RuntimeError:  # numba found nowhere to write its cache
        return cast(Function, njit(nogil=True, error_model="numpy")(function))


def subroutine(function: Function) -> Function:
    """Compile a step that only kernels call, and that creates no array.

    It gets no Python entry point, which saves compile time, and counts no references, which
    would cost two atomic operations per array per call.
    """
    options: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, njit(error_model="numpy", **options)(function))
