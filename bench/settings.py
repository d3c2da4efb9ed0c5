"""A study's options."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from bench.tracking_uri import DEFAULT_URI
from wtban.checks import first_problem
from wtban.data.options import DataOptions, split_commas
from wtban.errors import InputError
from wtban.trunks.names import Backbone

MAX_TRIALS = 100_000
Folds = Annotated[int, Field(ge=2, le=100)]
UNITS = {"h": 3600, "m": 60, "s": 1}


class Protocol(DataOptions):
    """The options that decide a study's results. They cannot change once it has begun."""

    test_size: float = Field(default=0.2, gt=0)
    folds: Folds | None = None
    outer_folds: Folds | None = None
    positive: str | None = None
    two_class: list[str] | None = None
    train_sizes: list[Annotated[int, Field(ge=8)]] | None = Field(default=None, max_length=30)
    lag: int = Field(default=6, ge=1)
    sampler: Literal["tpe", "random"] = "tpe"
    prune: bool = False  # it saves too little to be the default; see docs/speed.md

    @field_validator("two_class", "train_sizes", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        return split_commas(value)

    @field_validator("test_size")
    @classmethod
    def _share_or_count(cls, value: float) -> float:
        if value >= 1 and not value.is_integer():
            raise ValueError("should be a share under 1, or a whole number of images per class")
        return value


class Settings(Protocol):
    data: Path | None = None
    space: str | Path = "selectors"
    replay: Path | None = None
    out: Path | None = None
    trials: Annotated[int, Field(ge=1, le=MAX_TRIALS)] | None = None
    time_budget: Annotated[float, Field(gt=0)] | None = None  # seconds
    trial_timeout: Annotated[float, Field(gt=0, le=1e8)] | None = None  # seconds
    test: bool = True
    dry_run: bool = False
    backbone: Backbone | None = None
    region: Literal["lungs", "whole"] | None = None
    full_size: bool | None = None  # by default, if there is a GPU
    address: str | None = None
    gpus_per_trial: Annotated[float, Field(ge=0, le=1)] | None = None
    workers: Annotated[int, Field(ge=1, le=1024)] | None = None
    cache_gb: float = Field(default=5.2, ge=0)
    tracking_uri: str = DEFAULT_URI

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
        for name in (
            "trials",
            "time_budget",
            "outer_folds",
            "two_class",
            "train_sizes",
            "hold_out",
        ):
            if self.replay and getattr(self, name):
                raise ValueError(f"--replay runs just its own trials; leave out {option(name)}.")
        if len(given := self.ways_to_test) > 1:
            raise ValueError(
                f"{option(given[0])} gives the test sets; leave out {option(given[1])}."
            )
        return self

    @property
    def ways_to_test(self) -> list[str]:
        return [n for n in ("hold_out", "outer_folds", "test_size") if n in self.model_fields_set]

    @property
    def protocol(self) -> Protocol:
        return Protocol(**self.model_dump(include=set(Protocol.model_fields)))


def option(field: str) -> str:
    return "--" + field.replace("_", "-")


def read_settings(options: dict[str, Any]) -> Settings:
    """An option that is None takes its default."""
    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        place, problem = first_problem(error)
        raise InputError(f"{option(place)} {problem}" if place else problem) from None
