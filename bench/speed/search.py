"""python -m bench.speed.search"""

import tempfile
import time
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer
from sklearn.pipeline import make_pipeline

from bench.cli.command import make_console, run_command
from bench.record.folder import best_first
from bench.speed.studies import explore
from bench.study.splits import MAIN
from wtban.data.phantoms import phantoms
from wtban.registry import chain_of

VARIANTS: dict[str, dict[str, Any]] = {
    "tpe, pruned": {"prune": True},
    "tpe": {"prune": False},
    "random": {"prune": False, "sampler": "random"},
}
FRESH_PER_CLASS, FRESH_SEED, REFITS = 1000, 10_000, 3


def main(
    seeds: Annotated[int, typer.Option(metavar="N", min=1)] = 5,
    trials: Annotated[int, typer.Option(metavar="N", min=3)] = 200,
) -> None:
    """Compare ways to search on the phantoms: the compute that each spends, and how its winner
    scores on a large fresh set."""
    console, rows = make_console(), []
    for seed in range(seeds):
        for name, options in VARIANTS.items():
            rows.append({"search": name, "seed": seed} | _measure(seed, trials, options))
            console.print(", ".join(f"{key} {value}" for key, value in rows[-1].items()))
    table = pd.DataFrame(rows).drop(columns="seed").groupby("search", sort=False)
    console.print(table.agg(["mean", "sem"]).round(2).to_string())


def _measure(seed: int, trials: int, options: dict[str, Any]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        started = time.perf_counter()
        results = explore(Path(name), trials=trials, seed=seed, **options)
        wall, record = time.perf_counter() - started, results.record
        test_rows = record.arrays.test[MAIN]
    winner, side = best_first(record.trials())[0], record.study.space.image_size
    data = phantoms(seed=seed).load(side)
    fresh = phantoms(per_class=FRESH_PER_CLASS, seed=FRESH_SEED).load(side)
    images, labels = (np.delete(part, test_rows, axis=0) for part in (data.images, data.labels))
    params, scores = winner.job.params, []
    for refit in range(REFITS):
        pipeline = make_pipeline(*(step.build(params, refit) for step in chain_of(params)))
        scores.append(pipeline.fit(images, labels).score(fresh.images, fresh.labels))
    cpu = results.tables["timing"][["select_cpu_s", "train_cpu_s"]].to_numpy().sum()
    return {
        "cpu_s": round(cpu, 1),
        "wall_s": round(wall, 1),
        "fresh_score": round(100 * float(np.mean(scores)), 2),
    }


if __name__ == "__main__":
    run_command(main)
