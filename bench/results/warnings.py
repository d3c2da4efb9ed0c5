"""What a reader must know before quoting a score."""

from contextlib import suppress
from typing import Any

import numpy as np

from bench.record.folder import Record
from bench.results.comparison import balanced_estimate
from bench.results.scored import Scored, times_scored
from bench.results.verdict import describe_params
from bench.study.controls import CONTROLS
from bench.study.description import Study
from search_spaces import Range
from wtban.errors import InputError, listed
from wtban.registry import chain_of
from wtban.steps import Step

SHORTCUT = 0.05  # how far above chance the border's interval must lie
FALL = 0.1  # from validation to test, beyond which a reader is warned
EDGE = 0.03  # of a range
SYNTHETIC = (
    "These images are synthetic phantoms, so the scores say nothing about real X-rays. "
    "To use your own, add --data FOLDER, with one subfolder of images per class."
)


def warnings(record: Record, panels: list[Scored]) -> list[str]:
    study, scored = record.study, panels[0] if panels else None
    found = regrouped(record) + [warning for panel in panels for warning in _shortcut(panel)]
    found += (_nothing_learnt(scored) if scored else []) + scaling(study)
    if study.synthetic:
        found.append(SYNTHETIC)
    if (looks := times_scored(record)) > 1:
        found.append(f"This test set has been scored {looks} times. Say so when you quote it.")
    if scored and (later := len(record.trials()) - scored.finals.after_trials) > 0:
        found.append(f"The test scores and the saved model predate the last {later} trials.")
    if record.finals and (not scored or len(record.trials()) < scored.finals.after_trials):
        found.append("The record lacks some jobs. Run the study's command again to complete it.")
    found += data_warnings(study)
    if flat := list(dict.fromkeys(t.job.arm for t in record.trials() if t.constant_scores)):
        found.append(
            f"The selector of {listed(flat)} gave every feature the same score, so what it keeps "
            "is arbitrary."
        )
    return found + _failures(record, scored) + (_gaps(scored) + _edges(scored) if scored else [])


def scaling(study: Study) -> list[str]:
    if not study.scaled_down:
        return []
    return [f"Scaled down for CPUs, which --full-size undoes: {'; '.join(study.scaled_down)}."]


def data_warnings(study: Study) -> list[str]:
    found = [
        f"The files' {confounder.property} predicts the class: of the {confounder.files} files "
        f"{_having(confounder.property, confounder.value)}, {confounder.fraction:.0%} are in the "
        f"class {confounder.label}."
        for confounder in study.audit.confounders
    ]
    if conflicts := study.audit.conflicting_groups:
        found.append(f"{conflicts} picture(s) appear under several labels; see audit_files.csv.")
    if count := study.audit.kept_out:
        found.append(
            f"{count} {study.noun} share a patient or a picture with a test set, and were kept out "
            "of its training; see audit_files.csv."
        )
    return found


def _having(name: str, value: str) -> str:
    if value == "other":  # the audit pools rare values
        return f"with a {name} that few others have"
    if value.startswith("(") and value.endswith("]"):  # a quartile
        low, high = (max(0, float(end)) for end in value[1:-1].split(","))
        return f"with {low:.3g} to {high:.3g} {name}"
    return f"with {value}" if name in value else f"whose {name} is {value}"


def regrouped(record: Record) -> list[str]:
    joined, exposed = record.regrouping.joined, record.regrouping.exposed
    if not joined:
        return []
    return [
        f"This study keeps the splits that it began with, but today's reading joins {joined} of "
        f"its groups to others. {exposed} test {record.study.noun} then share a patient or a "
        "picture with training, which can inflate the scores. For a fair score, begin again with a "
        "new --out."
    ]


def _shortcut(scored: Scored) -> list[str]:
    views = {
        control.view: balanced_estimate(scored, scored.controls[name])
        for name, control in CONTROLS.items()
        if control.view and name in scored.controls
    }
    if not views or not next(iter(views.values())).low > scored.chance + SHORTCUT:
        return []
    scores = ", ".join(f"{view} scores {estimate.value:.1%}" for view, estimate in views.items())
    if scored.suffix:
        return [f"Shortcut: on {' against '.join(scored.classes)}, {scores}."]
    return [
        f"Shortcut: {scores}, where chance is {scored.chance:.0%}. The classes differ outside the "
        "lungs (by hospital, scanner or age, say), so these scores say little about diagnosis."
    ]


def _nothing_learnt(scored: Scored) -> list[str]:
    if not (winners := scored.tested_winners()):
        return []
    test = balanced_estimate(scored, scored.whole_search())
    validation = np.mean([winner.val_balanced_accuracy or 0 for winner in winners])
    who = "The winners of the outer folds" if scored.nested else "The winner"
    scores = f"{who} scored {validation:.1%} on validation data, and {test.value:.1%} on test data"
    if test.low <= scored.chance:
        return [f"Nothing is shown to be learnt. {scores}, which cannot be told from chance."]
    if test.high < validation and test.value < validation - FALL:
        return [f"{scores}. The search has fitted its validation set, or the test data differs."]
    return []


def _failures(record: Record, scored: Scored | None) -> list[str]:
    found, finals = [], [record.outcomes[key] for key in scored.finals.keys] if scored else []
    for name, jobs in ("trial", record.trials()), ("final fit", finals):
        if failed := [outcome for outcome in jobs if outcome.status == "failed"]:
            reason = failed[0].reason.splitlines()[0]
            found.append(f"{len(failed)} {name}(s) failed, the first with: {reason}.")
    if record.setbacks:
        found.append(
            "A job ran out of time or memory, or lost its worker, so the same seed may not give "
            "the same study. The same command tries such jobs again."
        )
    return found


def _gaps(scored: Scored) -> list[str]:
    found = []
    for arm, row in scored.arms.items():
        fitted = {scored.tasks[o.job.task].test_set for o in row.outcomes if o.status != "empty"}
        if not fitted:
            found.append(
                f"{arm} selected nothing {'in any outer fold' if scored.nested else 'at all'}, so "
                "it has no score."
            )
        elif empty := len(scored.tests) - len(fitted):
            found.append(f"{arm} selected nothing in {empty} outer fold(s), which count as chance.")
    if scored.winner and not scored.winner_is_saved and (scored.record.folder / "model").exists():
        found.append("model/ holds the winner of another round of this study, not this one.")
    return found


def _edges(scored: Scored) -> list[str]:
    if not (winner := scored.winner):
        return []
    params, space = winner.job.params, scored.record.study.space
    domains = space.domains(winner.job.arm)
    at_edge = {}
    with suppress(InputError, KeyError):  # a stored study may have a step that has changed
        at_edge = {
            name: params[name]
            for step in chain_of(params)
            for name in step.names(params)
            if _at_open_edge(step, name, params[name], domains[name])
        }
    width = max(fit.candidates for fit in scored.by_arm("finalist")[winner.job.arm])
    if (winner.n_features or 0) > width / 2:
        at_edge.pop("k", None)  # beyond it lies only all_features, which is a control
    if not at_edge:
        return []
    names = listed([describe_params({name: value}) for name, value in at_edge.items()])
    return [f"The winner is at the edge of its search range ({names}). A wider one may do better."]


def _at_open_edge(step: Step, name: str, value: Any, domain: Any) -> bool:
    """Whether a number is at an end of its range, beyond which the step allows more."""
    if not isinstance(domain, Range) or domain.low == domain.high or not step.is_ours:
        return False
    low, high = np.array([domain.low, domain.high], float)
    scale = np.log if domain.log else np.float64
    position = (scale(float(value)) - scale(low)) / (scale(high) - scale(low))
    if EDGE < position < 1 - EDGE:
        return False
    end, outward = (low, -1) if position < 0.5 else (high, 1)
    beyond = end + outward if isinstance(value, int) else np.nextafter(end, outward * np.inf)
    try:
        step.read(name, float(beyond))
    except InputError:
        return False
    return True
