"""Fitting a study into the memory at hand, before any image is decoded."""

from dataclasses import dataclass
from pathlib import Path

import joblib
import psutil

from wtban.errors import InputError

GB = 1e9
DRIVER, WORKER = 1.0 * GB, 0.8 * GB  # with Ray's own processes; with TensorFlow
MAX_DEFAULT_WORKERS = 16
CGROUP_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


@dataclass(frozen=True)
class Budget:
    workers: int
    cache: float  # bytes of shared work to keep
    object_store: float


def plan_memory(images: int, side: int, workers: int | None, cache_gb: float) -> Budget:
    """The images are held once, the cache must hold a table, and each worker needs one more."""
    table, available = images * side * side * 4, available_memory()
    fixed, per_worker = DRIVER + 2 * table, WORKER + table
    fitting = int((available - fixed) // per_worker)
    if fitting < (workers or 1):
        if fitting >= 1:
            fix = f"Use --workers {fitting} or fewer."
        else:
            most = max(0, int((available - DRIVER - WORKER) / 3 / table * images))
            fix = f"Use --per-class to keep {most:,} images or fewer, or a smaller image_size."
        raise InputError(
            f"{images:,} images on {workers or 1} worker(s) need about "
            f"{(fixed + (workers or 1) * per_worker) / GB:.1f} GB of memory, and "
            f"{available / GB:.1f} GB is at hand. {fix}"
        )
    workers = workers or min(fitting, joblib.cpu_count(), MAX_DEFAULT_WORKERS)
    cache = min(cache_gb * GB, table + available - fixed - workers * per_worker)
    # Only the pages that are used take memory. Workers may still hold what the cache has dropped.
    return Budget(workers, cache, min(available, 0.1 * GB + cache + (1 + workers) * table))


def available_memory() -> float:
    limits = [file.read_text().strip() for file in map(Path, CGROUP_LIMITS) if file.exists()]
    return min([psutil.virtual_memory().available, *(int(x) for x in limits if x.isdigit())])
