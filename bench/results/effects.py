"""What each searched setting does to the validation score: the table, and the advice."""

from dataclasses import dataclass

import pandas as pd

from bench.record.folder import Record
from bench.results.display import shown
from bench.study.splits import MAIN
from search_spaces import Range
from wtban.errors import listed
from wtban.stats.effects import COLUMNS, Advice, setting_effects

FEWEST_TRIALS = 8  # of an arm


@dataclass
class Effects:
    table: pd.DataFrame
    advice: dict[str, list[Advice]]  # by arm


def estimate_effects(record: Record) -> Effects:
    """A trial that selected nothing counts as chance."""
    study, tables, advice = record.study, [], {}
    for arm in study.arms:
        trials = [trial for trial in record.trials(MAIN, arm) if trial.status != "failed"]
        if len(trials) < FEWEST_TRIALS or all(trial.status == "empty" for trial in trials):
            continue
        chance, domains = study.tasks[MAIN].chance, study.space.domains(arm)
        table, advice[arm] = setting_effects(
            pd.DataFrame([trial.job.params for trial in trials], dtype=object),
            [chance if t.status == "empty" else t.val_balanced_accuracy or 0 for t in trials],
            study.space.margin,
            log=[
                name for name, domain in domains.items() if isinstance(domain, Range) and domain.log
            ],
            categorical=[name for name, domain in domains.items() if isinstance(domain, list)],
        )
        tables.append(table.assign(arm=arm)[["arm", *COLUMNS]])
    return Effects(pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(), advice)


def describe_advice(arm: str, advice: list[Advice]) -> str:
    """Gains are points of validation balanced accuracy."""
    use = [
        f"{a.parameter} {shown(a.best)} ({100 * a.gain:.1f} points over {shown(a.worst)}; "
        f"{100 * a.low:.1f} to {100 * a.high:.1f})"
        for a in advice
        if a.verdict == "matters"
    ]
    sentences = [
        f"For {arm}, use {listed(use, 30)}."
        if use
        else f"For {arm}, no setting is shown to matter."
    ]
    if idle := [a.parameter for a in advice if a.verdict == "does not matter"]:
        sentences.append(f"These do not matter: {listed(idle, 30)}.")
    if bounds := [f"{a.parameter} {100 * a.high:.1f}" for a in advice if a.verdict == "not known"]:
        sentences.append(f"No effect shows for these, in points at most: {listed(bounds, 30)}.")
    return " ".join(sentences)
