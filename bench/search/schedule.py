"""Which job runs next: the search or the replay first, and then the finals."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence

from bench.record.entries import WORKER_DIED, Outcome, Pause, outcome_of
from bench.record.folder import Record
from bench.search.arm import ArmSearch
from bench.search.finals import begin_finals
from bench.study.jobs import Job
from wtban.files import replace_folder

MAX_TRIES = 3


class Schedule:
    def __init__(
        self,
        record: Record,
        trials_per_task: int,
        worker_seconds: float | None,
        finals: bool,
        on_outcome: Callable[[Outcome], None],
        pilots: Sequence[Job] = (),
    ) -> None:
        """`worker_seconds` is the time budget over all workers, which the arms share equally."""
        self._record, self._on_outcome = record, on_outcome
        study = record.study
        record.reopen_setbacks()
        self._queue = deque(job for job in study.replay or [] if job.key not in record.outcomes)
        self._queue.extend(pilots)
        counts = study.space.trials_per_arm(trials_per_task)
        self._searches = [
            ArmSearch(record, task, arm, counts[arm])
            for task in ([] if study.replay else study.tasks)
            for arm in study.arms
        ]
        self.total_trials = len(study.replay or []) + sum(s.total for s in self._searches)
        self.total_finals = 0
        self._allowance = worker_seconds and worker_seconds / len(self._searches)
        self._finals_ahead = finals and not study.replay
        self._running: dict[str, tuple[Job, float]] = {}
        self._tries: Counter[str] = Counter()
        self._spent: dict[tuple[str, str], float] = defaultdict(float)
        for trial in record.trials():
            self._charge(trial)

    @property
    def finished(self) -> bool:
        return not (self.has_job or self._running)

    @property
    def has_job(self) -> bool:
        self._refill()
        return bool(self._queue)

    def next_job(self) -> Job | None:
        """None if nothing can start until a running job ends."""
        if not self.has_job:
            return None
        job = self._queue.popleft()
        self._running[job.key] = job, time.monotonic()
        return job

    def progress_of(self, job: Job) -> Pause:
        """Where a worker takes the job up."""
        pause = self._record.pauses.get(job.key)
        return pause if pause and pause.job == job else Pause(job=job, finished=[])

    def finish(self, outcome: Outcome | Pause, model_files: dict[str, bytes]) -> None:
        if model_files:
            replace_folder(self._record.folder / "model", model_files)
        if outcome.job.kind != "pilot":
            self._record.append(outcome)
        job, _ = self._running.pop(outcome.job.key)
        if isinstance(outcome, Pause):
            self._tries[job.key] = 0
            self._queue.appendleft(job)
            return
        self._charge(outcome)
        self._on_outcome(outcome)

    def lost(self, key: str) -> None:
        """The job's worker died."""
        job, _ = self._running[key]
        self._tries[job.key] += 1
        if self._tries[job.key] < MAX_TRIES:
            del self._running[job.key]
            self._queue.appendleft(job)
        else:
            self.fail(key, f"{WORKER_DIED} {MAX_TRIES} times, perhaps for lack of memory")

    def fail(self, key: str, reason: str, spent_s: float = 0) -> None:
        job, _ = self._running[key]
        self.finish(outcome_of(job, status="failed", reason=reason, spent_s=spent_s), {})

    def _refill(self) -> None:
        if self._queue:
            return
        if job := self._next_trial():
            self._queue.append(job)
        elif self._finals_ahead and not self._running:
            self._finals_ahead = False
            self._queue.extend(begin_finals(self._record))
            self.total_finals = len(self._queue)

    def _next_trial(self) -> Job | None:
        if self._allowance:
            within = [s for s in self._searches if self._seconds(s) < self._allowance]
            searches = sorted(within, key=self._seconds)
        else:
            searches = sorted(self._searches, key=lambda search: search.asked)
        return next((job for search in searches if (job := search.next_job())), None)

    def _seconds(self, search: ArmSearch) -> float:
        lane, now = (search.task, search.arm), time.monotonic()
        running = (now - at for job, at in self._running.values() if (job.task, job.arm) == lane)
        return self._spent[lane] + sum(running)

    def _charge(self, outcome: Outcome) -> None:
        if outcome.job.kind == "trial":
            self._spent[outcome.job.task, outcome.job.arm] += outcome.spent_s
