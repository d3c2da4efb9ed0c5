"""Settings that TensorFlow and Keras read once, when they are imported."""

import os

from wtban.caches import cache_folder

ONE_CPU_THREAD = {
    "TF_NUM_INTRAOP_THREADS": "1",
    "TF_NUM_INTEROP_THREADS": "1",
    "CUDA_VISIBLE_DEVICES": "-1",
}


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
