"""Whole studies, each in a new process with a cold cache."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import psutil

from bench.search.arm import random_params
from search_spaces import load_space

SAMPLE_EVERY_S = 2
FROM_PYTHON = (
    "import bench, sys; bench.run_study(data=sys.argv[1], replay=sys.argv[2], out='study')"
)


@dataclass
class Measured:
    seconds: float
    peak_gb: float
    mean_score: float = float("nan")


class Studies:
    """The same random trials of the default space, for each way to run them."""

    def __init__(self, data: Path, scratch: Path, trials: int, seed: int) -> None:
        self._data, self._scratch = data, scratch
        space = load_space("selectors")
        arms = list(space.arms)
        params = [random_params(space, arms[n % len(arms)], seed + n) for n in range(trials)]
        self._csv, self._json = scratch / "trials.csv", scratch / "trials.json"
        self._splits = scratch / "splits.csv"
        pd.DataFrame(params, dtype=object).to_csv(self._csv, index=False)
        self._json.write_text(json.dumps(params))

    def command(self) -> Measured:
        return self._ours(
            "-m", "bench.run", "--data", self._data, "--replay", self._csv, "--out", "study"
        )

    def python(self) -> Measured:
        return self._ours("-c", FROM_PYTHON, self._data, self._csv)

    def stock(self) -> Measured:
        """On the split of the last study of ours."""
        arguments = "-m", "bench.speed.stock_study", self._data, self._json, self._splits
        measured, folder = self._measure(*arguments)
        measured.mean_score = float((folder / "out.txt").read_text().split()[-1])
        return measured

    def _ours(self, *arguments: str | Path) -> Measured:
        measured, folder = self._measure(*arguments)
        (folder / "study/splits.csv").replace(self._splits)
        measured.mean_score = pd.read_csv(folder / "study/trials.csv")[
            "val_balanced_accuracy"
        ].mean()
        return measured

    def _measure(self, *arguments: str | Path) -> tuple[Measured, Path]:
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        settings = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
        peak, started = 0, time.perf_counter()
        with (folder / "out.txt").open("w") as out, (folder / "err.txt").open("w") as err:
            command = [sys.executable, *arguments]
            process = subprocess.Popen(command, cwd=folder, env=settings, stdout=out, stderr=err)
            while process.poll() is None:
                peak = max(peak, _memory(process.pid))
                with suppress(subprocess.TimeoutExpired):
                    process.wait(SAMPLE_EVERY_S)
        if process.returncode:
            raise ChildProcessError((folder / "err.txt").read_text()[-2000:])
        return Measured(time.perf_counter() - started, peak / 1e9), folder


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
