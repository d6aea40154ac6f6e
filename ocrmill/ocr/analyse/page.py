"""Analyses a page once, for all the stages and engines that follow."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import median
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import trace
from ocrmill.ocr.analyse.binary_image import BinaryImage
from ocrmill.ocr.analyse.close_ups import confirm_text
from ocrmill.ocr.analyse.combs import erase_comb_borders, find_combs, outside_of
from ocrmill.ocr.analyse.components import TextComponents
from ocrmill.ocr.analyse.dewarp import find_warp
from ocrmill.ocr.analyse.dot_matrix import is_dotted, with_dots_joined
from ocrmill.ocr.analyse.drop_caps import find_drop_caps
from ocrmill.ocr.analyse.joined_scripts import LETTER_TO_COMPONENT, is_in_joined_script
from ocrmill.ocr.analyse.leaders import find_leaders
from ocrmill.ocr.analyse.orientation import Orientation, find_orientation
from ocrmill.ocr.image import (
    Frame,
    PageImage,
    Pixels,
    Points,
    Rect,
    Warp,
    component_rects,
    corners,
    painted_over,
    quad_size,
    turned,
)
from ocrmill.ocr.networks.ppocr.detection import detect_in_areas, detect_in_crop, detect_lines
from ocrmill.ocr.networks.ppocr.models import Models
from ocrmill.timing.stages import stage

_SMALL_LETTERS = 0.35  # This quantile of the letters' sizes is that of one without an ascender.
_LINE_TO_TYPE = 2.4  # The detector's boxes are about this much taller than a small letter.
_MIN_COMPONENTS, _FEW_COMPONENTS = 10, 100
_LITTLE_INK = 0.03  # To search this share of a page, such as its logo, is far quicker than to analyse the page.
_MUCH_INK = 0.6  # Areas that fill so much are one picture, which the detector should see whole.
_MAX_TRACED = 20_000  # A halftone has many more.


@dataclass(frozen=True)
class Analysis:
    """Holds a picture and what it shows. `frame` leads back to the page as shown."""

    pixels: Pixels
    frame: Frame
    binary: BinaryImage
    components: TextComponents
    lines: list[Points] = field(default_factory=list)
    drop_caps: list[tuple[str, Rect]] = field(default_factory=list)
    fields: list[Points] = field(default_factory=list)  # These lines had a box for each character.
    is_vertical_writing: bool = False

    @classmethod
    def of(cls, pixels: Pixels, frame: Frame) -> Self:
        binary = BinaryImage.of(pixels)
        return cls(pixels, frame, binary, TextComponents.of(pixels, binary))

    def with_pixels(self, pixels: Pixels) -> Self:
        """Takes a retouched picture, and finds its components again."""
        clean = self.of(pixels, self.frame)
        return replace(self, pixels=pixels, binary=clean.binary, components=clean.components)

    @cached_property
    def type_size(self) -> float | None:
        """Estimates the longer side of a small letter of the body text, in pixels."""
        if len(self.components) < _MIN_COMPONENTS:
            return None
        sides = np.sort((self.components.rects[:, 2:] - self.components.rects[:, :2]).max(axis=1))
        if len(sides) < _FEW_COMPONENTS:  # By size, one large heading would outweigh the small print.
            return float(np.quantile(sides, _SMALL_LETTERS))
        # Weighted by size, or the many pieces of broken letters outvote the whole ones.
        return float(sides[np.searchsorted(np.cumsum(sides), _SMALL_LETTERS * sides.sum())])

    def traced(self, is_read: NDArray[np.bool_]) -> Iterator[trace.Item]:
        """Yields the text's components, and the largest of the others."""
        yield from self.components.traced(is_read)
        rects, area = component_rects(self.binary.components) / self.binary.scale, self.binary.components[:, 4]
        letters = set(map(tuple, self.components.rects.round().tolist()))
        largest = rects[np.argsort(-area)[:_MAX_TRACED]].round().tolist()
        yield from (trace.Item(rect, "other") for rect in largest if tuple(rect) not in letters)

    def is_blank(self, models: Models) -> bool:
        """Tells whether there is only dust. It asks the detector too, since faint or dotted print passes for dust."""
        return self.binary.has_only_dust and not len(confirm_text(models.detector, self.pixels, self.components))


@stage("detect")
def analyse(models: Models, image: PageImage, is_one_region: bool = False) -> Analysis | None:
    """Finds a picture's lines, or gives None if it is blank."""
    analysis = Analysis.of(image.highres, image.frame)
    trace.use_frame(analysis.frame)
    if analysis.is_blank(models):
        return None
    if is_one_region and _is_one_line(analysis.binary):
        quads = [_around_ink(analysis.binary)]
        return _turned_upright(analysis, quads, find_orientation(models, analysis.pixels, quads))
    return _preprocess_page(models, analysis, image)


@stage("detect")
def analyse_remainder(models: Models, image: PageImage, areas: list[Rect], frame: Frame) -> Analysis | None:
    """Finds the lines in some areas of a born-digital page. They run as its own text does, which `frame` tells."""
    share = sum((right - left) * (bottom - top) for left, top, right, bottom in areas) / math.prod(image.size)
    if share < _LITTLE_INK and not detect_in_areas(models.detector, image, areas, None):
        return None
    analysis = Analysis.of(image.highres, frame)
    trace.use_frame(frame)
    whole: list[Rect] = [(0, 0, *image.size)]
    quads = detect_in_areas(models.detector, image, whole if share > _MUCH_INK else areas, analysis.type_size)
    lines = [turned(quad, frame.rotation // 90) for quad in quads]
    return replace(analysis, lines=lines) if lines or len(analysis.components) else None


def _preprocess_page(models: Models, analysis: Analysis, image: PageImage) -> Analysis:
    """Joins dot-matrix print or erases dot leaders, detects the lines, and sets the page upright and flat."""
    has_dotted_print = False
    if (joined := with_dots_joined(analysis.pixels, analysis.binary)) is not None:
        image = replace(image, highres=joined, lowres=None)
        analysis = Analysis.of(joined, image.frame)
    elif analysis.type_size and (dots := find_leaders(analysis.binary, analysis.type_size)):
        trace.drop("A dot of a leader", (("", dot) for dot in dots))
        image = replace(image, highres=painted_over(image.highres, dots), lowres=None)
        analysis = replace(analysis, pixels=image.highres)
    else:
        has_dotted_print = is_dotted(analysis.binary, analysis.type_size)
    found = detect_lines(models.detector, image, analysis.type_size, has_dotted_print)
    orientation = find_orientation(models, analysis.pixels, found.quads)
    upright = [turned(quad, orientation.turns) for quad in found.quads]
    is_joined = not orientation.is_legible and is_in_joined_script(
        models, analysis.pixels, analysis.components, upright
    )
    if warp := find_warp(found, orientation.angle, analysis.pixels):
        analysis = Analysis.of(warp.flattened(analysis.pixels), Frame(warp.size, analysis.frame.shown, 0, warp))
    else:
        analysis = _turned_upright(analysis, found.quads, orientation)
    if orientation.is_vertical_writing:
        analysis = replace(analysis, is_vertical_writing=True)
    elif caps := find_drop_caps(models, analysis.pixels, analysis.binary, analysis.components):
        analysis = replace(analysis, drop_caps=caps, pixels=painted_over(analysis.pixels, [rect for _, rect in caps]))
    # The detector merges a drop cap with the lines beside it, and lines that are turned with each other.
    if warp or is_joined or analysis.drop_caps or (orientation.turns and not orientation.is_vertical_writing):
        area = warp.text_area if warp else (0, 0, *analysis.frame.size)
        analysis = replace(analysis, lines=_detect_again(models, analysis, area, found.quads, is_joined))
    return _with_combs_as_lines(analysis)


def _with_combs_as_lines(analysis: Analysis) -> Analysis:
    combs = find_combs(analysis.binary, analysis.type_size) if analysis.type_size else []
    if not combs:
        return analysis
    trace.drop("The boxes around the characters of a field", (("", comb.frame) for comb in combs))
    fields = [quad for comb in combs for quad in comb.words]
    outside = (outside_of(quad, combs) for quad in analysis.lines)
    lines = [quad for quad in outside if quad is not None] + fields
    return replace(analysis.with_pixels(erase_comb_borders(analysis.pixels, combs)), lines=lines, fields=fields)


def _turned_upright(analysis: Analysis, quads: list[Points], orientation: Orientation) -> Analysis:
    size, shown = analysis.frame.size, analysis.frame.shown
    if not orientation.turns:
        return replace(analysis, frame=Frame(size, shown, orientation.skew), lines=quads)
    turn = Frame(size, shown, orientation.turns * math.pi / 2)
    warp = Warp(size, turn.angle, turn.upright_size)
    upright = Analysis.of(warp.flattened(analysis.pixels), Frame(warp.size, shown, orientation.skew, warp))
    return replace(upright, lines=[turn.to_upright(turned(quad, orientation.turns)) for quad in quads])


def _detect_again(
    models: Models, analysis: Analysis, area: Rect, earlier: list[Points], is_joined: bool
) -> list[Points]:
    """Detects within an area. The earlier lines bound the type's size, for too large a guess does more harm."""
    left, top, right, bottom = (max(0, int(edge)) for edge in area)
    size = median(min(quad_size(quad)) for quad in earlier) / _LINE_TO_TYPE if earlier else analysis.components.size
    if len(analysis.components) > _FEW_COMPONENTS:
        size = min(size, (analysis.type_size or size) * (LETTER_TO_COMPONENT if is_joined else 1))
    quads = detect_in_crop(models.detector, analysis.pixels[top:bottom, left:right], size)
    return [quad + np.array([left, top], np.float32) for quad in quads]


def _is_one_line(binary: BinaryImage) -> bool:
    _, top, _, height, _ = binary.components[binary.is_letter_shaped].T
    return not len(top) or bool((top + height).max() - top.min() < 1.7 * np.percentile(height, 90))


def _around_ink(binary: BinaryImage) -> Points:
    left, top, width, height = cv2.boundingRect(binary.mask)
    margin = 0.2 * height
    rect = np.array([left - margin, top - margin, left + width + margin, top + height + margin])
    left, top, right, bottom = rect.clip(0, np.tile(binary.mask.shape[::-1], 2)) / binary.scale
    return corners((left, top, right, bottom))
