"""The study folder, which is the truth: what was planned, and every job that has ended."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from pydantic import BaseModel, TypeAdapter, ValidationError

from bench.files import write_durably
from bench.jobs import Job, Outcome
from bench.settings import Protocol
from bench.tasks import TaskPlan
from search_spaces import Space
from wtban.data.audit import Audit
from wtban.errors import InputError
from wtban.saving import saved_params
from wtban.steps import Params

FORMAT = 1
PLAN, ARRAYS, LOG, LOCK = "study.json", "data.npz", "record.jsonl", ".lock"


class Plan(BaseModel):
    """Written once, when the study begins."""

    format: int = FORMAT
    id: str
    protocol: Protocol
    space: Space
    replay: list[Job] | None
    threads_per_trial: int = 1
    classes: list[str]
    tasks: dict[str, TaskPlan]
    scaled_down: list[str] = []  # for want of a GPU
    fingerprint: str
    width: int | None = None  # of a feature table
    has_masks: bool = False
    own_splits: list[str] = []  # that the data came with
    synthetic: bool
    audit: Audit
    versions: dict[str, str]
    hardware: str

    @property
    def arms(self) -> list[str]:
        return list(dict.fromkeys(job.arm for job in self.replay or []) or self.space.arms)

    @property
    def noun(self) -> str:
        return "rows" if self.width else "images"

    @property
    def leads(self) -> dict[str, str]:
        """For each suffix of rows, the task that chooses their winner."""
        return {task.suffix: name for name, task in self.tasks.items() if task.leads}

    def classes_of(self, task: str) -> list[str]:
        return [self.classes[label] for label in self.tasks[task].classes]


class Finals(BaseModel):
    """The jobs that follow a search. Written before they run, as they look at the test set."""

    after_trials: int
    finalists: list[int]  # trial numbers
    keys: list[str]


class Regrouping(BaseModel):
    """What a later reading of the data would join, which the stored splits keep apart."""

    joined: int  # groups fewer
    exposed: int  # test samples whose group is then in training too


class DamagedArrays(InputError):
    """They can be computed again, from the data."""


Entry = Outcome | Finals | Regrouping
_Entry: TypeAdapter[Entry] = TypeAdapter(Entry)


class Record:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.plan = _read_plan(folder)
        self.outcomes: dict[str, Outcome] = {}
        self.finals: list[Finals] = []
        self.folds: dict[str, list[Outcome]] = {}  # that unfinished jobs have handed in
        self.setbacks: list[Outcome] = []  # even those that a later try made good
        self.retries: dict[str, Job] = {}
        self.regrouping = Regrouping(joined=0, exposed=0)
        self.damaged_lines = 0  # their jobs count as not yet run
        # A line counts once its newline is written; a crash may have left half of one.
        *lines, _ = ((folder / LOG).read_bytes() if (folder / LOG).exists() else b"").split(b"\n")
        self._size = sum(len(line) + 1 for line in lines)
        for line in filter(bytes.strip, lines):
            try:
                self._remember(_Entry.validate_json(line))
            except ValidationError:
                self.damaged_lines += 1

    @classmethod
    def create(cls, folder: Path, plan: Plan, arrays: Mapping[str, Any]) -> "Record":
        write_arrays(folder, arrays)
        (folder / LOG).touch()
        write_durably(folder / PLAN, plan.model_dump_json(indent=1))  # last: it marks a study
        return cls(folder)

    def append(self, entry: Entry) -> None:
        line = entry.model_dump_json(exclude_defaults=True).encode() + b"\n"
        with (self.folder / LOG).open("ab") as log:
            log.truncate(self._size)
            log.write(line)
            log.flush()
            os.fsync(log.fileno())
        self._size += len(line)
        self._remember(entry)

    def reopen_setbacks(self) -> None:
        """Take the jobs that failed for a passing cause as not yet run."""
        for key in [key for key, outcome in self.outcomes.items() if outcome.is_setback]:
            self.retries[key] = self.outcomes.pop(key).job

    def trials(self, task: str | None = None, arm: str | None = None) -> list[Outcome]:
        found = [
            outcome
            for outcome in list(self.outcomes.values())  # a copy: the tracker's thread reads too
            if outcome.job.kind == "trial"
            and task in (None, outcome.job.task)
            and arm in (None, outcome.job.arm)
        ]
        return sorted(found, key=lambda outcome: outcome.job.number)

    def best_trial(self, task: str, arm: str | None = None) -> Outcome | None:
        return best_of(self.trials(task, arm))

    def has_model_of(self, params: Params) -> bool:
        """Whether model/ holds this pipeline. An earlier winner stays until it is replaced."""
        return saved_params(self.folder / "model") == params

    @cached_property
    def arrays(self) -> dict[str, np.ndarray]:
        """`labels`, `groups`, `mean_image`, `test_<task>`, `validation_<task>`,
        `subgroup_<number>` and, for phantoms, `findings`."""
        try:
            with np.load(self.folder / ARRAYS) as stored:
                return dict(stored)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error):
            raise DamagedArrays(
                f"{self.folder / ARRAYS} is damaged or missing. Run the study's command again, "
                "which computes it from the data."
            ) from None

    def _remember(self, entry: Entry) -> None:
        if isinstance(entry, Finals):
            self.finals.append(entry)
        elif isinstance(entry, Regrouping):
            self.regrouping = entry
        elif entry.status == "paused":
            self.folds.setdefault(entry.job.key, []).extend(entry.folds)
        else:
            self.outcomes[entry.job.key] = entry
            self.folds.pop(entry.job.key, None)
            self.setbacks += [entry] * entry.is_setback


def write_arrays(folder: Path, arrays: Mapping[str, Any]) -> None:
    packed = io.BytesIO()
    np.savez_compressed(packed, **arrays)
    write_durably(folder / ARRAYS, packed.getvalue())


def best_of(trials: list[Outcome]) -> Outcome | None:
    """The first of the finished trials with the highest validation score."""
    finished = (trial for trial in trials if trial.status == "ok")
    return max(finished, key=lambda trial: trial.val_balanced_accuracy or 0, default=None)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Claim a folder that is new, empty or a study."""
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    if not any((folder / name).exists() for name in (PLAN, LOCK)) and any(folder.glob("[!.]*")):
        raise InputError(f"{folder} holds other files. Give --out a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another process is using {folder}. Wait for it, or stop it.") from None
    try:
        yield
    finally:
        lock.release()


def _read_plan(folder: Path) -> Plan:
    file = folder / PLAN
    if not file.is_file():
        raise InputError(f"{folder} is not a study folder: it has no {PLAN}.")
    try:
        content = json.loads(file.read_bytes())
        if content["format"] <= FORMAT:
            return Plan.model_validate(content)
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{file} is damaged. Restore it from a backup.") from None
    raise InputError(f"{folder} was written by a later release of wtban. Upgrade to open it.")
