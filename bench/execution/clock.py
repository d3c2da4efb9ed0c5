"""Charging seconds to the stages of a pipeline."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from wtban.steps import ROLES


@dataclass
class Clock:
    """Seconds by stage, in Counters, whose annotations allow only integers."""

    wall: Any = field(default_factory=Counter)
    cpu: Any = field(default_factory=Counter)

    def __add__(self, other: "Clock") -> "Clock":
        return Clock(self.wall + other.wall, self.cpu + other.cpu)

    def __mul__(self, share: float) -> "Clock":
        return Clock(
            *(Counter({k: v * share for k, v in c.items()}) for c in (self.wall, self.cpu))
        )

    @contextmanager
    def charging(self, role: str) -> Iterator[None]:
        wall, cpu = time.perf_counter(), time.process_time()
        yield
        self.wall[ROLES[role]] += time.perf_counter() - wall
        self.cpu[ROLES[role]] += time.process_time() - cpu
