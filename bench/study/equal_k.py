"""Selectors at equal sizes, compared so that none is favoured."""

from collections.abc import Iterator
from pkgutil import resolve_name

from bench.study.pipelines import NEUTRAL_MODEL, feature_settings, scaled
from search_spaces import Space
from search_spaces.schema import choices
from wtban.registry import find_step
from wtban.steps import Params

BASELINE, PLAIN, RANDOM = "top_k", "plain_ga", "random_k"


def equal_k_pipelines(space: Space, best: dict[str, Params]) -> Iterator[tuple[str, list[Params]]]:
    """For each selector and size, the pipelines among which it chooses on validation data. They
    share one model, and differ in how the features are made."""
    if not space.size_controls or (arm := space.size_controls.arm) not in best:
        return
    own = _untuned_selector(space, arm, str(best[arm]["selector"]))
    selectors: dict[str, Params] = {BASELINE: {"selector": BASELINE}, str(own["selector"]): own}
    is_genetic = "ga_operators" in find_step("selector", own["selector"]).options
    if is_genetic and own.get("ga_operators") != "plain":
        selectors[PLAIN] = own | {"ga_operators": "plain"}
    features = list(map(scaled, feature_settings(space, arm, best.values())))
    for k in dict.fromkeys(space.size_controls.equal_k):
        for name, selector in (selectors | {RANDOM: {"selector": RANDOM}}).items():
            yield name, [each | selector | {"k": k} | NEUTRAL_MODEL for each in features]


def _untuned_selector(space: Space, arm: str, name: str) -> Params:
    """With the settings that the space fixes, and its class's defaults for those it searches."""
    step, domains = find_step("selector", name), space.domains(arm)
    defaults = resolve_name(step.estimator)()
    settings: Params = {"selector": name}
    for parameter in step.names(domains):
        values = choices(domains[parameter])
        default = getattr(defaults, step.arguments[parameter])
        settings[parameter] = values[0] if len(values) == 1 else default
    return settings
