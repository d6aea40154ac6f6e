"""Chooses among the recognisers of one script, by letting each read a few lines."""

from functools import partial
from statistics import fmean

from ocrmill.ocr import OcrmillError
from ocrmill.ocr.image import elongation
from ocrmill.ocr.languages import LATIN
from ocrmill.ocr.networks.line import RecognisedLine, Recogniser
from ocrmill.ocr.networks.tesseract.installed import language_of
from ocrmill.ocr.networks.threads import parallel_map
from ocrmill.ocr.text.ocr.mixed_lines import words_of
from ocrmill.ocr.text.ocr.vocabulary import is_foreign, is_listed, unlisted_share

# These are differences in confidence.
_CLEARLY_BETTER = 0.003  # This is for each line.
_HOPELESS = 0.02  # This is summed over the lines.
_SURE_LINE, _MUCH_BETTER = 0.996, 0.005
_SURE_LETTER, _FAVOUR, _MAX_FAVOUR = 0.97, 0.7, 0.03
_USUALLY_UNLISTED, _PER_UNLISTED = 0.3, 0.15  # A greater share of a line's words in no word list costs so much.
_MOST = 0.5
_LONG_LINE = 8  # In line heights.
# These show a language, where the model of another is as sure of the letters that it gives for them.
_OWN_LETTERS = {"ara": "ةأإ", "fas": "پچژگکی", "urd": "ٹڈڑںہے", "pus": "ټځڅډړږښګڼۍې"}


def select_recogniser(candidates: list[Recogniser], script: str, lines: list[RecognisedLine]) -> Recogniser | None:
    """Gives the one that is surest of these lines. Where two are about equally sure, the earlier wins."""
    scores, rounds = dict.fromkeys(candidates, 0.0), 0
    while rounds < len(lines) and len(scores) > 1:
        fits = parallel_map(partial(_fitness, script, lines[rounds]), scores)
        scores = {one: score + fit for (one, score), fit in zip(scores.items(), fits, strict=True)}
        scores = {one: score for one, score in scores.items() if score >= max(scores.values()) - _HOPELESS}
        rounds += 1
    return next((one for one in scores if scores[one] >= max(scores.values()) - _CLEARLY_BETTER * rounds), None)


def in_a_second_language(
    candidates: list[Recogniser],
    first: Recogniser,
    script: str,
    lines: list[RecognisedLine],
    readings: list[RecognisedLine],
) -> dict[int, tuple[Recogniser, RecognisedLine]]:
    """Gives, by their indices, the lines that another recogniser reads better, as in a contract in two languages.

    That recogniser must first win a trial on the long line that was read worst.
    """
    long = [index for index, reading in enumerate(readings) if reading.text and elongation(reading.quad) > _LONG_LINE]
    worst = min(long, key=lambda index: _merit(readings[index]), default=None)
    if worst is None or _merit(readings[worst]) >= _SURE_LINE:
        return {}
    second = select_recogniser(candidates, script, [lines[worst]])
    if not second or second == first or not _is_much_better(second.read([lines[worst].crop])[0], readings[worst]):
        return {}
    others = enumerate(second.read([line.crop for line in lines]))
    return {index: (second, other) for index, other in others if _merit(other) > _merit(readings[index])}


def _is_much_better(other: RecognisedLine, reading: RecognisedLine) -> bool:
    if is_foreign(reading) and any(map(is_listed, words_of(other))) and not _cost_of_unlisted(other):
        return True
    return _merit(other) > max(_SURE_LINE, _merit(reading) + _MUCH_BETTER)


def _merit(reading: RecognisedLine) -> float:
    return reading.confidence - _cost_of_unlisted(reading)


def _cost_of_unlisted(reading: RecognisedLine) -> float:
    """Tells a wrong language where the scores do not: the Persian model may be the surer of an Arabic line."""
    return _PER_UNLISTED * max(0, unlisted_share(reading) - _USUALLY_UNLISTED)


def _fitness(script: str, line: RecognisedLine, recogniser: Recogniser) -> float:
    """Gives a recogniser's confidence in a line, and more for the letters that only its own language has.

    It leaves out what is not in the script, such as an address, of which every language makes different nonsense.
    """
    try:
        (reading,) = recogniser.read([line.crop])
    except OcrmillError:  # A damaged model must not fail the pages of the script's other languages.
        return 0.0
    own = [
        symbol
        for symbol in reading.symbols
        if symbol.text != " "
        and (near := line.scripts.between(symbol.place, symbol.place).lengths())[script] > near[LATIN]
    ]
    if not own:
        return _merit(reading)
    cost = _cost_of_unlisted(reading) if len(own) > _MOST * len(reading.symbols) else 0
    letters = _OWN_LETTERS.get(language_of(recogniser.name), "")
    telltale = fmean(symbol.text[0] in letters and symbol.score > _SURE_LETTER for symbol in own)
    return fmean(symbol.score for symbol in own) + min(_FAVOUR * telltale, _MAX_FAVOUR) - cost
