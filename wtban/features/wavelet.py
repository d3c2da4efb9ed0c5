"""The discrete wavelet transform as a feature table."""

import warnings
from functools import lru_cache
from typing import Annotated

import numpy as np
import pandas as pd
import pywt
from annotated_types import Ge, Le
from numpy.typing import ArrayLike
from pydantic import AfterValidator
from sklearn.utils.validation import check_array, check_is_fitted

from wtban.features.base import ImageExtractor

BANDS = {"da": "H", "ad": "V", "dd": "D"}  # PyWavelets' keys and names
TILE = 16  # coefficients of a line to one matrix product


def discrete_wavelet(name: str) -> str:
    if name not in pywt.wavelist(kind="discrete"):
        raise ValueError("should be a discrete PyWavelets name, such as haar, db2, sym4 or coif1")
    return name


class WaveletFeatures(ImageExtractor):
    """Every coefficient of a 2-D wavelet transform with periodic edges.

    Takes (n, height, width) and gives (n, height × width), or a little more for sizes that do
    not divide by 2**level. Columns are in the order of `pywt.coeffs_to_array`, row by row.

    >>> features = WaveletFeatures("haar", level=2).fit(np.ones((1, 8, 8)))
    >>> features.transform(np.ones((3, 8, 8))).shape
    (3, 64)
    >>> features.get_feature_names_out()[:3].tolist()
    ['A2_0_0', 'A2_0_1', 'V2_0_0']
    """

    def __init__(
        self,
        wavelet: Annotated[str, AfterValidator(discrete_wavelet)] = "haar",
        level: Annotated[int, Ge(1), Le(4)] = 2,
    ) -> None:
        self.wavelet = wavelet
        self.level = level

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """The (n, height, width) images that have these coefficients."""
        check_is_fitted(self)
        table = check_array(X, dtype=[np.float32, np.float64])
        template, slices = self._decompose(np.zeros((1, *self.image_shape_)))
        is_coefficient = ~np.isnan(template[0])
        if is_coefficient.all():
            packed = table.reshape(len(table), *is_coefficient.shape)
        else:
            packed = np.zeros((len(table), *is_coefficient.shape), table.dtype)
            packed[:, is_coefficient] = table

        def band(place: tuple[slice, ...]) -> np.ndarray:
            return packed[:, *place[1:]]

        details = [tuple(band(level[key]) for key in BANDS) for level in slices[1:]]
        images = pywt.waverec2([band(slices[0]), *details], self.wavelet, "periodization", (1, 2))
        return images[:, : self.image_shape_[0], : self.image_shape_[1]]

    def feature_table(self) -> pd.DataFrame:
        """One row per feature: its `band`, its `row` and `column` there, and the square of
        pixels that it stands for (`top`, `left`, `size`)."""
        check_is_fitted(self)
        packed, slices = self._decompose(np.zeros((1, *self.image_shape_)))
        places = {("A", self.level): slices[0]}
        for level, details in zip(range(self.level, 0, -1), slices[1:], strict=True):
            places |= {(BANDS[key], level): place for key, place in details.items()}
        positions = np.arange(packed.size).reshape(packed.shape)
        tables = []
        for (band, level), place in places.items():
            index = positions[place][0]
            row, column = np.indices(index.shape).reshape(2, -1)
            size = 2**level
            where = {"row": row, "column": column, "top": row * size, "left": column * size}
            tables.append(
                pd.DataFrame({"band": f"{band}{level}", **where, "size": size}, index.ravel())
            )
        return pd.concat(tables).sort_index().reset_index(drop=True)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        table = self.feature_table()[["band", "row", "column"]]
        return np.array(["_".join(map(str, row)) for row in table.to_numpy()], object)

    def _extract(self, images: np.ndarray) -> np.ndarray:
        if (self.image_shape_ % 2**self.level).any():
            table = self._decompose(images)[0].reshape(len(images), -1)
            return table[:, ~np.isnan(table[0])]
        if self.wavelet in ("haar", "db1"):
            return haar(images, self.level).reshape(len(images), -1)
        return _by_products(images, self.wavelet, self.level).reshape(len(images), -1)

    def _decompose(self, images: np.ndarray) -> tuple[np.ndarray, list]:
        with warnings.catch_warnings():
            # Long filters wrap around small bands, which periodic edges allow.
            warnings.filterwarnings("ignore", "Level value of")
            bands = pywt.wavedec2(images, self.wavelet, "periodization", self.level, axes=(1, 2))
        return pywt.coeffs_to_array(bands, padding=np.nan, axes=(1, 2))


def haar(images: np.ndarray, levels: int) -> np.ndarray:
    """Laid out as `pywt.coeffs_to_array` would. The sides must divide by 2**levels."""
    packed = np.empty(images.shape, images.dtype)
    for _ in range(levels):
        height, width = images.shape[1] // 2, images.shape[2] // 2
        sums, differences = images[:, 0::2] + images[:, 1::2], images[:, 0::2] - images[:, 1::2]
        for rows, half in (slice(height), sums), (slice(height, 2 * height), differences):
            half *= 0.5
            np.add(half[..., 0::2], half[..., 1::2], out=packed[:, rows, :width])
            np.subtract(half[..., 0::2], half[..., 1::2], out=packed[:, rows, width : 2 * width])
        images = packed[:, :height, :width]
    return packed


def _by_products(images: np.ndarray, wavelet: str, levels: int) -> np.ndarray:
    """As `haar`, for any wavelet. BLAS filters many lines at once, and PyWavelets only one."""
    packed = np.empty(images.shape, images.dtype)
    for level in range(levels):
        bands = packed[:, : packed.shape[1] >> level, : packed.shape[2] >> level]
        # Each pass filters the columns and transposes.
        for filtered in np.empty(bands.mT.shape, bands.dtype), bands:
            for outputs, inputs, weights in _tiles(wavelet, images.shape[1], images.dtype):
                np.matmul(images[:, inputs].mT, weights, out=filtered[..., outputs])
            images = filtered
        images = bands[:, : bands.shape[1] // 2, : bands.shape[2] // 2]
    return packed


@lru_cache
def _tiles(
    wavelet: str, length: int, dtype: np.dtype
) -> list[tuple[slice, np.ndarray, np.ndarray]]:
    """One level of the 1-D transform as a matrix, in pieces that leave most of its zeros out."""
    matrix = np.hstack(pywt.dwt(np.eye(length, dtype=dtype), wavelet, "periodization"))
    tiles = []
    for start in range(0, length, TILE):
        outputs = slice(start, start + TILE)
        inputs = np.flatnonzero(matrix[:, outputs].any(axis=1))
        tiles.append((outputs, inputs, matrix[inputs, outputs]))
    return tiles
