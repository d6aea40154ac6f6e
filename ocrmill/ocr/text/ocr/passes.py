"""Reads lines with the bundled model: all of them fast, and then in full those that are in doubt.

Reading every line in full takes several times as long and is no more accurate. The second pass does need its floats,
though: in 8 bits it is twice as quick, and mends far fewer words. Most Latin lines get it word by word, in `consensus`.
"""

from collections.abc import Sequence
from dataclasses import replace

from ocrmill.ocr.image import elongation
from ocrmill.ocr.networks.line import Crop, RecognisedLine
from ocrmill.ocr.networks.ppocr.models import Models
from ocrmill.ocr.networks.ppocr.recognition import PpocrRecogniser, recognise_fast
from ocrmill.ocr.text.ocr.consensus import choose_readings

_STEPS_PER_LETTER = 2
_SURE = 0.9
_POOR_LINE, _SHORT = 0.88, 8
_REREAD_LINE_BELOW, _REREAD_LETTER_BELOW = 0.97, 0.6
_REREAD_PHOTOGRAPHED_BELOW = 0.99  # A photograph's blurred type gains more from the full size than a scan's does.


def first_pass(models: Models, crops: Sequence[Crop]) -> list[RecognisedLine]:
    """Reads each crop fast. A tall one may run up or down the page, so it is tried both ways too."""
    best = {line.crop: line for line in recognise_fast(models, crops)}
    tall = [crop for crop in crops if elongation(crop.quad) < (1 / 1.5 if best[crop].confidence < _SURE else 1 / 2.5)]
    for turns in (1, 3):
        for crop, line in zip(tall, recognise_fast(models, [crop.turned(turns) for crop in tall]), strict=True):
            best[crop] = max(best[crop], line, key=lambda r: r.evidence + r.scripts.other_steps[0] / _STEPS_PER_LETTER)
    return list(best.values())


def second_pass(models: Models, lines: list[RecognisedLine], is_photograph: bool = False) -> list[RecognisedLine]:
    """Reads the doubtful lines again, upside down and then at full size, and keeps the surer readings."""
    best = {line: line for line in lines}
    poor = [
        line
        for line in lines
        if line.confidence < 0.75 and elongation(line.quad) > 3 and line.scripts.may_be_upside_down
    ]
    for line, again in zip(poor, recognise_fast(models, [line.crop.turned(2) for line in poor]), strict=True):
        if again.confidence > _SURE and again.evidence > 1.5 * line.evidence + 2:
            best[line] = again
    doubted = [line for line in lines if not models.has_own_recogniser and _is_doubtful(best[line], is_photograph)]
    for line, again in zip(doubted, PpocrRecogniser(models.full).read([best[d].crop for d in doubted]), strict=True):
        if again.confidence >= best[line].confidence:
            best[line] = replace(again, scripts=best[line].scripts, lattices=again.lattices + best[line].lattices[1:])
    return list(best.values())


def both_passes(models: Models, crops: Sequence[Crop]) -> list[RecognisedLine]:
    return choose_readings(models, second_pass(models, first_pass(models, crops)))


def _is_doubtful(line: RecognisedLine, is_photograph: bool) -> bool:
    if line.skipped_share > 0.7:  # It is in another script.
        return False
    if len(line.lattices) > 1:  # It is settled word by word, unless it is too poor to tell where its words are.
        return line.confidence < _POOR_LINE and len(line.latin_symbols) > _SHORT
    return line.confidence < (_REREAD_PHOTOGRAPHED_BELOW if is_photograph else _REREAD_LINE_BELOW) or any(
        # The tail of a letter on the line above easily passes for an accent.
        score < (_SURE if "À" <= text <= "ž" else _REREAD_LETTER_BELOW * text.isalnum())
        for text, score, *_ in line.symbols
    )
