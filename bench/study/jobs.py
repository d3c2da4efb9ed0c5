"""What the driver asks of a worker."""

from typing import Literal

from pydantic import BaseModel

from wtban.seeds import digest
from wtban.steps import Params

Kind = Literal["trial", "threshold", "finalist", "control", "equal_k", "resample", "pilot"]


class Job(BaseModel, frozen=True):
    kind: Kind  # record/entries.py says what each is
    task: str
    arm: str
    params: Params
    alternatives: list[Params] = []  # a refit takes the best on validation of `params` and these
    number: int = 0  # of a trial; for other kinds, of the seed or resample
    prune_below: list[float] = []  # per epoch, the validation score that a trial must have reached
    epochs: int | None = None  # for a refit, in place of its trial's: those up to the kept one
    shuffle_labels: bool = False
    save: bool = False  # send the fitted model back

    @property
    def pipelines(self) -> list[Params]:
        return [self.params, *self.alternatives]

    @property
    def key(self) -> str:
        if self.kind == "trial":
            return trial_key(self.number)
        return f"{self.kind}-{digest(self.model_dump(exclude_defaults=True))[:16]}"


def trial_key(number: int) -> str:
    return f"trial-{number}"
