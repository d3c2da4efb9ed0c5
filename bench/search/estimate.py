"""How long a study will take, from a pilot of each arm."""

from collections import defaultdict

import numpy as np

from bench.record.entries import Outcome
from bench.record.folder import Record
from bench.search.arm import random_params
from bench.study.jobs import Job
from bench.study.splits import MAIN, Splits
from search_spaces import Space
from search_spaces.schema import choices
from wtban.errors import listed
from wtban.registry import chain_of
from wtban.seeds import digest
from wtban.steps import Params

# Pixels, over all trials, from which a study is long enough for pilots to be worth their time.
LONG, LONG_WITH_COSTLY_STEP, LONG_WITH_BACKBONE = 5e9, 5e8, 5e7
FEW_ARMS = 7  # with more, one pilot each is enough to average over
MOST_DRAWS = 200


class Estimate:
    def __init__(self, record: Record, splits: Splits, trials: int, finals: bool) -> None:
        self._record, self._splits, self._finals = record, splits, finals
        space = record.study.space
        self._trials = space.trials_per_arm(trials)
        self._pilots: dict[str, list[Outcome]] = defaultdict(list)
        left = sum(
            self._left(t, arm) * len(splits[t].development) for t in splits for arm in space.arms
        )
        is_costly = any(step.shared and step.role != "scaler" for _, step in space.steps())
        long = LONG_WITH_COSTLY_STEP if is_costly else LONG
        long = LONG_WITH_BACKBONE if space.values("backbone") else long
        is_long = left * (record.study.width or space.image_size**2) > long
        self.jobs = [
            Job(kind="pilot", task=MAIN, arm=arm, params=_pilot_params(space, arm, n), number=n)
            for arm in (space.arms if is_long else ())
            for n in range(min(2 if len(space.arms) <= FEW_ARMS else 1, self._trials[arm]))
        ]

    def add(self, pilot: Outcome, workers: int) -> str | None:
        """Once the last pilot is in, a sentence for the user."""
        self._pilots[pilot.job.arm].append(pilot)
        if sum(map(len, self._pilots.values())) < len(self.jobs):
            return None
        arms = [self._of_arm(arm, len(self._splits[MAIN].folds[0][0])) for arm in self._pilots]
        # The controls that repeat the winner are priced as the dearest arm.
        work = sum(own for own, _ in arms) + max(controls for _, controls in arms)
        pilots = [pilot for some in self._pilots.values() for pilot in some]
        longest = max(pilot.cost_s for pilot in pilots) * (1 + self._finals)  # it is refitted too
        seconds = max(longest, work / workers)
        failed = list(dict.fromkeys(pilot.job.arm for pilot in pilots if pilot.status == "failed"))
        return (
            f"Estimated time on {workers} worker(s): roughly {duration(seconds)}, from a small "
            f"pilot of each arm{f' except {listed(failed)}' * bool(failed)}."
        )

    def _of_arm(self, arm: str, main_rows: int) -> tuple[float, float]:
        """Seconds for its trials and refits, and for the controls if it wins."""
        pilots, space = self._pilots[arm], self._record.study.space
        features = np.mean([pilot.wall_s.get("features", 0) for pilot in pilots]) / main_rows
        fitting = np.mean([pilot.cost_s for pilot in pilots]) / main_rows - features
        draws = [random_params(space, arm, n) for n in range(min(self._trials[arm], MOST_DRAWS))]
        tables = len({_shared_part(params) for params in draws})
        own = controls = 0.0
        if _is_split_free(draws[0]):
            own, features = tables * features * len(self._record.arrays.labels), 0
        for task, split in self._splits.items():
            left, rows = self._left(task, arm), sum(len(train) for train, _ in split.folds)
            own += rows * (left * fitting + min(left, tables) * features)
            if self._finals and split.task.refits:
                refits = len(split.development) * (space.refit_seeds * fitting + features)
                own += refits
                controls += refits * (2 if "selector" in draws[0] else 1) * bool(len(split.test))
            elif self._finals and split.task.headline and not split.task.repeat:
                controls += rows * (fitting + features)
        return own, controls

    def _left(self, task: str, arm: str) -> int:
        return max(0, self._trials[arm] - len(self._record.trials(task, arm)))


def _pilot_params(space: Space, arm: str, number: int) -> Params:
    """An arm's second pilot is as wide as can be, since a search drifts that way."""
    params = random_params(space, arm, number)
    return (
        params | {"k": max(choices(space.domains(arm)["k"]))}
        if number and "k" in params
        else params
    )


def duration(seconds: float) -> str:
    if seconds < 90 * 60:
        return f"{max(1, round(seconds / 60))} min"
    return f"{seconds / 3600:.1f} h" if seconds < 48 * 3600 else f"{seconds / 86400:.1f} days"


def _shared_part(params: Params) -> str:
    """Trials in which this is equal share their features."""
    *steps, model = chain_of(params)
    if frozen := model.frozen_part(params):
        return digest([step.settings(params) for step in steps], frozen.get_params())
    return digest([(step.name, step.settings(params)) for step in steps if step.per_image])


def _is_split_free(params: Params) -> bool:
    """Whether its features are made once for all tasks."""
    *steps, model = chain_of(params)
    if model.frozen_part(params):
        return all(step.per_image for step in steps)
    return any(step.per_image and step.shared for step in steps)
