"""The array helpers that all stages share."""

from collections.abc import Iterable, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]  # The shape is rows by columns for grey, and by 3 more for RGB.
Points = NDArray[np.float32]  # The last axis holds x and y.


def as_pixels(array: cv2.typing.MatLike | NDArray[np.bool_]) -> Pixels:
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


def rescale(pixels: Pixels, scale: float) -> Pixels:
    return resize(pixels, pixels.shape[1] * scale, pixels.shape[0] * scale)


def paper_colour(pixels: Pixels) -> tuple[float, ...]:
    sample = pixels[:: max(1, pixels.shape[0] // 64), :: max(1, pixels.shape[1] // 64)]
    return tuple(np.atleast_1d(np.median(sample, axis=(0, 1))).tolist())


def sums_within(values: Pixels, rects: NDArray[Any]) -> NDArray[np.int32]:
    """Adds up the values in each rectangle, or in as much of it as lies on the picture."""
    table = cv2.integral(values)
    whole = np.hstack([np.floor(rects[:, :2]), np.ceil(rects[:, 2:])])
    left, top, right, bottom = whole.clip(0, values.shape[::-1] * 2).astype(int).T
    return np.asarray(table[bottom, right] - table[top, right] - table[bottom, left] + table[top, left], np.int32)


def percentiles(grey: Pixels, percents: Sequence[float]) -> list[float]:
    """Gives what `np.percentile` does, several times as fast, by counting the levels. A page asks for each line."""
    at_or_below = np.bincount(grey.ravel()).cumsum()
    ranks = [percent / 100 * (grey.size - 1) for percent in percents]
    lower, upper = at_or_below.searchsorted(np.array([ranks, np.ceil(ranks)]), "right").tolist()
    return [low + (high - low) * (rank % 1) for rank, low, high in zip(ranks, lower, upper, strict=True)]


def normalise_contrast(pixels: Pixels) -> Pixels:
    """Gives a piece of a page in grey, with its ink black and its paper white."""
    grey = to_grey(pixels)
    darkest, paper, lightest = percentiles(grey[::2, ::2], (1, 50, 99))
    ink = darkest if paper - darkest >= lightest - paper else lightest
    levels = (np.arange(256) - ink) * 245 / ((paper - ink) or 1)
    return as_pixels(cv2.LUT(grey, as_pixels(levels.clip(0, 255))))


def painted_over(pixels: Pixels, rects: Iterable[Sequence[float]]) -> Pixels:
    """Gives a copy in which each rectangle has the colour of the paper around it."""
    clean = pixels.copy()
    for rect in rects:
        left, top, right, bottom = np.add(rect, [-1, -1, 2, 2]).clip(0).astype(int).tolist()
        reach = max(4, min(right - left, bottom - top) // 2)
        around = pixels[max(0, top - reach) : bottom + reach, max(0, left - reach) : right + reach]
        clean[top:bottom, left:right] = paper_colour(around)
    return clean


def connected_components(mask: Pixels) -> NDArray[np.int32]:
    """Gives each component's left, top, width, height and area.

    It adds them up by runs of ink, for OpenCV's own statistics visit every pixel and take three times as long.
    """
    count, labels = cv2.connectedComponents(mask)
    is_ink = cv2.copyMakeBorder(mask, 0, 0, 1, 1, cv2.BORDER_CONSTANT).ravel() > 0
    rows, columns = np.divmod(np.flatnonzero(is_ink[1:] != is_ink[:-1]).astype(np.int32), mask.shape[1] + 2)
    rows, starts, ends = rows[::2], columns[::2], columns[1::2]
    owners = np.asarray(labels, np.int32)[rows, starts] - 1
    left, top = np.full((2, count - 1), max(mask.shape), np.int32)
    right, bottom, area = np.zeros((3, count - 1), np.int32)
    np.minimum.at(left, owners, starts)
    np.minimum.at(top, owners, rows)
    np.maximum.at(right, owners, ends)
    np.maximum.at(bottom, owners, rows + 1)
    np.add.at(area, owners, ends - starts)
    return np.column_stack([left, top, right - left, bottom - top, area])


def component_rects(components: NDArray[np.int32]) -> NDArray[np.int32]:
    """Gives each component's left, top, right and bottom."""
    return np.hstack([components[:, :2], components[:, :2] + components[:, 2:4]])
