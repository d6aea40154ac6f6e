"""Cuts a line into the spans on whose ends its readings agree, and lists what each might say. Most are one word."""

import re
from bisect import bisect
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from ocrmill.ocr.image import elongation, part_of
from ocrmill.ocr.networks.lattice import UNIFY, Lattice, Symbol
from ocrmill.ocr.networks.line import Crop, RecognisedLine
from ocrmill.ocr.text.ocr.glyph_count import glyph_extents

_NEAR = 0.3  # In line heights. The heads may put one character this far apart.
_MIN_GAP = 0.1
_ROMAN_WITH_L = re.compile(r"\b[IVXl]{2,4}(?=[ab]?\b)")  # In most sans-serif type, I and l are the same stroke.


class Opinion(NamedTuple):
    """Names the steps of one recogniser's lattice that show a span."""

    lattice: Lattice
    steps: range


class Candidate(NamedTuple):
    text: str
    is_read: bool  # Some recogniser gave it as its first choice.
    opinion: Opinion | None = None  # Without one, it is the line's own text.
    path: list[int] | None = None


@dataclass(eq=False)
class Span:
    line: RecognisedLine
    start: float
    end: float
    own: list[Symbol]  # These are the line's, without the spaces around them.
    glyphs: int
    opinions: list[Opinion] = field(default_factory=list)
    candidates: dict[str, Candidate] = field(default_factory=dict)  # These are by their text, with variants folded.
    readings: list[str] = field(default_factory=list)  # Each opinion has its first choice.

    def add(self, opinion: Opinion) -> None:
        self.opinions.append(opinion)
        (text, path), *others = opinion.lattice.texts(opinion.steps)
        self.readings.append(text.translate(UNIFY))
        self._offer(Candidate(text, True, opinion, path))
        self._offer(Candidate(_ROMAN_WITH_L.sub(lambda found: found[0].replace("l", "I"), text), True, opinion, path))
        for text, path in others:
            self._offer(Candidate(text, False, opinion, path))

    def symbols_of(self, candidate: Candidate) -> list[Symbol]:
        if not candidate.opinion:
            return self.own
        lattice, steps = candidate.opinion
        pairs = zip(_stripped(lattice.symbols(steps, candidate.path)), candidate.text, strict=True)
        return [symbol._replace(text=character) for symbol, character in pairs]

    @property
    def crop(self) -> Crop:
        return replace(self.line.crop, quad=part_of(self.line.quad, self.start, self.end))

    def _offer(self, candidate: Candidate) -> None:
        known = self.candidates.get(key := candidate.text.translate(UNIFY))
        if not known or candidate.is_read > known.is_read:
            self.candidates[key] = candidate


class _Cut(NamedTuple):
    """Holds a place between two words: in the ink, in the line's own reading, and in the Latin head's."""

    middle: float
    own: float
    latin: float


def spans_of(line: RecognisedLine) -> list[Span]:
    (published, latin), extents, spans = line.lattices, glyph_extents(line.crop), []
    glyphs, cuts = sorted((start + end) / 2 for start, end in extents), _cuts(line)
    for start, end in pairwise([_Cut(0, 0, 0), *_in_gaps(cuts, extents, elongation(line.quad)), _Cut(1, 1, 1)]):
        own = _stripped(line.symbols[bisect(line.places, start.own) if start.own else 0 : bisect(line.places, end.own)])
        span = Span(line, start.middle, end.middle, own, bisect(glyphs, end.middle) - bisect(glyphs, start.middle))
        text = "".join(symbol.text for symbol in own)
        span.candidates[text.translate(UNIFY)] = Candidate(text, True)
        span.add(Opinion(published, published.steps(start.own, end.own)))
        span.add(Opinion(latin, latin.steps(start.latin, end.latin)))
        spans.append(span)
    return spans


def _cuts(line: RecognisedLine) -> list[_Cut]:
    """Finds the gaps between words that both heads see, or that were put into the line since it was read."""
    own, latin, near = _stripped(line.symbols), _stripped(line.latin_symbols), _NEAR / elongation(line.quad)
    matcher = SequenceMatcher(None, [one.text for one in own], [one.text for one in latin], autojunk=False)
    twins = {a + step: b + step for a, b, size in matcher.get_matching_blocks() for step in range(size)}
    spaces, cuts = [index for index, symbol in enumerate(latin) if symbol.text == " "], [_Cut(0, 0, 0)]
    if len(spaces) > 1.5 * line.text.count(" ") + 2:  # The published head has lost most of the line.
        return [_Cut(place, place, place) for place in sorted({latin[index].place for index in spaces} - {1})]
    for index in (index for index, symbol in enumerate(own) if symbol.text == " "):
        left, place, right = (symbol.place for symbol in own[index - 1 : index + 2])
        within = [other for other in spaces if left - near < latin[other].place < right + near]
        if within:
            nearest = min(within, key=lambda other: abs(latin[other].place - place))
            twin = twins[index] if twins.get(index) in within else nearest
            before, space, after = (symbol.place for symbol in latin[twin - 1 : twin + 2])
            cut = _Cut((max(left, before) + min(right, after)) / 2, place, space)
        elif own[index].source != line.lattices[0].source:
            cut = _Cut(place, place, place)
        else:
            continue
        if all(last < new < 1 for last, new in zip(cuts[-1], cut, strict=True)):
            cuts.append(cut)
    return cuts[1:]


def _in_gaps(cuts: list[_Cut], glyphs: list[tuple[float, float]], length: float) -> list[_Cut]:
    """Moves each cut to the widest gap in the ink near it, since the heads' places are rough."""
    gaps = [(left, right) for (_, left), (right, _) in pairwise(glyphs) if (right - left) * length > _MIN_GAP]
    ends, moved = [right for _, right in gaps], []
    for before, cut, after in zip([_Cut(0, 0, 0), *cuts], cuts, [*cuts[1:], _Cut(1, 1, 1)], strict=False):
        low = max(cut.middle - 2 * _NEAR / length, (before.middle + cut.middle) / 2)
        high = min(cut.middle + _NEAR / length, (cut.middle + after.middle) / 2)
        near = [gap for gap in gaps[bisect(ends, low) : bisect(ends, high) + 1] if gap[0] < high]
        left, right = max(near, key=lambda gap: gap[1] - gap[0], default=(cut.middle, cut.middle))
        moved.append(cut._replace(middle=(max(left, low) + min(right, high)) / 2))
    return moved


def _stripped(symbols: list[Symbol]) -> list[Symbol]:
    inked = [index for index, symbol in enumerate(symbols) if not symbol.text.isspace()]
    return symbols[inked[0] : inked[-1] + 1] if inked else []
