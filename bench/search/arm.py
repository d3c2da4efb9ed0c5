"""One arm's Optuna study, whose suggestions do not depend on the order in which trials end."""

import random
import warnings
from functools import partial
from itertools import count
from typing import Any, cast

import optuna
from optuna.trial import TrialState

from bench.record.entries import Trial
from bench.record.folder import Record
from bench.search.pruning import median_curve
from bench.study.jobs import Job, trial_key
from search_spaces import Range, Space
from search_spaces.schema import Domain, choices
from wtban.seeds import derive_seed, digest
from wtban.steps import Params, Value

SAMPLER_TRIES = 4  # at settings that are new, before one is drawn at random


class ArmSearch:
    """Trial n is asked for when exactly the trials up to n − lag have been told.

    Trials are numbered across tasks and arms, so that a larger study extends a smaller one.
    Those that are in the record already are taken from there. No settings are tried twice.
    """

    def __init__(self, record: Record, task: str, arm: str, trials: int) -> None:
        self.task, self.arm = task, arm
        self._record, self._study = record, record.study
        arms, tasks = self._study.arms, list(self._study.tasks)
        self._first = arms.index(arm) * len(tasks) + tasks.index(task)
        self._stride = len(arms) * len(tasks)
        begun = [*record.retries.values(), *(trial.job for trial in record.trials())]
        own = (job for job in begun if (job.kind, job.task, job.arm) == ("trial", task, arm))
        self.total = max([trials, *(job.number // self._stride + 1 for job in own)])
        self._size = self._study.space.size(arm)
        self._asked: list[optuna.Trial] = []
        self._told: list[Trial] = []
        self._tried: set[str] = set()
        self._optuna = _new_study()

    @property
    def asked(self) -> int:
        return len(self._asked)

    def next_job(self) -> Job | None:
        """None while the lag holds the arm back, and when it has had its share."""
        while self.asked < self.total:
            if self.asked >= self._study.protocol.lag + len(self._told):
                if (outcome := self._recorded(len(self._told))) is None:
                    return None
                self._tell(outcome)
            known = self._recorded(self.asked)
            begun = known.job if known else self._record.retries.get(self._key(self.asked))
            job = self._ask(begun.params if begun else None)
            if not known:
                return begun or job
        return None

    def _recorded(self, n: int) -> Trial | None:
        return self._record.outcomes.get(self._key(n))

    def _key(self, n: int) -> str:
        return trial_key(self._first + n * self._stride)

    def _ask(self, known: Params | None) -> Job:
        protocol, space = self._study.protocol, self._study.space
        seed = derive_seed(protocol.seed, self.task, self.arm, self.asked)
        for attempt in count():
            if fixed := known or (attempt >= SAMPLER_TRIES and self._untried(seed)):
                self._optuna.enqueue_trial(fixed)
            self._optuna.sampler = _sampler("random" if fixed else protocol.sampler, seed + attempt)
            trial = self._optuna.ask()
            params = space.draw(self.arm, partial(_suggest, trial))
            if fixed or digest(params) not in self._tried or len(self._tried) >= self._size:
                break
            self._optuna.tell(trial, state=TrialState.FAIL)  # which samplers pass over
        number = self._first + self.asked * self._stride
        self._asked.append(trial)
        self._tried.add(digest(params))
        curve = median_curve(self._told) if protocol.prune and not known else []
        return Job(
            kind="trial",
            task=self.task,
            arm=self.arm,
            number=number,
            params=params,
            prune_below=curve,
        )

    def _untried(self, seed: int) -> Params:
        """Drawn evenly, so that the last few of a small space are soon found."""
        rng = random.Random(seed)

        def choose(name: str, domain: Any) -> Value:
            is_continuous = isinstance(getattr(domain, "low", None), float)
            return (
                rng.uniform(domain.low, domain.high)
                if is_continuous
                else rng.choice(choices(domain))
            )

        while True:
            params = self._study.space.draw(self.arm, choose)
            if digest(params) not in self._tried:
                return params

    def _tell(self, outcome: Trial) -> None:
        trial = self._asked[len(self._told)]
        if outcome.status == "failed":
            self._optuna.tell(trial, state=TrialState.FAIL)
        else:
            # A pruned trial counts with the score that it had reached.
            score, chance = outcome.val_balanced_accuracy, self._study.tasks[self.task].chance
            self._optuna.tell(trial, chance if score is None else score)
        self._told.append(outcome)


def _suggest(trial: optuna.Trial, name: str, domain: Domain) -> Value:
    if isinstance(domain, list):
        return cast(Value, trial.suggest_categorical(name, domain))
    if not isinstance(domain, Range):
        return domain
    draw: Any = trial.suggest_int if isinstance(domain.low, int) else trial.suggest_float
    return draw(name, domain.low, domain.high, log=domain.log)


def _sampler(name: str, seed: int) -> optuna.samplers.BaseSampler:
    if name == "random":
        return optuna.samplers.RandomSampler(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
        # The liar reads notes that TPE leaves on running trials, which a resumed study lacks.
        return optuna.samplers.TPESampler(
            seed=seed, multivariate=True, group=True, constant_liar=False
        )


def random_params(space: Space, arm: str, seed: int) -> Params:
    return space.draw(arm, partial(_suggest, _new_study(seed).ask()))


def _new_study(seed: int = 0) -> optuna.Study:
    """It samples at random until it is given another sampler."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return optuna.create_study(direction="maximize", sampler=_sampler("random", seed))
