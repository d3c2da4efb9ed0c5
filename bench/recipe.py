"""What a study is to run: its space and any replay, as the options and the machine shape them."""

import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from rich.console import Console

from bench.jobs import Job
from bench.replay import read_replay
from bench.search import random_params
from bench.settings import MAX_TRIALS, Settings
from search_spaces import Space
from search_spaces.variants import for_table, sized, with_backbone, with_region, with_values
from wtban.data.listing import Masks
from wtban.data.sources import Source
from wtban.errors import InputError
from wtban.models.backend import ONE_CPU_THREAD
from wtban.steps import Value
from wtban.trunks.cache import cache_file, is_cached
from wtban.trunks.names import source_of


@dataclass(frozen=True)
class Recipe:
    space: Space
    scaled_down: list[str]
    replay: list[Job] | None
    trials: int  # per task
    trunks: dict[str, Path]  # cached files, by the names that trials use

    @property
    def masks(self) -> Masks:
        """Where no trial needs them, they serve a control."""
        regions = [job.params.get("region") for job in self.replay or []] or self.space.values(
            "region"
        )
        if set(regions) - {None, "whole"}:
            return "required"
        return "none" if self.replay or regions == ["whole"] else "if_complete"


def make_recipe(
    settings: Settings, space: Space, source: Source, has_gpu: bool, console: Console
) -> Recipe:
    space, scaled_down = sized(space, has_gpu if settings.full_size is None else settings.full_size)
    if settings.backbone:
        space = with_backbone(space, settings.backbone)
        scaled_down = [change for change in scaled_down if "backbone" not in change]
    if source.columns:
        if settings.region:
            raise InputError("--region has no use with a table.")
        space = for_table(space, len(source.columns))
    elif "columns" in space.values("extractor"):
        raise InputError("`extractor: columns` needs a feature table as --data.")
    elif settings.region:
        space = with_region(space, settings.region)
    replay = read_replay(settings.replay, space) if settings.replay else None
    if any(
        (job.params.get("extractor") == "columns") != bool(source.columns) for job in replay or []
    ):
        raise InputError(f"{settings.replay} has extractors that do not suit this --data.")
    if replay:  # its trials are all of the main task
        space = space.model_copy(update={"two_class": None, "outer_folds": None, "train_sizes": []})
    trials = settings.trials or (MAX_TRIALS if settings.time_budget else space.trials)
    if trials < len(space.arms) and not replay:
        raise InputError(
            f"--trials should be at least {len(space.arms)}, one per arm; got {trials}."
        )
    _check_image_size(space)
    trunks = {}

    @cache
    def fetched(backbone: Value) -> str:
        if settings.dry_run:
            return source_of(str(backbone)).name()
        name = _fetch(str(backbone), console)
        trunks[name] = cache_file(name)
        return name

    for job in replay or []:
        if "backbone" in job.params:
            job.params["backbone"] = fetched(job.params["backbone"])
    if not replay:
        space = with_values(space, "backbone", fetched, "backbone")
    return Recipe(space, scaled_down, replay, trials, trunks)


def _check_image_size(space: Space) -> None:
    blank = np.zeros((1, space.image_size, space.image_size))
    for arm in space.arms:
        params = random_params(space, arm, 0)
        for step in (step for steps in space.pipelines(arm) for step in steps if step.per_image):
            if set(step.parameters) <= set(params):
                try:
                    step.build(params).fit(blank)
                except ValueError as error:
                    raise InputError(f"image_size does not suit arm {arm}: {error}") from None


def _fetch(backbone: str, console: Console) -> str:
    """In a process of its own, which keeps TensorFlow and its banners out of the driver."""
    if not is_cached(name := source_of(backbone).name()):
        with console.status(f"Fetching the weights of {backbone}"):
            command = [sys.executable, "-m", "wtban.trunks", backbone]
            settings = os.environ | ONE_CPU_THREAD
            result = subprocess.run(command, env=settings, capture_output=True, text=True)
        if result.returncode:
            said = result.stdout.splitlines() or result.stderr.splitlines()
            raise InputError(said[-1] if said else f"Converting {backbone} ran out of memory.")
    return name
