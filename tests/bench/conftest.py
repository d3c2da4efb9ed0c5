import random
import shutil
from copy import copy
from types import SimpleNamespace

import pytest
import yaml

from bench.driver.running import open_record
from bench.execution.executor import Executor
from bench.search.schedule import Schedule
from bench.study.description import describe_study
from bench.study.options import read_options
from bench.study.splitting import make_splits
from search_spaces import Space
from search_spaces.variants import for_table
from wtban.training.patients import patient_keys

SMALL_SPACE = """
trials: 12
image_size: 32
refit_seeds: 2
size_controls: {arm: ga, equal_k: [16]}
parameters:
  {extractor: wavelet, wavelet: haar, level: {low: 1, high: 2}, scaler: standard,
   model: [dense, cnn], dense1: [16, 32], dense2: 16, dropout: {low: 0, high: 0.3},
   learning_rate: {low: 1.0e-3, high: 1.0e-2, log: true}, batch_size: 32, epochs: 4}
arms:
  bonferroni: {selector: bonferroni, alpha: {low: 0.01, high: 1, log: true}}
  top_k: {selector: top_k, k: {low: 8, high: 200, log: true}}
  ga: {selector: ga, k: {low: 8, high: 64}, ga_population: 4, ga_generations: 2,
       ga_crossover: 0.7, ga_mutation: 0.3}
"""
AWKWARD_CLASSES = ["<b>x", "=1+1", "$a_b$ é"]


@pytest.fixture
def space():
    """The small space as a dict, to be changed at will."""
    return yaml.safe_load(SMALL_SPACE)


@pytest.fixture
def simulate(space):
    """Run a study's real schedule and jobs in this process, without Ray.

    Up to `workers` jobs are under way at once, and they end in a random order. Unless
    `by_default`, small data gets holdouts, which are quicker than folds.
    """

    def run(
        folder,
        data,
        /,
        workers=1,
        stop_after=None,
        worker_seconds=None,
        share=True,
        by_default=False,
        **options,
    ):
        if not (
            by_default or {"outer_folds", "hold_out"} & set(options) or space.get("outer_folds")
        ):
            options = {"test_size": 0.2 if data.splits is None else None} | options
        if not (by_default or "train_sizes" in options or space.get("train_sizes")):
            options = {"folds": 1} | options
        options, checked, data = read_options(options), Space.model_validate(space), copy(data)
        checked = for_table(checked, len(data.columns)) if data.columns else checked
        study = describe_study(
            options, checked, data, splits := make_splits(data, options, checked)
        )
        record, splits = open_record(folder, study, options, data, splits)
        ran, cache, running, rng = [], {}, [], random.Random(workers)
        trials = options.trials or checked.trials
        schedule = Schedule(record, trials, worker_seconds, options.test, ran.append)
        executor = Executor(record.study, splits, data, patient_keys(data.patients))

        def shared(key, compute, wait=True):
            if key not in cache or not share:
                cache[key] = compute()
            return cache[key]

        while not schedule.finished and len(ran) != stop_after:
            while len(running) < workers and (job := schedule.next_job()):
                running.append(schedule.progress_of(job))
            schedule.finish(*executor.run(running.pop(rng.randrange(len(running))), shared))
        record.ran, record.computed = ran, len(cache)
        return record

    return run


@pytest.fixture(scope="session")
def finished(tmp_path_factory, write_images, command):
    """One whole study through the command, on real Ray, MLflow and Keras."""
    root = tmp_path_factory.mktemp("a study")
    write_images(root / "images", per_class=40, names=AWKWARD_CLASSES)
    (root / "small.yaml").write_text(SMALL_SPACE)
    arguments = ["--data", "images", "--space", "small.yaml", "--lag", "2", "--prune"]
    arguments += ["--test-size", "0.2", "--folds", "1"]
    strace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=bind,connect,sendto", "-o", "net.log"]
    prefix = strace if shutil.which("strace") else []
    result = command("bench.run", *arguments, "--workers", 2, cwd=root, prefix=prefix)
    assert result.returncode == 0, result.stderr
    [folder] = (root / "studies").iterdir()
    return SimpleNamespace(root=root, folder=folder, arguments=arguments, result=result)
