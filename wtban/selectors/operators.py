"""Crossover and mutation of subsets, which are sorted columns and are never changed in place."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

MUTATED_SHARE = 20  # a plain mutation replaces one column in this many
OFFERED = 2048  # a guided mutation chooses among this many columns, or among 2k
ROUNDS = 2  # in which a subset is filled up again, so that it gets no batch of near copies


@dataclass
class PlainOperators:
    """They act at random."""

    width: int
    rng: np.random.Generator
    elite: ClassVar = 0  # the fittest subsets that survive a generation unchanged

    def mate(self, a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
        """Both children keep what the parents share, and the rest is dealt between them."""
        common = np.intersect1d(a, b, assume_unique=True)
        rest = self.rng.permutation(np.setxor1d(a, b, assume_unique=True))
        return [np.sort(np.concatenate([common, half])) for half in rest.reshape(2, -1)]

    def mutate(self, subset: np.ndarray) -> list[np.ndarray]:
        count = max(1, len(subset) // MUTATED_SHARE)
        kept = np.delete(subset, self.rng.choice(len(subset), count, replace=False))
        added = self.rng.choice(np.flatnonzero(~_mask(kept, self.width)), count, replace=False)
        return [np.sort(np.concatenate([kept, added]))]


@dataclass
class GuidedOperators:
    """A subset trades up to half of its columns, the weakest, for the best on offer: its mate's in
    a crossover, and a random draw in a mutation. It may also take its own back."""

    width: int
    rng: np.random.Generator
    merits: Callable[[np.ndarray, np.ndarray], np.ndarray]  # to a subset, of each of some columns
    elite: ClassVar = 1

    def mate(self, a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
        return [self._trade(a, b), self._trade(b, a)]

    def mutate(self, subset: np.ndarray) -> list[np.ndarray]:
        count = min(max(OFFERED, 2 * len(subset)), self.width)
        return [self._trade(subset, self.rng.choice(self.width, count, False, shuffle=False))]

    def _trade(self, subset: np.ndarray, offered: np.ndarray) -> np.ndarray:
        offered = offered[~_mask(subset, self.width)[offered]]
        if not len(offered):
            return subset
        count = int(self.rng.integers(min(max(1, len(subset) // 2), len(offered)))) + 1
        weakest, kept = _split(subset, -self.merits(subset, subset), count)
        offered = np.concatenate([offered, weakest])
        for left in range(min(ROUNDS, count), 0, -1):
            wanted = (len(subset) - len(kept)) // left
            best, offered = _split(offered, self.merits(kept, offered), wanted)
            kept = np.concatenate([kept, best])
        return np.sort(kept)


def _split(columns: np.ndarray, scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The `count` columns with the largest scores, and the others."""
    ordered = columns[np.argpartition(-scores, count - 1)]
    return ordered[:count], ordered[count:]


def _mask(columns: np.ndarray, width: int) -> np.ndarray:
    mask = np.zeros(width, bool)
    mask[columns] = True
    return mask
