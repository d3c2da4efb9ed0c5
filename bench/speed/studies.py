"""Whole studies. Those that are measured run the same random trials, each with a cold cache."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import psutil

from bench import run_study
from bench.search.arm import random_params
from search_spaces import load_space

SAMPLE_EVERY_S = 2
# Each runs in a new folder beside the images and the trials.
WAYS = {
    "study, command": ["-mbench.run", "--data=../images", "--replay=../trials.csv", "--out=study"],
    "study, Python": [
        "-c",
        "import bench; bench.run_study(data='../images', replay='../trials.csv', out='study')",
    ],
}


@dataclass
class Measured:
    seconds: float
    peak_gb: float
    mean_score: float
    study: Path


def write_trials(scratch: Path, count: int, seed: int) -> None:
    space = load_space("selectors")
    arms = list(space.arms)
    params = [random_params(space, arms[n % len(arms)], seed + n) for n in range(count)]
    params = [each | {"ga_operators": "plain"} for each in params]  # as the stock GA is
    pd.DataFrame(params, dtype=object).to_csv(scratch / "trials.csv", index=False)
    (scratch / "trials.json").write_text(json.dumps(params))


def measure(scratch: Path, *arguments: str | Path) -> Measured:
    """Run Python with these arguments, which write study/trials.csv."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    settings = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
    peak, started = 0, time.perf_counter()
    with (folder / "log.txt").open("w") as log:
        command = [sys.executable, *arguments]
        process = subprocess.Popen(command, cwd=folder, env=settings, stdout=log, stderr=log)
        while process.poll() is None:
            peak = max(peak, _memory(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(SAMPLE_EVERY_S)
    if process.returncode:
        raise ChildProcessError((folder / "log.txt").read_text()[-2000:])
    seconds, trials = time.perf_counter() - started, pd.read_csv(folder / "study/trials.csv")
    return Measured(seconds, peak / 1e9, trials["val_balanced_accuracy"].mean(), folder / "study")


def explore(folder: Path, **options: Any) -> Any:
    """A search in this process, which prints nothing and writes only to `folder`."""
    uri = f"sqlite:///{folder}/mlflow.db"
    return run_study(out=folder / "study", tracking_uri=uri, test=False, quiet=True, **options)


def _memory(pid: int) -> int:
    """Over a process and its descendants, with shared pages counted once where the system can."""
    total = 0
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                info = process.memory_full_info()
                total += getattr(info, "pss", info.rss)
    return total
