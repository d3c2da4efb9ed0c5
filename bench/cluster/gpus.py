"""Finding GPUs, and sharing them out. TensorFlow is asked in a process of its own."""

import math
import os
import shutil
import subprocess
import sys

from search_spaces import Space

MOST_PER_CARD = 8  # each worker's CUDA context takes about half a gigabyte
VERY_LARGE = 200e6  # bytes of weights
ASK = "from wtban.models.backend import gpu_names; print(len(gpu_names()))"
FIX = "Install CUDA with wtban's gpu extra (pip install '.[gpu]'), and check the driver."


def installed_gpus() -> int:
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not shutil.which("nvidia-smi"):
        return 0
    listing = subprocess.run(["nvidia-smi", "--list-gpus"], capture_output=True, text=True)
    return sum(line.startswith("GPU") for line in listing.stdout.splitlines())


def usable_gpus() -> int:
    answer = subprocess.run([sys.executable, "-c", ASK], capture_output=True, text=True)
    return 0 if answer.returncode else int(answer.stdout.split()[-1])


def default_gpu_share(space: Space, backbone_bytes: int, gpus: int, workers: int) -> float:
    """Every trial gets the same, since Tune reuses a worker only for equal resources."""
    if not gpus or not (backbone_bytes or space.values("epochs")):
        return 0
    most = MOST_PER_CARD
    if backbone_bytes:  # half as many for a backbone, for fine-tuning it, and for a very large one
        most //= 2 ** (1 + any(space.values("fine_tune")) + (backbone_bytes > VERY_LARGE))
    return math.floor(1e4 / min(most, math.ceil(workers / gpus))) / 1e4  # Ray's precision


def slots_on(gpus: float, share: float) -> float:
    return int(gpus) * int(1 / share + 1e-9) if share else math.inf
