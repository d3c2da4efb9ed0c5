"""Running a schedule's jobs with Ray Tune."""

from pathlib import Path
from typing import Any

from ray import tune
from ray.tune.search import Searcher

from bench.jobs import Job, Outcome
from bench.schedule import Schedule
from bench.worker import Context, Worker
from wtban.errors import InputError


class ScheduleSearcher(Searcher):
    """Hands the schedule's jobs to Tune.

    Tune stops a worker that it has no trial for, and its imports and traced graphs go with it.
    So a worker with nothing to do gets a standby trial, which sleeps until there may be work.
    """

    def __init__(self, schedule: Schedule, store: Any) -> None:
        super().__init__()
        self._schedule, self._store = schedule, store
        self._jobs: dict[str, Job] = {}
        self._standbys: list[str] = []
        self.outage = ""

    def suggest(self, trial_id: str) -> Any:
        if not self.outage and (job := self._schedule.next_job()):
            self._jobs[trial_id] = job
            self._wake(1)  # where there was one job, there may be another
            return {"job": job.model_dump_json()}
        if self.outage or self._schedule.finished:
            self._wake(len(self._standbys))
            return Searcher.FINISHED
        self._standbys.append(trial_id)
        return {"standby": trial_id}

    def on_trial_complete(
        self, trial_id: str, result: dict | None = None, error: bool = False
    ) -> None:
        job = self._jobs.pop(trial_id, None)
        if job is None:
            self._standbys = [ticket for ticket in self._standbys if ticket != trial_id]
        elif error or not result:
            self._store.release.remote(job.key)
            self._schedule.lost(job)
        elif "outage" in result:
            self.outage = result["outage"]
        else:
            outcome = Outcome.model_validate_json(result["outcome"])
            self._schedule.finish(outcome, dict(result["files"]))

    def save(self, checkpoint_path: str) -> None:
        """The record holds the state."""

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its searcher for a restore that we never ask for

    def _wake(self, count: int) -> None:
        for _ in range(min(count, len(self._standbys))):
            self._store.wake.remote(self._standbys.pop(0))


def run_jobs(schedule: Schedule, context: Context, workers: int, scratch: Path) -> None:
    searcher = ScheduleSearcher(schedule, context.store)
    tune.Tuner(
        tune.with_parameters(Worker, context=context),
        tune_config=tune.TuneConfig(
            search_alg=searcher,
            num_samples=-1,
            max_concurrent_trials=workers,
            reuse_actors=True,
            trial_dirname_creator=lambda trial: trial.trial_id,
        ),
        run_config=tune.RunConfig(
            name="study",
            storage_path=str(scratch / "tune"),
            verbose=0,
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
        ),
    ).fit()
    if searcher.outage:
        raise InputError(
            f"Ray could not hold the work that trials share ({searcher.outage}). Check that there "
            "is free memory and disk. Finished trials are kept; run the same command to go on."
        )
