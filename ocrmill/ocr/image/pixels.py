"""A decoded page, and the array helpers that all stages share."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import EngineName, Notice, Page

Pixels = NDArray[np.uint8]  # The shape is rows by columns for grey, and by 3 more for RGB.
Points = NDArray[np.float32]  # The last axis holds x and y.


@dataclass
class PageImage:
    """Holds a decoded page. `width` and `height` are as a viewer shows it; `highres` may be smaller than that."""

    highres: Pixels
    width: int
    height: int
    dpi: float | None = None
    lowres: Pixels | None = None
    warnings: list[Notice] = field(default_factory=list)

    @property
    def size(self) -> tuple[int, int]:
        return self.highres.shape[1], self.highres.shape[0]

    def blank_result(self, number: int, engine: EngineName) -> Page:
        return Page(
            number=number,
            status="blank",
            engine=engine,
            width=self.width,
            height=self.height,
            dpi=self.dpi,
            warnings=self.warnings,
        )


def as_pixels(array: cv2.typing.MatLike) -> Pixels:
    return np.asarray(array, dtype=np.uint8)


def to_grey(pixels: Pixels) -> Pixels:
    return pixels if pixels.ndim == 2 else as_pixels(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))


def without_unused_colour(pixels: Pixels) -> Pixels:
    """Makes a grey page of one saved as RGB. Such pages are common, and grey is a third of the work."""
    if pixels.ndim == 2:
        return pixels
    sample = pixels[::16, ::16]
    if (sample[..., 0] != sample[..., 2]).any():
        return pixels
    red, green, blue = cv2.split(pixels)
    return as_pixels(red) if np.array_equal(red, green) and np.array_equal(red, blue) else pixels


def resize(pixels: Pixels, width: float, height: float) -> Pixels:
    size = max(1, round(width)), max(1, round(height))
    # Halving averages, so that thin strokes survive, and is far cheaper than a general area filter.
    while pixels.shape[1] >= 2 * size[0] and pixels.shape[0] >= 2 * size[1]:
        half = pixels.shape[1] // 2, pixels.shape[0] // 2
        even = pixels[: half[1] * 2, : half[0] * 2]
        pixels = as_pixels(cv2.resize(even, half, interpolation=cv2.INTER_AREA))
    if pixels.shape[1::-1] == size:
        return pixels
    shrinking = size[0] <= pixels.shape[1] and size[1] <= pixels.shape[0]
    return as_pixels(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC))


def paper_colour(pixels: Pixels) -> tuple[float, ...]:
    sample = pixels[:: max(1, pixels.shape[0] // 64), :: max(1, pixels.shape[1] // 64)]
    return tuple(np.atleast_1d(np.median(sample, axis=(0, 1))).tolist())
