"""The test predictions of a study's last complete set of finals."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from bench.finals import winner_of
from bench.jobs import Kind, Outcome
from bench.record import Finals, Record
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
    """Those of one set of classes, whose rows end in `suffix`."""

    def __init__(self, record: Record, finals: Finals, suffix: str = "") -> None:
        self.record, self.finals, self.suffix = record, finals, suffix
        plan, lead = record.plan, record.plan.leads[suffix]
        self.tasks = {
            name: task
            for name, task in plan.tasks.items()
            if task.suffix == suffix and task.headline
        }
        self.classes, self.chance = plan.classes_of(lead), plan.tasks[lead].chance
        everything = (record.outcomes[key] for key in finals.keys)
        self.outcomes = [outcome for outcome in everything if outcome.job.task in self.tasks]
        self.finalists = [record.outcomes[f"trial-{number}"] for number in finals.finalists]
        self.winner = self.winner_in(lead)
        tests = {task.test_set: record.arrays[f"test_{name}"] for name, task in self.tasks.items()}
        self.tests = {name: rows for name, rows in tests.items() if len(rows)}
        self.samples = np.concatenate(list(self.tests.values()))
        self.test_set_of_sample = np.repeat(list(self.tests), list(map(len, self.tests.values())))
        self.labels = plan.tasks[lead].renumber(record.arrays["labels"][self.samples])
        self.bootstrap = Bootstrap(self.labels, record.arrays["groups"][self.samples])
        finalists = self.by_arm("finalist")
        self.arms = {arm: self.row(finalists[arm]) for arm in plan.arms}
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

    def tested_in(self, task: str) -> np.ndarray:
        """Which of the samples are this task's test set."""
        return self.test_set_of_sample == self.tasks[task].test_set

    def whole_search(self) -> Row:
        """Each outer fold's winner. Its score estimates the search, the choice of arm included."""
        if not self.nested and self.winner:
            return self.arms[self.winner.job.arm]
        winners = {(w.job.task, w.job.arm) for task in self.tasks if (w := self.winner_in(task))}
        return self.row([o for o in self.of_kind("finalist") if (o.job.task, o.job.arm) in winners])

    def row(self, outcomes: list[Outcome]) -> Row:
        """A seed that failed in any task is left out. A task in which nothing was selected is
        scored as guesses, since leaving it out would flatter the rest."""

        def seed(outcome: Outcome) -> tuple[int, int]:
            return self.tasks[outcome.job.task].repeat, outcome.job.number

        tested = [outcome for outcome in outcomes if self.tested_in(outcome.job.task).any()]
        failed = {seed(outcome) for outcome in tested if outcome.status == "failed"}
        by_seed: dict[tuple[int, int], np.ndarray] = defaultdict(
            lambda: np.full((len(self.labels), len(self.classes)), self.chance)
        )
        for outcome in tested:
            if outcome.status == "ok" and seed(outcome) not in failed:
                by_seed[seed(outcome)][self.tested_in(outcome.job.task)] = outcome.probabilities
        return Row(tested, np.array(list(by_seed.values())) if by_seed else None)


def last_scored(record: Record) -> list[Scored]:
    """One for each set of classes, the whole set first. Empty until any finals are complete."""
    for finals in reversed(record.finals):
        if all(key in record.outcomes for key in _needs(finals)):
            return [Scored(record, finals, suffix) for suffix in record.plan.leads]
    return []


def times_scored(record: Record) -> int:
    """How many different sets of finalists have met the test set."""
    return len({tuple(finals.finalists) for finals in record.finals if finals.finalists})


def _needs(finals: Finals) -> list[str]:
    return [*finals.keys, *(f"trial-{number}" for number in finals.finalists)]
