"""The numba settings that all kernels share."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL while running."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """A piece of a kernel, pasted into its caller so that the caller's loop still vectorises."""
    return cast(Function, numba.njit(inline="always")(function))
