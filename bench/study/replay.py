"""Reading a list of trials from a CSV."""

import re
from itertools import islice
from pathlib import Path

from bench.study.jobs import Job
from bench.study.options import MAX_TRIALS
from bench.study.splits import MAIN
from search_spaces import Range, Space
from search_spaces.schema import ARM_NAME
from wtban.data.numbers import AmbiguousNumber, plain_number
from wtban.data.sheets import column_name, is_missing, open_sheet
from wtban.errors import InputError, listed
from wtban.plugins import is_import_path, is_plugin_parameter
from wtban.registry import PARAMETERS, chain_of
from wtban.steps import Params, Step, Value

# The columns of trials.csv that stand before and after the parameters. A replay ignores them.
LEADING = ["trial", "task", "arm", "status", "n_features", "val_balanced_accuracy"]
LEADING += ["features_s", "select_s", "train_s", "ga_evaluations", "epochs_run"]
TRAILING = ["node", "device", "gpu_share", "gpu_ids", "reason"]


def read_replay(file: Path, space: Space) -> list[Job]:
    """What the file leaves out is taken from the space, if that fixes it for every arm."""
    with open_sheet(file, ["selector", "arm"]) as sheet:
        # A plug-in's arguments keep their letter case.
        names = [h if is_plugin_parameter(h) else column_name(h) for h in sheet.headings]
        rows = list(islice(sheet.rows, MAX_TRIALS + 1))
    if not 0 < len(rows) <= MAX_TRIALS:
        raise InputError(f"{file} should list 1 to {MAX_TRIALS:,} trials.")
    fixed = {k: v for k, v in space.parameters.items() if not isinstance(v, Range | list)}
    named = [v for arm in space.arms for name in space.domains(arm) for v in space.values(name)]
    jobs: dict[int, Job] = {}
    for index, (line, row) in enumerate(rows):
        pairs = zip(names, row, strict=True)
        cells = {n: c for n, c in pairs if n and not is_missing(c) and c.lower() != "none"}
        try:
            job = _job(index, cells, fixed, named)
            if jobs.setdefault(job.number, job) is not job:
                raise InputError(f"trial {job.number} is listed twice. Renumber it.")
        except InputError as error:
            raise InputError(f"Line {line} of {file}: {error}") from None
    return list(jobs.values())


def _job(index: int, cells: dict[str, str], fixed: Params, named: list[Value]) -> Job:
    if unknown := [
        name
        for name in cells
        if name not in (*PARAMETERS, *LEADING, *TRAILING) and not is_plugin_parameter(name)
    ]:
        # Not ignored: if it is a misspelt parameter, the space's value would be used instead.
        raise InputError(
            f"there is no parameter {unknown[0]!r}. Remove that column, or rename it to one of: "
            f"{listed(PARAMETERS, 100)}."
        )
    if "selector" not in cells and "arm" not in cells:
        raise InputError("selector is empty. Name one or, to use none, add an arm column.")
    number = cells.get("trial", str(index))
    if not re.fullmatch(r"\d{1,9}([.,]0{1,2})?", number):
        raise InputError(f"trial should be a whole number; got {number!r}.")
    values = fixed | cells
    params: Params = {}
    for step in chain_of(values):
        params[step.role] = step.name
        for name in step.names(values):
            if name not in values:
                raise InputError(f"{step.role} {step.name} needs a value for {name}.")
            params[name] = _value(step, name, values[name])
    arm = cells.get("arm") or str(params["selector"])
    if not re.fullmatch(ARM_NAME, arm):
        raise InputError(f"arm should be letters, digits and underscores; got {arm!r}.")
    whole = int(re.split("[.,]", number)[0])
    paths = [v for name, v in params.items() if name != "backbone" and is_import_path(v)]
    if foreign := [path for path in paths if path not in named]:
        raise InputError(f"{foreign[0]} would run code. Give the --space that names it.")
    return Job(kind="trial", task=MAIN, arm=arm, number=whole, params=params)


def _value(step: Step, name: str, cell: Value) -> Value:
    if not isinstance(cell, str):
        return cell
    try:
        return step.read(name, plain_number(cell, doubt=".,"))
    except AmbiguousNumber:
        raise InputError(
            f"{name} is {cell!r}, which is ambiguous. Write no thousands separator."
        ) from None
