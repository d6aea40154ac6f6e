"""Gives a model's words the lines and boxes in which the embedded engine found them, and their confidences."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

import cv2
import numpy as np

from ocrmill.ocr import WORD, Block, Line, Word, mean_confidence
from ocrmill.ocr.direction import has_right_to_left
from ocrmill.ocr.image import Frame, Points, corners, enclosing, part_of, set_outline
from ocrmill.ocr.verify.answer_check import has_own_box
from ocrmill.ocr.verify.two_readings import Token, TwoReadings

_OTHER_WAY = [1, 0, 3, 2]  # This order of the corners swaps left and right.
_SLIVER = 0.1  # A word that was not found takes this share of its neighbour's place.
_MIN_FOUND_SHARE = 0.5  # With fewer of its words found, a block's text is better spread evenly.


class _Place(NamedTuple):
    line: Line
    quad: Points


def place_words(blocks: list[Block], readings: TwoReadings, frame: Frame) -> None:
    places: dict[int, dict[int, _Place]] = defaultdict(dict)
    tokens: dict[int, list[Token]] = defaultdict(list)
    for token in readings.vlm_tokens:
        tokens[id(token.block)].append(token)
        if token.partners:
            line, quad = _place_of(token)
            for part in re.finditer(r"\S+", token.text):  # A number that is spaced out is several words.
                own_quad = part_of(quad, *np.divide(part.span(), len(token.text)))
                places[id(token.block)][token.span[0] + part.start()] = _Place(line, own_quad)
    for block in blocks:
        found, words = places[id(block)], list(WORD.finditer(block.text))
        own = [_joined([found[start] for start in range(*word.span()) if start in found]) for word in words]
        scored = _scored(words, tokens[id(block)])
        if tokens[id(block)]:
            block.confidence = mean_confidence(scored)
        if not words or sum(place is not None for place in own) < _MIN_FOUND_SHARE * len(words):
            block.unsure = [word.text for word in scored if word.is_unsure]
        else:
            block.lines = _lines(block, words, scored, _with_gaps_filled(own))
            if not has_own_box(block, frame) and len(blocks) > 1:
                set_outline(block, corners(enclosing([line.bbox for line in block.lines if line.bbox])))


def _scored(words: list[re.Match[str]], tokens: list[Token]) -> list[Word]:
    """Gives each word the lowest confidence of its tokens. A mere sign has none, and so gets the block's mean."""
    starts, ends = [token.span[0] for token in tokens], [token.span[1] for token in tokens]
    usual = fmean(token.confidence for token in tokens) if tokens else 1
    parts = (tokens[bisect_right(ends, word.start()) : bisect_left(starts, word.end())] for word in words)
    return [
        Word(text=word[0], confidence=round(min((token.confidence for token in own), default=usual), 4))
        for word, own in zip(words, parts, strict=True)
    ]


def _place_of(vlm: Token) -> _Place:
    """Gives the place of a model's token.

    Where the readings split words differently, a token has the part of its partners that its letters take up.
    """
    before = sum(len(token.text) for token in vlm.group[: vlm.group.index(vlm)])
    scale = sum(len(token.text) for token in vlm.partners) / sum(len(token.text) for token in vlm.group)
    start, end, parts = before * scale, (before + len(vlm.text)) * scale, []
    for ocr in vlm.partners:
        if start < len(ocr.text) - 0.01 and end > 0.01:
            first, last = ocr.span[0] + max(start, 0), ocr.span[0] + min(end, len(ocr.text))
            text = ocr.word.text  # Its punctuation belongs to the token at that end.
            first = first if any(map(str.isalnum, text[: round(first)])) else 0
            last = last if any(map(str.isalnum, text[round(last) :])) else len(text)
            parts.append(_Place(ocr.line, part_of(_from_its_start(ocr.word), first / len(text), last / len(text))))
        start, end = start - len(ocr.text), end - len(ocr.text)
    return _joined(parts) or _Place(vlm.partners[0].line, _from_its_start(vlm.partners[0].word))


def _from_its_start(word: Word) -> Points:
    """Puts first the corner at which the word begins."""
    return np.array(word.polygon)[_OTHER_WAY if has_right_to_left(word.text) else slice(None)]


def _clockwise(quad: Points) -> Points:
    return quad[_OTHER_WAY] if cv2.contourArea(quad.astype(np.float32), oriented=True) < 0 else quad


def _joined(places: list[_Place]) -> _Place | None:
    """Joins the places of a word's parts. A word that is broken over two lines has its place on the first."""
    if not places:
        return None
    first, last = places[0].quad, [place.quad for place in places if place.line is places[0].line][-1]
    return _Place(places[0].line, np.array([first[0], last[1], last[2], first[3]]))


def _with_gaps_filled(places: list[_Place | None]) -> list[_Place]:
    """Gives every word a place.

    Words that were not found share the space between their neighbours, or else a sliver of the nearest one.
    """
    filled: list[_Place] = []
    for is_missing, members in groupby(places, lambda place: place is None):
        run = list(members)
        if not is_missing:
            filled += filter(None, run)
            continue
        before, after = filled[-1] if filled else None, next(filter(None, places[len(filled) :]), None)
        if before and after and before.line is after.line:
            space = _Place(before.line, np.array([before.quad[1], after.quad[0], after.quad[3], before.quad[2]]))
        elif before:
            space = _Place(before.line, part_of(before.quad, 1 - _SLIVER, 1))
        elif after:
            space = _Place(after.line, part_of(after.quad, 0, _SLIVER))
        filled += [_Place(space.line, part_of(space.quad, i / len(run), (i + 1) / len(run))) for i in range(len(run))]
    return filled


def _lines(block: Block, matches: list[re.Match[str]], words: list[Word], places: list[_Place]) -> list[Line]:
    lines = []
    for _, members in groupby(zip(matches, words, places, strict=True), lambda member: id(member[2].line)):
        spans, scored, own = zip(*members, strict=True)
        text = " ".join(block.text[spans[0].start() : spans[-1].end()].split())
        line = Line(text=text, confidence=mean_confidence(scored), words=list(scored))
        quads = [_clockwise(place.quad) for place in own]
        for word, quad in zip(line.words, quads, strict=True):
            set_outline(word, quad)
        left, right = quads[0], quads[-1]
        if has_right_to_left(text):
            along = np.sum([quad[1] - quad[0] for quad in quads], axis=0)
            left, right = (end(quads, key=lambda quad: float(quad[0] @ along)) for end in (min, max))
        set_outline(line, np.array([left[0], right[1], right[2], left[3]]))
        line.bbox = enclosing([word.bbox for word in line.words if word.bbox])
        lines.append(line)
    return lines
