"""Compiling inner loops with numba."""

from collections.abc import Callable
from typing import Any

import numba

from wtban.caches import cache_folder


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and keep the machine code in our cache folder."""
    config: Any = numba.config
    users_folder = config.CACHE_DIR
    config.CACHE_DIR = users_folder or str(cache_folder("numba"))
    try:
        return numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})(function)
    finally:
        config.CACHE_DIR = users_folder
