"""Samples the direction of a page's lines, from place to place, and the slant of its letters."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.image import (
    Pixels,
    Points,
    crop_quad,
    elongation,
    quad_angle,
    quad_of_rect,
    quad_size,
    to_grey,
    turned,
)
from ocrmill.ocr.networks.ppocr.detection import Detection

_MAX_SLOPE = 0.7  # Steeper text runs across the page's own direction.
_MAX_THICKNESS = 4  # In line heights. The detector also outlines large patches of a table top.
_LONG = 9  # In line heights. The detector draws a shorter line more level than it is.
_MANY_LONG = 15  # So many long lines show the page's shape without help.
_MAX_SHORT = 80
_HEIGHT, _COLUMNS, _SHEARS = 40, 4, np.linspace(-0.24, 0.24, 25)
_SLANTS = np.linspace(-0.4, 0.4, 33)
_STEM_SAMPLES, _SAMPLE_LENGTH = 12, 12  # So many lines, and so many line heights of each.


def line_slopes(
    detection: Detection, pixels: Pixels, line_height: float, angle: float
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """Samples the direction of the detector's stripes, by their structure tensor. Gives places, slopes and weights."""
    heat, cell = detection.heat, max(2.0, line_height / float(detection.to_page[0]))
    smooth = cv2.GaussianBlur(heat, (0, 0), 1)
    across, down = cv2.Scharr(smooth, cv2.CV_32F, 1, 0), cv2.Scharr(smooth, cv2.CV_32F, 0, 1)
    size = max(1, round(heat.shape[1] / cell)), max(1, round(heat.shape[0] / cell))
    # The doubled angle lets a stripe's two edges add up, and not cancel.
    cos, sin = (
        cv2.GaussianBlur(cv2.resize(plane, size, interpolation=cv2.INTER_AREA), (0, 0), 0.6)
        for plane in (down * down - across * across, -2 * across * down)
    )
    to_page, weights = np.divide(heat.shape[::-1], size) * detection.to_page, np.zeros(cos.shape)
    slopes, strength = np.tan(np.arctan2(sin, cos) / 2 - angle), np.hypot(cos, sin)
    lines = [quad for quad in detection.quads if min(quad_size(quad)) < _MAX_THICKNESS * line_height]
    lengths = [max(elongation(quad), 1 / max(elongation(quad), 0.01)) for quad in lines]
    is_sparse = sum(length > _LONG for length in lengths) < _MANY_LONG and len(lines) < _MAX_SHORT
    for quad, length in zip(lines, lengths, strict=True):
        outline = (quad / to_page - 0.5).round().astype(np.int32)
        if is_sparse and 1.5 < length < _LONG:
            cv2.fillConvexPoly(slopes, outline, math.tan(_angle_of_ink(pixels, quad) - angle))
        if length > (1.5 if is_sparse else 2):  # The longer a line, the surer its direction.
            cv2.fillConvexPoly(weights, outline, min(length, 8) ** 2)
    weights *= strength
    rows, columns = np.nonzero((weights > 0.02 * weights.max()) & (np.abs(slopes) < _MAX_SLOPE))
    points = (np.column_stack([columns, rows]) + 0.5) * to_page
    return points, slopes[rows, columns], weights[rows, columns]


def slant_of_stems(pixels: Pixels, lines: list[Points], angle: float) -> float:
    """Measures how far the letters' stems move along the line for each step down it. Italics have about -0.2."""
    votes = np.zeros(len(_SLANTS))
    for quad in sorted(lines, key=lambda quad: -max(quad_size(quad)))[:_STEM_SAMPLES]:
        thickness, length = sorted(quad_size(quad))
        length = min(length, _SAMPLE_LENGTH * thickness)
        piece = quad_of_rect(quad.mean(axis=0), length, thickness, angle)
        sharpness = _sharpness(
            crop_quad(pixels, piece, round(_HEIGHT * length / thickness), _HEIGHT).swapaxes(0, 1), _SLANTS
        )
        votes += sharpness / max(sharpness.max(), 1)
    return _peak(_SLANTS, votes)


def _angle_of_ink(pixels: Pixels, quad: Points) -> float:
    """Finds the shear under which the tops and feet of the letters line up best."""
    quad = quad if elongation(quad) > 1 else turned(quad, 1)
    width, down = round(_HEIGHT * elongation(quad)), (quad[3] - quad[0]) / 4
    tall = np.asarray(quad + np.outer([-1, -1, 1, 1], down), np.float32)
    sharpness = _sharpness(crop_quad(pixels, tall, width, _HEIGHT * 3 // 2), _SHEARS)
    return quad_angle(quad) + math.atan(_peak(_SHEARS, sharpness))


def _sharpness(crop: Pixels, shears: NDArray[np.float64]) -> NDArray[np.float32]:
    """Tells how well the edges that run across a crop line up, if they drop by each of the `shears`."""
    grey, (height, width) = to_grey(crop).astype(np.float32), crop.shape[:2]
    # Neighbouring columns move almost together, so they are added up first. Then one call makes all the shears.
    count = width // _COLUMNS
    edges = cv2.resize(cv2.Sobel(grey, cv2.CV_32F, 0, 1), (count, height), interpolation=cv2.INTER_AREA)
    columns, rows = np.arange(count, dtype=np.float32), np.arange(height, dtype=np.float32)
    drops = np.outer(shears, (columns + 0.5 - count / 2) * width / count).astype(np.float32)
    y = (drops[:, None] + rows[:, None]).reshape(-1, count)
    sheared = cv2.remap(edges, np.tile(columns, (len(y), 1)), y, cv2.INTER_LINEAR)
    return np.asarray(np.square(sheared.sum(axis=1)).reshape(len(shears), -1).sum(axis=1))


def _peak(shears: NDArray[np.float64], sharpness: NDArray[np.floating]) -> float:
    """Finds the best shear, between those that were tried."""
    best = int(np.argmax(sharpness[1:-1])) + 1
    bow, rise, _ = np.polyfit(shears[best - 1 : best + 2], sharpness[best - 1 : best + 2], 2)
    return float(np.clip(-rise / (2 * bow), shears[best - 1], shears[best + 1]) if bow < 0 else shears[best])
