"""What a fitted pipeline has to tell, as an outcome."""

from collections import Counter
from typing import Any

import numpy as np

from bench.execution.chain import Stage
from bench.record.entries import Trial, outcome_of
from bench.study.jobs import Job
from wtban.features.base import ImageExtractor
from wtban.registry import chain_of
from wtban.selectors.anova import AnovaSelector
from wtban.selectors.base import largest

TOP_FEATURES = 15


def _fitted(stage: Stage, attribute: str) -> Any:
    """The attribute of whichever step has it."""
    return next((getattr(e, attribute) for e in stage.estimators if hasattr(e, attribute)), None)


def _selector(job: Job, stage: Stage) -> Any:
    steps = zip(chain_of(job.params), stage.estimators, strict=False)
    return next((estimator for step, estimator in steps if step.role == "selector"), None)


def selection(job: Job, stage: Stage) -> dict[str, Any]:
    if not hasattr(selector := _selector(job, stage), "get_support"):
        return {}
    support = selector.get_support()
    return {"selected": np.flatnonzero(support).tolist(), "candidates": len(support)}


def feature_names(job: Job, stage: Stage, columns: list[str] | None) -> dict[str, Any]:
    """Of those that were selected and, if that was by F, of the largest."""
    if not hasattr(selector := _selector(job, stage), "get_support"):
        return {}
    extractor = next((e for e in stage.estimators if isinstance(e, ImageExtractor)), None)
    names, kept = (
        getattr(extractor, "get_feature_names_out", lambda: columns)(),
        selector.get_support(),
    )
    if names is None or len(names) != len(kept):
        names = [f"feature {number + 1}" for number in range(len(kept))]
    names = np.asarray(names, str)[kept].tolist()
    # JSON has no infinity.
    scores = np.nan_to_num(selector.scores_[kept] if isinstance(selector, AnovaSelector) else [])
    top = {names[index]: float(scores[index]) for index in largest(scores, TOP_FEATURES)}
    return {"names": names, "top_features": top}


def _has_constant_scores(job: Job, stage: Stage) -> bool:
    selector = _selector(job, stage)
    scores = getattr(selector, "scores_", getattr(selector, "feature_importances_", None))
    return scores is not None and np.size(scores) > 1 and len(np.unique(np.nan_to_num(scores))) == 1


def describe(job: Job, stage: Stage, **more: Any) -> Any:
    curves = (chain_of(job.params)[-1].is_ours and _fitted(stage, "history_")) or {}
    return outcome_of(
        job,
        status="empty" if not stage.width else "pruned" if _fitted(stage, "pruned_") else "ok",
        n_features=stage.width,
        ga_evaluations=_fitted(stage, "n_evaluations_"),
        epochs_run=len(curves["loss"]) if curves else None,
        curves=curves,
        constant_scores=_has_constant_scores(job, stage),
        wall_s=dict(stage.clock.wall),
        cpu_s=dict(stage.clock.cpu),
        **more,
    )


def over_folds(folds: list[Any]) -> Trial:
    """A fold that did not finish is the last, and stands for the trial."""
    walls, cpus = (
        sum(map(Counter, each), Counter[str]())
        for each in zip(*((f.wall_s, f.cpu_s) for f in folds), strict=True)
    )
    seconds = {"wall_s": dict(walls), "cpu_s": dict(cpus)}
    if folds[-1].status != "ok":
        return folds[-1].model_copy(update=seconds)
    pooled = {
        "n_features": round(np.mean([fold.n_features for fold in folds])),
        "val_balanced_accuracy": round(
            float(np.mean([f.val_balanced_accuracy for f in folds])), 12
        ),
        "ga_evaluations": sum(fold.ga_evaluations or 0 for fold in folds) or None,
        "probabilities": [row for fold in folds for row in getattr(fold, "probabilities", [])],
    }
    return type(folds[0])(**dict(folds[0]) | pooled | seconds)
