"""Spares the bundled model the parts of a line that the recogniser of the page's own script is sure of."""

import math
import re
from itertools import pairwise

from ocrmill.ocr.image import Pixels, elongation, part_of
from ocrmill.ocr.recognise.line import RecognisedLine
from ocrmill.ocr.recognise.line_scripts import LOOK_ALIKES
from ocrmill.ocr.recognise.mixed_lines import HALF_A_LETTER, SHORT_WORD, words_of
from ocrmill.ocr.recognise.ppocr.models import Models
from ocrmill.ocr.recognise.ppocr.recognition import glance, step_count
from ocrmill.ocr.recognise.script_classifier import ScriptScores

_NUMBER_OR_LATIN = re.compile(r"[\dA-Za-z]")
_SURE, _SURE_IF_ALIKE = 0.8, 0.9  # A model for an alphabet like ours is fairly sure of its nonsense for Latin words.
_MAX_SHARE = 0.5  # With more in doubt, the whole line may be in another script.
_MAX_GAP = 1.6  # This is in line heights. A wider gap may hold something that was skipped.


def glance_where_unsure(models: Models, pixels: Pixels, line: RecognisedLine, script: str) -> RecognisedLine:
    """Gives what a glance at the whole line would, taking the sure words to be in `script`."""
    parts = _unsure_parts(line, _SURE_IF_ALIKE if script in LOOK_ALIKES else _SURE)
    if sum(end - start for start, end in parts) > _MAX_SHARE:
        return glance(models, pixels, line.quad)
    seen = RecognisedLine(line.quad, [], [], [], 0.0, ScriptScores.all_in(script, step_count(line.quad)))
    for start, end in parts:
        part = glance(models, pixels, part_of(line.quad, start, end))
        seen.scripts.put(part.scripts, start)
        seen.add(" ", 1.0, start)
        for character, score, place in zip(part.characters, part.scores, part.places, strict=True):
            seen.add(character, score, start + place * (end - start))
        seen.add(" ", 1.0, end)
    return seen


def _unsure_parts(line: RecognisedLine, sureness: float) -> list[tuple[float, float]]:
    sure = [
        (word.first, word.end, *word.extent(HALF_A_LETTER))
        for word in words_of(line, SHORT_WORD)
        if math.prod(word.scores) > sureness and not _NUMBER_OR_LATIN.search(word.text)
    ]
    edges = [(0, 0, 0.0, 0.0), *sure, (len(line.characters), 0, 1.0, 1.0)]
    return [
        (start, end)
        for (_, after, _, start), (before, _, end, _) in pairwise(edges)
        if end > start
        and ("".join(line.characters[after:before]).strip() or (end - start) * elongation(line.quad) > _MAX_GAP)
    ]
