"""What a study's log holds: an entry for each kind of job, and a few notes of the driver's."""

from typing import Any, Literal

from pydantic import BaseModel

from bench.study.jobs import Job
from wtban.steps import Params

STAGES = "features", "select", "train"
# How the reason begins when a job failed for a cause that may pass.
TIMED_OUT, WORKER_DIED, OUT_OF_MEMORY = "It met the time limit", "Its worker died", "Out of memory"


class Outcome(BaseModel):
    """What every job that has ended tells of the pipeline that it fitted."""

    job: Job
    status: Literal["ok", "empty", "pruned", "failed"]
    reason: str = ""
    n_features: int | None = None
    ga_evaluations: int | None = None
    epochs_run: int | None = None
    curves: dict[str, list[float]] = {}  # per epoch, on the first fold
    constant_scores: bool = False  # the selector ranked every feature alike
    # By stage, with shared work charged in full to every job that used it.
    wall_s: dict[str, float] = {}
    cpu_s: dict[str, float] = {}
    spent_s: float = 0  # how long the job really held a worker
    node: str = ""
    device: str = ""  # "cpu", or the card's name
    gpu_share: float = 0.0
    gpu_ids: str = ""  # the worker's CUDA_VISIBLE_DEVICES

    @property
    def cost_s(self) -> float:
        return sum(self.wall_s.values())

    @property
    def is_setback(self) -> bool:
        """Whether it failed for a cause that may pass, and so is worth another try."""
        return self.reason.startswith((TIMED_OUT, WORKER_DIED, OUT_OF_MEMORY))


class Trial(Outcome):
    """Fitted on training rows, and scored on validation rows."""

    val_balanced_accuracy: float | None = None


class Threshold(Trial):
    """A trial run again, for the validation rows' probabilities."""

    probabilities: list[list[float]] = []


class Refit(Outcome):
    """A control, or a selector at a set size, fitted on training and validation rows."""

    chosen: Params | None = None  # where the job had alternatives
    train_accuracy: float | None = None
    probabilities: list[list[float]] = []  # of the test rows, in order


class Selection(Outcome):
    """A selector alone, fitted on a resample."""

    selected: list[int] = []
    candidates: int = 0  # the features that it chose among


class Finalist(Refit, Selection):
    """An arm's best trial, refitted."""

    names: list[str] = []  # of those selected
    top_features: dict[str, float] = {}  # the largest F statistics among them, by name


class Pause(BaseModel):
    """A long trial hands in the folds that it has finished, so that a crash cannot take them."""

    job: Job
    finished: list[Trial | Threshold]  # from the first fold on


class Finals(BaseModel):
    """The jobs that follow a search. Written before they run, as they look at the test set."""

    after_trials: int
    finalists: list[int]  # trial numbers
    keys: list[str]


class Run(BaseModel):
    """A later run that added jobs."""

    versions: dict[str, str]
    hardware: str


class Regrouping(BaseModel):
    """What a later reading of the data would join, which the stored splits keep apart."""

    joined: int = 0  # groups fewer
    exposed: int = 0  # test samples whose group is then in training too


Entry = Outcome | Pause | Finals | Run | Regrouping
ENTRIES: dict[str, Any] = {
    "trial": Trial,
    "threshold": Threshold,
    "finalist": Finalist,
    "control": Refit,
    "equal_k": Refit,
    "resample": Selection,
    "pilot": Outcome,  # a trial's seconds, extrapolated from a small one; it is not recorded
} | {note.__name__.lower(): note for note in (Pause, Finals, Run, Regrouping)}


def outcome_of(job: Job, **fields: Any) -> Any:
    """Of the type that the job's kind has. Fields that this type lacks are dropped."""
    return ENTRIES[job.kind](job=job, **fields)


def to_json(entry: Entry) -> str:
    name = entry.job.kind if isinstance(entry, Outcome) else type(entry).__name__.lower()
    return f'{{"{name}":{entry.model_dump_json(exclude_defaults=True)}}}'


def from_json(content: dict[str, Any]) -> Entry:
    [(name, fields)] = content.items()
    return ENTRIES[name].model_validate(fields)
