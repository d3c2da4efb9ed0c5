"""Running one job. This is what a worker does, and it needs no Ray."""

import re
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import sklearn

from bench.chain import Chain, Clock, Cut, Share, Stage
from bench.jobs import Job, Outcome
from bench.outage import Outage
from bench.tasks import Task
from wtban.data.duplicates import sketch
from wtban.data.splits import hold_out
from wtban.saving import SavedModel
from wtban.seeds import derive_seed
from wtban.stats.scores import balanced_accuracy
from wtban.steps import chain_of

RESAMPLE_LEAVES_OUT = 0.5


@dataclass
class Inputs:
    """All that workers know of a study, besides the images. It holds no file names."""

    labels: np.ndarray
    groups: np.ndarray
    classes: list[str]
    tasks: dict[str, Task]
    seed: int


class Executor:
    def __init__(self, inputs: Inputs, images: np.ndarray) -> None:
        self._inputs, self._images = inputs, images
        self._warm: set[str] = set()

    def run(self, job: Job, share: Share) -> tuple[Outcome, dict[str, bytes]]:
        """The outcome and, if the job asks for it, the saved model's files."""
        files: dict[str, bytes] = {}
        started = time.perf_counter()
        try:
            self._warm_up(job)
            started = time.perf_counter()
            # Decoding made every value finite, and checking again would read each table twice.
            with sklearn.config_context(assume_finite=True):
                if job.kind in ("trial", "threshold"):
                    outcome = self._validate(job, share)
                elif job.kind == "resample":
                    outcome = self._resample(job, share)
                else:
                    outcome, files = self._refit(job, share)
        except Outage:
            raise
        except Exception as error:
            outcome = Outcome(job=job, status="failed", reason=_reason(error))
        outcome.spent_s = time.perf_counter() - started
        return outcome, files

    def _warm_up(self, job: Job) -> None:
        """Keep imports and compilation out of the timings."""
        for step in chain_of(job.params):
            if step.name not in self._warm:
                step.build_warm(job.params)
                self._warm.add(step.name)

    def _validate(self, job: Job, share: Share) -> Outcome:
        folds: list[Outcome] = []
        clock = Clock()
        for train, validation in self._inputs.tasks[job.task].folds:
            chain = self._chain(job, train, validation, share, replicate=0)
            stage, truth = chain.transform(), self._inputs.labels[validation]
            if stage.fit.shape[1]:
                floors = [] if folds else job.floors  # the first fold decides
                stage = chain.train(stage, validation=(stage.held, truth), floors=floors)
            fold = _describe(job, stage)
            clock += stage.clock
            if fold.status != "empty":
                fold.val_balanced_accuracy = balanced_accuracy(truth, stage.held.argmax(axis=1))
                fold.probabilities = stage.held.tolist() if job.kind == "threshold" else []
            if fold.status != "ok":
                return fold.model_copy(update=_seconds(clock))
            folds.append(fold)
            del stage  # or two folds' tables would be held at once
        return _pool(folds).model_copy(update=_seconds(clock))

    def _refit(self, job: Job, share: Share) -> tuple[Outcome, dict[str, bytes]]:
        task = self._inputs.tasks[job.task]
        chain = self._chain(job, task.development, task.test, share, job.number)
        stage = chain.transform()
        if not stage.fit.shape[1]:
            return _describe(job, stage), {}
        selected = _selected(stage) if job.kind == "finalist" else []
        stage = chain.train(stage)
        outcome = _describe(job, stage)
        outcome.probabilities, outcome.selected = stage.held.tolist(), selected
        predicted = stage.estimators[-1].predict(stage.fit)
        outcome.train_accuracy = float(np.mean(predicted == self._labels(job, task.development)))
        return outcome, self._save(job, stage, task.development) if job.save else {}

    def _resample(self, job: Job, share: Share) -> Outcome:
        rows = self._inputs.tasks[job.task].development
        labels, groups = self._inputs.labels[rows], self._inputs.groups[rows]
        seed = derive_seed(self._inputs.seed, job.task, "resample", job.number)
        kept, _ = hold_out(labels, groups, RESAMPLE_LEAVES_OUT, seed)
        stage = self._chain(job, rows[kept], rows[:0], _unshared, job.number).transform()
        return _describe(job, stage).model_copy(update={"selected": _selected(stage)})

    def _chain(
        self, job: Job, fit: np.ndarray, held: np.ndarray, share: Share, replicate: int
    ) -> Chain:
        cut = Cut(fit, held, self._labels(job, fit), self._inputs.groups[fit])
        return Chain(job.params, self._images, cut, [self._inputs.seed, job.task, replicate], share)

    def _labels(self, job: Job, rows: np.ndarray) -> np.ndarray:
        labels = self._inputs.labels[rows]
        if not job.shuffle_labels:
            return labels
        seed = derive_seed(self._inputs.seed, job.task, "shuffle", job.number)
        return np.random.default_rng(seed).permutation(labels)

    def _save(self, job: Job, stage: Stage, rows: np.ndarray) -> dict[str, bytes]:
        trained_on = np.array([sketch(self._images[row]) for row in rows])
        size = self._images.shape[1]
        model = SavedModel(job.params, stage.estimators, self._inputs.classes, size, trained_on)
        with tempfile.TemporaryDirectory() as folder:
            model.save(Path(folder))
            return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


def _reason(error: Exception) -> str:
    """Without folders, which may name the user: reasons go into MLflow and the report."""
    text = re.sub(r"(?<![\w.])(?:[A-Z]:)?[/\\](?:[^\s/\\]+[/\\])+", "", str(error).strip()[:2000])
    return f"{type(error).__name__}: {text}"[:500]


def _unshared(key: str, compute: Any) -> Any:
    return compute()


def _fitted(stage: Stage, attribute: str) -> Any:
    """The attribute of whichever step has it."""
    return next((getattr(e, attribute) for e in stage.estimators if hasattr(e, attribute)), None)


def _selected(stage: Stage) -> list[int]:
    support = _fitted(stage, "support_")
    return [] if support is None else np.flatnonzero(support).tolist()


def _seconds(clock: Clock) -> dict[str, Any]:
    return {"wall_s": dict(clock.wall), "cpu_s": dict(clock.cpu)}


def _describe(job: Job, stage: Stage) -> Outcome:
    width, curves = stage.fit.shape[1], _fitted(stage, "history_") or {}
    return Outcome(
        job=job,
        status="empty" if not width else "pruned" if _fitted(stage, "pruned_") else "ok",
        n_features=width,
        ga_evaluations=_fitted(stage, "n_evaluations_"),
        epochs_run=len(curves["loss"]) if curves else None,
        curves=curves,
        **_seconds(stage.clock),
    )


def _pool(folds: list[Outcome]) -> Outcome:
    def values(name: str) -> list[Any]:
        return [value for fold in folds if (value := getattr(fold, name)) is not None]

    return folds[0].model_copy(
        update={
            "n_features": round(np.mean(values("n_features"))),
            "val_balanced_accuracy": round(float(np.mean(values("val_balanced_accuracy"))), 12),
            "ga_evaluations": sum(values("ga_evaluations")) or None,
            "probabilities": [row for rows in values("probabilities") for row in rows],
        }
    )
