"""The steps that a pipeline is made of. A new step is one file and one entry in STEPS."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pkgutil import resolve_name
from typing import Any

from wtban.checks import read_setting
from wtban.errors import InputError, listed

Value = str | int | float
Params = dict[str, Value]


class Kind(StrEnum):
    IMAGES = "images"
    TABLE = "a table"
    PROBABILITIES = "probabilities"


# In pipeline order, each with the column of the timing tables that it is charged to.
ROLES = {"extractor": "features", "scaler": "features", "selector": "select", "model": "train"}


@dataclass(frozen=True)
class Step:
    role: str
    name: str
    estimator: str  # import path
    # The parameter's name in spaces and tables → the constructor's argument.
    parameters: Mapping[str, str] = field(default_factory=dict)
    fixed: Mapping[str, Any] = field(default_factory=dict)
    takes: Kind = Kind.TABLE
    gives: Kind = Kind.TABLE
    shared: bool = False  # keep the output for other trials
    # A function of (X, y, groups) that no parameter affects; `fit` takes its result.
    statistic: str | None = None

    def read(self, parameter: str, value: object) -> Value:
        """`value` as the type that the estimator takes, or an error that says what is allowed."""
        try:
            return read_setting(resolve_name(self.estimator), self.parameters[parameter], value)
        except ValueError as error:
            raise InputError(f"{parameter} {error}.") from None

    def settings(self, params: Mapping[str, Value]) -> Params:
        return {name: params[name] for name in self.parameters}

    def build(self, params: Mapping[str, Value], seed: int = 0) -> Any:
        arguments = {argument: params[name] for name, argument in self.parameters.items()}
        estimator = resolve_name(self.estimator)(**self.fixed, **arguments)
        if hasattr(estimator, "random_state"):
            estimator.random_state = seed
        return estimator

    def build_warm(self, params: Mapping[str, Value]) -> Any:
        """With its imports and compilation done, so that they stay out of timings."""
        estimator = self.build(params)
        if hasattr(estimator, "warm_up"):
            estimator.warm_up()
        return estimator


def _same(*names: str) -> dict[str, str]:
    return {name: name for name in names}


_ANOVA = "wtban.selectors.anova:anova"
_GA = {f"ga_{name}": name for name in ("population", "generations", "crossover", "mutation")}
_NETWORK = "wtban.models.network:NetworkClassifier"
_HEAD = _same("dense1", "dense2", "dropout", "learning_rate", "batch_size", "epochs")

STEPS = [
    Step(
        "extractor",
        "wavelet",
        "wtban.features.wavelet:WaveletFeatures",
        _same("wavelet", "level"),
        takes=Kind.IMAGES,
    ),
    Step("extractor", "border", "wtban.features.border:BorderPixels", takes=Kind.IMAGES),
    Step("extractor", "thumbnail", "wtban.features.thumbnail:Thumbnail", takes=Kind.IMAGES),
    Step(
        "scaler",
        "standard",
        "wtban.features.scaling:Standardizer",
        fixed={"copy": False},
        shared=True,
    ),
    Step(
        "selector",
        "bonferroni",
        "wtban.selectors.anova:BonferroniAnova",
        _same("alpha"),
        statistic=_ANOVA,
    ),
    Step("selector", "top_k", "wtban.selectors.anova:TopKAnova", _same("k"), statistic=_ANOVA),
    Step("selector", "ga", "wtban.selectors.genetic:GeneticSelector", _same("k") | _GA),
    Step("selector", "random_k", "wtban.selectors.random:RandomSelector", _same("k")),
    Step("model", "dense", _NETWORK, _HEAD, {"architecture": "dense"}, gives=Kind.PROBABILITIES),
    Step("model", "cnn", _NETWORK, _HEAD, {"architecture": "cnn"}, gives=Kind.PROBABILITIES),
    Step("model", "svm", "wtban.models.svm:RbfSvm", {"svm_c": "C"}, gives=Kind.PROBABILITIES),
]

# Every name that a trial's parameters can have, in pipeline order.
PARAMETERS = list(dict.fromkeys(name for step in STEPS for name in (step.role, *step.parameters)))


def find_step(role: str, name: object) -> Step:
    known = {step.name: step for step in STEPS if step.role == role}
    if name not in known:
        raise InputError(f"{role} should be one of {listed(list(known), 50)}; got {name!r}.")
    return known[str(name)]


def chain_of(params: Mapping[str, object]) -> list[Step]:
    """The steps that `params` names, if they lead from images to probabilities."""
    steps = [find_step(role, params[role]) for role in ROLES if role in params]
    kind = Kind.IMAGES
    for step in steps:
        if step.takes != kind:
            raise InputError(
                f"{step.role} {step.name} takes {step.takes}, but would get {kind}. "
                "Put a step that gives that before it, such as `extractor: wavelet`."
            )
        kind = step.gives
    if kind != Kind.PROBABILITIES:
        raise InputError("model is missing. Add one, such as `model: dense`.")
    return steps
