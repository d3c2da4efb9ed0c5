"""Fitting a pipeline step by step, with timings, and with work shared between jobs."""

from dataclasses import dataclass, replace
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np

from bench.execution.cache import BLOCK, Cache, extract_together
from bench.execution.clock import Clock
from wtban.data.dataset import Samples, picture_digest
from wtban.models.base import probabilities
from wtban.pipeline import fit_balanced, fit_with, through
from wtban.registry import chain_of
from wtban.seeds import derive_seed, digest
from wtban.steps import Params, Step
from wtban.tiles import in_blocks

ROWS_AT_ONCE = 512  # since indexing would copy all the images


@dataclass(frozen=True)
class Partition:
    """The rows that a pipeline is fitted on, and those that it is only applied to."""

    fit: np.ndarray
    held: np.ndarray
    labels: np.ndarray  # of the fitted rows
    groups: np.ndarray


@dataclass(frozen=True)
class Stage:
    """A pipeline's state after some of its steps."""

    estimators: list[Any]
    fit: Any
    held: Any
    clock: Clock
    width: int  # of the last table, before any layout
    frozen_part: Any = None  # of the model, if `fit` and `held` have been through it


class Chain:
    def __init__(
        self,
        params: Params,
        samples: Samples,
        partition: Partition,
        seed: list[object],
        cache: Cache,
    ) -> None:
        """`seed` is what the steps' seeds derive from, besides their own settings."""
        self.steps = chain_of(params)
        self._params, self._partition, self._seed, self._cache = params, partition, seed, cache
        self._size, self._take = len(samples), partial(samples.take, kind=self.steps[0].takes[0])
        self._per_image = sum(step.per_image for step in self.steps)  # they come first
        self._keeps_tables = True

    def transform(self) -> Stage:
        """Fit and apply every step but the model, and the model's frozen part if it has one."""
        count = len(self.steps) - 1
        if not (frozen := self.steps[-1].frozen_part(self._params)):
            return self._after(count)
        return self._extract(frozen) if count == self._per_image else self._embed(frozen)

    def select(self) -> Stage:
        """Fit the steps up to the selector. The partition is a one-off, so its tables are not
        kept."""
        count = 1 + [step.role for step in self.steps].index("selector")
        self._keeps_tables = False
        return self._after(count)

    def train(self, stage: Stage, remember: bool = False, **offered: Any) -> Stage:
        """Fit the model, which gets those of the keyword arguments that it takes. The result's
        `held` has probabilities. With `remember`, a costly model is kept for a later job."""
        step = self.steps[-1]

        def fit() -> tuple[Any, Clock]:
            model, clock = self._build(step), Clock()
            with clock.charging(step.role):
                labels, groups = self._partition.labels, self._partition.groups
                if step.is_ours:  # they weight the classes themselves
                    given = offered | {"groups": groups, "frozen_part": stage.frozen_part}
                    fit_with(model, stage.fit, labels, **given)
                else:
                    seed = derive_seed(*self._seed, "balance")
                    fit_balanced(model, stage.fit, labels, groups, seed, **offered)
            return model, clock

        if remember and step.shared:
            key = digest(self._key(len(self.steps), held=False), offered.get("prune_below") or [])
            model, paid = self._cache(key, fit)
        else:
            model, paid = fit()
        with (clock := Clock()).charging(step.role):
            held = probabilities(model, stage.held) if len(stage.held) else np.empty((0, 0))
        estimators = [*stage.estimators, model]
        return replace(stage, estimators=estimators, held=held, clock=stage.clock + paid + clock)

    def _after(self, count: int) -> Stage:
        if count == self._per_image:
            return self._extract()
        if self.steps[count - 1].shared and self._keeps_tables:
            return self._cache(self._key(count), lambda: self._apply(count))
        return self._apply(count)

    def _apply(self, count: int) -> Stage:
        step, before, clock = self.steps[count - 1], self._after(count - 1), Clock()
        if not before.width:
            return before
        estimator, known = self._build(step, before.estimators), {}
        if not step.is_ours:  # it may write to its input, which other trials share
            before = replace(before, fit=before.fit.copy(), held=before.held.copy())
        if step.statistic:
            key = digest(self._key(count - 1), step.statistic, self._partition.labels.tolist())
            known["statistic"], paid = self._cache(key, lambda: self._statistic(step, before))
            before = replace(before, clock=before.clock + paid)
        with clock.charging(step.role):
            fit_with(
                estimator,
                before.fit,
                self._partition.labels,
                groups=self._partition.groups,
                **known,
            )
            fit = through([estimator], before.fit)
            held = through([estimator], before.held) if len(before.held) else fit[:0]
        width = fit.shape[1] if fit.ndim == 2 else before.width
        return Stage([*before.estimators, estimator], fit, held, before.clock + clock, width)

    def _statistic(self, step: Step, stage: Stage) -> tuple[Any, Clock]:
        compute, clock = resolve_name(str(step.statistic)), Clock()
        with clock.charging(step.role):
            return compute(stage.fit, self._partition.labels, self._partition.groups), clock

    def _extract(self, frozen_part: Any = None) -> Stage:
        """The steps that see one image at a time. Costly ones run once for all splits."""
        steps, sides = self.steps[: self._per_image], (self._partition.fit, self._partition.held)
        estimators = [self._build(step) for step in steps]
        every = estimators + [frozen_part] * bool(frozen_part)
        for number, estimator in enumerate(every):
            estimator.fit(through(every[:number], self._take(np.arange(1))))
        if frozen_part or any(step.shared for step in steps):
            blocks = _blocks(np.arange(self._size))
            settings = [(type(e).__name__, e.get_params()) for e in every]
            keys = [digest(settings, number) for number in range(len(blocks))]
            table, clock = extract_together(
                self._cache, keys, lambda index: self._take(blocks[index]), partial(through, every)
            )
            fit, held = (table[rows] for rows in sides)
            clock *= sum(map(len, sides)) / self._size
        else:
            with (clock := Clock()).charging("extractor"):
                fit = self._in_blocks(every, self._partition.fit)
                held = (
                    self._in_blocks(every, self._partition.held)
                    if len(self._partition.held)
                    else fit[:0]
                )
        width = fit.shape[1] if fit.ndim == 2 else fit.shape[-2] * fit.shape[-1]
        return Stage(estimators, fit, held, clock, width, frozen_part)

    def _in_blocks(self, estimators: list[Any], rows: np.ndarray) -> np.ndarray:
        return in_blocks(
            lambda i: through(estimators, self._take(rows[i])), len(rows), ROWS_AT_ONCE
        )

    def _embed(self, frozen_part: Any) -> Stage:
        """Embeddings are known by their pictures, which a later job need not even make."""
        count = len(self.steps) - 1

        def outline() -> tuple[Stage, list[str]]:
            stage = self._after(count)
            blocks = _blocks(stage.fit, stage.held) if stage.width else []
            first = stage.fit[:1].copy()
            return replace(stage, fit=first, held=None), list(map(picture_digest, blocks))

        stage, pictures = self._cache(digest(self._key(count), "outline"), outline)
        if not stage.width:
            return stage
        keys = [digest(frozen_part.get_params(), stage.fit.shape, name) for name in pictures]
        rows = _blocks(self._partition.fit, self._partition.held)
        table, clock = extract_together(
            self._cache,
            keys,
            lambda index: through(stage.estimators, self._take(rows[index])),
            frozen_part.fit(stage.fit).transform,
        )
        fit, held = np.split(table, [len(self._partition.fit)])
        return replace(
            stage, fit=fit, held=held, clock=stage.clock + clock, frozen_part=frozen_part
        )

    def _build(self, step: Step, after: list[Any] | None = None) -> Any:
        seed = derive_seed(*self._seed, step.name, step.seed_settings(self._params))
        return step.build(self._params, seed, after or [])

    def _key(self, count: int, held: bool = True) -> str:
        """Names the output of the first steps. Seeds and labels count only if a step uses them."""
        parts = []
        for step in self.steps[:count]:
            estimator = self._build(step)
            supervised = not step.is_ours or estimator.__sklearn_tags__().target_tags.required
            labels = self._partition.labels.tolist() if supervised else None
            seed = getattr(estimator, "random_state", None)
            parts.append((step.role, step.name, step.settings(self._params), seed, labels))
        return digest(self._partition.fit.tolist(), held and self._partition.held.tolist(), parts)


def _blocks(*arrays: np.ndarray) -> list[np.ndarray]:
    return [array[i : i + BLOCK] for array in arrays for i in range(0, len(array), BLOCK)]
