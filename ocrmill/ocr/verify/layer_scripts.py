"""Checks a PDF's own text in the scripts that the bundled model lacks: by their spelling, and by their recognisers."""

import re
import unicodedata
from collections import defaultdict
from difflib import SequenceMatcher

from ocrmill.ocr.direction import has_right_to_left
from ocrmill.ocr.languages import script_of
from ocrmill.ocr.networks.line import Recogniser
from ocrmill.ocr.text.ocr.reader import LineReader
from ocrmill.ocr.text.pdf_layer.crops import crop_of
from ocrmill.ocr.text.pdf_layer.layer import TextLayer
from ocrmill.ocr.text.pdf_layer.lines import is_diagonal
from ocrmill.ocr.text.pdf_layer.spelling import is_misspelt
from ocrmill.ocr.text.pdf_layer.word import PdfWord

_MIN_LETTERS, _MIN_WORDS = 4, 5
_MAX_MISSPELT_SHARE = 0.04  # People mistype too.
_SAMPLES = 14
# So many words that agree end the check. Where glyphs join, a font may have only the joined ones wrong.
_AGREEING, _AGREEING_IF_JOINED = 2, 8
_SURE = 0.985  # This is of a character.
_SAME_WORD = 0.95  # Two spellings that are more alike agree.
_MAX_DIFFERING_SHARE = 0.35
_MAX_NOT_SHARED = 10  # With more wildcards in a word, matching it could take long.
# Only some languages of a script have these letters, so the recogniser of another gives something else for them.
_NOT_SHARED = re.compile("[ийщ-ԯء-ئةكهىيٱ-ۿװ-ײἀ-῾রৰৱळ]")


def wrong_scripts(reader: LineReader, layer: TextLayer) -> dict[str, list[PdfWord]]:
    """Gives the words of each script in which the layer is not what the page shows."""
    by_script = defaultdict(list)
    for word in layer.words:
        if script := script_of(word.text):
            by_script[script].append(word)
    return {
        script: words
        for script, words in by_script.items()
        if len(words) >= _MIN_WORDS and (_break_the_rules(words) or _differ(layer, words, reader.likeliest_for(script)))
    }


def _break_the_rules(words: list[PdfWord]) -> bool:
    return sum(is_misspelt(word.text) for word in words) > max(1, _MAX_MISSPELT_SHARE * len(words))


def _differ(layer: TextLayer, words: list[PdfWord], recogniser: Recogniser | None) -> bool:
    long = [word for word in words if len(_spelling(word.text)) >= _MIN_LETTERS and not is_diagonal(word)]
    if not recogniser or len(long) < _MIN_WORDS:
        return False
    is_joined = any(unicodedata.category(char) == "Mc" for word in long for char in word.text)
    differences: list[bool] = []
    for word in long[:: max(1, len(long) // _SAMPLES)][:_SAMPLES]:
        (line,) = recogniser.read([crop_of([word], layer.fine_picture)])
        agrees = _likeness(_spelling(word.text), _spelling(line.typed_text)) > _SAME_WORD
        if agrees or line.confidence > _SURE:
            differences.append(not agrees)
        if not any(differences) and len(differences) >= (_AGREEING_IF_JOINED if is_joined else _AGREEING):
            return False
    return sum(differences) > max(2, _MAX_DIFFERING_SHARE * len(differences))


def _likeness(in_layer: str, in_picture: str) -> float:
    if len(_NOT_SHARED.findall(in_layer)) <= _MAX_NOT_SHARED and re.fullmatch(
        _NOT_SHARED.sub(".{0,2}", in_layer), in_picture
    ):
        return 1
    return SequenceMatcher(None, in_layer, in_picture).ratio()


def _spelling(text: str) -> str:
    """Keeps the letters and their signs, but not the vowel points of Arabic and Hebrew, which recognisers skip."""
    kinds = "L" if has_right_to_left(text) else "LM"
    return "".join(
        char for char in unicodedata.normalize("NFKC", text).casefold() if unicodedata.category(char)[0] in kinds
    )
