"""Running one job. This is what a worker does, and it needs no Ray."""

import errno
import re
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import sklearn

from bench.jobs import Job, Outcome
from bench.tasks import Task
from bench.work.chain import Chain, Cut, Stage
from bench.work.describing import describe, pool, selection, top_features, total_seconds
from bench.work.outage import OUT_OF_MEMORY, Outage
from bench.work.pilot import foresee
from bench.work.sharing import Share, unshared
from wtban.data.dataset import Samples
from wtban.data.splits import hold_out
from wtban.registry import chain_of
from wtban.saving import SavedModel
from wtban.seeds import derive_seed
from wtban.stats.scores import balanced_accuracy
from wtban.steps import Params
from wtban.training.memory import Memory

RESAMPLE_LEAVES_OUT = 0.5
PAUSE_AFTER_S = 10  # a trial then hands in its finished folds, so that a crash cannot take them
PILOT_PER_CLASS = 8


@dataclass
class Inputs:
    """All that workers know of a study, besides the images. It holds no file names."""

    labels: np.ndarray
    groups: np.ndarray
    classes: list[str]
    tasks: dict[str, Task]
    seed: int
    columns: list[str] | None = None  # of a table
    column_options: dict[str, str] = field(default_factory=dict)
    patients: np.ndarray | None = None  # their `patient_keys`


class Executor:
    def __init__(self, inputs: Inputs, samples: Samples) -> None:
        self._inputs, self._samples = inputs, samples
        self._warm: set[str] = set()

    def run(
        self, job: Job, share: Share, when_warm: Callable[[], None] = lambda: None
    ) -> tuple[Outcome, dict[str, bytes]]:
        """The outcome and, if the job asks for it, the saved model's files."""
        files: dict[str, bytes] = {}
        done, job = job.folds, job.model_copy(update={"folds": []})
        started = time.perf_counter()
        try:
            self._warm_up(job)
            when_warm()
            started = time.perf_counter()
            # Decoding made every value finite, and checking again would read each table twice.
            with sklearn.config_context(assume_finite=all(s.is_ours for s in chain_of(job.params))):
                if job.kind in ("trial", "threshold"):
                    outcome = self._validate(job, done, share)
                elif job.kind == "resample":
                    outcome = self._resample(job, share)
                elif job.kind == "pilot":
                    outcome = self._pilot(job)
                else:
                    outcome, files = self._refit(job, share)
        except Outage:
            raise
        except Exception as error:
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                raise Outage("A worker's disk is full. Free some space.") from error
            outcome = Outcome(job=job, status="failed", reason=_reason(error))
        outcome.spent_s = time.perf_counter() - started + sum(fold.spent_s for fold in done)
        return outcome, files

    def _warm_up(self, job: Job) -> None:
        """Keep imports and compilation out of the timings."""
        for step in chain_of(job.params):
            if step.name not in self._warm:
                step.build_warm(job.params)
                self._warm.add(step.name)

    def _validate(self, job: Job, done: list[Outcome], share: Share) -> Outcome:
        folds = list(done)
        for train, validation in self._inputs.tasks[job.task].folds[len(done) :]:
            if sum(fold.spent_s for fold in folds[len(done) :]) > PAUSE_AFTER_S:
                return Outcome(job=job, status="paused", folds=folds[len(done) :])
            started = time.perf_counter()
            floors = [] if folds else job.floors  # the first fold decides
            folds.append(self._fold(job, train, validation, share, floors))
            folds[-1].spent_s = time.perf_counter() - started
            if folds[-1].status != "ok":
                return folds[-1].model_copy(update=total_seconds(folds))
        return pool(folds)

    def _fold(
        self, job: Job, train: np.ndarray, validation: np.ndarray, share: Share, floors: list[float]
    ) -> Outcome:
        chain = self._chain(job, train, validation, share, replicate=0)
        stage, truth = chain.transform(), self._truth(job, validation)
        if not stage.width:
            return describe(job, stage)
        remember = not self._inputs.tasks[job.task].plan.refits
        stage = chain.train(stage, remember, validation=(stage.held, truth), floors=floors)
        fold = describe(job, stage)
        fold.val_balanced_accuracy = balanced_accuracy(truth, stage.held.argmax(axis=1))
        fold.probabilities = stage.held.tolist() if job.kind == "threshold" else []
        return fold

    def _refit(self, job: Job, share: Share) -> tuple[Outcome, dict[str, bytes]]:
        """A task that does not refit gets its trial's own model, which saw validation rows only
        to choose an epoch."""
        task = self._inputs.tasks[job.task]
        fit, validation = (task.development, task.test[:0]) if task.plan.refits else task.folds[0]
        chain = self._chain(job, fit, np.concatenate([validation, task.test]), share, job.number)
        stage = chain.transform()
        if not stage.width:
            return describe(job, stage), {}
        if task.plan.refits:
            stage = chain.train(stage)
        else:
            held = stage.held[: len(validation)], self._labels(job, validation)
            stage = chain.train(stage, remember=True, validation=held)
        outcome = describe(job, stage)
        outcome.probabilities = stage.held[len(validation) :].tolist()
        if job.kind == "finalist" and task.plan.leads:
            outcome = outcome.model_copy(update=selection(job, stage))
            outcome.top_features = top_features(stage, self._inputs.columns)
        predicted = stage.estimators[-1].predict(stage.fit)
        outcome.train_accuracy = float(np.mean(predicted == self._labels(job, fit)))
        return outcome, self._save(job, stage, task.development) if job.save else {}

    def _resample(self, job: Job, share: Share) -> Outcome:
        rows = self._inputs.tasks[job.task].development
        labels, groups = self._inputs.labels[rows], self._inputs.groups[rows]
        seed = derive_seed(self._inputs.seed, job.task, "resample", job.number)
        kept, _ = hold_out(labels, groups, RESAMPLE_LEAVES_OUT, seed)
        stage = self._chain(job, rows[kept], rows[:0], share, job.number).select()
        return describe(job, stage).model_copy(update=selection(job, stage))

    def _pilot(self, job: Job) -> Outcome:
        task = self._inputs.tasks[job.task]
        train, n_classes = task.folds[0][0], len(task.plan.classes)
        labels = self._truth(job, train)

        def run(count: int, params: Params) -> dict[str, float]:
            some = hold_out(labels, None, count / len(train), 0)[1] if count < len(train) else ...
            rows = np.arange(len(train[some]))
            cut = Cut(rows, rows[::4], labels[some], rows)
            chain = Chain(params, self._samples.only(train[some]), cut, [], unshared)
            stage = chain.transform()
            if stage.width:
                stage = chain.train(stage, validation=(stage.held, cut.labels[::4]))
            return stage.clock.wall

        seconds = foresee(run, job.params, PILOT_PER_CLASS * n_classes, len(train))
        return Outcome(job=job, status="ok", wall_s=seconds)

    def _chain(
        self, job: Job, fit: np.ndarray, held: np.ndarray, share: Share, replicate: int
    ) -> Chain:
        cut = Cut(fit, held, self._labels(job, fit), self._inputs.groups[fit])
        params = job.params | ({"epochs": job.epochs} if job.epochs else {})
        return Chain(params, self._samples, cut, [self._inputs.seed, job.task, replicate], share)

    def _truth(self, job: Job, rows: np.ndarray) -> np.ndarray:
        return self._inputs.tasks[job.task].plan.renumber(self._inputs.labels[rows])

    def _labels(self, job: Job, rows: np.ndarray) -> np.ndarray:
        """Those that the job learns from."""
        if not job.shuffle_labels:
            return self._truth(job, rows)
        seed = derive_seed(self._inputs.seed, job.task, "shuffle", job.number)
        return np.random.default_rng(seed).permutation(self._truth(job, rows))

    def _save(self, job: Job, stage: Stage, rows: np.ndarray) -> dict[str, bytes]:
        images = self._samples.images
        memory = Memory.of(images, rows, self._inputs.patients)
        classes, columns = self._inputs.classes, self._inputs.columns
        size = None if columns else images.shape[1]
        model = SavedModel(
            job.params,
            stage.estimators,
            classes,
            size,
            memory,
            columns,
            self._inputs.column_options,
        )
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
