"""Finding GPUs, and sharing them out. TensorFlow is asked in a process of its own."""

import math
import os
import shutil
import subprocess
import sys

from search_spaces import Space

MOST_PER_CARD = 8  # each worker's CUDA context takes about half a gigabyte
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


def default_share(space: Space, gpus: int, workers: int) -> float:
    """Fine-tuning takes a card, a frozen trunk half of one, and small networks what is left."""
    if not gpus or not space.values("epochs") + space.values("backbone"):
        return 0
    if any(space.values("fine_tune")):
        return 1
    most = 2 if space.values("backbone") else MOST_PER_CARD
    return math.floor(1e4 / min(most, math.ceil(workers / gpus))) / 1e4  # Ray's precision


def slots_on(gpus: float, share: float) -> float:
    return int(gpus) * int(1 / share + 1e-9) if share else math.inf
