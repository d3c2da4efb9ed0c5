"""Fitting a pipeline step by step, with timings, and with work shared between jobs."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from wtban.seeds import derive_seed, digest
from wtban.steps import ROLES, Kind, Params, Step, chain_of

# share(key, compute) gives compute()'s value, perhaps from an earlier job.
Share = Callable[[str, Callable[[], Any]], Any]
BLOCK = 512


@dataclass
class Clock:
    """Seconds by stage, in Counters, whose annotations allow only integers."""

    wall: Any = field(default_factory=Counter)
    cpu: Any = field(default_factory=Counter)

    def __add__(self, other: "Clock") -> "Clock":
        return Clock(self.wall + other.wall, self.cpu + other.cpu)

    @contextmanager
    def charging(self, step: Step) -> Iterator[None]:
        wall, cpu = time.perf_counter(), time.process_time()
        yield
        self.wall[ROLES[step.role]] += time.perf_counter() - wall
        self.cpu[ROLES[step.role]] += time.process_time() - cpu


@dataclass(frozen=True)
class Cut:
    """The rows that a pipeline is fitted on, and those that it is only applied to."""

    fit: np.ndarray
    held: np.ndarray
    labels: np.ndarray  # of the fitted rows
    groups: np.ndarray


@dataclass(frozen=True)
class Stage:
    """A pipeline's state after some of its steps."""

    estimators: list[Any]
    fit: Any  # None before the first step, whose input is the images
    held: Any
    clock: Clock


class Chain:
    def __init__(
        self, params: Params, images: np.ndarray, cut: Cut, seed: list[object], share: Share
    ) -> None:
        """`seed` is what the steps' seeds derive from, besides their own settings."""
        self.steps = chain_of(params)
        self._params, self._images, self._cut, self._seed = params, images, cut, seed
        self._share = share

    def transform(self) -> Stage:
        """Fit and apply every step but the model."""
        return self._after(len(self.steps) - 1)

    def train(self, stage: Stage, **validation: Any) -> Stage:
        """Fit the model, which gets those of the keyword arguments that it takes. The result's
        `held` has probabilities."""
        step, clock = self.steps[-1], Clock()
        model = self._build(step)
        with clock.charging(step):
            self._fit(model, stage.fit, **validation)
            held = model.predict_proba(stage.held) if len(stage.held) else np.empty((0, 0))
        return Stage([*stage.estimators, model], stage.fit, held, stage.clock + clock)

    def _after(self, count: int) -> Stage:
        if count == 0:
            return Stage([], None, None, Clock())
        if self.steps[count - 1].shared:
            return self._share(self._key(count), lambda: self._apply(count))
        return self._apply(count)

    def _apply(self, count: int) -> Stage:
        step, before, clock = self.steps[count - 1], self._after(count - 1), Clock()
        estimator, known = self._build(step), {}
        if step.statistic:
            key = digest(self._key(count - 1), step.statistic, self._cut.labels.tolist())
            known["statistic"], paid = self._share(key, lambda: self._statistic(step, before))
            before = replace(before, clock=before.clock + paid)
        with clock.charging(step):
            if step.takes == Kind.IMAGES:
                estimator.fit(self._images[:1])  # extractors learn only the shape
                fit, held = (self._extract(estimator, r) for r in (self._cut.fit, self._cut.held))
            else:
                self._fit(estimator, before.fit, **known)
                fit = estimator.transform(before.fit)
                held = estimator.transform(before.held) if len(before.held) else fit[:0]
        return Stage([*before.estimators, estimator], fit, held, before.clock + clock)

    def _statistic(self, step: Step, stage: Stage) -> tuple[Any, Clock]:
        compute, clock = resolve_name(str(step.statistic)), Clock()
        with clock.charging(step):
            return compute(stage.fit, self._cut.labels, self._cut.groups), clock

    def _extract(self, extractor: Any, rows: np.ndarray) -> np.ndarray:
        """In blocks, since indexing would copy all the images."""
        sample = extractor.transform(self._images[:1])
        table = np.empty((len(rows), *sample.shape[1:]), sample.dtype)
        for start in range(0, len(rows), BLOCK):
            block = slice(start, start + BLOCK)
            table[block] = extractor.transform(self._images[rows[block]])
        return table

    def _fit(self, estimator: Any, X: np.ndarray, **offered: Any) -> None:
        offered["groups"] = self._cut.groups
        taken = {k: v for k, v in offered.items() if has_fit_parameter(estimator, k)}
        estimator.fit(X, self._cut.labels, **taken)

    def _build(self, step: Step) -> Any:
        seed = derive_seed(*self._seed, step.name, step.settings(self._params))
        return step.build(self._params, seed)

    def _key(self, count: int) -> str:
        """Names the output of the first steps. Seeds and labels count only if a step uses them."""
        parts = []
        for step in self.steps[:count]:
            estimator = self._build(step)
            supervised = estimator.__sklearn_tags__().target_tags.required
            labels = self._cut.labels.tolist() if supervised else None
            parts.append((step.role, step.name, estimator.get_params(), labels))
        return digest(self._cut.fit.tolist(), self._cut.held.tolist(), parts)
