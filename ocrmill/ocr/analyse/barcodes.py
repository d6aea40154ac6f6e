"""Finds and decodes a page's barcodes and QR codes, with ZXing.

It reads bars along rows and columns, and so misses those that are skewed. They are found here, and turned level.
"""

import math
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import zxingcpp
from zxingcpp import BarcodeFormat

from ocrmill.ocr import Barcode, Box
from ocrmill.ocr.image import PageImage, Pixels, Rect, as_pixels, connected_components, overlap, to_grey
from ocrmill.timing.stages import stage

_BARS = (BarcodeFormat.AllLinear, BarcodeFormat.CompactPDF417)
_SQUARES = (BarcodeFormat.QRCode, BarcodeFormat.Aztec, BarcodeFormat.DataMatrix)
_MAX_SIDE = 4000  # A larger page is halved, which leaves A4 at 170 dpi or more.
_SEARCH_SIDE, _CELL = 1400, 6  # Bars are looked for on a copy up to this long, in cells of so many pixels.
_MIN_COHERENCE, _MIN_GRADIENT = 0.75, 40
_MIN_CELLS, _MAX_PLACES = 24, 30
_QUIET, _SAME_LEVEL = 11, 10  # No gap within a code has so many pixels, and its rows differ by fewer grey levels.
_MIN_BAR = 7  # In pixels. The stems of small letters repeat over fewer rows.
_SLACK = 8  # In pixels.
_MIN_SKEW = 1  # In degrees.
_MIN_ITF_DIGITS = 6  # It has no checksum, so a few stripes of anything may read as a shorter one.


@stage("barcodes")
def find_barcodes(image: PageImage, area: Rect | None = None) -> list[Barcode]:
    """Lists the codes of the page, or of one area of it, from the top down."""
    x, y, *end = map(round, area or (0, 0, *image.size))
    crop = image.highres[y : end[1], x : end[0]]
    grey, found = _at_most(to_grey(crop), _MAX_SIDE), list[Barcode]()
    scale = np.divide(crop.shape[1::-1], grey.shape[::-1])
    views = [(grey, np.eye(2, 3), _BARS + _SQUARES), *((*view, _BARS) for view in _levelled_bars(grey))]
    for pixels, back, formats in views:
        for code in zxingcpp.read_barcodes(np.ascontiguousarray(pixels), formats, try_invert=False):
            if code.format != BarcodeFormat.ITF or len(code.text) >= _MIN_ITF_DIGITS:
                points = _corners(code) @ back.T * scale + (x, y)
                shown = np.clip(points / image.size, 0, 1) * (image.width, image.height)
                (left, top), (right, bottom) = np.floor(shown.min(axis=0)), np.ceil(shown.max(axis=0))
                box = int(left), int(top), int(right), int(bottom)
                found.append(Barcode(format=code.format.name, text=code.text, bbox=box))
    return sorted(_without_repeats(found), key=lambda code: code.bbox[1::-1] if code.bbox else ())


def _corners(code: Any) -> np.ndarray:
    place = code.position
    return np.array([(p.x, p.y, 1) for p in (place.top_left, place.top_right, place.bottom_right, place.bottom_left)])


def _at_most(grey: Pixels, side: int) -> Pixels:
    while max(grey.shape) > side and min(grey.shape) > 1:
        grey = _shrunk(grey, 2)
    return grey


def _shrunk(values: Any, factor: int) -> Any:
    height, width = values.shape[0] // factor, values.shape[1] // factor
    return cv2.resize(values[: factor * height, : factor * width], (width, height), interpolation=cv2.INTER_AREA)


def areas_of_bars(ink: Pixels) -> Iterator[Rect]:
    """Finds where a font may draw a code, in the ink of a page's text at about 100 dpi: rows that repeat each other."""
    row, column = np.ones((1, _QUIET)), np.ones((_MIN_BAR, 1))
    for along, across in ((row, column), (row.T, column.T)):
        change = cv2.dilate(cv2.morphologyEx(ink, cv2.MORPH_GRADIENT, across), along)
        is_barred = as_pixels((change < _SAME_LEVEL) & (cv2.dilate(ink, along) > _MIN_GRADIENT))
        if (long := as_pixels(cv2.erode(is_barred, along, iterations=4))).any():
            x, y, width, height = cv2.boundingRect(long)
            yield max(0, x - 5 * _QUIET), max(0, y - 5 * _QUIET), x + width + 5 * _QUIET, y + height + 5 * _QUIET


def _levelled_bars(grey: Pixels) -> Iterator[tuple[Pixels, np.ndarray]]:
    """Yields each striped place that is skewed, turned level, with the matrix that leads back."""
    for (left, top, right, bottom), skew in _striped_places(grey):
        if abs(skew) > _MIN_SKEW:
            turned, back = _turned(grey[top:bottom, left:right], skew)
            yield turned, back + np.array([(0, 0, left), (0, 0, top)])


def _striped_places(grey: Pixels) -> Iterator[tuple[Box, float]]:
    """Yields each place whose edges all run one way, with some white around it, and its skew in degrees."""
    small = _at_most(grey, _SEARCH_SIDE)
    if min(small.shape) < 3 * _CELL:
        return
    across, down = cv2.spatialGradient(small)
    # These are the structure tensor's sums: `energy`, and the gradient with its angle doubled.
    xx, yy, xy = (
        cv2.blur(_shrunk(cv2.multiply(one, other, dtype=cv2.CV_32F), _CELL), (3, 3))
        for one, other in ((across, across), (down, down), (across, down))
    )
    energy, doubled = xx + yy, xx - yy + 2j * xy
    is_striped = as_pixels((np.abs(doubled) > _MIN_COHERENCE * energy) & (energy > _MIN_GRADIENT**2))
    is_striped = as_pixels(cv2.morphologyEx(is_striped, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)))
    places = [box for box in connected_components(is_striped) if box[4] >= _MIN_CELLS and min(box[2:4]) > 2]
    cell = _CELL * grey.shape[1] / small.shape[1]
    for x, y, width, height, _ in sorted(places, key=lambda box: -box[4])[:_MAX_PLACES]:
        own = np.s_[y : y + height, x : x + width]
        skew = (math.degrees(np.angle(doubled[own][is_striped[own] > 0].sum())) / 2 + 45) % 90 - 45
        beside, above = 3 + width / 4, 3 + height / 4
        edges = x - beside, y - above, x + width + beside, y + height + above
        left, top, right, bottom = (max(0, round(edge * cell)) for edge in edges)
        yield (left, top, right, bottom), skew


def _turned(crop: Pixels, degrees: float) -> tuple[Pixels, np.ndarray]:
    height, width = crop.shape
    matrix = cv2.getRotationMatrix2D((0, 0), degrees, 1)
    corners = np.array([(0, 0), (width, 0), (0, height), (width, height)]) @ matrix[:, :2].T
    matrix[:, 2] = -corners.min(axis=0)
    across, down = np.ceil(np.ptp(corners, axis=0)).astype(int)
    turned = cv2.warpAffine(crop, matrix, (int(across), int(down)), borderValue=(int(crop.max()),))
    return as_pixels(turned), cv2.invertAffineTransform(matrix)


def _without_repeats(codes: list[Barcode]) -> list[Barcode]:
    """Keeps one reading of each code: the longest, since a row that leaves skewed bars may read a part of them.

    A few rows may also be misread in spite of the check digit. Their reading then lies within that of all the others.
    """

    def grown(code: Barcode) -> tuple[int, int, int, int]:
        left, top, right, bottom = code.bbox or (0, 0, 0, 0)
        return left - 2, top - 2, right + 2, bottom + 2  # What a single row has read has no height.

    def rank(code: Barcode) -> tuple[int, int]:
        left, top, right, bottom = grown(code)
        return len(code.text), (right - left) * (bottom - top)

    def is_repeated(code: Barcode, other: Barcode) -> bool:
        own, others = np.array(grown(code)), np.array(grown(other))
        lies_within = (own[:2] >= others[:2] - _SLACK).all() and (own[2:] <= others[2:] + _SLACK).all()
        return bool(lies_within or (code.text in other.text and overlap(grown(code), grown(other))))

    kept: list[Barcode] = []
    for code in sorted(codes, key=rank, reverse=True):
        if not any(is_repeated(code, other) for other in kept):
            kept.append(code)
    return kept
