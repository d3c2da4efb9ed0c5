"""The machines that a study runs on, and the backbones' weights that they need."""

import os
import subprocess
import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from rich.console import Console

from bench.cluster.environment import prepare_ray_for_cluster
from bench.cluster.gpus import default_gpu_share
from bench.cluster.local import Machine
from bench.cluster.memory import Footprint
from bench.cluster.pool import Allotment, Pool
from bench.study.options import Options
from search_spaces import Space
from wtban.backbones.cache import cache_file, is_cached
from wtban.backbones.names import source_of
from wtban.data.sources import Source
from wtban.errors import InputError
from wtban.models.backend import ONE_CPU_THREAD
from wtban.steps import Value

IN_RAY_JOB = "RAY_JOB_CONFIG_JSON_ENV_VAR"


def open_pool(options: Options) -> AbstractContextManager[Pool]:
    address = options.address or ("auto" if IN_RAY_JOB in os.environ else None)
    if options.dry_run or not address:
        return nullcontext(Machine(None if address else options.gpus_per_trial))
    prepare_ray_for_cluster()
    from bench.cluster.remote import joined

    return joined(address, options.gpus_per_trial)


def allot(
    pool: Pool, options: Options, space: Space, source: Source, weights: dict[str, Path]
) -> Allotment:
    largest = max((file.stat().st_size for file in weights.values()), default=0)
    if (gpu_share := options.gpus_per_trial) is None:
        gpu_share = default_gpu_share(space, largest, pool.gpus, options.workers or pool.cpus())
    width = 2 * len(source.columns) if source.columns else space.image_size**2  # in float32s
    footprint = Footprint(len(source), width, largest)
    allotment = pool.allot(footprint, options.workers, options.cache_gb, gpu_share)
    return replace(allotment, backbones={} if pool.shares_files else weights)


@dataclass
class Backbones:
    console: Console
    fetch: bool
    files: dict[str, Path] = field(default_factory=dict)  # in the cache, by name

    def name(self, backbone: Value) -> str:
        """A fetch has a process of its own, which keeps TensorFlow out of the driver."""
        name = source_of(str(backbone)).name()
        if not self.fetch:
            return name
        if not is_cached(name):
            with self.console.status(f"Fetching the weights of {backbone}"):
                command = [sys.executable, "-m", "wtban.backbones", str(backbone)]
                variables = os.environ | ONE_CPU_THREAD
                result = subprocess.run(command, env=variables, capture_output=True, text=True)
            if result.returncode:
                said = result.stdout.splitlines() or result.stderr.splitlines()
                raise InputError(said[-1] if said else f"Converting {backbone} ran out of memory.")
        self.files[name] = cache_file(name)
        return name
