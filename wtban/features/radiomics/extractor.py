"""The radiomics features of each image as a row of a table."""

from functools import cache
from typing import Annotated

import numpy as np
from annotated_types import Gt
from pydantic import AllowInfNan

from wtban.features.base import ImageExtractor
from wtban.features.radiomics import matrices, texture
from wtban.features.radiomics.first_order import first_order
from wtban.features.radiomics.glcm import glcm
from wtban.features.radiomics.intensities import grey_levels, histogram, rescaled
from wtban.features.radiomics.shape import shape


class RadiomicsFeatures(ImageExtractor):
    """102 features of the region inside each mask, or of the whole image if there is none.

    Takes (n, height, width) or (n, 2, height, width) and gives (n, 102) in float64: shape (9),
    first order (18), GLCM (24), GLDM (14), GLRLM (16), GLSZM (16) and NGTDM (5). Lengths are in
    pixels, and a pixel has eight neighbours.

    `rescale` first stretches each whole image to whole numbers from 0 to 255. Grey levels are
    bins of `bin_width` with edges at its multiples; a region may span up to 1,024 of them.

    >>> features = RadiomicsFeatures()
    >>> row = features.fit_transform(np.eye(5)[None])[0]
    >>> named = dict(zip(features.get_feature_names_out(), row.tolist()))
    >>> len(named), named["firstorder_Mean"], named["shape2D_PixelSurface"]
    (102, 51.0, 25.0)
    """

    def __init__(
        self,
        bin_width: Annotated[float, Gt(0), AllowInfNan(False)] = 25.0,
        rescale: bool = True,
    ) -> None:
        self.bin_width = bin_width
        self.rescale = rescale

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        return np.array(_names(), object)

    def warm_up(self) -> None:
        """Compile the inner loops now, so that no timing is charged for it."""
        _example()

    def _extract_within(self, images: np.ndarray, masks: np.ndarray | None) -> np.ndarray:
        if masks is None:
            masks = np.ones(images.shape, bool)
        rows = []
        for image, mask in zip(images, masks, strict=True):
            box = _bounding_box(mask)
            if self.rescale:
                pixels = rescaled(image[box], float(image.min()), float(image.max()))
            else:
                pixels = image[box].astype(np.float64)
            families = _families(pixels, mask[box], float(self.bin_width))
            rows.append([value for family in families.values() for value in family.values()])
        return np.array(rows, np.float64)


def _bounding_box(mask: np.ndarray) -> tuple[slice, slice]:
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if not len(rows):
        raise ValueError(
            "RadiomicsFeatures: each mask should have at least one non-zero pixel; "
            "got an empty mask"
        )
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def _families(
    pixels: np.ndarray, mask: np.ndarray, bin_width: float
) -> dict[str, dict[str, float]]:
    values, counts = histogram(pixels[mask])
    levels = grey_levels(pixels, mask, values[0], values[-1], bin_width)
    pairs, runs = matrices.pairs_and_runs(levels)
    dependences, differences = matrices.neighbourhoods(levels)
    level_counts = dependences.sum(axis=1)
    return {
        "shape2D": shape(levels),
        "firstorder": first_order(values, counts, level_counts),
        "glcm": glcm(pairs),
        "gldm": texture.gldm(dependences),
        "glrlm": texture.glrlm(runs),
        "glszm": texture.glszm(*matrices.zones(levels)),
        "ngtdm": texture.ngtdm(level_counts, differences),
    }


def _example() -> dict[str, dict[str, float]]:
    return _families(np.eye(2), np.ones((2, 2), bool), 1.0)


@cache
def _names() -> tuple[str, ...]:
    return tuple(f"{prefix}_{name}" for prefix, family in _example().items() for name in family)
