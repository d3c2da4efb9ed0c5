"""Reducing each column of a table to its correlations with a few factors."""

from collections.abc import Iterable

import numpy as np
from scipy import linalg
from sklearn.utils import assert_all_finite

from wtban.selectors.base import largest
from wtban.tiles import shifted_tiles

COMPONENTS = 32
SAMPLED_RANKS = 768  # about 450 of them are distinct
ITERATIONS = 2

Tiles = Iterable[tuple[slice, np.ndarray]]


def loadings(X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(features, factors) correlations, which are 0 for a constant column. The factors are
    uncorrelated: first the contrasts between the classes, then up to `COMPONENTS` principal
    components of what those leave. `weights` sum to 1, and give each class the same total.
    """
    # A centred table is read whole, which is twice as quick. Others need shifting, and float64.
    tiles: Tiles = [(slice(None), X)]
    means, squares = _moments(tiles, y, weights, X.shape[1])
    shift = np.zeros(X.shape[1], X.dtype)
    if not (np.isfinite(squares).all() and (means.mean(axis=0) ** 2 <= squares / 2).all()):
        assert_all_finite(X, input_name="X")
        means, squares = _moments(shifted_tiles(X), y, weights, X.shape[1])
        tiles, shift = shifted_tiles(X), X[0]
    variance = squares - means.mean(axis=0) ** 2
    scale = np.where(variance > 1e-12 * squares, variance, np.inf) ** -0.5
    relevance = means.std(axis=0) * scale

    # Redundancy matters most among the relevant columns: take all of those, and ever fewer others.
    ranks = np.unique(np.geomspace(1, X.shape[1], SAMPLED_RANKS).round().astype(int)) - 1
    picked = largest(relevance, X.shape[1])[ranks]
    sample = X.take(picked, axis=1) - (shift + means.mean(axis=0))[picked]
    sample *= (scale * np.maximum(relevance, 1e-2))[picked]
    factors = _factors(sample, y, weights)
    products = np.hstack([factors.T.astype(tile.dtype) @ tile for _, tile in tiles])
    return (products * scale).T.astype(np.float32, "C")


def _moments(
    tiles: Tiles, y: np.ndarray, weights: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean in each class, and its mean square."""
    averaging = (y == np.arange(y.max() + 1)[:, None]) * weights * (y.max() + 1)
    means, squares = np.empty((len(averaging), width)), np.empty(width)
    with np.errstate(all="ignore"):
        for columns, tile in tiles:
            means[:, columns] = averaging.astype(tile.dtype) @ tile
            squares[columns] = np.einsum("i,ij,ij->j", weights.astype(tile.dtype), tile, tile)
    return means, squares


def _factors(sample: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(n, factors), times the weights. Subspace iteration finds the components."""
    root = np.sqrt(weights)[:, None]
    sample = np.multiply(sample, root, dtype=np.float32)
    known = root * linalg.helmert(y.max() + 1, full=True).T[y]  # a constant, and the contrasts

    def orthonormal(components: np.ndarray) -> np.ndarray:
        return linalg.qr(np.hstack([known, components]), mode="economic", check_finite=False)[0]

    basis = orthonormal(sample[:, :COMPONENTS])
    for _ in range(ITERATIONS if sample.shape[1] > COMPONENTS else 0):
        basis = orthonormal(sample @ (sample.T @ basis[:, known.shape[1] :].astype(np.float32)))
    return basis[:, 1:] * root
