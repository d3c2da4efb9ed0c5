"""Running one job. This is what a worker does, and it needs no Ray."""

import errno
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import sklearn

from bench.execution import Outage
from bench.execution.cache import Cache, uncached
from bench.execution.chain import Chain, Partition, Stage
from bench.execution.outcomes import describe, feature_names, over_folds, selection
from bench.execution.pilot import extrapolate
from bench.record.entries import OUT_OF_MEMORY, Outcome, Pause, Trial, outcome_of
from bench.study.description import Study
from bench.study.jobs import Job
from bench.study.splits import Splits
from wtban.data.dataset import Dataset, Samples
from wtban.data.splits import hold_out
from wtban.registry import chain_of
from wtban.saving import SavedModel
from wtban.seeds import derive_seed, digest
from wtban.stats.scores import balanced_accuracy
from wtban.steps import Params
from wtban.training.memory import Memory
from wtban.training.patients import found_column

RESAMPLE_LEAVES_OUT = 0.5
PAUSE_AFTER_S = 10  # a trial then hands in its finished folds, so that a crash cannot take them
PILOT_PER_CLASS = 8


class Executor:
    def __init__(self, study: Study, splits: Splits, data: Dataset, patients: np.ndarray) -> None:
        """`patients` are their keys: workers are told no ID and no file name."""
        self._patients = patients
        self._study, self._splits, self._data = study, splits, data
        self._samples, self._seed = Samples(data.images, data.masks), study.protocol.seed
        self._warm: set[str] = set()

    def run(
        self, progress: Pause, cache: Cache, when_warm: Callable[[], None] = lambda: None
    ) -> tuple[Outcome | Pause, dict[str, bytes]]:
        """The outcome and, if the job asks for it, the saved model's files."""
        job, done, files = progress.job, progress.finished, dict[str, bytes]()
        outcome: Outcome | Pause
        started = time.perf_counter()
        try:
            self._warm_up(job)
            when_warm()
            started = time.perf_counter()
            # Decoding made every value finite, and checking again would read each table twice.
            steps = [step for params in job.pipelines for step in chain_of(params)]
            with sklearn.config_context(assume_finite=all(step.is_ours for step in steps)):
                if job.kind in ("trial", "threshold"):
                    outcome = self._validate(job, done, cache)
                elif job.kind == "resample":
                    outcome = self._resample(job, cache)
                elif job.kind == "pilot":
                    outcome = self._pilot(job)
                elif job.alternatives:
                    chosen = job.model_copy(update={"params": self._choose(job, cache)})
                    refit, _ = self._refit(chosen, cache)
                    outcome = refit.model_copy(update={"job": job, "chosen": chosen.params})
                else:
                    outcome, files = self._refit(job, cache)
        except Outage:
            raise
        except Exception as error:
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                raise Outage("A worker's disk is full. Free some space.") from error
            outcome = outcome_of(job, status="failed", reason=_reason(error))
        if isinstance(outcome, Outcome):
            outcome.spent_s = time.perf_counter() - started + sum(fold.spent_s for fold in done)
        return outcome, files

    def _warm_up(self, job: Job) -> None:
        """Keep imports and compilation out of the timings."""
        for params in job.pipelines:
            for step in chain_of(params):
                if step.name not in self._warm:
                    step.build_warm(params)
                    self._warm.add(step.name)

    def _validate(self, job: Job, done: list[Trial], cache: Cache) -> Trial | Pause:
        folds = list(done)
        for train, validation in self._splits[job.task].folds[len(done) :]:
            if sum(fold.spent_s for fold in folds[len(done) :]) > PAUSE_AFTER_S:
                return Pause(job=job, finished=folds)
            started = time.perf_counter()
            prune_below = [] if folds else job.prune_below  # the first fold decides
            folds.append(self._fold(job, train, validation, cache, prune_below))
            folds[-1].spent_s = time.perf_counter() - started
            if folds[-1].status != "ok":
                break
        return over_folds(folds)

    def _fold(
        self,
        job: Job,
        train: np.ndarray,
        validation: np.ndarray,
        cache: Cache,
        prune_below: list[float],
    ) -> Trial:
        chain = self._chain(job, train, validation, cache, replicate=0)
        stage, truth = chain.transform(), self._truth(job, validation)
        if not stage.width:
            return describe(job, stage)
        remember = not self._splits[job.task].task.refits
        stage = chain.train(
            stage, remember, validation=(stage.held, truth), prune_below=prune_below
        )
        score = balanced_accuracy(truth, stage.held.argmax(axis=1))
        return describe(job, stage, val_balanced_accuracy=score, probabilities=stage.held.tolist())

    def _choose(self, job: Job, cache: Cache) -> Params:
        """The job's best pipeline on validation data, found once for all its seeds."""

        def score(params: Params) -> float:
            trial = Job(kind="trial", task=job.task, arm=job.arm, params=params)
            folds = (self._fold(trial, *fold, cache, []) for fold in self._splits[job.task].folds)
            return sum(fold.val_balanced_accuracy or 0 for fold in folds)

        return cache(digest(job.task, job.pipelines), lambda: max(job.pipelines, key=score))

    def _refit(self, job: Job, cache: Cache) -> tuple[Outcome, dict[str, bytes]]:
        """A task that does not refit gets its trial's own model, which saw validation rows only
        to choose an epoch."""
        split = self._splits[job.task]
        fit, validation = (
            (split.development, split.test[:0]) if split.task.refits else split.folds[0]
        )
        chain = self._chain(job, fit, np.concatenate([validation, split.test]), cache, job.number)
        stage = chain.transform()
        if not stage.width:
            return describe(job, stage), {}
        if split.task.refits:
            stage = chain.train(stage)
        else:
            held = stage.held[: len(validation)], self._labels(job, validation)
            stage = chain.train(stage, remember=True, validation=held)
        predicted = stage.estimators[-1].predict(stage.fit)
        more: dict[str, Any] = {
            "train_accuracy": float(np.mean(predicted == self._labels(job, fit)))
        }
        if job.kind == "finalist" and split.task.chooses_winner and not job.number:
            more |= selection(job, stage) | feature_names(job, stage, self._data.columns)
        outcome = describe(job, stage, probabilities=stage.held[len(validation) :].tolist(), **more)
        return outcome, self._save(job, stage, split.development) if job.save else {}

    def _resample(self, job: Job, cache: Cache) -> Outcome:
        rows = self._splits[job.task].development
        labels, groups = self._data.labels[rows], self._data.groups[rows]
        seed = derive_seed(self._seed, job.task, "resample", job.number)
        kept, _ = hold_out(labels, groups, RESAMPLE_LEAVES_OUT, seed)
        stage = self._chain(job, rows[kept], rows[:0], cache, job.number).select()
        return describe(job, stage, **selection(job, stage))

    def _pilot(self, job: Job) -> Outcome:
        split = self._splits[job.task]
        train, n_classes = split.folds[0][0], len(split.task.classes)
        labels = self._truth(job, train)

        def run(count: int, params: Params) -> dict[str, float]:
            some = hold_out(labels, None, count / len(train), 0)[1] if count < len(train) else ...
            rows = np.arange(len(train[some]))
            partition = Partition(rows, rows[::4], labels[some], rows)
            chain = Chain(params, self._samples.only(train[some]), partition, [], uncached)
            stage = chain.transform()
            if stage.width:
                stage = chain.train(stage, validation=(stage.held, partition.labels[::4]))
            return stage.clock.wall

        seconds = extrapolate(run, job.params, PILOT_PER_CLASS * n_classes, len(train))
        return Outcome(job=job, status="ok", wall_s=seconds)

    def _chain(
        self, job: Job, fit: np.ndarray, held: np.ndarray, cache: Cache, replicate: int
    ) -> Chain:
        partition = Partition(fit, held, self._labels(job, fit), self._data.groups[fit])
        params = job.params | ({"epochs": job.epochs} if job.epochs else {})
        return Chain(params, self._samples, partition, [self._seed, job.task, replicate], cache)

    def _truth(self, job: Job, rows: np.ndarray) -> np.ndarray:
        return self._splits[job.task].task.renumber(self._data.labels[rows])

    def _labels(self, job: Job, rows: np.ndarray) -> np.ndarray:
        """Those that the job learns from."""
        if not job.shuffle_labels:
            return self._truth(job, rows)
        seed = derive_seed(self._seed, job.task, "shuffle", job.number)
        return np.random.default_rng(seed).permutation(self._truth(job, rows))

    def _save(self, job: Job, stage: Stage, rows: np.ndarray) -> dict[str, bytes]:
        data, memory = self._data, Memory.of(self._data.images, rows, self._patients)
        side = None if data.columns else data.images.shape[1]
        columns = data.columns, found_column(data) | self._study.protocol.column_options
        model = SavedModel(job.params, stage.estimators, data.classes, side, memory, *columns)
        with tempfile.TemporaryDirectory() as folder:
            model.save(Path(folder))
            return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


def _reason(error: Exception) -> str:
    """Without folders, which may name the user: reasons go into MLflow and the report."""
    text = re.sub(r"(?<![\w.:/])(?:[A-Z]:)?[/\\](?:[^\s/\\]+[/\\])+", "", str(error).strip()[:2000])
    if isinstance(error, MemoryError) or type(error).__name__ == "ResourceExhaustedError":
        return (
            f"{OUT_OF_MEMORY}. Lower --workers or batch_size or, on a GPU, raise --gpus-per-trial"
        )
    return f"{type(error).__name__}: {text}"[:500]
