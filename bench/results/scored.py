"""The test predictions of a study's last complete set of finals."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.record.entries import Finals, Outcome, Refit, Trial
from bench.record.folder import Record, best_first
from bench.study.jobs import Kind, trial_key
from wtban.stats.intervals import Bootstrap


@dataclass
class Row:
    """One compared thing, over its tasks and seeds."""

    outcomes: list[Refit]
    probabilities: np.ndarray | None  # (seeds, test samples, classes), tasks pooled

    def mean(self, of: Callable[[Refit], float | None]) -> float:
        known = [value for value in map(of, self.outcomes) if value is not None]
        return float(np.mean(known)) if known else np.nan


class Scored:
    """Those of one set of classes, whose rows end in `suffix`."""

    def __init__(self, record: Record, finals: Finals, suffix: str = "") -> None:
        self.record, self.finals, self.suffix = record, finals, suffix
        study, deciding = record.study, record.study.deciding_tasks[suffix]
        self.tasks = {
            name: task
            for name, task in study.tasks.items()
            if task.suffix == suffix and task.headline
        }
        self.classes, self.chance = study.classes_of(deciding), study.tasks[deciding].chance
        everything = (record.outcomes[key] for key in finals.keys)
        self.outcomes = [outcome for outcome in everything if outcome.job.task in self.tasks]
        self.finalists = [record.outcomes[trial_key(number)] for number in finals.finalists]
        self.winner = self.winner_in(deciding)
        tests = {task.test_set: record.arrays.test[name] for name, task in self.tasks.items()}
        self.tests = {name: rows for name, rows in tests.items() if len(rows)}
        self.samples = np.concatenate(list(self.tests.values()))
        self.test_set_of_sample = np.repeat(list(self.tests), list(map(len, self.tests.values())))
        self.labels = study.tasks[deciding].renumber(record.arrays.labels[self.samples])
        self.bootstrap = Bootstrap(
            self.labels, record.arrays.groups[self.samples], self.test_set_of_sample
        )
        finalists = self.by_arm("finalist")
        self.arms = {arm: self.row(finalists[arm]) for arm in study.arms}
        self.controls = {name: self.row(found) for name, found in self.by_arm("control").items()}

    @property
    def nested(self) -> bool:
        return len(self.tests) > 1

    @property
    def winner_is_saved(self) -> bool:
        return self.winner is not None and self.record.has_model_of(self.winner.job.params)

    def winner_in(self, task: str) -> Trial | None:
        return next((t for t in best_first(self.finalists) if t.job.task == task), None)

    def of_kind(self, kind: Kind) -> list[Any]:
        return [outcome for outcome in self.outcomes if outcome.job.kind == kind]

    def by_arm(self, kind: Kind) -> dict[str, list[Any]]:
        found = defaultdict(list)
        for outcome in self.of_kind(kind):
            found[outcome.job.arm].append(outcome)
        return found

    def tested_in(self, task: str) -> np.ndarray:
        """Which of the samples are this task's test set."""
        return self.test_set_of_sample == self.tasks[task].test_set

    def tested_winners(self) -> list[Trial]:
        """With outer folds, each one's own. The winner on all the data has no test set."""
        tasks = [task for task in self.tasks if self.tested_in(task).any()]
        winners = map(self.winner_in, tasks) if self.nested else [self.winner]
        return list(filter(None, winners))

    def whole_search(self) -> Row:
        """Each outer fold's winner. Its score estimates the search, the choice of arm included."""
        if not self.nested and self.winner:
            return self.arms[self.winner.job.arm]
        winners = {(w.job.task, w.job.arm) for w in self.tested_winners()}
        return self.row([o for o in self.of_kind("finalist") if (o.job.task, o.job.arm) in winners])

    def row(self, outcomes: list[Refit]) -> Row:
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
        if all(key in record.outcomes for key in (*finals.keys, *map(trial_key, finals.finalists))):
            return [Scored(record, finals, suffix) for suffix in record.study.deciding_tasks]
    return []


def times_scored(record: Record) -> int:
    """How many different sets of finalists have met the test set."""
    return len({tuple(finals.finalists) for finals in record.finals if finals.finalists})
