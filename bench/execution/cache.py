"""How a job asks for work that others may have done."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np

from bench.execution.clock import Clock

BLOCK = 64  # images in one shared piece of a costly extraction


class Cache(Protocol):
    def __call__(self, key: str, compute: Callable[[], Any], wait: bool = True) -> Any:
        """compute()'s value, perhaps from another job. If one is at it, `wait=False` gives None."""


def uncached(key: str, compute: Callable[[], Any], wait: bool = True) -> Any:
    return compute()


def extract_together(
    cache: Cache,
    keys: Sequence[str],
    images: Callable[[int], np.ndarray],
    extract: Callable[[np.ndarray], np.ndarray],
) -> tuple[np.ndarray, Clock]:
    """A table of blocks, and their whole cost. Jobs that need the same blocks split the work."""
    is_warm = False

    def compute(index: int) -> tuple[np.ndarray, Clock]:
        nonlocal is_warm
        block, clock = images(index), Clock()
        if not is_warm:  # keep loading and tracing out of the timings
            extract(block[:1])
            is_warm = True
        with clock.charging("extractor"):
            return extract(block), clock

    calls = [partial(cache, key, partial(compute, index)) for index, key in enumerate(keys)]
    free = [call(wait=False) for call in calls]
    tables, clocks = zip(
        *(found or call() for found, call in zip(free, calls, strict=True)), strict=True
    )
    return np.concatenate(tables), sum(clocks, Clock())
