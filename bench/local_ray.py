"""A private Ray on this machine, for the length of one study."""

import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.memory import available_memory
from bench.offline import environment, prepare_ray
from wtban.errors import InputError

MAX_TMPDIR = 26  # bytes; Ray's sockets lie deep inside, and their paths are capped at 107
TUNE_SETTINGS = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",  # the record makes snapshots needless
    "RAY_AIR_NEW_OUTPUT": "0",  # the new output prints a banner at any verbosity
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    # Or Ray refuses a store that is larger than /dev/shm, or over 2 GB on a Mac.
    "RAY_OBJECT_STORE_ALLOW_SLOW_STORAGE": "1",
    "RAY_ENABLE_MAC_LARGE_OBJECT_STORE": "1",
}


@contextmanager
def local_ray(workers: int, store_bytes: float) -> Iterator[Path]:
    """Gives a scratch folder, which is deleted afterwards with Ray's logs."""
    prepare_ray()
    import ray

    if ray.is_initialized():
        raise InputError("Ray is running in this process already. Call ray.shutdown() first.")
    parent = None if len(tempfile.gettempdir().encode()) <= MAX_TMPDIR else "/tmp"
    with (
        tempfile.TemporaryDirectory(prefix="wtban", dir=parent, ignore_cleanup_errors=True) as name,
        environment(**TUNE_SETTINGS),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", module="ray")
        scratch = Path(name)
        # Unless this file is in its HOME, Ray asks cloud metadata services where it is running.
        (scratch / "ray_bootstrap_config.yaml").write_text("{}")
        try:
            with environment(HOME=name, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1"):
                ray.init(
                    address="local",
                    include_dashboard=False,
                    num_cpus=workers,
                    num_gpus=0,
                    object_store_memory=int(store_bytes),
                    _memory=int(available_memory()),  # Ray would count the whole store as used
                    log_to_driver=False,
                    logging_level=logging.CRITICAL,
                    _temp_dir=name,
                )
            logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
            yield scratch
        finally:
            ray.shutdown()
