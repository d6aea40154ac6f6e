"""Chooses among the recognisers of one script, by letting each read a few lines."""

from collections.abc import Callable
from functools import partial
from statistics import fmean

from ocrmill.ocr import OcrmillError
from ocrmill.ocr.languages import LATIN
from ocrmill.ocr.recognise.line import RecognisedLine, Recogniser
from ocrmill.ocr.recognise.ppocr.detection import Mapper

Read = Callable[[Recogniser, RecognisedLine], RecognisedLine]

# These are differences in confidence.
_CLEARLY_BETTER = 0.003  # This is for each line.
_HOPELESS = 0.02  # This is summed over the lines.
_SURE_LETTER, _FAVOUR, _MAX_FAVOUR = 0.97, 0.7, 0.03


def best_of(
    candidates: list[Recogniser], script: str, glances: list[RecognisedLine], read: Read, each: Mapper
) -> Recogniser | None:
    """The page's own language is the surest. Where two are about equally sure, the likelier wins."""
    scores, rounds = dict.fromkeys(candidates, 0.0), 0
    while rounds < len(glances) and len(scores) > 1:
        fits = each(partial(_tried, script, glances[rounds], read), list(scores))
        scores = {one: score + fit for (one, score), fit in zip(scores.items(), fits, strict=True)}
        scores = {one: score for one, score in scores.items() if score >= max(scores.values()) - _HOPELESS}
        rounds += 1
    return next((one for one in scores if scores[one] >= max(scores.values()) - _CLEARLY_BETTER * rounds), None)


def _fitness(recogniser: Recogniser, script: str, line: RecognisedLine, glance: RecognisedLine) -> float:
    """Gives a reading's confidence, and more for the letters that only its own language has.

    It leaves out what is not in the script, such as an address, of which every language makes different nonsense.
    """
    own = [
        (char, score)
        for char, score, place in zip(line.characters, line.scores, line.places, strict=True)
        if char != " " and (near := glance.scripts.between(place, place).lengths())[script] > near[LATIN]
    ]
    if not own:
        return line.confidence
    telltale = fmean(char[0] in recogniser.own_letters and score > _SURE_LETTER for char, score in own)
    return fmean(score for _, score in own) + min(_FAVOUR * telltale, _MAX_FAVOUR)


def _tried(script: str, glance: RecognisedLine, read: Read, recogniser: Recogniser) -> float:
    try:
        return _fitness(recogniser, script, read(recogniser, glance), glance)
    except OcrmillError:  # A damaged model must not fail the pages of the script's other languages.
        return 0.0
