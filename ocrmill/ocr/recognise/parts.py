"""Cuts the doubtful words out of a line, and puts a second reading of them in their place."""

from bisect import bisect, bisect_left
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import cv2
import numpy as np

from ocrmill.ocr.image import Pixels, crop_quad, elongation, part_of, to_grey
from ocrmill.ocr.recognise.line import RecognisedLine

_HEIGHT, _SPACE = 32, 5  # At this height, a narrow space has so many columns.
_CONTEXT = 0.5  # A word within so many line heights is read too. Read alone, an I passes for a 1, and an O for a 0.
_MAX_SHARE = 0.6  # With more in doubt, the whole line costs little more, and has all the context.
_SURE_SPACE = 0.9


class Part(NamedTuple):
    """Some whole words of a line: their characters, and their extent from 0 to 1."""

    first: int
    end: int
    start: float
    stop: float


def parts_around(line: RecognisedLine, pixels: Pixels, doubts: Iterable[float]) -> list[Part] | None:
    """Gives the runs of words at these places, or None if they are most of the line."""
    characters, reach = line.characters, _CONTEXT / elongation(line.quad)
    spaces = [index for index in range(1, len(characters) - 1) if _parts_two_words(line, index)]
    word_ends, word_starts = ([line.places[index + side] for index in spaces] for side in (-1, 1))
    is_doubted = np.zeros(len(spaces) + 1, bool)
    for place in doubts:
        is_doubted[bisect(word_starts, place - reach) : bisect_left(word_ends, place + reach) + 1] = True
    parts, edges = [], [-1, *spaces, len(characters)]
    for is_wanted, run in groupby(range(len(is_doubted)), is_doubted.__getitem__):
        if is_wanted:
            words = list(run)
            before, after = edges[words[0]], edges[words[-1] + 1]
            start = 0.0 if before < 0 else _cut_at(line, pixels, before)
            stop = 1.0 if after == len(characters) else _cut_at(line, pixels, after)
            parts.append(Part(before + 1, after, start, stop))
    return parts if sum(part.stop - part.start for part in parts) <= _MAX_SHARE else None


def with_part(line: RecognisedLine, part: Part, reading: RecognisedLine) -> RecognisedLine:
    """Puts a reading of the part, which must have some text, in the place of its characters."""
    letters = [index for index, char in enumerate(reading.characters) if char != " "]
    own = slice(letters[0], letters[-1] + 1)
    characters, scores = reading.characters[own], reading.scores[own]
    places = [part.start + place * (part.stop - part.start) for place in reading.places[own]]
    # With only a few words to go by, the model often misses a space that was plain in the whole line.
    for index in range(part.first + 1, part.end - 1):
        if _parts_two_words(line, index) and line.scores[index] > _SURE_SPACE:
            place = (line.places[index - 1] + line.places[index + 1]) / 2
            at = bisect(places, place)
            if 0 < at < len(places) and " " not in characters[at - 1 : at + 1]:
                characters.insert(at, " ")
                scores.insert(at, line.scores[index])
                places.insert(at, place)
    return replace(
        line,
        characters=[*line.characters[: part.first], *characters, *line.characters[part.end :]],
        scores=[*line.scores[: part.first], *scores, *line.scores[part.end :]],
        places=sorted([*line.places[: part.first], *places, *line.places[part.end :]]),
    )


def _parts_two_words(line: RecognisedLine, index: int) -> bool:
    before, own, after = line.characters[index - 1 : index + 2]
    return own == " " and before != " " and after != " "


def _cut_at(line: RecognisedLine, pixels: Pixels, space: int) -> float:
    """Finds the emptiest place between the letters on either side of a space."""
    start, stop = line.places[space - 1], line.places[space + 1]
    quad = part_of(line.quad, start, stop)
    width = max(1, round(_HEIGHT * elongation(quad)))
    between = to_grey(crop_quad(pixels, quad, width, _HEIGHT))[_HEIGHT // 6 : -_HEIGHT // 6]
    # Paper is even from top to bottom, whether it is lighter or darker than the ink.
    unevenness = cv2.blur(between.std(axis=0)[None], (_SPACE, 1))[0]
    emptiest = np.flatnonzero(unevenness <= unevenness.min() + 0.1 * np.ptp(unevenness))
    return start + (stop - start) * (int(emptiest[len(emptiest) // 2]) + 0.5) / width
