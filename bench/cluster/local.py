"""A private Ray on this machine, for the length of one study."""

import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import joblib
import psutil

from bench.cluster import gpus
from bench.cluster.environment import environment, prepare_ray
from bench.cluster.memory import Footprint, available_memory, plan_memory
from bench.cluster.pool import Allotment, Pool
from bench.cluster.starting import init_ray, refuse_a_running_ray
from wtban.errors import InputError

MAX_TMPDIR = 26  # bytes; Ray's sockets lie deep inside, and their paths are capped at 107
# Or Ray refuses a store that is larger than /dev/shm, or over 2 GB on a Mac.
ANY_STORE = {"RAY_OBJECT_STORE_ALLOW_SLOW_STORAGE": "1", "RAY_ENABLE_MAC_LARGE_OBJECT_STORE": "1"}


class Machine(Pool):
    shares_files = True

    def __init__(self, gpu_share: float | None) -> None:
        prepare_ray()
        self.home = str(Path.home())
        installed = 0 if gpu_share == 0 else gpus.installed_gpus()
        self.gpus = installed and gpus.usable_gpus()
        self.notices = []
        if installed and not self.gpus:
            problem = f"TensorFlow cannot use this machine's {installed} GPU(s)"
            if gpu_share:
                raise InputError(f"{problem}. {gpus.FIX}")
            self.notices.append(f"{problem}, so trials run on CPUs. {gpus.FIX}")
        elif gpu_share and not self.gpus:
            raise InputError("This machine has no NVIDIA GPU. Leave out --gpus-per-trial.")

    def cpus(self) -> int:
        return joblib.cpu_count()

    def allot(
        self, footprint: Footprint, workers: int | None, cache_gb: float, gpu_share: float
    ) -> Allotment:
        on_cards = gpus.slots_on(self.gpus, gpu_share)
        if workers and workers > on_cards:
            raise InputError(
                f"{self.gpus} GPU(s) hold {on_cards} trial(s) at {gpu_share:g} each, too few for "
                f"--workers {workers}. Lower that, or --gpus-per-trial."
            )
        self._workers, cache, self._store = plan_memory(footprint, workers, cache_gb, on_cards)
        return Allotment(self._workers, cache, gpu_share, {"cpu": 1, "gpu": gpu_share})

    def running(self) -> AbstractContextManager[None]:
        return local_ray(self._workers, self._store, self.gpus)

    def slots(self, thorough: bool) -> int:
        return self._workers


@contextmanager
def local_ray(workers: int, store_bytes: float, n_gpus: int = 0) -> Iterator[None]:
    prepare_ray()
    import ray

    refuse_a_running_ray()
    parent = None if len(tempfile.gettempdir().encode()) <= MAX_TMPDIR else "/tmp"
    with tempfile.TemporaryDirectory(
        prefix="wtban", dir=parent, ignore_cleanup_errors=True
    ) as name:
        # Unless this file is in its HOME, Ray asks cloud metadata services where it is running.
        (Path(name) / "ray_bootstrap_config.yaml").write_text("{}")
        threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        try:
            with environment(HOME=name, **threads, **ANY_STORE):
                init_ray(
                    "local",
                    include_dashboard=False,
                    num_cpus=workers,
                    num_gpus=n_gpus,
                    object_store_memory=int(store_bytes),
                    _memory=int(available_memory()),  # Ray would count the whole store as used
                    _temp_dir=name,
                )
            yield
        finally:
            family = psutil.Process().children(recursive=True)
            ray.shutdown()
            _kill_stragglers(family, name)


def _kill_stragglers(family: list[psutil.Process], folder: str) -> None:
    """Ray leaves processes behind when it is stopped while it starts, and workers that are busy."""
    for process in family:
        with suppress(psutil.Error):
            command = " ".join(process.cmdline())
            if folder in command or command.startswith("ray::"):
                process.kill()
