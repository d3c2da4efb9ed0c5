"""One arm's Optuna study, whose suggestions do not depend on the order in which trials end."""

import warnings
from functools import partial
from typing import Any, cast

import optuna
from optuna.trial import TrialState

from bench.record.entries import Trial
from bench.record.folder import Record
from bench.search.pruning import median_curve
from bench.study.jobs import Job, trial_key
from search_spaces import Range, Space
from search_spaces.schema import Domain
from wtban.seeds import derive_seed
from wtban.steps import Params, Value


class ArmSearch:
    """Trial n is asked for when exactly the trials up to n − lag have been told.

    Trials are numbered across tasks and arms, so that a larger study extends a smaller one.
    Those that are in the record already are taken from there.
    """

    def __init__(self, record: Record, task: str, arm: str, trials_per_task: int) -> None:
        self.task, self.arm = task, arm
        self._record, self._study = record, record.study
        arms, tasks = self._study.arms, list(self._study.tasks)
        self._first = arms.index(arm) * len(tasks) + tasks.index(task)
        self._stride = len(arms) * len(tasks)
        begun = [*record.retries.values(), *(trial.job for trial in record.trials())]
        own = (job for job in begun if (job.kind, job.task, job.arm) == ("trial", task, arm))
        recorded = [job.number // self._stride + 1 for job in own]
        self.total = max([self._study.space.trials_per_arm(trials_per_task)[arm], *recorded])
        self.asked = 0
        self._told: list[Trial] = []
        self._optuna = _new_study()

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
        protocol = self._study.protocol
        if known:
            self._optuna.enqueue_trial(known)
        seed = derive_seed(protocol.seed, self.task, self.arm, self.asked)
        self._optuna.sampler = _sampler("random" if known else protocol.sampler, seed)
        trial = self._optuna.ask()
        job = Job(
            kind="trial",
            task=self.task,
            arm=self.arm,
            number=self._first + self.asked * self._stride,
            params=self._study.space.draw(self.arm, partial(_suggest, trial)),
            prune_below=median_curve(self._told) if protocol.prune and not known else [],
        )
        self.asked += 1
        return job

    def _tell(self, outcome: Trial) -> None:
        if outcome.status == "failed":
            self._optuna.tell(len(self._told), state=TrialState.FAIL)
        else:
            # A pruned trial counts with the score that it had reached.
            score, chance = outcome.val_balanced_accuracy, self._study.tasks[self.task].chance
            self._optuna.tell(len(self._told), chance if score is None else score)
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


def as_optuna_study(record: Record, task: str, arm: str) -> optuna.Study:
    """An arm's trials that have a score, for Optuna's analyses."""
    study = _new_study()
    for outcome in record.trials(task, arm):
        if outcome.val_balanced_accuracy is not None:
            study.enqueue_trial(outcome.job.params)
            trial = study.ask()
            for name in outcome.job.params:
                _suggest(trial, name, record.study.space.domains(arm)[name])
            study.tell(trial, outcome.val_balanced_accuracy)
    return study


def random_params(space: Space, arm: str, seed: int) -> Params:
    return space.draw(arm, partial(_suggest, _new_study(seed).ask()))


def _new_study(seed: int = 0) -> optuna.Study:
    """It samples at random until it is given another sampler."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return optuna.create_study(direction="maximize", sampler=_sampler("random", seed))
