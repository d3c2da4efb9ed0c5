"""The one frozen description of a study. It is stored when the study begins."""

import uuid
from collections.abc import Sequence

from pydantic import BaseModel, InstanceOf

from bench.cluster.identity import describe_hardware, describe_versions
from bench.study.jobs import Job
from bench.study.options import Options, Protocol
from bench.study.splits import MAIN, Splits, Task, splits_table
from bench.study.splitting import kept_out
from search_spaces import Space
from wtban.data.audit import Audit, audit
from wtban.data.dataset import Dataset, choose_classes
from wtban.errors import InputError


class Study(BaseModel, frozen=True):
    """It holds no file name and no ID."""

    id: str
    began_in_format: int | None = None  # if in an earlier one, whose rules it keeps
    protocol: Protocol
    space: InstanceOf[Space]  # which is not checked again
    replay: list[Job] | None
    threads_per_trial: int = 1
    classes: list[str]
    tasks: dict[str, Task]
    scaled_down: list[str] = []  # for want of a GPU
    fingerprint: str
    width: int | None = None  # of a feature table
    has_masks: bool = False
    own_splits: list[str] = []  # that the data came with
    synthetic: bool
    audit: Audit
    versions: dict[str, str]  # of the run that began it, like the hardware
    hardware: str

    @property
    def arms(self) -> list[str]:
        return list(dict.fromkeys(job.arm for job in self.replay or []) or self.space.arms)

    @property
    def noun(self) -> str:
        return "rows" if self.width else "images"

    @property
    def deciding_tasks(self) -> dict[str, str]:
        """For each suffix of rows, the task that chooses their winner."""
        return {task.suffix: name for name, task in self.tasks.items() if task.chooses_winner}

    @property
    def test_sets(self) -> int:
        return max(1, len({task.test_set for task in self.tasks.values()} - {MAIN}))

    def classes_of(self, task: str) -> list[str]:
        return [self.classes[label] for label in self.tasks[task].classes]


def describe_study(
    options: Options,
    space: Space,
    data: Dataset,
    splits: Splits,
    replay: list[Job] | None = None,
    scaled_down: Sequence[str] = (),
) -> Study:
    # Class names as the data spells them, so that two spellings make one study.
    protocol = options.model_dump(include=set(Protocol.model_fields))
    protocol |= options.in_place_of_private
    protocol["classes"] = options.classes and data.classes
    protocol["two_class"] = options.two_class and choose_classes(data.classes, options.two_class)
    if options.positive is not None:
        if len(data.classes) != 2:
            raise InputError("--positive needs exactly two classes. Choose them with --classes.")
        [protocol["positive"]] = choose_classes(data.classes, [options.positive])
    return Study(
        id=uuid.uuid4().hex,
        protocol=Protocol(**protocol),
        space=space,
        replay=replay,
        classes=data.classes,
        tasks={name: split.task for name, split in splits.items()},
        scaled_down=list(scaled_down),
        fingerprint=data.fingerprint,
        width=len(data.columns) if data.columns else None,
        has_masks=data.masks is not None,
        own_splits=[] if data.splits is None else sorted(set(data.splits.tolist()) - {""}),
        synthetic=options.data is None,
        audit=audit(data, splits_table(data, splits), kept_out(data, splits)),
        versions=describe_versions(),
        hardware=describe_hardware(),
    )
