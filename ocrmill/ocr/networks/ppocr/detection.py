"""Finds lines of text on the low-resolution page."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.image import PageImage, Pixels, Points, Rect, as_pixels, paper_colour, quad_of_rect, resize
from ocrmill.ocr.networks.ppocr.models import Network
from ocrmill.ocr.networks.threads import parallel_map

_GLYPH_PIXELS = 7.0  # With small letters of this size, the detector is both sure and quick.
_MIN_PIXELS, _USUAL_PIXELS, _MAX_PIXELS = 350_000, 850_000, 9_000_000
_TILE_PIXELS = 600_000  # The network needs about 300 MB a megapixel.
_TILE_OVERLAP = 32
_LOW_AREA = 80  # In pixels. With its margins, it has room for one line of small print.
_STRIDE = 32
_MARGIN = 8
_PIXEL_THRESHOLD, _BOX_THRESHOLD = 0.3, 0.5  # PP-OCR publishes these.
_GROWTH = 1.1  # This is tighter than its 1.6, so the type fills more of the crop, which small print needs.


class Detection(NamedTuple):
    """`heat` is the network's own map of where text is, and `to_page` scales its pixels to the page's."""

    quads: list[Points]
    heat: NDArray[np.float32]
    to_page: Points


def detect_lines(detector: Network, image: PageImage, type_size: float | None, is_dotted: bool = False) -> Detection:
    """Finds the lines, as quadrilaterals in the high-resolution image. Dotted letters are shrunk until they fuse."""
    source, scale = image.highres if image.lowres is None else image.lowres, _page_scale(image.size, type_size)
    if is_dotted and type_size:
        scale = min(scale, _GLYPH_PIXELS / type_size)
    return _detect(detector, source, image.size, scale)


def detect_in_areas(detector: Network, image: PageImage, areas: list[Rect], type_size: float | None) -> list[Points]:
    """Finds the lines in some areas of a page, at the scale that the whole page would get. A low one is not shrunk."""
    quads, scale = [], _page_scale(image.size, type_size)
    for area in areas:
        left, top, right, bottom = map(round, area)
        if (crop := image.highres[top:bottom, left:right]).size:
            own_scale = scale if len(crop) > _LOW_AREA else max(scale, 1)
            found = _detect(detector, crop, (crop.shape[1], len(crop)), own_scale)
            quads += [quad + np.array([left, top], np.float32) for quad in found.quads]
    return quads


def detect_in_crop(detector: Network, crop: Pixels, type_size: float) -> list[Points]:
    """Finds the lines in a piece of a page, whose type is known to have this size."""
    height, width = crop.shape[:2]
    scale = min(_GLYPH_PIXELS / type_size, math.sqrt(_MAX_PIXELS / (width * height)), 2.0)
    return _detect(detector, crop, (width, height), scale).quads


def _page_scale(size: tuple[int, int], type_size: float | None) -> float:
    """Chooses the detector's scale by the size of the type, within bounds."""
    area, side = math.prod(size), min(size)
    wanted = area * (_GLYPH_PIXELS / type_size) ** 2 if type_size else _USUAL_PIXELS
    scale = math.sqrt(min(max(wanted, _MIN_PIXELS), _MAX_PIXELS) / area)
    if side < 200:  # This is a crop, whose text is as large as it is.
        scale = min(scale, max(64 / side, 1.0))
    return min(scale, 2.0)


def _detect(detector: Network, source: Pixels, size: tuple[int, int], scale: float) -> Detection:
    small = resize(source, size[0] * scale, size[1] * scale)
    to_page = np.divide(size, small.shape[1::-1]).astype(np.float32)
    heat = _heat_map(detector, small)
    return Detection([(quad - _MARGIN) * to_page for quad in _quads(heat)], heat[_MARGIN:, _MARGIN:], to_page)


def _heat_map(detector: Network, pixels: Pixels) -> NDArray[np.float32]:
    below, beside = (_MARGIN + -(side + 2 * _MARGIN) % _STRIDE for side in pixels.shape[:2])
    padded = as_pixels(
        cv2.copyMakeBorder(pixels, _MARGIN, below, _MARGIN, beside, cv2.BORDER_CONSTANT, value=paper_colour(pixels))
    )
    height, width = padded.shape[:2]
    across = math.ceil(width / 1600)
    down = math.ceil(height * width / across / _TILE_PIXELS)
    tiles = [(rows, columns) for rows in _cuts(height, down) for columns in _cuts(width, across)]
    heat = np.empty((height, width), np.float32)

    def run(tile: tuple[tuple[int, int], tuple[int, int]]) -> None:
        (top, bottom), (left, right) = tile
        y, x = max(0, top - _TILE_OVERLAP), max(0, left - _TILE_OVERLAP)
        part = detector(padded[y : bottom + _TILE_OVERLAP, x : right + _TILE_OVERLAP])[0][0]
        heat[top:bottom, left:right] = part[top - y : bottom - y, left - x : right - x]

    parallel_map(run, tiles)
    return heat


def _cuts(length: int, parts: int) -> list[tuple[int, int]]:
    return list(pairwise(sorted({round(length / _STRIDE * i / parts) * _STRIDE for i in range(parts + 1)})))


def _quads(heat: NDArray[np.float32]) -> Iterator[Points]:
    """Outlines the hot areas. RapidOCR's own step rounds too coarsely for the crops, and stops at 1,000."""
    mask = cv2.dilate((heat > _PIXEL_THRESHOLD).astype(np.uint8), np.ones((1, 2), np.uint8))
    for contour in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        (x, y), (length, thickness), degrees = cv2.minAreaRect(contour)
        left, top, across, down = cv2.boundingRect(contour)
        window = np.s_[top : top + down, left : left + across]
        if min(length, thickness) < 1.5 or cv2.mean(heat[window], mask[window])[0] < _BOX_THRESHOLD:
            continue
        quarter_turns = round(degrees / 90)
        degrees -= 90 * quarter_turns
        if quarter_turns % 2:
            length, thickness = thickness, length
        if max(length, thickness) < 2 * min(length, thickness):  # It is too short to have a direction.
            degrees, length, thickness = 0, across - 1, down - 1
        length, thickness = length + 1, thickness + 1
        growth = _GROWTH * length * thickness / (length + thickness)
        yield quad_of_rect((x, y + 0.5), length + growth, thickness + growth, math.radians(degrees))
