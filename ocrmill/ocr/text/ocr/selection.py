"""Chooses among the recognisers of one script, by letting each read a few lines."""

from functools import partial
from statistics import fmean

from ocrmill.ocr import OcrmillError
from ocrmill.ocr.image import elongation
from ocrmill.ocr.languages import LATIN
from ocrmill.ocr.networks.line import RecognisedLine, Recogniser
from ocrmill.ocr.networks.threads import parallel_map

# These are differences in confidence.
_CLEARLY_BETTER = 0.003  # This is for each line.
_HOPELESS = 0.02  # This is summed over the lines.
_SURE_LINE, _MUCH_BETTER = 0.996, 0.005
_SURE_LETTER, _FAVOUR, _MAX_FAVOUR = 0.97, 0.7, 0.03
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
    worst = min(long, key=lambda index: readings[index].confidence, default=None)
    if worst is None or readings[worst].confidence >= _SURE_LINE:
        return {}
    second = select_recogniser(candidates, script, [lines[worst]])
    least = max(_SURE_LINE, readings[worst].confidence + _MUCH_BETTER)
    if not second or second == first or second.read([lines[worst].crop])[0].confidence <= least:
        return {}
    others = enumerate(second.read([line.crop for line in lines]))
    return {index: (second, other) for index, other in others if other.confidence > readings[index].confidence}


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
        return reading.confidence
    letters = _OWN_LETTERS.get(recogniser.name.rpartition(":")[2], "")
    telltale = fmean(symbol.text[0] in letters and symbol.score > _SURE_LETTER for symbol in own)
    return fmean(symbol.score for symbol in own) + min(_FAVOUR * telltale, _MAX_FAVOUR)
