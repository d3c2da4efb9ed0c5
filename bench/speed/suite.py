"""Running the benchmarks at each size."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, groupby
from pathlib import Path
from warnings import catch_warnings, filterwarnings

import numpy as np
from PIL import Image
from rich.console import Console
from threadpoolctl import threadpool_limits

from bench.cluster.environment import environment
from bench.cluster.identity import describe_hardware
from bench.speed.components import LARGE, Components
from bench.speed.studies import WAYS, measure, write_trials
from wtban.data.folders import list_class_folders
from wtban.data.phantoms import FINDINGS, phantoms
from wtban.models.backend import ONE_CPU_THREAD

PHANTOM_SIDE = 192
ENOUGH_S, MOST_REPEATS = 3, 5


def run_suite(
    sizes: list[int], data: Path | None, only: str, trials: int, seed: int, console: Console
) -> None:
    console.print(describe_hardware())
    for size in sizes:
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            source = _lay_out(scratch / "images", size, data, seed)
            console.print(f"\n{size:,} {source}", style="bold")
            console.print(f"{'':16}{'stock (s)':>10}{'wtban (s)':>10}{'ratio':>8}")
            studies = _study_rows(scratch, size, only, trials, seed)
            for row in chain(studies, _component_rows(scratch / "images", only)):
                console.print(row)


def _component_rows(folder: Path, only: str) -> Iterator[str]:
    """One thread on each side, as in a trial. Only decoding uses every core, as in a study."""
    with threadpool_limits(1), environment(**ONE_CPU_THREAD), catch_warnings():
        filterwarnings("ignore", module="sklearn")  # about the phantoms' constant pixels
        for name, case in Components(list_class_folders(folder)).cases():
            if only in name:
                yield _row(name, *map(_seconds, case()))


def _study_rows(scratch: Path, size: int, only: str, trials: int, seed: int) -> Iterator[str]:
    write_trials(scratch, trials, seed)
    # At a large size there is no stock time to compare with, and one way in is enough.
    chosen = [name for name in WAYS if only in name][: 1 if size > LARGE else None]
    ours, stock = {name: measure(scratch, *WAYS[name]) for name in chosen}, None
    if ours and size <= LARGE:
        inputs = "../images", "../trials.json", ours[chosen[-1]].study / "splits.csv"
        stock = measure(scratch, "-m", "bench.speed.stock_study", *inputs)
    for name, measured in ours.items():
        against = f" (stock {stock.mean_score:.1%})" if stock else ""
        yield (
            f"{_row(name, stock.seconds if stock else np.nan, measured.seconds)}  {trials} trials, "
            f"mean score {measured.mean_score:.1%}{against}, peak {measured.peak_gb:.1f} GB"
        )


def _row(name: str, stock: float, ours: float) -> str:
    return f"{name:16}{stock:10.3f}{ours:10.3f}{stock / ours:8.1f}".replace("nan", "  -")


def _seconds(work: Callable[[], object]) -> float:
    """The best of a few runs, or the one run if it is long."""
    times: list[float] = []
    while sum(times) < ENOUGH_S and len(times) < MOST_REPEATS:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def _lay_out(folder: Path, size: int, data: Path | None, seed: int) -> str:
    """Fill class folders with `size` images, and say what they are."""
    if data:
        entries = list_class_folders(data).entries
        classes = groupby(entries, lambda entry: entry.label)
        given = [[entry.file for entry in same if entry.file] for _, same in classes]
        if min(map(len, given)) >= (per_class := size // len(given)):
            for label, files in enumerate(given):
                (folder / str(label)).mkdir(parents=True)
                for number, file in enumerate(files[:per_class]):
                    shutil.copyfile(file, folder / str(label) / f"{number}{file.suffix}")
            return f"images of {data.resolve().name}"
    made = phantoms(per_class=size // len(FINDINGS), seed=seed).load(PHANTOM_SIDE)
    for name in made.classes:
        (folder / name).mkdir(parents=True)

    def save(sample: str, image: np.ndarray) -> None:
        picture = Image.fromarray(np.round(255 * image).astype(np.uint8))
        picture.save(folder / f"{sample}.png", compress_level=1)

    with ThreadPoolExecutor() as pool:
        list(pool.map(save, made.samples, made.images))
    return "synthetic phantoms"
