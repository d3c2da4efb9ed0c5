"""What a step of a pipeline is, and how steps fit together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pkgutil import resolve_name
from typing import Any

from wtban.checks import read_setting
from wtban.errors import InputError

Value = str | bool | int | float | None
Params = dict[str, Value]


class Kind(StrEnum):
    IMAGES = "images"
    MASKED = "images with masks"
    COLUMNS = "a table from a file"
    TABLE = "a table"
    COEFFICIENTS = "a transform that has an inverse"
    PROBABILITIES = "probabilities"


ANY_IMAGES = Kind.IMAGES, Kind.MASKED
ANY_TABLE = Kind.TABLE, Kind.COEFFICIENTS

# In pipeline order, each with the column of the timing tables that it is charged to.
ROLES = {
    "region": "features",
    "extractor": "features",
    "scaler": "features",
    "selector": "select",
    "layout": "features",
    "model": "train",
}


@dataclass(frozen=True)
class Step:
    role: str
    name: str
    estimator: str  # import path
    # The parameter's name in spaces and tables → the constructor's argument.
    parameters: Mapping[str, str] = field(default_factory=dict)
    options: Mapping[str, str] = field(default_factory=dict)  # parameters that may be left out
    fixed: Mapping[str, Any] = field(default_factory=dict)
    takes: tuple[Kind, ...] = ANY_TABLE
    gives: Kind | None = None  # by default, what it takes
    shared: bool = False  # keep the output for other trials
    # A function of (X, y, groups) that no parameter affects; `fit` takes its result.
    statistic: str | None = None
    # Options that leave the step's seed alone, so that stored studies can gain them unchanged.
    unseeded: tuple[str, ...] = ()

    @property
    def arguments(self) -> dict[str, str]:
        return {**self.parameters, **self.options}

    @property
    def per_image(self) -> bool:
        """It learns only the images' shape, so an image's output is the same in every split."""
        return self.is_ours and self.role != "model" and self.takes[0] in ANY_IMAGES

    @property
    def is_ours(self) -> bool:
        return self.estimator.startswith("wtban.") and self.estimator != self.name

    def names(self, given: Mapping[str, object]) -> list[str]:
        """The parameters that it needs, and those of its options that are given."""
        return [*self.parameters, *(name for name in self.options if name in given)]

    def read(self, parameter: str, value: object) -> Value:
        """`value` as the type that the estimator takes, or an error that says what is allowed."""
        if isinstance(value, bool):  # it would pass for 0 or 1
            raise InputError(f"{parameter} should be a number or a name; got {value}.")
        try:
            return read_setting(resolve_name(self.estimator), self.arguments[parameter], value)
        except ValueError as error:
            if isinstance(value, str) and value != value.lower():
                return self.read(parameter, value.lower())
            raise InputError(f"{parameter} {error}.") from None

    def settings(self, params: Mapping[str, Value]) -> Params:
        return {name: params[name] for name in self.names(params)}

    def seed_settings(self, params: Mapping[str, Value]) -> Params:
        """The settings that the step's seed derives from."""
        return {name: params[name] for name in self.names(params) if name not in self.unseeded}

    def build(self, params: Mapping[str, Value], seed: int = 0, after: Sequence[Any] = ()) -> Any:
        """`after` is the fitted steps before it."""
        arguments = {self.arguments[name]: value for name, value in self.settings(params).items()}
        estimator = self._construct(arguments)
        if getattr(estimator, "random_state", 0) is None:
            estimator.random_state = seed
        if hasattr(estimator, "follow"):
            estimator.follow(after)
        return estimator

    def _construct(self, arguments: dict[str, Any]) -> Any:
        return resolve_name(self.estimator)(**{**self.fixed, **arguments})

    def frozen_part(self, params: Mapping[str, Value]) -> Any:
        """The extractor inside a model, if it has one that does not train."""
        model: Any = self.is_ours and self.build(params)
        return model.frozen_part() if hasattr(model, "frozen_part") else None

    def build_warm(self, params: Mapping[str, Value]) -> Any:
        """With its imports and compilation done, so that they stay out of timings."""
        estimator = self.build(params)
        if hasattr(estimator, "warm_up"):
            estimator.warm_up()
        return estimator
