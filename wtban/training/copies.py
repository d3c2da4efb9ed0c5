"""Recognising copies of training samples."""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from wtban.data.sketches import matches_a_sketch, sketch
from wtban.training.chance import beyond_chance
from wtban.training.columns import ColumnScales, directions

STEPS = 16  # to a turn of a dial
MAX_DIALS = 12
STEP_SIZES = 0.1, 0.03, 0.01  # in standard deviations; half a step of rounding error is tolerated
SPARE_BITS = 4  # so at least 2**4 possible rows read the same as each training row
SAMPLE = 1000


@dataclass
class KnownImages:
    sketches: np.ndarray  # (n, bytes), sorted

    @classmethod
    def of(cls, images: np.ndarray, rows: np.ndarray) -> Self:
        return cls(np.unique([np.packbits(sketch(images[row])) for row in rows], axis=0))

    def find(self, images: np.ndarray) -> np.ndarray:
        """Copies may be rescaled, re-encoded, flipped, or turned by right angles."""
        known = np.unpackbits(self.sketches, axis=1)
        turns = [np.rot90(images, turn, axes=(1, 2)) for turn in range(4)]
        views = turns + [turned[:, :, ::-1] for turned in turns]
        return np.any([matches_a_sketch(np.array([*map(sketch, v)]), known) for v in views], axis=0)


@dataclass
class HashedRows:
    """Format 1 kept a hash of each row, which only an exact copy matches."""

    sketches: np.ndarray

    def find(self, table: np.ndarray) -> np.ndarray:
        known = set(map(bytes, self.sketches))
        return np.array([hashlib.sha512(row.tobytes()).digest() in known for row in table])


@dataclass
class KnownRows(ColumnScales):
    """Each row is read on a few dials: a dial turns with a random sum of the columns, round and
    round. Rounding a row hardly moves them, yet rows from all over read the same, so a reading
    does not say where the row lies. A narrow table gets few enough dials for that to hold."""

    step: float
    readings: np.ndarray  # (n, dials), sorted
    chance: float  # that an unseen row matches

    @classmethod
    def of(cls, table: np.ndarray) -> Self:
        scales = ColumnScales.of_rounded(table)
        values = scales.apply(table)
        allowed = {
            step: _dials_allowed(values[:: 1 + len(values) // SAMPLE], step) for step in STEP_SIZES
        }
        step = max(allowed, key=allowed.__getitem__)
        known = cls(scales.centres, scales.scales, step, np.zeros((0, allowed[step]), np.uint8), 1)
        if allowed[step]:
            positions = known._positions(table)
            known.readings = positions.astype(np.uint8)[np.lexsort(positions.astype(np.uint8).T)]
            known.chance = min(1, len(table) * (2 / STEPS) ** allowed[step])
            if allowed[step] < MAX_DIALS:  # then different people's rows may be alike as well
                known.chance = max(known.chance, known._near(positions, 2).mean())
        return known

    def find(self, table: np.ndarray) -> np.ndarray:
        if not self.readings.size:
            return np.zeros(len(table), bool)
        return beyond_chance(self._near(self._positions(table), 1), self.chance)

    def _positions(self, table: np.ndarray) -> np.ndarray:
        sums = self.apply(table) @ directions(len(self.scales), self.readings.shape[1], seed=1)
        return sums / self.step % STEPS % STEPS  # once leaves STEPS for a tiny negative number

    def _near(self, positions: np.ndarray, count: int) -> np.ndarray:
        """Whether `count` training rows read within a step of each, on every dial."""
        tree = KDTree(self.readings + 0.5, boxsize=STEPS)
        return np.isfinite(
            tree.query(positions, [count], p=np.inf, distance_upper_bound=1)[0][:, 0]
        )


def _dials_allowed(values: np.ndarray, step: float) -> int:
    """They must hold fewer bits than a row does, which is judged both by the table's principal
    axes and by its columns' distinct values."""
    values = values[:, :: 1 + values.shape[1] // SAMPLE]
    spreads = np.linalg.svd(values - values.mean(axis=0), compute_uv=False) / np.sqrt(values.size)
    by_axes = np.log2(np.maximum(1, 4 * spreads / step)).sum()
    shares = (np.unique(column, return_counts=True)[1] / len(column) for column in values.T)
    by_columns = sum(-share @ np.log2(share) for share in shares)
    return int(np.clip((min(by_axes, by_columns) - SPARE_BITS) // np.log2(STEPS), 0, MAX_DIALS))
