"""What a search space may hold."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    TypeAdapter,
    model_validator,
)

from wtban.errors import InputError, listed
from wtban.plugins import is_plugin_parameter
from wtban.registry import PARAMETERS, chain_of, find_step
from wtban.steps import ROLES, Params, Step, Value

MAX_PIPELINES = 1000


def _plain(value: object) -> object:
    if not isinstance(value, Value):
        raise ValueError("should be a number or a name")
    return value


Scalar = Annotated[Value, BeforeValidator(_plain)]


class Range(BaseModel):
    """Both ends are included. It is over integers if the parameter is an integer."""

    model_config = ConfigDict(extra="forbid")
    low: Scalar
    high: Scalar
    log: bool = False


def _form(domain: object) -> str:
    if isinstance(domain, dict | Range):
        return "<range>"
    return "<list>" if isinstance(domain, list) else "<value>"


Domain = Annotated[
    Annotated[Range, Tag("<range>")]
    | Annotated[list[Scalar], Field(min_length=1), Tag("<list>")]
    | Annotated[Scalar, Tag("<value>")],
    Discriminator(_form),
]
ARM_NAME = r"^[A-Za-z][A-Za-z0-9_]{0,39}$"
ArmName = Annotated[str, Field(pattern=ARM_NAME)]


class SizeControls(BaseModel):
    """Baselines that separate an arm's method from the size of its selection."""

    model_config = ConfigDict(extra="forbid")
    arm: str
    equal_k: list[Annotated[int, Field(ge=1)]] = Field(default=[], max_length=20)


Column = Literal[
    "n_features",
    "train_accuracy",
    "test_accuracy",
    "test_balanced_accuracy",
    "test_auc",
    "sensitivity",
    "specificity",
    "precision",
    "f1",
    "epochs",
    "features_s",
    "select_s",
    "train_s",
]


class PaperTable(BaseModel):
    """A table of test results, laid out as a paper has it."""

    model_config = ConfigDict(extra="forbid")
    title: str = Field(max_length=200)
    arms: list[str] = []  # by default, all
    columns: list[Column] = []
    confusion: bool = False  # counts by true and predicted class, in place of the columns


class Space(BaseModel):
    model_config = ConfigDict(extra="forbid")
    trials: int = Field(default=200, ge=1)
    image_size: int = Field(default=128, ge=16, le=1024)
    refit_seeds: int = Field(default=3, ge=1, le=100)
    margin: float = Field(default=0.02, gt=0, lt=1)  # arms this close count as equivalent
    specificity: float = Field(default=0.9, gt=0, lt=1)  # the operating point for --positive
    size_controls: SizeControls | None = None
    two_class: tuple[str, str] | None = None  # classes that are also compared on their own
    outer_folds: int | None = Field(default=None, ge=2, le=100)  # the default for the option
    train_sizes: list[Annotated[int, Field(ge=8)]] = Field(default=[], max_length=30)  # likewise
    trial_hours: float = Field(default=2, gt=0)  # the default for --trial-timeout
    tables: dict[Annotated[str, Field(pattern=r"^table_\w{1,30}$")], PaperTable] = {}
    without_gpu: dict[str, Any] = {}  # fields to lay over these
    plugins: dict[str, str] = {}  # the text of the modules beside the file that it names
    parameters: dict[str, Domain] = {}
    arms: dict[ArmName, dict[str, Domain]] = Field(min_length=1, max_length=100)

    @classmethod
    def as_stored(cls, fields: dict[str, Any]) -> Self:
        """Unchecked, since steps and bounds may have changed after it was stored."""
        domains = TypeAdapter(dict[str, Domain]).validate_python
        sizes, pair = fields["size_controls"], fields["two_class"]
        parts: dict[str, Any] = {
            "parameters": domains(fields["parameters"]),
            "arms": {arm: domains(own) for arm, own in fields["arms"].items()},
            "tables": {k: PaperTable.model_construct(**v) for k, v in fields["tables"].items()},
            "size_controls": sizes and SizeControls.model_construct(**sizes),
            "two_class": pair and tuple(pair),
        }
        return cls.model_construct(**fields | parts)

    def domains(self, arm: str) -> dict[str, Domain]:
        return self.parameters | self.arms[arm]

    def draw(self, arm: str, choose: Callable[[str, Domain], Value]) -> Params:
        """One trial's parameters. Only those that the chosen steps use are drawn."""
        domains = self.domains(arm)
        params: Params = {}
        for role in (role for role in ROLES if role in domains):
            params[role] = choose(role, domains[role])
            for name in find_step(role, params[role], domains).names(domains):
                params[name] = choose(name, domains[name])
        return params

    def first_values(self, arm: str) -> Params:
        """The first choice, or the low end, of each of the arm's parameters."""
        return {name: choices(domain)[0] for name, domain in self.domains(arm).items()}

    def values(self, name: str) -> list[Value]:
        """Those that any arm lists for a parameter, or the ends of its range."""
        domains = (self.domains(arm).get(name, []) for arm in self.arms)
        ends = ([d.low, d.high] if isinstance(d, Range) else _options(d) for d in domains)
        return list(dict.fromkeys(value for values in ends for value in values))

    def pipelines(self, arm: str) -> Iterator[list[Step]]:
        """Every chain of steps that the arm can draw."""
        domains = self.domains(arm)
        roles = [role for role in ROLES if role in domains]
        for names in product(*(dict.fromkeys(_options(domains[role])) for role in roles)):
            yield chain_of(domains | dict(zip(roles, names, strict=True)))

    def steps(self) -> Iterator[tuple[str, Step]]:
        """Every step that an arm can draw, with that arm."""
        return ((arm, step) for arm in self.arms for steps in self.pipelines(arm) for step in steps)

    def trials_per_arm(self, trials: int) -> dict[str, int]:
        """Equal shares, but no arm gets more than it has settings to try; others take the rest."""
        sizes, counts = {arm: self.size(arm) for arm in self.arms}, dict[str, int]()
        while open_arms := [arm for arm in self.arms if arm not in counts]:
            rest = trials - sum(counts.values())
            equal = {arm: len(range(n, rest, len(open_arms))) for n, arm in enumerate(open_arms)}
            counts |= {a: int(sizes[a]) for a in open_arms if sizes[a] <= max(1, equal[a])} or equal
        return {arm: counts[arm] for arm in self.arms}

    def size(self, arm: str, roles: Iterable[str] = ROLES) -> float:
        """How many different settings these steps of the arm have. It may be infinite."""
        branches = self._branches(arm, roles)
        return sum(math.prod(map(_count, domains.values())) for domains in branches)

    def grid(self, arm: str, roles: Iterable[str]) -> Iterator[Params]:
        """Each of those settings, if they are finite."""
        for domains in self._branches(arm, roles):
            for values in product(*map(choices, domains.values())):
                yield dict(zip(domains, values, strict=True))

    def _branches(self, arm: str, roles: Iterable[str]) -> Iterator[dict[str, Domain]]:
        """For each choice of steps: those steps, and the domains of their parameters."""
        domains = self.domains(arm)
        present = [role for role in roles if role in domains]
        for names in product(*(choices(domains[role]) for role in present)):
            branch: dict[str, Domain] = {}
            for role, name in zip(present, names, strict=True):
                used = find_step(role, name, domains).names(domains)
                branch |= {role: name} | {parameter: domains[parameter] for parameter in used}
            yield branch

    @model_validator(mode="after")
    def _check_arms(self) -> Self:
        used = set()
        for arm, own in self.arms.items():
            try:
                _check_names(self.domains(arm))
                needed = self._read_domains(arm)
                _check_used(own, needed)
            except InputError as error:
                raise ValueError(f"arm {arm}: {error}") from None
            used |= needed
        _check_used(self.parameters, used)
        if self.size_controls and not self._always_has_k(self.size_controls.arm):
            raise ValueError("size_controls.arm should name an arm whose selector takes k.")
        return self

    def _always_has_k(self, arm: str) -> bool:
        selectors = self.domains(arm).get("selector") if arm in self.arms else None
        return selectors is not None and all(
            "k" in find_step("selector", name).parameters for name in _options(selectors)
        )

    def _read_domains(self, arm: str) -> set[str]:
        """Give each value its proper type, in every pipeline of the arm; list the names used."""
        domains = self.domains(arm)
        roles = [role for role in ROLES if role in domains]
        if ranged := [role for role in roles if isinstance(domains[role], Range)]:
            raise InputError(f"{ranged[0]} should be a name or a list of names, not a range.")
        needed = set(roles)

        def store(name: str, domain: Domain) -> None:
            (self.arms[arm] if name in self.arms[arm] else self.parameters)[name] = domain
            needed.add(name)

        for role in roles:
            spelt: list[Value] = [find_step(role, name).name for name in _options(domains[role])]
            store(role, spelt if isinstance(domains[role], list) else spelt[0])
        if math.prod(len(set(_options(domains[role]))) for role in roles) > MAX_PIPELINES:
            raise InputError(f"its steps combine in more than {MAX_PIPELINES:,} ways. Split it.")
        for steps in self.pipelines(arm):
            for step in steps:
                for name in step.names(domains):
                    if name not in domains:
                        raise InputError(
                            f"{step.role} {step.name} needs {name}. Give a value, list or range."
                        )
                    store(name, _read_domain(step, name, domains[name]))
        return needed


def _options(domain: Any) -> list[Value]:
    return domain if isinstance(domain, list) else [domain]


def choices(domain: Domain) -> Sequence[Any]:
    """Every value, or the ends of a range of fractions."""
    if not isinstance(domain, Range):
        return list(dict.fromkeys(_options(domain)))
    if isinstance(domain.low, int) and isinstance(domain.high, int):
        return range(domain.low, domain.high + 1)
    return choices([domain.low, domain.high])


def _count(domain: Domain) -> float:
    is_continuous = isinstance(domain, Range) and isinstance(domain.low, float)
    return math.inf if (count := len(choices(domain))) > 1 and is_continuous else count


def _read_domain(step: Step, name: str, domain: Domain) -> Domain:
    if isinstance(domain, list):
        return [step.read(name, value) for value in domain]
    if not isinstance(domain, Range):
        return step.read(name, domain)
    low, high = step.read(name, domain.low), step.read(name, domain.high)
    if not isinstance(low, int | float) or not isinstance(high, int | float):
        raise InputError(f"{name} is not a number, so give a list and not a range.")
    if low > high:
        raise InputError(f"{name} has low {low} above high {high}. Swap them.")
    if domain.log and low <= 0:
        raise InputError(f"{name} has a log range, so low should be above 0; got {low}.")
    if isinstance(low, float) or isinstance(high, float):
        low, high = float(low), float(high)
    return Range(low=low, high=high, log=domain.log)


def _check_names(domains: Mapping[str, Domain]) -> None:
    for name in domains:
        if name not in PARAMETERS and not is_plugin_parameter(name):
            close = get_close_matches(name.lower(), PARAMETERS, 1)
            hint = f"Did you mean {close[0]}?" if close else f"Known: {listed(PARAMETERS, 100)}."
            raise InputError(f"there is no parameter {name!r}. {hint}")


def _check_used(domains: Mapping[str, Domain], used: set[str]) -> None:
    if unused := [name for name in domains if name not in used]:
        raise InputError(f"no step uses {listed(unused)}. Remove it, or add the step that does.")
