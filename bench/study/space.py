"""The space and any replayed trials, as the options, the data and the machine shape them."""

from collections.abc import Callable
from functools import cache

import numpy as np

from bench.study.controls import CONTROLS
from bench.study.jobs import Job
from bench.study.options import Options
from bench.study.replay import read_replay
from search_spaces import Space
from search_spaces.variants import for_table, sized, with_backbone, with_region, with_values
from wtban.data.listing import Masks
from wtban.errors import InputError
from wtban.registry import chain_of
from wtban.steps import Kind, Step, Value


def shape_space(
    space: Space, options: Options, columns: list[str] | None, has_gpu: bool
) -> tuple[Space, list[str]]:
    """The space, and what was scaled down in it."""
    space, scaled_down = sized(space, has_gpu if options.full_size is None else options.full_size)
    if options.backbone:
        space = with_backbone(space, options.backbone)
        scaled_down = [change for change in scaled_down if "backbone" not in change]
    if columns and options.region:
        raise InputError("--region has no use with a table.")
    if columns:
        space = for_table(space, len(columns))
    elif options.region:
        space = with_region(space, options.region)
    if options.replay:  # its trials are all of the main task
        space = space.model_copy(update={"two_class": None, "outer_folds": None, "train_sizes": []})
    elif (trials := options.trial_count(space.trials)) < len(space.arms):
        raise InputError(
            f"--trials should be at least {len(space.arms)}, one per arm; got {trials}."
        )
    _check_names(space)
    _check_image_size(space)
    return space, scaled_down


def with_trials(
    space: Space, options: Options, is_table: bool, name_backbone: Callable[[Value], str]
) -> tuple[Space, list[Job] | None]:
    """The space and the replay, with each backbone that will run named by its weights."""
    replay = read_replay(options.replay, space) if options.replay else None
    if any((step.takes[0] == Kind.COLUMNS) != is_table for step in _first_steps(space, replay)):
        raise InputError(
            f"{options.replay or options.space} has extractors that do not suit this --data."
        )
    name_backbone = cache(name_backbone)  # a file's name is a hash of it
    for job in replay or []:
        if "backbone" in job.params:
            job.params["backbone"] = name_backbone(job.params["backbone"])
    return space if replay else with_values(space, "backbone", name_backbone, "backbone"), replay


def masks_wanted(space: Space, replay: list[Job] | None) -> Masks:
    """Where no trial needs them, they serve a control, unless a region has waived them."""
    if any(step.takes[0] == Kind.MASKED for step in _first_steps(space, replay)):
        return "required"
    return "none" if replay or space.values("region") else "if_complete"


def _first_steps(space: Space, replay: list[Job] | None) -> list[Step]:
    replayed = [chain_of(job.params)[0] for job in replay or []]
    return replayed or [steps[0] for arm in space.arms for steps in space.pipelines(arm)]


def _check_names(space: Space) -> None:
    if taken := [arm for arm in space.arms if arm in CONTROLS]:
        raise InputError(f"{taken[0]} is the name of a control. Rename that arm.")
    for name, table in space.tables.items():
        if unknown := [arm for arm in table.arms if arm not in (*space.arms, *CONTROLS)]:
            raise InputError(f"tables.{name} names {unknown[0]}, which is no arm or control.")


def _check_image_size(space: Space) -> None:
    blank = np.zeros((1, space.image_size, space.image_size))
    for arm, step in space.steps():
        if step.per_image:
            try:
                step.build(space.first_values(arm)).fit(blank)
            except ValueError as error:
                raise InputError(f"image_size does not suit arm {arm}: {error}") from None
