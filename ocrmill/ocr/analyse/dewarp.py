"""Works out from the direction of its lines how a page lies: askew, in perspective, or curved."""

import math

import numpy as np
from numpy.polynomial.polynomial import polyval, polyval2d
from numpy.typing import NDArray

from ocrmill.ocr.analyse.slopes import line_slopes, slant_of_stems
from ocrmill.ocr.image import Pixels, Points, Warp, axes_of, elongation, quad_size
from ocrmill.ocr.networks.ppocr.detection import Detection

_POWERS_ALONG, _POWERS_DOWN = 5, 4  # These can follow a sheet that bends twice each way.
_STIFFNESS = 0.004  # Each power beyond perspective's own costs this, so a few short lines cannot bend the page.
_SLOPE_NOISE = 0.03  # A slope much further than this from the fit belongs to a stamp or a drawing.
_MIN_LINES, _SPARE_LINES = 4, 2
_MIN_DRIFT = 0.3  # In line heights. Rows that drift less from straight stay together without help.
_MIN_SKEW, _MIN_LEAN = math.radians(1.7), 0.04  # Under these, boxes and rules are still found as they lie.
_MAX_STARTS = 1000  # Each is compared with all the others.
_MAX_STRETCH = 2.5  # No page that can be read is squeezed more, so such a fit is wrong.
_MAX_SIDE = 8000  # Larger pictures come from scanners, and would take much memory to flatten.


def find_warp(detection: Detection, angle: float, pixels: Pixels) -> Warp | None:
    """Returns None for a page that is flat and about level. `angle` is its lines' direction in the picture."""
    picture_size = pixels.shape[1], pixels.shape[0]
    axes, middle = axes_of(angle), np.divide(picture_size, 2)
    lines = [quad for quad in detection.quads if not 1 / 2 < elongation(quad) < 2]
    if len(lines) < _MIN_LINES or max(picture_size) > _MAX_SIDE:
        return None
    line_height = float(np.median([min(quad_size(quad)) for quad in lines]))
    points, slopes, weights = line_slopes(detection, pixels, line_height, angle)
    if len(points) < 4 * _MIN_LINES:
        return None
    points = (points - middle) @ axes.T
    # A price is too short to show a direction, but the bend must reach it all the same.
    words = [quad for quad in detection.quads if 1 / _MAX_STRETCH < min(quad_size(quad)) / line_height < _MAX_STRETCH]
    text = np.vstack([points, *((quad.mean(axis=0) - middle) @ axes.T for quad in words)])
    low, high = text.min(axis=0) - line_height, text.max(axis=0) + line_height
    centre, span = (low + high) / 2, float((high - low).max() / 2)
    x, y = ((points - centre) / span).T
    bend, v = _fit_bend(x, y, slopes, weights)

    tilt = np.polyfit(x, y - v, 1)
    drift = y - v - np.polyval(tilt, x)
    stretch = 1 + (polyval2d(x, v + 0.01, bend) - polyval2d(x, v, bend)) / 0.01
    is_sane = stretch.min() > 1 / _MAX_STRETCH and stretch.max() < _MAX_STRETCH
    if not is_sane:
        return None
    if np.percentile(np.abs(drift), 98) * span < _MIN_DRIFT * line_height:
        return _squared_up(detection, pixels, lines, angle + math.atan(tilt[0]), line_height)
    lean = _fit_lean((_starts(lines, angle) - middle @ axes.T - centre) / span, line_height / span)
    along, down = ((text - centre) / span).T
    spare_lines = _SPARE_LINES * line_height / span
    reach = float(np.abs(along).max() + spare_lines), float(np.abs(_flat_height(along, down, bend)).max() + spare_lines)
    spare = 2 * span * np.array([reach[1] * (abs(lean[0]) + abs(lean[1]) * reach[0]), np.abs(y - v).max()])
    width, height = np.abs(axes) @ picture_size + spare
    return Warp(picture_size, angle, (round(width), round(height)), tuple(centre), span, reach, bend, lean)


def _squared_up(
    detection: Detection, pixels: Pixels, lines: list[Points], angle: float, line_height: float
) -> Warp | None:
    """Levels a page whose lines are straight, and takes out the lean of one that is seen from the side.

    The margins and the stems must both show that, since centred lines also slant, and so do italics.
    """
    picture_size = pixels.shape[1], pixels.shape[0]
    starts, span = _starts(lines, angle), max(picture_size) / 2
    margins, _ = _fit_lean((starts - starts.mean(axis=0)) / span, line_height / span)
    stems = slant_of_stems(pixels, lines, angle) if abs(margins) > _MIN_LEAN else 0
    lean = stems if abs(stems) > _MIN_LEAN and margins / stems > 0.5 else 0
    if not lean and abs(math.remainder(angle, math.pi / 2)) < _MIN_SKEW:
        return None
    width, height = np.abs(axes_of(angle)) @ picture_size
    size = round(width + abs(lean) * height), round(height)
    # Only the text is within reach, or the detector would search the table that the page lies on.
    text = (np.concatenate(detection.quads) - np.divide(picture_size, 2)) @ axes_of(angle).T
    centre = (text.min(axis=0) + text.max(axis=0)) / 2
    along, down = (text - centre).T
    reach = np.abs([along - lean * down, down]).max(axis=1) + _SPARE_LINES * line_height
    return Warp(picture_size, angle, size, tuple(centre), reach=tuple(reach), lean=(lean, 0))


def _starts(lines: list[Points], angle: float) -> NDArray[np.float64]:
    """Gives the middle of each line's left end, along and down the page."""
    level = np.array(lines[:_MAX_STARTS]) @ axes_of(angle).T
    return np.array([quad[np.argsort(quad[:, 0])[:2]].mean(axis=0) for quad in level])


def _fit_bend(
    x: NDArray[np.float64], y: NDArray[np.float64], slopes: NDArray[np.float64], weights: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Fits the bend whose slopes are those seen, and returns it with each sample's height on the flat page."""
    along, down = (powers.ravel() for powers in np.mgrid[1:_POWERS_ALONG, :_POWERS_DOWN])
    stiffness = np.diag(_STIFFNESS / len(x) * (0.01 + along - 1 + np.maximum(down - 1, 0)))
    bend, v, trust = np.zeros((_POWERS_ALONG, _POWERS_DOWN)), y, weights
    slopes_along = along * np.vander(x, _POWERS_ALONG, increasing=True)[:, along - 1]
    for _ in range(6):
        terms = slopes_along * np.vander(v, _POWERS_DOWN, increasing=True)[:, down]
        weighted = terms.T * trust / max(float(trust.sum()), 1e-9)
        bend[along, down] = np.linalg.solve(weighted @ terms + stiffness, weighted @ slopes)
        trust = weights / (1 + ((terms @ bend[along, down] - slopes) / _SLOPE_NOISE) ** 2)
        v = _flat_height(x, y, bend)
    return bend, v


def _flat_height(x: NDArray[np.float64], y: NDArray[np.float64], bend: NDArray[np.float64]) -> NDArray[np.float64]:
    v, bend_at_x = y, polyval(x, bend)
    for _ in range(8):
        v = (y - polyval(v, bend_at_x, tensor=False)).clip(-2, 2)
    return v


def _fit_lean(starts: NDArray[np.float64], line_height: float) -> tuple[float, float]:
    """Fits the slant of the margins, from lines that start nearly below one another."""
    across, down = np.moveaxis(starts[None] - starts[:, None], -1, 0)
    upper, lower = np.nonzero((down > 1.5 * line_height) & (down < 8 * line_height) & (np.abs(across) < 0.4 * down))
    if len(upper) < 2 * _MIN_LINES:
        return 0, 0
    slants, x = across[upper, lower] / down[upper, lower], starts[upper, 0]
    lean, terms = np.array([np.median(slants), 0]), np.column_stack([np.ones(len(x)), x])
    for noise in (0.1, 0.05, 0.03, 0.03):
        weighted = terms.T / (1 + ((terms @ lean - slants) / noise) ** 2) ** 2
        lean = np.linalg.solve(weighted @ terms + np.diag([0.01, 0.02 * weighted[0].sum()]), weighted @ slants)
    return float(lean[0].clip(-0.4, 0.4)), float(lean[1].clip(-0.3, 0.3))
