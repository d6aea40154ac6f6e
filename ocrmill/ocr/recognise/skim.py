"""Reads a Latin line with a small model, and spends the bundled one only on the words that it is unsure of."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.image import Pixels, Points, part_of, to_grey
from ocrmill.ocr.languages import LATIN
from ocrmill.ocr.recognise.line import RecognisedLine
from ocrmill.ocr.recognise.mixed_lines import HALF_A_LETTER, Piece, words_of
from ocrmill.ocr.recognise.parts import parts_around, with_part
from ocrmill.ocr.recognise.ppocr.decoding import decoded
from ocrmill.ocr.recognise.ppocr.models import Models
from ocrmill.ocr.recognise.ppocr.recognition import glance, quick_crop, step_count
from ocrmill.ocr.recognise.script_classifier import NO_SCRIPT, ScriptScores

_MAX_RIVAL = 0.1
_STROKES = "lI1"  # At a line's end, the rule of a table passes for one of these.
_LAST_LATIN, _MAX_UNKNOWN = "ɏ", 0.005  # A foreign name here and there stays below this share of the letters.
# The small model has little sense of context, and is sure of such slips as `A11`. So it is believed only on these.
_PLAIN_WORD = re.compile(r"[(“]?(a|[A-Za-z][a-zß-ü]+(-[a-z]{2,})?|[A-Z]{3,}|\d[\d.,]*\d)\)?[-.,;:?”%]?")


def skim(models: Models, pixels: Pixels, quad: Points) -> RecognisedLine | None:
    """Gives what a glance would, or None if the line is not plain Latin print."""
    crop, width = quick_crop(pixels, quad)
    probabilities = models.latin(to_grey(crop))
    line = decoded(probabilities, models.latin_alphabet, quad, crop, width)
    if not line.text or line.has_skipped_ink:
        return None
    words = words_of(line)
    step_length = crop.shape[1] / width / len(probabilities)
    unsure = (np.flatnonzero(_rivals(probabilities) > _MAX_RIVAL) + 0.5) * step_length
    odd = [line.places[word.first] for word in words if not _PLAIN_WORD.fullmatch(word.text)]
    strokes = [line.places[end] for end in (0, -1) if line.characters[end] in _STROKES]
    doubts = [*unsure.tolist(), *odd, *strokes]
    parts = parts_around(line, pixels, doubts)
    if parts is None:
        return None
    line.scripts, line.is_skimmed = _latin_scores(words, step_count(quad)), True
    for part in reversed(parts):  # From the right, the other parts keep their indices.
        seen = glance(models, pixels, part_of(quad, part.start, part.stop))
        sure = [word for word in words if part.first <= word.first < part.end and not _holds_any(word, doubts)]
        if not seen.text or any(word.text.strip("“”") not in seen.text for word in sure):
            return None  # One of the two is wrong about a word that seemed plain, so the whole line must decide.
        line.scripts.put(seen.scripts, part.start)
        line.skipped_share += seen.skipped_share * (part.stop - part.start)
        line = with_part(line, part, seen)
    return line


def knows_the_language(models: Models, lines: Iterable[RecognisedLine]) -> bool:
    """Tells whether the small model has the lines' Latin letters. In Turkish, it would dot a dotless i."""
    letters = [char for line in lines for char in line.text if char.isalpha()]
    unknown = [char for char in letters if char <= _LAST_LATIN and char not in models.latin_alphabet]
    return len(unknown) <= _MAX_UNKNOWN * len(letters)


def _rivals(probabilities: NDArray[np.float32]) -> NDArray[np.float32]:
    """Gives, for each step, the probability of the classes that would change the text.

    The last class stands for all that the model does not know. A letter that comes a step early or late is no rival.
    """
    best = np.pad(probabilities.argmax(axis=1), 1)
    before, own, after = best[:-2], best[1:-1], best[2:]
    steps, rivals = np.arange(len(own)), probabilities.copy()
    rivals[steps, own] = 0
    may_shift = (own == 0) & (before != after)  # The blank inside a double letter is what doubles it.
    rivals[steps[may_shift], before[may_shift]] = rivals[steps[may_shift], after[may_shift]] = 0
    rivals[(own == before) != (own == after), 0] = 0  # A blank at a run's end only shortens it.
    rivals[:, -1] = probabilities[:, -1]
    return np.asarray(rivals.sum(axis=1))


def _holds_any(word: Piece, places: list[float]) -> bool:
    start, stop = word.extent(HALF_A_LETTER)
    return any(start <= place <= stop for place in places)


def _latin_scores(words: list[Piece], count: int) -> ScriptScores:
    scripts = ScriptScores.all_in(NO_SCRIPT, count)
    for word in words:
        if any(map(str.isalpha, word.text)):
            start, stop = word.extent(0)
            scripts.put(ScriptScores.all_in(LATIN, round((stop - start) * count) + 1), start)
    return scripts
