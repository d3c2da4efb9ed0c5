"""TensorFlow and Keras in a process: the settings that they read on import, cards and noise."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wtban.caches import cache_folder

ONE_THREAD = {"TF_NUM_INTRAOP_THREADS": "1", "TF_NUM_INTEROP_THREADS": "1"}
ONE_CPU_THREAD = ONE_THREAD | {"CUDA_VISIBLE_DEVICES": "-1"}


def configure() -> None:
    """Call before either import. What the user has set stays."""
    os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    os.environ.setdefault("KERAS_HOME", str(cache_folder("keras")))
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # off by default on some CPUs
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")


def use_one_cpu_thread() -> None:
    """Call before TensorFlow's first operation. Sums then come out the same in every process."""
    os.environ.update(ONE_CPU_THREAD)


def gpu_names() -> list[str]:
    """The cards that TensorFlow can use. This imports it."""
    return [card.get("device_name", "GPU") for card in _cards()]


def compute_capability() -> tuple[int, int]:
    return _cards()[0].get("compute_capability", (0, 0))


def _cards() -> list[dict]:
    configure()
    import tensorflow as tf

    cards = tf.config.list_physical_devices("GPU")
    return [tf.config.experimental.get_device_details(card) for card in cards]


@contextmanager
def quiet_stderr() -> Iterator[None]:
    """TensorFlow's C++ side prints banners that no setting turns off."""
    sys.stderr.flush()
    saved = os.dup(2)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
