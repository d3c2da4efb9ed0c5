"""Likely copies, by the SIFT keypoints that they share. Any turn, flip or crop keeps some."""

from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np

from wtban.data.augmented.overlay import MIRROR

KEYPOINTS = 100  # per picture
NEIGHBOURS = 6  # per keypoint, of which one is itself
MAX_CANDIDATES = 3  # per picture, and as many for its mirror image
MIN_AGREEING, TOLERANCE = 5, 0.05  # keypoints that one move must explain, and how closely
# A mirror reverses the rows of a descriptor's 4×4 cells, and the 8 directions in each.
MIRRORED = np.arange(128).reshape(4, 4, 8)[::-1, :, -np.arange(8)].ravel()


def pairs_by_keypoints(
    pictures: Sequence[np.ndarray], are_joined: Callable[[int, int], bool]
) -> Iterator[tuple[int, int, np.ndarray]]:
    """Pairs that are not joined by the time that their turn comes, each with its move."""
    places, descriptors, owners = _describe(pictures)
    if len(owners) < NEIGHBOURS:
        return
    cv2.setRNGSeed(0)  # the trees are random
    index = cv2.flann.Index(descriptors, {"algorithm": 1, "trees": 4})
    for a in np.unique(owners):
        own = slice(*np.searchsorted(owners, [a, a + 1]))
        for flip, order in ((np.eye(3), np.arange(128)), (MIRROR, MIRRORED)):
            queries = descriptors[own].take(order, axis=1)
            nearest, _ = index.knnSearch(queries, NEIGHBOURS, params={"checks": 32})
            neighbours = np.asarray(nearest, int)
            others, votes = np.unique(owners[neighbours], return_counts=True)
            ranked = [b for b in others[np.argsort(-votes, kind="stable")] if not are_joined(a, b)]
            for b in ranked[:MAX_CANDIDATES]:
                rows, columns = np.nonzero(owners[neighbours] == b)
                move = _fit(places[own][rows] @ flip[:2, :2], places[neighbours[rows, columns]])
                if move is not None and not are_joined(a, b):
                    yield a, b, move @ flip


def _describe(pictures: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each keypoint's place, descriptor and picture."""
    sift = cv2.SIFT.create(KEYPOINTS, contrastThreshold=0.01, enable_precise_upscale=True)
    equaliser = cv2.createCLAHE(3, (4, 4))
    places = np.empty((len(pictures) * KEYPOINTS, 2))
    descriptors = np.empty((len(places), 128), np.float32)
    owners: list[int] = []
    for number, picture in enumerate(pictures):
        equalised = equaliser.apply((255 * picture).astype(np.uint8))
        points, found = sift.detectAndCompute(equalised, None)
        if count := min(len(points), KEYPOINTS):  # ties may add some
            rows = slice(len(owners), len(owners) + count)
            places[rows] = (2 * np.array([p.pt for p in points[:count]]) + 1) / len(picture) - 1
            descriptors[rows] = np.sqrt(found[:count] / found[:count].sum(axis=1, keepdims=True))
            owners += [number] * count
    return places[: len(owners)], descriptors[: len(owners)], np.array(owners)


def _fit(sources: np.ndarray, targets: np.ndarray) -> np.ndarray | None:
    if len(sources) < MIN_AGREEING:
        return None
    move, agree = cv2.estimateAffinePartial2D(
        sources, targets, ransacReprojThreshold=TOLERANCE, maxIters=200
    )
    if move is None or len(np.unique(targets[agree[:, 0] > 0], axis=0)) < MIN_AGREEING:
        return None
    return np.vstack([move, [0, 0, 1]])
