"""The baselines that are scored beside the arms. A new one is one entry in CONTROLS."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from bench.study.description import Study
from wtban.registry import chain_of
from wtban.steps import Params, Value

STRONG_CLASSIFIER: Params = {"scaler": "standard", "model": "svm", "svm_c": 10.0}


class Best(NamedTuple):
    """An arm's best trial in one task."""

    arm: str
    params: Params
    n_features: int


@dataclass(frozen=True)
class Control:
    description: str
    # From each arm's best, the winner first. None where the control does not apply.
    pipeline: Callable[[Study, list[Best]], Params | None]
    one_seed: bool = False
    shuffles_labels: bool = False
    view: str = ""  # of the image, if it is one that hides any finding


def with_selector(params: Params, selector: str | None, **settings: Value) -> Params:
    """The same pipeline with another selector, or with none."""
    merged = {name: value for name, value in params.items() if name != "selector"} | settings
    if selector:
        merged["selector"] = selector
    kept: Params = {}
    for step in chain_of(merged):
        kept |= {step.role: step.name} | step.settings(merged)
    return kept


def sized_pipeline(study: Study, best: list[Best]) -> Params | None:
    sizes = study.space.size_controls
    return next((each.params for each in best if sizes and each.arm == sizes.arm), None)


def _all_features(study: Study, best: list[Best]) -> Params | None:
    return next((with_selector(b.params, None) for b in best if "selector" in b.params), None)


def _shuffled(study: Study, best: list[Best]) -> Params:
    # A test of significance would keep nothing from shuffled labels, and so prove nothing.
    _, params, k = best[0]
    return with_selector(params, "top_k", k=k) if "selector" in params else params


def _matched(selector: str, how: str) -> Control:
    def pipeline(study: Study, best: list[Best]) -> Params | None:
        return (sized := sized_pipeline(study, best)) and with_selector(sized, selector)

    return Control(f"The GA's best pipeline, with as many features {how}.", pipeline)


def _shortcut(view: str, **params: Value) -> Control:
    def pipeline(study: Study, best: list[Best]) -> Params | None:
        applies = not study.width and (study.has_masks or "region" not in params)
        return params | STRONG_CLASSIFIER if applies else None

    description = f"An SVM on {view}. If it scores well, the classes differ without any finding."
    return Control(description, pipeline, one_seed=True, view=view)


CONTROLS = {
    "all_features": Control("The best pipeline that has a selector, without it.", _all_features),
    "matched_k": _matched("top_k", "ranked by ANOVA"),
    "random_k": _matched("random_k", "drawn at random"),
    "shuffled_labels": Control(
        "The winner's model and number of features, selected and trained on shuffled labels. On "
        "average it scores chance, but one shuffle can land far to either side.",
        _shuffled,
        shuffles_labels=True,
    ),
    # The first view decides whether a study warns of a shortcut.
    "border_only": _shortcut("the image border alone", extractor="border"),
    "thumbnail": _shortcut("an 8×8 thumbnail", extractor="thumbnail"),
    "outside_lungs": _shortcut(
        "all but the lungs", region="outside_lungs", extractor="thumbnail", thumbnail_side=64
    ),
}
