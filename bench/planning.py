"""Beginning a study, or checking that a folder holds the same one."""

import platform
import re
import uuid
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import psutil
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import wtban
from bench.cutting import kept_out, make_tasks
from bench.export import write_csv
from bench.jobs import Job
from bench.record import ARRAYS, PLAN, DamagedArrays, Plan, Record, Regrouping, write_arrays
from bench.settings import Protocol, Settings, option
from bench.tasks import Task, splits_table
from search_spaces import Space
from wtban.data.audit import audit, copies_table
from wtban.data.dataset import Dataset, choose_classes
from wtban.errors import InputError, listed
from wtban.seeds import digest

LIBRARIES = "numpy scipy scikit-learn pywavelets deap numba tensorflow keras ray optuna mlflow"


def make_plan(
    settings: Settings,
    space: Space,
    replay: list[Job] | None,
    data: Dataset,
    tasks: list[Task],
    scaled_down: Sequence[str] = (),
) -> Plan:
    # Class names as the data spells them, so that two spellings make one study.
    protocol = settings.protocol
    protocol.classes = protocol.classes and data.classes
    protocol.two_class = protocol.two_class and choose_classes(data.classes, protocol.two_class)
    if protocol.positive is not None:
        if len(data.classes) != 2:
            raise InputError("--positive needs exactly two classes. Choose them with --classes.")
        [protocol.positive] = choose_classes(data.classes, [protocol.positive])
    return Plan(
        id=uuid.uuid4().hex,
        protocol=protocol,
        space=space,
        replay=replay,
        classes=data.classes,
        tasks={task.name: task.plan for task in tasks},
        scaled_down=list(scaled_down),
        fingerprint=data.fingerprint,
        width=len(data.columns) if data.columns else None,
        has_masks=data.masks is not None,
        own_splits=[] if data.splits is None else sorted(set(data.splits.tolist()) - {""}),
        synthetic=settings.data is None,
        audit=audit(data, splits_table(data, tasks), kept_out(data, tasks)),
        versions={"wtban": wtban.__version__, "python": platform.python_version()}
        | {name: version(name) for name in LIBRARIES.split()},
        hardware=describe_hardware(),
    )


def default_folder(settings: Settings, plan: Plan) -> Path:
    data = settings.data and settings.data.resolve()
    stem = data.name.partition(".")[0] if data else "phantoms"
    name = f"{stem}-{Path(settings.replay or settings.space).stem}"
    tag = digest(str(data), _identity(plan))[:6]
    return Path("studies") / f"{re.sub(r'[^A-Za-z0-9_-]+', '_', name)[:60]}-{tag}"


def stored_study(
    folder: Path, plan: Plan, data: Dataset, protocol: Protocol
) -> tuple[Record, list[Task]] | None:
    """The study that the folder holds, with its own tasks. `data` gets that study's groups."""
    if not (folder / PLAN).exists():
        return None
    record, todays_groups = Record(folder), data.groups
    _check_same(record, plan, len(data.labels))
    try:
        data.groups = record.arrays["groups"]
    except DamagedArrays:
        _restore_arrays(record, data, make_tasks(data, protocol, plan.space))
    tasks = make_tasks(data, protocol, plan.space)
    if not all(
        np.array_equal(record.arrays.get(name, []), values)
        for name, values in _arrays(data, tasks).items()
        if name != "mean_image"
    ):
        raise _another_study(record, ["the given splits or the subgroups differ"])
    if (regrouping := _regrouping(data.groups, todays_groups, tasks)) != record.regrouping:
        record.append(regrouping)
    return record, tasks


def open_or_begin(
    folder: Path, plan: Plan, data: Dataset, tasks: list[Task], protocol: Protocol
) -> tuple[Record, list[Task]]:
    record, tasks = stored_study(folder, plan, data, protocol) or (
        Record.create(folder, plan, _arrays(data, tasks)),
        tasks,
    )
    write_file_lists(folder, data, tasks)
    return record, tasks


def write_file_lists(folder: Path, data: Dataset, tasks: list[Task]) -> None:
    write_csv(splits_table(data, tasks), folder / "splits.csv")
    write_csv(copies_table(data, kept_out(data, tasks)), folder / "audit_files.csv")


def _regrouping(stored: np.ndarray, today: np.ndarray, tasks: list[Task]) -> Regrouping:
    groups = np.max(stored) + 1
    links = coo_array(
        (np.ones(len(stored)), (stored, groups + today)), (groups + np.max(today) + 1,) * 2
    )
    count, _ = connected_components(links, directed=False)
    exposed = [task.test[np.isin(today[task.test], today[task.development])] for task in tasks]
    return Regrouping(joined=groups - count, exposed=len(np.unique(np.concatenate(exposed))))


def _restore_arrays(record: Record, data: Dataset, tasks: list[Task]) -> None:
    """Only if today's splits are the study's own: others would test on what it has seen."""
    splits, stored = splits_table(data, tasks), record.plan.audit
    now, file = audit(data, splits), record.folder / "splits.csv"
    same = (now.counts, now.groups) == (stored.counts, stored.groups)
    with suppress(OSError, ValueError):
        listed_there = pd.read_csv(file, usecols=["split"])["split"].tolist()
        same &= listed_there == splits["split"].tolist()[: len(listed_there)]
    if not same:
        raise InputError(
            f"{record.folder / ARRAYS} is damaged, and today's reading of the data gives other "
            "splits. Restore it from a backup, or give a new --out."
        )
    write_arrays(record.folder, _arrays(data, tasks))


def describe_hardware() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    cpu = model[1] if model else platform.processor() or platform.machine()
    memory = psutil.virtual_memory().total / 1e9
    return f"{cpu}, {joblib.cpu_count()} cores, {memory:.0f} GB, {platform.system()}"


def _arrays(data: Dataset, tasks: list[Task]) -> dict[str, np.ndarray]:
    arrays = {
        "labels": data.labels,
        "groups": data.groups,
        "mean_image": data.images.mean(axis=0),
    }
    arrays |= {f"subgroup_{n}": values for n, values in enumerate(data.subgroups.values())}
    for task in tasks:
        arrays[f"test_{task.name}"] = task.test
        arrays[f"validation_{task.name}"] = np.concatenate([held for _, held in task.folds])
    if data.findings is not None:
        arrays["findings"] = data.findings
    return arrays


def _identity(plan: Plan) -> dict[str, object]:
    # Defaults are left out, so that a later release's new option keeps the folder's name.
    return {
        "protocol": plan.protocol.model_dump(exclude_defaults=True),
        "space": plan.space.model_dump(exclude={"trials", "trial_hours"}, exclude_defaults=True),
        "arms": plan.arms,  # their order numbers the trials
        "replay": [job.model_dump(exclude_defaults=True) for job in plan.replay or []],
    }


def _differences(old: Plan, new: Plan) -> list[str]:
    if bool(old.scaled_down) != bool(new.scaled_down):
        return [f"size, which --{'no-' * bool(old.scaled_down)}full-size would keep"]

    def flat(plan: Plan) -> dict[str, object]:
        fields = plan.space.model_dump(exclude={"trials", "trial_hours", "arms", "parameters"})
        arms = plan.space.arms.items()
        own = {f"{arm}'s {name}": domain for arm, some in arms for name, domain in some.items()}
        return fields | {"its arms": plan.arms} | plan.space.parameters | own

    was, now = flat(old), flat(new)
    return [name for name in was | now if was.get(name) != now.get(name)]


def _check_same(record: Record, new: Plan, samples: int) -> None:
    old = record.plan
    changes = [
        f"{option(name)} was {before} and is now {after}"
        for name in Protocol.model_fields
        if (before := getattr(old.protocol, name)) != (after := getattr(new.protocol, name))
    ]
    was, now = _identity(old), _identity(new)
    if was["replay"] != now["replay"]:
        changes.append("the --replay trials differ")
    elif (was["space"], was["arms"]) != (now["space"], now["arms"]):
        changes.append(f"the search space differs in {listed(_differences(old, new))}")
    if old.fingerprint != new.fingerprint:
        changes.append(
            f"its {old.noun}, labels or masks differ from the {samples} that are read now"
        )
    if changes:
        raise _another_study(record, changes)


def _another_study(record: Record, changes: list[str]) -> InputError:
    return InputError(
        f"{record.folder} holds another study: {'; '.join(changes)}. "
        "Undo that to go on with it, or give a new --out."
    )
