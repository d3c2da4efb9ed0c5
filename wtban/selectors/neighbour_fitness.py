"""Scoring subsets of a table's columns by nearest neighbours, which see interactions."""

import numpy as np
from scipy import sparse

from wtban.features.scaling import Standardizer
from wtban.jit import compiled
from wtban.selectors.base import units
from wtban.stats.scores import balanced_weights

NEIGHBOURS = 15
MAX_ROWS, MAX_JUDGED = 2048, 512  # rows that can be neighbours, and rows that look for theirs


class NeighbourFitness:
    """The share of a row's nearest neighbours that have its label, on standardised columns.

    Classes weigh the same, both as rows and as neighbours. One row stands for each group and
    label, and no row is a neighbour of another in its group.
    """

    def __init__(
        self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator
    ) -> None:
        rows = rng.permutation(units(y, groups)[0])
        # The classes take turns, so that the limits cut only the large ones.
        turn = np.empty(len(rows))
        for label in range(y.max() + 1):
            turn[y[rows] == label] = np.arange(np.sum(y[rows] == label))
        rows = rows[np.argsort(turn, kind="stable")[:MAX_ROWS]]
        order = rng.permutation(len(rows))  # a tie goes to the first, which should favour no class
        rows, self._judged = rows[order], np.flatnonzero(order < MAX_JUDGED)
        self._labels = y[rows]
        self._groups = rows if groups is None else np.unique(groups[rows], return_inverse=True)[1]
        table = Standardizer(copy=False).fit_transform(X[rows])
        self._table = np.ascontiguousarray(table, np.float32)
        self._votes = balanced_weights(self._labels)
        self._weights = balanced_weights(self._labels[self._judged]) / len(self._judged)
        strangers = len(rows) - np.bincount(self._groups).max()
        if not strangers:
            raise ValueError("The neighbours fitness needs two groups or more")
        self._count = np.clip(strangers // (2 * (y.max() + 1)), 1, NEIGHBOURS)
        self._nearest: dict[bytes, np.ndarray] = {}

    def __call__(self, subsets: np.ndarray) -> list[float]:
        polls = map(self._poll, subsets)
        return [float(self._weights @ (votes * agree).sum(axis=1)) for _, votes, agree in polls]

    def merits(self, subset: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """How much further each of `columns` puts a row from its wrong neighbours in `subset`
        than from its right ones."""
        nearest, votes, agree = self._poll(subset)
        pull = self._weights[:, None] * votes * ((votes * agree).sum(axis=1)[:, None] - agree)
        starts = np.arange(len(nearest) + 1) * self._count
        pairs = sparse.csr_array(
            (pull.ravel().astype(np.float32), nearest.ravel(), starts),
            shape=(len(nearest), len(self._table)),
        )
        # The sum of pull × (row − neighbour)², in which each row's pulls sum to zero.
        table = self._table.take(columns, axis=1)
        across = np.einsum("ij,ij->j", table[self._judged], pairs @ table)
        return pairs.sum(axis=0) @ table**2 - 2 * across

    def _poll(self, subset: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each judged row's neighbours, their shares of its vote, and which have its label."""
        subset = np.sort(subset)
        if (nearest := self._nearest.get(subset.tobytes())) is None:
            points = self._table.take(subset, axis=1)
            halves = np.einsum("ij,ij->i", points, points) / 2
            products = points[self._judged] @ points.T
            nearest = np.empty((len(self._judged), self._count), np.int16)
            _find_nearest(products, halves, self._groups[self._judged], self._groups, nearest)
            self._nearest[subset.tobytes()] = nearest
        votes = self._votes[nearest]
        agree = self._labels[nearest] == self._labels[self._judged, None]
        return nearest, votes / votes.sum(axis=1)[:, None], agree


@compiled
def _find_nearest(
    products: np.ndarray, halves: np.ndarray, own: np.ndarray, groups: np.ndarray, out: np.ndarray
) -> None:
    """out[i] gets the j outside group own[i] with the least halves[j] − products[i, j]."""
    last = out.shape[1] - 1
    for i in range(len(out)):
        least = np.full(last + 1, np.inf, halves.dtype)
        row, limit = products[i], least[last]
        for j in range(len(row)):
            distance = halves[j] - row[j]
            if distance < limit and groups[j] != own[i]:
                place = last
                while place and least[place - 1] > distance:
                    least[place], out[i, place] = least[place - 1], out[i, place - 1]
                    place -= 1
                least[place], out[i, place] = distance, j
                limit = least[last]
