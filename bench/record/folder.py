"""A study's description, and the log of every job that has ended."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from bench.record.arrays import Arrays
from bench.record.entries import Entry, Finals, Outcome, Pause, Regrouping, Run, Trial, to_json
from bench.record.formats import FORMAT, read_log, read_study, write_study
from bench.study.description import Study
from bench.study.jobs import Job
from wtban.errors import InputError
from wtban.files import write_durably
from wtban.saving import saved_params
from wtban.stats.choice import choose_trial
from wtban.steps import Params

STUDY, ARRAYS, LOG, LOCK = "study.json", "data.npz", "record.jsonl", ".lock"


class Record:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.study = _read_description(folder)
        self.outcomes: dict[str, Any] = {}  # by the job's key, each of its kind's type
        self.pauses: dict[str, Pause] = {}
        self.finals: list[Finals] = []
        self.runs = [Run(versions=self.study.versions, hardware=self.study.hardware)]
        self.regrouping = Regrouping()
        self.setbacks: list[Outcome] = []  # even those that a later try made good
        self.retries: dict[str, Job] = {}
        # A line counts once its newline is written; a crash may have left half of one.
        *lines, _ = ((folder / LOG).read_bytes() if (folder / LOG).exists() else b"").split(b"\n")
        self._size = sum(len(line) + 1 for line in lines)
        entries = read_log(filter(bytes.strip, lines))
        self.damaged_lines = sum(entry is None for entry in entries)  # their jobs are run again
        for entry in filter(None, entries):
            self._remember(entry)

    @classmethod
    def create(cls, folder: Path, study: Study, arrays: Arrays) -> "Record":
        arrays.save(folder / ARRAYS)
        (folder / LOG).touch()
        write_durably(folder / STUDY, write_study(study))  # last: it marks a study
        return cls(folder)

    def upgrade(self) -> None:
        """Call before adding to a stored study, so that an earlier release leaves it alone."""
        write_durably(self.folder / STUDY, write_study(self.study))

    def append(self, entry: Entry) -> None:
        line = to_json(entry).encode() + b"\n"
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

    def trials(self, task: str | None = None, arm: str | None = None) -> list[Trial]:
        found = [
            outcome
            for outcome in list(self.outcomes.values())  # a copy: the tracker's thread reads too
            if outcome.job.kind == "trial"
            and task in (None, outcome.job.task)
            and arm in (None, outcome.job.arm)
        ]
        return sorted(found, key=lambda outcome: outcome.job.number)

    def best_trial(self, task: str, arm: str) -> Trial | None:
        """The one to refit. On a small validation set, that need not be the luckiest."""
        if not (ranked := best_first(self.trials(task, arm))) or self.study.began_in_format == 1:
            return next(iter(ranked), None)
        groups = len(set(self.arrays.groups[self.arrays.validation[task]]))
        scores = [trial.val_balanced_accuracy or 0 for trial in ranked]
        return ranked[choose_trial(scores, [trial.n_features or 0 for trial in ranked], groups)]

    def has_model_of(self, params: Params) -> bool:
        """Whether model/ holds this pipeline. An earlier winner stays until it is replaced."""
        return saved_params(self.folder / "model") == params

    @cached_property
    def arrays(self) -> Arrays:
        return Arrays.load(self.folder / ARRAYS, self.study)

    def _remember(self, entry: Entry) -> None:
        match entry:
            case Finals():
                self.finals.append(entry)
            case Run():
                self.runs.append(entry)
            case Regrouping():
                self.regrouping = entry
            case Pause():
                self.pauses[entry.job.key] = entry
            case Outcome():
                self.outcomes[entry.job.key] = entry
                self.setbacks += [entry] * entry.is_setback


def best_first(trials: Iterable[Trial]) -> list[Trial]:
    """Those that finished, by their validation score. A tie goes to the earlier trial."""
    finished = (trial for trial in trials if trial.status == "ok")
    return sorted(finished, key=lambda t: (-(t.val_balanced_accuracy or 0), t.job.number))


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Claim a folder that is new, empty or a study."""
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    if not any((folder / name).exists() for name in (STUDY, LOCK)) and any(folder.glob("[!.]*")):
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


def _read_description(folder: Path) -> Study:
    file = folder / STUDY
    if not file.is_file():
        raise InputError(f"{folder} is not a study folder: it has no {STUDY}.")
    try:
        content = json.loads(file.read_bytes())
        if content["format"] <= FORMAT:
            return read_study(content)
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{file} is damaged. Restore it from a backup.") from None
    raise InputError(f"{folder} was written by a later release of wtban. Upgrade to open it.")
