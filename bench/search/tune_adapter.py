"""Running a schedule's jobs with Ray Tune."""

import json
import logging
import tempfile
import time
import warnings
from collections.abc import Callable
from typing import Any

from ray import tune
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from bench.cluster.environment import environment
from bench.record.entries import TIMED_OUT, from_json
from bench.search.schedule import Schedule
from wtban.errors import InputError

STUCK_S = 10  # a job that has waited this long for a worker takes that of a standby
TUNE_SETTINGS = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",  # the record makes snapshots needless
    "TUNE_MAX_PENDING_TRIALS_PG": "100000",  # the searcher keeps the limit, as nodes come and go
    "RAY_AIR_NEW_OUTPUT": "0",  # the new output prints a banner at any verbosity
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
}

# Gives how many trials can run now. It raises an InputError if a node is unfit, and looks
# thoroughly when it is told that a worker has died.
Slots = Callable[[bool], int]


class ScheduleSearcher(Searcher):
    """Hands the schedule's jobs to Tune.

    Tune stops a worker that it has no trial for, and its imports and traced graphs go with it.
    So a worker with nothing to do gets a standby trial, which sleeps until there may be work.
    """

    def __init__(self, schedule: Schedule, store: Any, slots: Slots, time_limit: float) -> None:
        super().__init__()
        self._schedule, self._store, self._slots = schedule, store, slots
        self._time_limit = time_limit
        self._jobs: dict[str, str] = {}  # their keys, by Tune's trial
        self._waiting: dict[str, float] = {}  # since when a job has had no worker
        self._started: dict[str, float] = {}
        self._standbys: list[str] = []
        self._trials = self._freed = 0  # under way; workers that have just finished one
        self.outage = ""
        self.error: Exception | None = None

    def suggest(self, trial_id: str) -> Any:
        config = self._guarded(self._next_config, trial_id)
        if isinstance(config, dict):
            self._trials, self._freed = self._trials + 1, max(0, self._freed - 1)
        return config

    def on_trial_start(self, trial_id: str) -> None:
        if self._waiting.pop(trial_id, None) is not None:
            self._started[trial_id] = time.monotonic()

    def on_trial_complete(
        self, trial_id: str, result: dict | None = None, error: bool = False
    ) -> None:
        self._trials, self._freed = self._trials - 1, self._freed + (not error)
        if trial_id in self._jobs:
            self._guarded(self._conclude, trial_id, None if error else result)
        elif trial_id in self._standbys:
            self._standbys.remove(trial_id)

    def save(self, checkpoint_path: str) -> None:
        """The record holds the state."""

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its searcher for a restore that we never ask for

    def _next_config(self, trial_id: str) -> Any:
        now = time.monotonic()
        if stuck := any(now - since > STUCK_S for since in self._waiting.values()):
            self._wake(1)
        if self.outage or self._schedule.finished:
            self._wake(len(self._standbys))
            return Searcher.FINISHED
        if self._trials >= self._slots(False):
            is_waking = self._trials > len(self._jobs) + len(self._standbys)
            self._wake(self._schedule.has_job and not is_waking)
            return None
        if job := self._schedule.next_job():
            self._jobs[trial_id], self._waiting[trial_id] = job.key, now
            return {"job": self._schedule.progress_of(job).model_dump_json()}
        if stuck or not self._freed:
            return None
        self._standbys.append(trial_id)
        return {"standby": trial_id}

    def _conclude(self, trial_id: str, result: dict | None) -> None:
        key, now = self._jobs.pop(trial_id), time.monotonic()
        self._waiting.pop(trial_id, None)
        spent = now - self._started.pop(trial_id, now)
        if not result:
            self._store.release.remote(key)
            self._slots(True)  # an unfit node is no fault of the job's
            if spent >= self._time_limit:
                reason = f"{TIMED_OUT} of {self._time_limit:g} s, which --trial-timeout raises"
                self._schedule.fail(key, reason, spent)
            else:
                self._schedule.lost(key)
        elif "outage" in result:
            self.outage = result["outage"]
        else:
            outcome: Any = from_json(json.loads(result["outcome"]))
            self._schedule.finish(outcome, dict(result["files"]))

    def _guarded(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Tune would bury the error in one of its own."""
        if self.error:
            raise self.error
        try:
            return function(*arguments)
        except Exception as error:
            self.error = error
            raise

    def _wake(self, count: int) -> None:
        for _ in range(min(count, len(self._standbys))):
            self._store.wake.remote(self._standbys.pop(0))


class _Starts(tune.Callback):
    def __init__(self, searcher: ScheduleSearcher) -> None:
        self._searcher = searcher

    def on_trial_start(self, iteration: int, trials: list, trial: Any, **info: Any) -> None:
        self._searcher.on_trial_start(trial.trial_id)


class _KeepStartingWorkers(FIFOScheduler):
    """Tune gives each freed worker to the trial that its scheduler names, and kills the worker
    that was starting for that trial. With short trials, a new node would never get going."""

    def choose_trial_to_run(self, tune_controller: Any) -> None:
        return None


def run_schedule(searcher: ScheduleSearcher, trainable: Any, resources: dict[str, float]) -> None:
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    with (
        tempfile.TemporaryDirectory(prefix="wtban", ignore_cleanup_errors=True) as scratch,
        environment(**TUNE_SETTINGS),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", module="ray")
        tuner = tune.Tuner(
            tune.with_resources(trainable, resources),
            tune_config=tune.TuneConfig(
                search_alg=searcher,
                scheduler=_KeepStartingWorkers(),
                num_samples=-1,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                name="study",
                storage_path=scratch,
                verbose=0,
                callbacks=[_Starts(searcher)],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        )
        try:
            tuner.fit()
        except Exception:
            if not searcher.error:
                raise
    if searcher.error:
        raise searcher.error
    if searcher.outage:
        raise InputError(
            f"{searcher.outage} Finished trials are kept; run the same command to go on."
        )
