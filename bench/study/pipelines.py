"""Pipelines that are put together from the parts of others."""

from collections.abc import Iterable

from search_spaces import Space
from wtban.registry import find_step
from wtban.steps import ROLES, Params, Value

FEATURES = "region", "extractor", "scaler"
MOST_FEATURE_SETTINGS = 12
# Quick and strong at any width, and tuned for no selector.
NEUTRAL_MODEL: Params = {"model": "svm", "svm_c": 10.0}


def part(params: Params, roles: Iterable[str]) -> Params:
    """These steps of a pipeline, with their settings."""
    kept: Params = {}
    for role in (role for role in roles if role in params):
        kept |= {role: params[role]} | find_step(role, params[role], params).settings(params)
    return kept


def with_selector(params: Params, selector: str | None, **settings: Value) -> Params:
    """The same pipeline with another selector, or with none."""
    roles = [role for role in ROLES if selector or role != "selector"]
    return part(params | {"selector": selector} | settings, roles)


def scaled(features: Params) -> Params:
    return features | {"scaler": features.get("scaler", "standard")}


def feature_settings(space: Space, arm: str, best: Iterable[Params]) -> list[Params]:
    """Each way in which the arm can make its features, such as each wavelet level. Where those
    are many, the ways of the `best` pipelines that have a selector."""
    if space.size(arm, FEATURES) <= MOST_FEATURE_SETTINGS:
        return list(space.grid(arm, FEATURES))
    return distinct(part(params, FEATURES) for params in best if "selector" in params)


def distinct(pipelines: Iterable[Params]) -> list[Params]:
    return list({frozenset(params.items()): params for params in pipelines}.values())
