"""Fitting a study into the memory at hand, before any image is decoded."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import joblib
import psutil

from wtban.errors import InputError

GB = 1e9
DRIVER, WORKER = 1.0 * GB, 0.8 * GB  # with Ray's own processes; with TensorFlow
BACKBONE = 1.0 * GB  # for its activations
WEIGHT_COPIES = 6  # pretrained, trained and best weights, gradients, and Adam's two moments
MAX_DEFAULT_WORKERS = 16
CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


@dataclass(frozen=True)
class Footprint:
    samples: int
    width: int  # values in each
    backbone_bytes: int = 0  # of the largest

    @property
    def table(self) -> float:
        return 4 * self.samples * self.width

    @property
    def worker(self) -> float:
        """It needs a table of its own, and another for images that are rebuilt for a backbone."""
        backbone = BACKBONE + WEIGHT_COPIES * self.backbone_bytes + self.table
        return WORKER + self.table + (backbone if self.backbone_bytes else 0)


def plan_memory(
    footprint: Footprint, workers: int | None, cache_gb: float, most: float = math.inf
) -> tuple[int, float, float]:
    """Workers, and the bytes of the cache and of Ray's object store. The images are held once,
    and the cache must hold a table."""
    table, available = footprint.table, available_memory()
    fixed, per_worker = DRIVER + 2 * table, footprint.worker
    fitting = int((available - fixed) // per_worker)
    if fitting < (workers or 1):
        if fitting >= 1:
            fix = f"Use --workers {fitting} or fewer."
        else:
            tables = 4 if footprint.backbone_bytes else 3
            spare = available - fixed - per_worker + tables * table
            count = max(0, int(spare / tables / table * footprint.samples))
            fix = f"Use --per-class to keep {count:,} images or fewer, or a smaller image_size."
        raise InputError(
            f"{footprint.samples:,} images on {workers or 1} worker(s) need about "
            f"{(fixed + (workers or 1) * per_worker) / GB:.1f} GB of memory, and "
            f"{available / GB:.1f} GB is at hand. {fix}"
        )
    workers = workers or int(min(fitting, joblib.cpu_count(), MAX_DEFAULT_WORKERS, most))
    cache = min(cache_gb * GB, table + available - fixed - workers * per_worker)
    # Only the pages that are used take memory. Workers may still hold what the cache has dropped.
    spare = 0.1 * GB + (1 + workers) * (table + footprint.backbone_bytes)
    return workers, cache, min(available, cache + spare)


def available_memory() -> float:
    return min([psutil.virtual_memory().available, *_room_in_cgroups()])


def _room_in_cgroups() -> Iterator[int]:
    """A container's limit is at the root, and a batch job's somewhere above its own group."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []:
        _, controllers, path = line.split(":", 2)
        if controllers not in ("", "memory"):
            continue
        limit, used = (
            ("memory.limit_in_bytes", "total_rss") if controllers else ("memory.max", "anon")
        )
        own = Path(path.lstrip("/"))
        for group in (CGROUPS / controllers / part for part in (own, *own.parents)):
            if (group / limit).exists() and (text := (group / limit).read_text().strip()).isdigit():
                counts = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                yield int(text) - int(counts.get(used, 0))
