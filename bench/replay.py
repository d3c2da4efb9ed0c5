"""Reading a list of trials from a CSV."""

import re
from pathlib import Path

from bench.jobs import Job
from bench.results.trials import RESULT_COLUMNS
from bench.settings import MAX_TRIALS
from bench.tasks import MAIN
from search_spaces import Range, Space
from search_spaces.schema import ARM_NAME
from wtban.data.delimited import read_rows
from wtban.errors import InputError, listed
from wtban.registry import PARAMETERS, chain_of
from wtban.steps import Params, Step, Value

BLANKS = {"na", "n/a", "nan", "null", "none", "-"}


def read_replay(file: Path, space: Space) -> list[Job]:
    """What the file leaves out is taken from the space, if that fixes it for every arm."""
    rows = read_rows(file, key="selector")
    if not 0 < len(rows) <= MAX_TRIALS:
        raise InputError(f"{file} should list 1 to {MAX_TRIALS:,} trials; it has {len(rows):,}.")
    fixed = {k: v for k, v in space.parameters.items() if not isinstance(v, Range | list)}
    jobs: dict[int, Job] = {}
    for index, row in enumerate(rows):
        cells = {name: cell for name, cell in row.cells.items() if cell.lower() not in BLANKS}
        try:
            job = _job(index, cells, fixed)
            if jobs.setdefault(job.number, job) is not job:
                raise InputError(f"trial {job.number} is listed twice. Renumber it.")
        except InputError as error:
            raise InputError(f"Line {row.line} of {file}: {error}") from None
    return list(jobs.values())


def _job(index: int, cells: dict[str, str], fixed: Params) -> Job:
    if unknown := [name for name in cells if name not in (*PARAMETERS, *RESULT_COLUMNS)]:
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
    return Job(kind="trial", task=MAIN, arm=arm, number=whole, params=params)


def _value(step: Step, name: str, cell: Value) -> Value:
    if not isinstance(cell, str):
        return cell
    grouped = re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", cell)
    if grouped:
        raise InputError(f"{name} is {cell!r}, which is ambiguous. Write no thousands separator.")
    return step.read(name, re.sub(r"^(-?\d*),", r"\1.", cell))
