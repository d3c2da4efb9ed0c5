"""What a study needs of the machines that it runs on."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from bench.cluster.memory import Footprint


@dataclass(frozen=True)
class Allotment:
    workers: int  # at the start
    cache: float  # bytes of shared work to keep
    gpu_share: float
    resources: dict[str, float]  # that each trial asks Ray for
    backbones: dict[str, Path] = field(default_factory=dict)  # files that nodes may lack


class Pool(Protocol):
    """This machine, or a cluster."""

    gpus: int  # that trials may use
    notices: list[str]
    home: str | None = None  # for workers, if Ray does not give them their own
    shares_files: bool = False  # with the driver

    def cpus(self) -> int: ...

    def allot(
        self, footprint: Footprint, workers: int | None, cache_gb: float, gpu_share: float
    ) -> Allotment:
        """Call this before the methods below."""

    def running(self) -> AbstractContextManager[None]:
        return nullcontext()

    def slots(self, thorough: bool) -> int: ...
