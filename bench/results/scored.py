"""The test predictions of a study's last complete set of finals."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from bench.finals import winner_of
from bench.jobs import Kind, Outcome
from bench.record import Finals, Record
from bench.tasks import MAIN
from wtban.stats.intervals import Bootstrap


@dataclass
class Row:
    """One compared thing, over its tasks and seeds."""

    outcomes: list[Outcome]
    probabilities: np.ndarray | None  # (seeds, test samples, classes), tasks pooled

    def mean(self, attribute: str) -> float:
        values = [getattr(outcome, attribute) for outcome in self.outcomes]
        known = [value for value in values if value is not None]
        return float(np.mean(known)) if known else np.nan


class Scored:
    def __init__(self, record: Record, finals: Finals) -> None:
        self.record, self.finals = record, finals
        self.outcomes = [record.outcomes[key] for key in finals.keys]
        self.finalists = [record.outcomes[f"trial-{number}"] for number in finals.finalists]
        self.winner = self.winner_in(MAIN)
        tests = {task: record.arrays[f"test_{task}"] for task in record.plan.tasks}
        self.tests = {task: rows for task, rows in tests.items() if len(rows)}
        samples = np.concatenate(list(self.tests.values()))
        self.task_of_sample = np.repeat(list(self.tests), list(map(len, self.tests.values())))
        self.labels = record.arrays["labels"][samples]
        self.bootstrap = Bootstrap(self.labels, record.arrays["groups"][samples])
        finalists = self.by_arm("finalist")
        self.arms = {arm: self.row(finalists[arm]) for arm in record.plan.arms}
        self.controls = {name: self.row(found) for name, found in self.by_arm("control").items()}

    @property
    def nested(self) -> bool:
        return len(self.tests) > 1

    @property
    def winner_is_saved(self) -> bool:
        return self.winner is not None and self.record.has_model_of(self.winner.job.params)

    def winner_in(self, task: str) -> Outcome | None:
        return winner_of([trial for trial in self.finalists if trial.job.task == task])

    def of_kind(self, kind: Kind) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.job.kind == kind]

    def by_arm(self, kind: Kind) -> dict[str, list[Outcome]]:
        found = defaultdict(list)
        for outcome in self.of_kind(kind):
            found[outcome.job.arm].append(outcome)
        return found

    def whole_search(self) -> Row:
        """Each task's winner. Its score estimates the search, the choice of arm included."""
        winners = {(w.job.task, w.job.arm) for task in self.tests if (w := self.winner_in(task))}
        return self.row([o for o in self.of_kind("finalist") if (o.job.task, o.job.arm) in winners])

    def row(self, outcomes: list[Outcome]) -> Row:
        """A seed that failed in any task is left out. A task in which nothing was selected is
        scored as guesses, since leaving it out would flatter the rest."""
        tested = [outcome for outcome in outcomes if outcome.job.task in self.tests]
        failed = {outcome.job.number for outcome in tested if outcome.status == "failed"}
        plan = self.record.plan
        by_seed: dict[int, np.ndarray] = defaultdict(
            lambda: np.full((len(self.labels), len(plan.classes)), plan.chance)
        )
        for outcome in tested:
            if outcome.status == "ok" and (job := outcome.job).number not in failed:
                by_seed[job.number][self.task_of_sample == job.task] = outcome.probabilities
        return Row(tested, np.array(list(by_seed.values())) if by_seed else None)


def last_scored(record: Record) -> Scored | None:
    for finals in reversed(record.finals):
        if all(key in record.outcomes for key in finals.keys):
            return Scored(record, finals)
    return None


def times_scored(record: Record) -> int:
    """How many different sets of finalists have met the test set."""
    return len({tuple(finals.finalists) for finals in record.finals if finals.finalists})
