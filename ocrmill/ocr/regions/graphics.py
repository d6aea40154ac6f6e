"""What a page shows besides its text: rules, the edges of fills, and drawings."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from ocrmill.ocr.image import Frame, Pixels, Rect, as_pixels, connected_components, paper_colour, scaled
from ocrmill.ocr.text.lines import TextLine

_LINE_PIXELS, _MAX_PIXELS = 16, 6_000_000  # A hairline still shows when a line of text is this tall.
# In grey levels: at the edge of the palest fill on clean paper, at any other edge, and between a picture and paper.
_MIN_PALE_STEP, _MIN_STEP, _MIN_CONTRAST = 4, 12, 30
# The mask of text has these values for a word's box, its letters, and letters with stems as long as rules.
_BOX, _CORE, _LARGE = 1, 2, 3
_MAX_RULES = 4000  # More are a texture.

# These are in line heights.
_MIN_LEVEL, _MIN_UPRIGHT = 1.5, 0.75
_SURE_LEVEL, _SURE_UPRIGHT = 4.0, 1.5  # No letters make so long an edge, so it counts even within a word's box.
_MAX_THICKNESS, _MAX_STEM = 0.7, 3


class Rule(NamedTuple):
    """Places a printed line. A level one lies `at` a height, and an upright one at a distance from the left."""

    at: float
    start: float
    end: float

    @property
    def length(self) -> float:
        return self.end - self.start

    def covers(self, place: float) -> bool:
        return self.start <= place <= self.end


class Rules(NamedTuple):
    level: list[Rule]
    upright: list[Rule]

    def within(self, rect: Rect, slack: float) -> "Rules":
        left, top, right, bottom = rect
        return Rules(
            [r for r in self.level if top - slack <= r.at <= bottom + slack and r.start < right and r.end > left],
            [r for r in self.upright if left - slack <= r.at <= right + slack and r.start < bottom and r.end > top],
        )

    def loose_count(self, rect: Rect, slack: float) -> int:
        """Counts the rules with an end that meets neither another rule nor the edge. A table has few."""
        count = 0
        for rules, others, edges in ((self.level, self.upright, rect[::2]), (self.upright, self.level, rect[1::2])):
            for rule in rules:
                stops = [*edges, *(other.at for other in others if other.start - slack < rule.at < other.end + slack)]
                count += any(min(abs(stop - end) for stop in stops) > slack for end in (rule.start, rule.end))
        return count


@dataclass
class Graphics:
    """Holds masks of the upright page, at `scale`. `size` is the height of a line of text in them."""

    grey: Pixels
    text: Pixels
    scale: float
    size: float
    area: float  # The page's own, in its pixels. Flattening a photograph adds a border.

    @classmethod
    def of(cls, pixels: Pixels | None, frame: Frame, lines: list[TextLine], size: float) -> "Graphics":
        area = math.prod(frame.picture_size)
        if pixels is None:  # The page shows nothing but its text.
            return cls(np.zeros((8, 8), np.uint8), np.zeros((8, 8), np.uint8), 8 / max(frame.size), 4, area)
        finest = min(pixels.shape[0] * pixels.shape[1], _MAX_PIXELS)
        grey, scale = frame.thumbnail(pixels, round(min(finest, math.prod(frame.size) * (_LINE_PIXELS / size) ** 2)))
        text = np.zeros_like(grey)
        for line in lines:
            for word in line.words:
                left, top, right, bottom = _in_masks(word.rect, scale)
                box = text[top : bottom + 1, max(0, left - 1) : right + 2]
                box[box == 0] = _BOX
                if word.face.size is None:  # A PDF's own text is not in the picture.
                    core = box.T if line.sideways else box
                    core[round(0.2 * len(core)) : round(0.82 * len(core))] = (
                        _LARGE if line.sideways or line.size > _SURE_UPRIGHT * size else _CORE
                    )
        return cls(grey, text, scale, max(4.0, size * scale), area)

    @cached_property
    def rules(self) -> Rules:
        level, upright = self._rule_masks
        candidates = self._rules_in(as_pixels(upright.T))
        return Rules(self._rules_in(level), [rule for rule in candidates if not self._is_a_stem(rule)])

    @cached_property
    def curves(self) -> Pixels:
        """Marks the edges that are neither text nor rules."""
        level, upright = self._rule_masks
        known = cv2.dilate(level | upright | self.text, np.ones((5, 5), np.uint8))
        return as_pixels((np.maximum(*self._steps) > _MIN_CONTRAST) & (known == 0))

    @cached_property
    def patches(self) -> Pixels:
        """Marks the areas that are not paper, and have no text near."""
        marked = as_pixels(cv2.absdiff(self.grey, np.full_like(self.grey, paper_colour(self.grey)[0])) > _MIN_CONTRAST)
        near_text = cv2.dilate(self.text, self._kernel(1, 3))
        return self._opened(marked & (near_text == 0), 0.35, 0.35)

    def widest_space(self, rect: Rect) -> tuple[float, float] | None:
        """Gives the ends of the widest white channel that runs down a place."""
        left, top, right, bottom = _in_masks(rect, self.scale)
        inked = np.flatnonzero((self._steps[1][top:bottom, left:right] > _MIN_CONTRAST).any(axis=0))
        if len(inked) < 2:
            return None
        index = np.diff(inked).argmax()
        return (left + inked[index]) / self.scale, (left + inked[index + 1] + 1) / self.scale

    def grids(self) -> list[Rect]:
        """Lists the groups of rules that touch each other."""
        level, upright = self._rule_masks
        return self._groups(level | upright, 0.3)

    def drawings(self) -> list[Rect]:
        level, upright = self._rule_masks
        return self._groups(level | upright | self.curves | self.patches, 0.6)

    def spots(self, rect: Rect) -> list[Rect]:
        """Lists the small marks within a place that are neither text nor rules."""
        left, top, right, bottom = _in_masks(rect, self.scale)
        if not (piece := self.curves[top:bottom, left:right]).any():
            return []
        stats = connected_components(self._closed(piece, 0.2, 0.2)).tolist()
        return [scaled((left + x, top + y, left + x + w, top + y + h), 1 / self.scale) for x, y, w, h, _ in stats]

    def share(self, mask: Pixels, rect: Rect) -> float:
        left, top, right, bottom = _in_masks(rect, self.scale)
        piece = mask[top:bottom, left:right]
        return np.count_nonzero(piece) / max(1, piece.size)

    @cached_property
    def _steps(self) -> tuple[Pixels, Pixels]:
        """Gives how sharply the grey changes at each pixel, downwards and across."""
        down, across = (
            cv2.morphologyEx(self.grey, cv2.MORPH_GRADIENT, np.ones(shape, np.uint8)) for shape in ((3, 1), (1, 3))
        )
        return as_pixels(down), as_pixels(across)

    @cached_property
    def _rule_masks(self) -> tuple[Pixels, Pixels]:
        """Marks the level rules, and the upright ones."""
        down, across = self._steps
        noise = 4 * float(np.median(down[::7, ::7]))
        # A pale edge counts only beside bare paper, since fills that meet leave a pale seam.
        is_bare = cv2.dilate(self.grey, np.ones((3, 3), np.uint8)) > paper_colour(self.grey)[0] - 2
        is_bare &= self.text == 0
        level, upright = (as_pixels(is_bare & (steps > max(_MIN_PALE_STEP, noise))) for steps in (down, across))
        level = self._opened(level, 0, _SURE_LEVEL) | (down > max(_MIN_STEP, noise)) & (self.text < _CORE)
        upright = self._opened(upright, _SURE_UPRIGHT, 0) | (across > max(_MIN_STEP, noise)) & (self.text < _LARGE)
        long_level, long_upright = self._opened(level, 0, _SURE_LEVEL), self._opened(upright, _SURE_UPRIGHT, 0)
        # An edge has a gap wherever another rule crosses it. The stems of letters must not be joined across one.
        level |= self._closed(level, 0, 0.5) & self._closed(long_upright, 0.3, 0.5)
        upright &= self.text < _CORE
        upright |= self._closed(upright, 0.5, 0) & self._closed(long_level, 0.5, 0.3)
        # Closing joins the dots of a dotted rule.
        short_level = self._opened(self._closed(level & (self.text == 0), 0, 0.2), 0, _MIN_LEVEL)
        short_upright = self._opened(self._closed(upright & (self.text == 0), 0.2, 0), _MIN_UPRIGHT, 0)
        return (
            self._closed(self._opened(level, 0, _SURE_LEVEL) | short_level, 0.15, 0.4),
            self._closed(long_upright | self._opened(upright, _SURE_UPRIGHT, 0) | short_upright, 0.4, 0.15),
        )

    def _is_a_stem(self, rule: Rule) -> bool:
        """Tells an upright stroke of a letter, which may reach from one rule to the next."""
        x, top, bottom = (round(place * self.scale) for place in rule)
        beside = self.text[top:bottom, max(0, x - 2) : x + 3 : 4] >= _CORE
        return bottom - top < _MAX_STEM * self.size and int(beside.all(axis=1).sum()) > (bottom - top) / 4

    def _opened(self, mask: Pixels, height: float, width: float) -> Pixels:
        return as_pixels(cv2.morphologyEx(mask, cv2.MORPH_OPEN, self._kernel(height, width)))

    def _closed(self, mask: Pixels, height: float, width: float) -> Pixels:
        return as_pixels(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, self._kernel(height, width)))

    def _rules_in(self, mask: Pixels) -> list[Rule]:
        stats = connected_components(np.ascontiguousarray(mask))[:_MAX_RULES].tolist()
        return sorted(
            Rule((top + height / 2) / self.scale, left / self.scale, (left + width) / self.scale)
            for left, top, width, height, area in stats
            if area / width <= max(5, _MAX_THICKNESS * self.size) and height < 2 * self.size
        )

    def _groups(self, mask: Pixels, reach: float) -> list[Rect]:
        """Lists the groups of marks that lie within `reach` of each other, the largest first."""
        stats = connected_components(self._closed(mask, reach, reach)).tolist()
        large = sorted((s for s in stats if min(s[2:4]) > 1.5 * self.size), key=lambda s: -s[2] * s[3])
        return [scaled((x, y, x + width, y + height), 1 / self.scale) for x, y, width, height, _ in large]

    def _kernel(self, height: float, width: float) -> Pixels:
        return np.ones((round(height * self.size) | 1, round(width * self.size) | 1), np.uint8)


def _in_masks(rect: Rect, scale: float) -> list[int]:
    return [max(0, round(edge)) for edge in scaled(rect, scale)]
