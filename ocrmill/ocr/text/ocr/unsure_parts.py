"""Gives the bundled model the parts of a line that the recogniser of its script is unsure of.

Amid much that it cannot read, the model passes over Latin words and numbers too. Cut out, it reads them well.
"""

import re
from dataclasses import replace
from itertools import pairwise

from ocrmill.ocr.image import elongation, part_of
from ocrmill.ocr.languages import LOOK_ALIKES
from ocrmill.ocr.networks.line import RecognisedLine, Symbol
from ocrmill.ocr.networks.ppocr.models import Models
from ocrmill.ocr.networks.ppocr.recognition import probe
from ocrmill.ocr.text.ocr.mixed_lines import SHORT_WORD, words_of

_NUMBER_OR_LATIN = re.compile(r"[\dA-Za-z]")
_SURE, _SURE_IF_ALIKE = 0.8, 0.9  # A model for an alphabet like ours is fairly sure of its nonsense for Latin words.
_MAX_SHARE = 0.5  # With more in doubt, the whole line may be in another script.
# These are in line heights.
_HALF_A_LETTER = 0.2
_MAX_GAP = 1.6  # A wider gap may hold something that was skipped.


def read_unsure_parts(models: Models, bundled: RecognisedLine, reading: RecognisedLine, script: str) -> RecognisedLine:
    """Gives `bundled` with only what lies between the sure words of `reading`, each part read alone."""
    parts = _unsure_parts(reading, _SURE_IF_ALIKE if script in LOOK_ALIKES else _SURE)
    if sum(end - start for start, end in parts) > _MAX_SHARE:
        return bundled
    crops = [replace(bundled.crop, quad=part_of(bundled.quad, *part)) for part in parts]
    symbols = []
    for (start, end), part in zip(parts, probe(models, crops), strict=True):
        own = [symbol._replace(place=start + symbol.place * (end - start)) for symbol in part.symbols]
        symbols += [Symbol(" ", 1.0, start), *own, Symbol(" ", 1.0, end)]
    return replace(bundled, symbols=symbols)


def _unsure_parts(line: RecognisedLine, min_probability: float) -> list[tuple[float, float]]:
    sure = [
        (word.first, word.end, *word.extent(_HALF_A_LETTER))
        for word in words_of(line, SHORT_WORD)
        if word.probability > min_probability and not _NUMBER_OR_LATIN.search(word.text)
    ]
    edges = [(0, 0, 0.0, 0.0), *sure, (len(line.characters), 0, 1.0, 1.0)]
    return [
        (start, end)
        for (_, after, _, start), (before, _, end, _) in pairwise(edges)
        if end > start
        and ("".join(line.characters[after:before]).strip() or (end - start) * elongation(line.quad) > _MAX_GAP)
    ]
