"""Compiling inner loops with numba."""

import pickle
from collections.abc import Callable
from functools import wraps
from typing import Any

import numba

from wtban.caches import cache_folder


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and keep the machine code in our cache folder. The result is for
    Python to call, and not for other compiled code."""
    config: Any = numba.config
    users_folder = config.CACHE_DIR
    config.CACHE_DIR = users_folder or str(cache_folder("numba"))
    try:
        kernel = numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})(function)
    finally:
        config.CACHE_DIR = users_folder

    @wraps(function)
    def call(*arguments: Any) -> Any:
        try:
            return kernel(*arguments)
        except (EOFError, pickle.UnpicklingError):  # numba's cache entry is damaged
            kernel.recompile()  # which empties it
            return kernel(*arguments)

    return call
