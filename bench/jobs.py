"""What the driver asks of a worker, and what comes back. Both are stored in the record."""

from typing import Literal

from pydantic import BaseModel

from bench.work.outage import OUT_OF_MEMORY, TIMED_OUT, WORKER_DIED
from wtban.seeds import digest
from wtban.steps import Params

STAGES = ("features", "select", "train")

Kind = Literal[
    "trial",  # fit on training rows and score on validation rows
    "threshold",  # a trial again, keeping its validation probabilities
    "finalist",  # fit on both and predict the test rows
    "control",  # the same, for a baseline
    "equal_k",  # the same, for a selector held to a given size
    "resample",  # fit only the selector, on a subsample
    "pilot",  # foresee a trial's seconds from a small one; it is not recorded
]


class Job(BaseModel):
    kind: Kind
    task: str
    arm: str
    params: Params
    number: int = 0  # of a trial; for other kinds, of the seed or resample
    floors: list[float] = []  # per epoch, the validation score under which a trial is pruned
    epochs: int | None = None  # for a refit, in place of its trial's: those up to the kept one
    shuffle_labels: bool = False
    save: bool = False  # send the fitted model back
    folds: list["Outcome"] = []  # that were finished before a pause

    @property
    def key(self) -> str:
        if self.kind == "trial":
            return f"trial-{self.number}"
        return (
            f"{self.kind}-{digest(self.model_dump(exclude={'folds'}, exclude_defaults=True))[:16]}"
        )


class Outcome(BaseModel):
    job: Job
    status: Literal["ok", "empty", "pruned", "failed", "paused"]
    reason: str = ""
    n_features: int | None = None
    val_balanced_accuracy: float | None = None
    train_accuracy: float | None = None
    # By stage, with shared work charged in full to every job that used it.
    wall_s: dict[str, float] = {}
    cpu_s: dict[str, float] = {}
    spent_s: float = 0  # how long the job really held a worker
    ga_evaluations: int | None = None
    epochs_run: int | None = None
    curves: dict[str, list[float]] = {}  # per epoch, on the first fold
    probabilities: list[list[float]] = []  # of the held rows, in order
    selected: list[int] = []
    candidates: int = 0  # the features that the selector chose among
    top_features: dict[str, float] = {}  # the largest F statistics, by name
    constant_scores: bool = False  # the selector ranked every feature alike
    folds: list["Outcome"] = []  # of a paused job: those finished since it was handed out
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
        causes = TIMED_OUT, WORKER_DIED, OUT_OF_MEMORY, "MemoryError", "ResourceExhaustedError"
        return self.reason.startswith(causes)
