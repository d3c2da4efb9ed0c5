"""What a machine is, and whether two have the same wtban."""

import hashlib
import platform
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path

import joblib
import psutil

import bench
import wtban

LIBRARIES = "numpy scipy scikit-learn pywavelets deap numba tensorflow keras ray optuna mlflow"


@cache
def identity() -> str:
    """The version, and a hash of the code, since two checkouts may share a version."""
    content = hashlib.sha256()
    for package in bench, wtban:
        for file in sorted(Path(str(package.__file__)).parent.rglob("*.py")):
            content.update(file.read_text(encoding="utf-8").encode())
    return f"{wtban.__version__} ({content.hexdigest()[:8]})"


def describe_versions() -> dict[str, str]:
    ours = {"wtban": wtban.__version__, "python": platform.python_version()}
    return ours | {name: version(name) for name in LIBRARIES.split()}


def describe_hardware() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    cpu = model[1] if model else platform.processor() or platform.machine()
    memory = psutil.virtual_memory().total / 1e9
    return f"{cpu}, {joblib.cpu_count()} cores, {memory:.0f} GB, {platform.system()}"
