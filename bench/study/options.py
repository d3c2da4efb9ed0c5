"""Each option's name, type, default and help. Importing this is quick."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from wtban.backbones.names import Backbone
from wtban.data.options import DataOptions, Names, WithCommas, option
from wtban.errors import InputError, first_problem

MAX_TRIALS = 100_000
UNITS = {"h": 3600, "m": 60, "s": 1}
WAYS_TO_TEST = "hold_out", "outer_folds", "test_size"
NOT_WITH_REPLAY = "trials", "time_budget", "outer_folds", "two_class", "train_sizes", "hold_out"
Sizes = Annotated[
    Annotated[list[Annotated[int, Field(ge=8)]], Field(max_length=30)] | None, WithCommas
]


class Protocol(DataOptions):
    """The options that decide a study's results. They cannot change once it has begun."""

    test_size: float | None = option(
        None, "X", "A share, or a number of samples per class. Default: 0.2, or outer folds.", gt=0
    )
    folds: int | None = option(
        None,
        "K",
        "Validate in K folds; 1 is a 20% holdout. Default: 1, or 3 on small data.",
        ge=1,
        le=100,
    )
    outer_folds: int | None = option(
        None, "K", "Nest the search in K test folds. Default: 5 under 1,000 groups.", ge=2, le=100
    )
    positive: str | None = option(None, "CLASS", "Give its sensitivity at a set specificity.")
    two_class: Names = option(None, "A,B", "Also compare the arms on just these two classes.")
    train_sizes: Sizes = option(None, "N,N,...", "Draw learning curves over these sizes.")
    lag: int = option(6, "N", "Trials that an arm may have under way at once.", ge=1)
    sampler: Literal["tpe", "random"] = option("tpe", "tpe|random", "How trials are suggested.")
    prune: bool = option(False, "", "Stop hopeless trials early.")

    @field_validator("test_size")
    @classmethod
    def _share_or_count(cls, value: float | None) -> float | None:
        if value and value >= 1 and not value.is_integer():
            raise ValueError("should be a share under 1, or a whole number of images per class")
        return value


class Options(Protocol):
    data: Path | None = option(
        None, "PATH", "Class folders, a manifest or a feature table. Default: phantoms."
    )
    dry_run: bool = option(False, "", "Only show how the data is read, and what would run.")
    trials: int | None = option(
        None, "N", "Shared equally by the arms. Default: the space's.", ge=1, le=MAX_TRIALS
    )
    space: str | Path = option(
        "selectors",
        "NAME|FILE",
        "A file, or selectors, all-selectors, wtban, radiomics or multiresolution.",
    )
    out: Path | None = option(None, "DIR", "The study folder. Default: named after the data.")
    test: bool = option(True, "", "Score the test set at the end, or explore without looking.")
    region: Literal["lungs", "whole"] | None = option(
        None, "lungs|whole", "Confine every arm to the lungs, or use no masks."
    )
    backbone: Backbone | None = option(
        None, "NAME", "Such as vgg19, vgg19:weights.h5 or hf://timm/resnet18.a1_in1k."
    )
    full_size: bool | None = option(
        None, "", "Run a paper's space as published. Default: only with a GPU."
    )
    replay: Path | None = option(None, "FILE", "Run just the trials in this CSV, and no finalists.")
    time_budget: float | None = option(
        None, "T", "Search for this long (90s, 10m, 2h), with equal compute per arm.", gt=0
    )
    trial_timeout: float | None = option(
        None, "T", "A trial that takes longer fails. Default: the space's.", gt=0, le=1e8
    )
    workers: int | None = option(
        None, "N", "Trials at a time. Default: what the cores and memory allow.", ge=1, le=1024
    )
    address: str | None = option(None, "HOST:PORT", "Join this Ray cluster, from one of its nodes.")
    gpus_per_trial: float | None = option(
        None, "X", "A trial's share of a GPU. Default: by the trials' size.", ge=0, le=1
    )
    cache_gb: float = option(5.2, "X", "The most memory for work that trials share.", ge=0)
    tracking_uri: str = option("sqlite:///mlflow.db", "URI", "Where MLflow logs.")

    @field_validator("data", "replay", "out")
    @classmethod
    def _expand(cls, path: Path | None) -> Path | None:
        return path and path.expanduser()

    @field_validator("time_budget", "trial_timeout", mode="before")
    @classmethod
    def _duration(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        part = r"(\d+(?:\.\d+)?)(h|m|s)(?:(?<=m)in)?"
        text = value.lower().replace(" ", "")
        text += "s" * text.replace(".", "").isdigit()
        if not re.fullmatch(f"({part})+", text):
            raise ValueError("should be a duration such as 90s, 10m or 1h30m")
        return sum(float(number) * UNITS[unit] for number, unit in re.findall(part, text))

    @field_validator("gpus_per_trial")
    @classmethod
    def _usable_share(cls, share: float | None) -> float | None:
        if share and share < 0.01:
            raise ValueError("should be 0, or from 0.01 to 1")
        return share

    @model_validator(mode="after")
    def _compatible(self) -> Self:
        if self.replay and (given := [name for name in NOT_WITH_REPLAY if getattr(self, name)]):
            raise ValueError(f"--replay runs just its own trials; leave out {flag(given[0])}.")
        if len(given := [name for name in WAYS_TO_TEST if getattr(self, name)]) > 1:
            raise ValueError(f"{flag(given[0])} gives the test sets; leave out {flag(given[1])}.")
        return self

    def trial_count(self, by_default: int) -> int:
        """In each task."""
        return self.trials or (MAX_TRIALS if self.time_budget else by_default)


def flag(field: str) -> str:
    return "--" + field.replace("_", "-")


def read_options(options: dict[str, Any]) -> Options:
    """An option that is None takes its default."""
    try:
        return Options(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        place, problem = first_problem(error)
        raise InputError(f"{flag(place)} {problem}" if place else problem) from None
