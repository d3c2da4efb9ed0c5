"""The baselines that are scored beside the arms. A new one is one entry in CONTROLS."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from bench.study.description import Study
from bench.study.pipelines import (
    FEATURES,
    NEUTRAL_MODEL,
    distinct,
    feature_settings,
    part,
    scaled,
    with_selector,
)
from wtban.steps import Params, Value

SHUFFLES = 20  # one alone can map a whole class to its own label, and land far from chance
MOST_SHUFFLED_FEATURES = 1024


class Best(NamedTuple):
    """An arm's best trial in one task."""

    arm: str
    params: Params
    n_features: int


@dataclass(frozen=True)
class Control:
    description: str
    # From each arm's best, the winner first. Of several, it takes the best on validation data.
    pipelines: Callable[[Study, list[Best]], list[Params]]
    fits: int | None = None  # by default, one for each of the space's seeds
    shuffles_labels: bool = False
    view: str = ""  # of the image, if it is one that hides any finding


def _all_features(study: Study, best: list[Best]) -> list[Params]:
    return [with_selector(each.params, None) for each in best if "selector" in each.params][:1]


def _untuned(study: Study, best: list[Best]) -> list[Params]:
    features = [part(each.params, FEATURES) for each in best if "extractor" in each.params]
    return [scaled(each) | {"model": "svm", "svm_c": 1.0} for each in features[:1]]


def _shuffled(study: Study, best: list[Best]) -> list[Params]:
    _, params, width = best[0]
    features = part(params if "extractor" in params else {"extractor": "thumbnail"}, FEATURES)
    # A test of significance would keep nothing from shuffled labels, and so prove nothing.
    selector: Params = {"selector": "top_k", "k": min(width, MOST_SHUFFLED_FEATURES)}
    model: Params = {"model": "elm", "elm_neurons": 250, "elm_activation": "sigmoid", "elm_c": 1.0}
    return [scaled(features) | selector | model]


def _matched(selector: str, how: str) -> Control:
    def pipelines(study: Study, best: list[Best]) -> list[Params]:
        rivals = {each.arm: each.params for each in best if "selector" in each.params}
        if not (sizes := study.space.size_controls) or not (sized := rivals.get(sizes.arm)):
            return []
        rest = part(sized, ["layout", "model"])
        own = [each | rest for each in feature_settings(study.space, sizes.arm, rivals.values())]
        return distinct(with_selector(p, selector, k=sized["k"]) for p in [*own, *rivals.values()])

    return Control(
        f"As many features as the GA's best trial has, {how}. It takes the best on validation data "
        "of each arm's pipeline, and of the GA's at each level.",
        pipelines,
    )


def _shortcut(view: str, **params: Value) -> Control:
    def pipelines(study: Study, best: list[Best]) -> list[Params]:
        applies = not study.width and (study.has_masks or "region" not in params)
        return [scaled(params) | NEUTRAL_MODEL] if applies else []

    description = f"An SVM on {view}. If it scores well, the classes differ without any finding."
    return Control(description, pipelines, fits=1, view=view)


MATCHED = "matched_k"  # which is compared with the arm whose size it has
CONTROLS = {
    "all_features": Control("The best pipeline that has a selector, without it.", _all_features),
    "untuned": Control(
        "An SVM at its defaults on all of the winner's features. It shows what the search bought.",
        _untuned,
        fits=1,
    ),
    MATCHED: _matched("top_k", "ranked by ANOVA"),
    "random_k": _matched("random_k", "drawn at random"),
    "shuffled_labels": Control(
        "The winner's features, selected and fitted by a quick model on shuffled labels, over many "
        "shuffles. It scores chance unless something leaks.",
        _shuffled,
        fits=SHUFFLES,
        shuffles_labels=True,
    ),
    # The first view decides whether a study warns of a shortcut.
    "border_only": _shortcut("the image border alone", extractor="border"),
    "thumbnail": _shortcut("an 8×8 thumbnail", extractor="thumbnail"),
    "outside_lungs": _shortcut(
        "all but the lungs", region="outside_lungs", extractor="thumbnail", thumbnail_side=64
    ),
}
