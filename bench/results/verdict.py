"""The results in plain sentences."""

from typing import Any

import numpy as np
import pandas as pd

from bench.record import Plan, Record
from bench.results.comparison import balanced_estimate
from bench.results.scored import Scored, times_scored
from search_spaces import Range
from wtban.errors import InputError, listed
from wtban.registry import chain_of
from wtban.stats.intervals import Estimate
from wtban.steps import Params, Step

SHORTCUT = 0.05  # how far above chance the border's interval must lie
SMALL_TEST_SET = 200
EDGE = 0.03  # of a range
SYNTHETIC = (
    "These images are synthetic phantoms, so the scores say nothing about real X-rays. "
    "To use your own, add --data FOLDER, with one subfolder of images per class."
)
UNTESTED = (
    "The test set has not been scored. Validation scores chose the best trials, so they "
    "overstate performance. Run the study to its end, without --no-test, to score it."
)


def verdict(scored: Scored, pairs: pd.DataFrame) -> list[str]:
    if scored.winner is None:
        return ["No trial selected any feature, so there is no winner."]
    arm, margin = scored.winner.job.arm, scored.record.plan.space.margin
    sentences = [f"{arm} won on validation data. {performance(scored)}"]
    for pair in pairs[(pairs["first"] == arm) & pairs["second"].isin(scored.arms)].itertuples():
        claim = {
            "better": f"{arm} is better than {pair.second}",
            "worse": f"{arm} is worse than {pair.second} on the test data",
            "equivalent": f"{arm} and {pair.second} are equivalent within {margin * 100:g} points",
            "inconclusive": f"{arm} against {pair.second} is inconclusive",
        }[pair.verdict]
        ratio = f"{pair.cost_ratio:.2f}" if pair.cost_ratio < 10 else f"{pair.cost_ratio:.0f}"
        sentences.append(
            f"{claim}: {pair.difference * 100:+.1f} points (95% interval {pair.ci_low * 100:+.1f} "
            f"to {pair.ci_high * 100:+.1f}), at {ratio} times the cost."
        )
    return sentences


def two_class(scored: Scored) -> str:
    pair = f"On {' against '.join(scored.classes)} alone"
    if scored.winner is None:
        return f"{pair}, no trial selected any feature."
    return f"{pair}, {scored.winner.job.arm} won on validation data. {performance(scored)}"


def scaling(plan: Plan) -> list[str]:
    if not plan.scaled_down:
        return []
    return [f"Scaled down for CPUs, which --full-size undoes: {'; '.join(plan.scaled_down)}."]


def performance(scored: Scored) -> str:
    estimate = balanced_estimate(scored, scored.whole_search())
    if np.isnan(estimate.value):
        return "Its refits gave no test score."
    if scored.nested:
        column = scored.record.plan.protocol.hold_out
        how = (
            f"Tested on each {column} in turn"
            if column
            else f"Nested in {len(scored.tests)} outer folds"
        )
        return f"{how}, the whole search has a balanced accuracy of {_interval(estimate)}."
    tested = f"{len(scored.labels)} test {scored.record.plan.noun}"
    return f"Its balanced accuracy on {tested} is {_interval(estimate)}."


def warnings(record: Record, panels: list[Scored]) -> list[str]:
    """What a reader must know before quoting a score."""
    plan, scored = record.plan, panels[0] if panels else None
    found = regrouped(record) + [warning for panel in panels for warning in _shortcut(panel)]
    found += scaling(plan)
    if plan.synthetic:
        found.append(SYNTHETIC)
    if (looks := times_scored(record)) > 1:
        found.append(f"This test set has been scored {looks} times. Say so when you quote it.")
    if scored and (later := len(record.trials()) - scored.finals.after_trials) > 0:
        found.append(f"The test scores and the saved model predate the last {later} trials.")
    if record.finals and (not scored or len(record.trials()) < scored.finals.after_trials):
        found.append("The record lacks some jobs. Run the study's command again to complete it.")
    is_drawn = scored and not scored.nested and "test" not in plan.own_splits
    if scored and is_drawn and len(scored.labels) < SMALL_TEST_SET:
        found.append(
            f"{len(scored.labels)} test {plan.noun} leave wide intervals. For a data set this "
            "small, use --outer-folds 5, which tests on them all."
        )
    found += data_warnings(plan)
    if flat := list(dict.fromkeys(t.job.arm for t in record.trials() if t.constant_scores)):
        found.append(
            f"The selector of {listed(flat)} gave every feature the same score, so what it keeps "
            "is arbitrary."
        )
    return found + _failures(record, scored) + (_gaps(scored) + _edges(scored) if scored else [])


def data_warnings(plan: Plan) -> list[str]:
    found = [
        f"The files' {giveaway.property} predicts the class: of {giveaway.files} with "
        f"{giveaway.value}, {giveaway.share:.0%} are {giveaway.label}."
        for giveaway in plan.audit.giveaways
    ]
    if conflicts := plan.audit.conflicting_groups:
        found.append(f"{conflicts} picture(s) appear under several labels; see audit_files.csv.")
    if count := plan.audit.kept_out:
        found.append(
            f"{count} {plan.noun} share a patient or a picture with a test set, and were kept out "
            "of its training; see audit_files.csv."
        )
    return found


def regrouped(record: Record) -> list[str]:
    joined, exposed = record.regrouping.joined, record.regrouping.exposed
    if not joined:
        return []
    return [
        f"This study keeps the splits that it began with, but today's reading joins {joined} of "
        f"its groups to others. {exposed} test {record.plan.noun} then share a patient or a "
        "picture with training, which can inflate the scores. For a fair score, begin again with a "
        "new --out."
    ]


def describe_params(params: Params) -> str:
    return ", ".join(
        f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in params.items()
    )


def _interval(estimate: Estimate) -> str:
    return f"{estimate.value:.1%} (95% interval {estimate.low:.1%} to {estimate.high:.1%})"


def _shortcut(scored: Scored) -> list[str]:
    if "border_only" not in scored.controls:
        return []
    chance = scored.chance
    border = balanced_estimate(scored, scored.controls["border_only"])
    if not border.low > chance + SHORTCUT:
        return []
    thumbnail = balanced_estimate(scored, scored.controls["thumbnail"])
    if scored.suffix:
        return [
            f"Shortcut: on {' against '.join(scored.classes)}, the border alone scores "
            f"{border.value:.1%} and the thumbnail {thumbnail.value:.1%}."
        ]
    outside = ""
    if row := scored.controls.get("outside_lungs"):
        outside = f", all but the lungs {balanced_estimate(scored, row).value:.1%},"
    return [
        f"Shortcut: the image border alone scores {border.value:.1%}{outside} and an 8×8 "
        f"thumbnail {thumbnail.value:.1%}, where chance is {chance:.0%}. The classes differ "
        "outside the lungs (by hospital, scanner or age, say), so these scores say little about "
        "diagnosis."
    ]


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
        if fitted and (empty := len(scored.tests) - len(fitted)):
            found.append(f"{arm} selected nothing in {empty} outer fold(s), which count as chance.")
    if scored.winner and not scored.winner_is_saved and (scored.record.folder / "model").exists():
        found.append("model/ holds the winner of another round of this study, not this one.")
    return found


def _edges(scored: Scored) -> list[str]:
    if not (winner := scored.winner):
        return []
    params, space = winner.job.params, scored.record.plan.space
    domains = space.domains(winner.job.arm)
    at_edge = {
        name: params[name]
        for step in chain_of(params)
        for name in step.names(params)
        if _at_open_edge(step, name, params[name], domains[name])
    }
    width = max(
        outcome.candidates for outcome in scored.outcomes if outcome.job.arm == winner.job.arm
    )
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
