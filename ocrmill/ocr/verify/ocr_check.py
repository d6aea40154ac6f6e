"""Compares what OCR read with the page's components, and sends back the places that it does not explain."""

import math
import re
from dataclasses import replace
from statistics import median

import numpy as np

from ocrmill.ocr import is_cjk, trace
from ocrmill.ocr.analyse.close_ups import detect_in_patches
from ocrmill.ocr.analyse.components import ANY_LINE, ONE_LINE
from ocrmill.ocr.analyse.page import Analysis
from ocrmill.ocr.image import Frame, Points, bounds, elongation, quad_angle, quad_size
from ocrmill.ocr.languages import VIETNAMESE
from ocrmill.ocr.networks.line import Crop, RecognisedLine, Recogniser
from ocrmill.ocr.networks.ppocr.models import Models
from ocrmill.ocr.networks.tesseract.recognition import TesseractRecogniser
from ocrmill.ocr.text.lines import TextLine
from ocrmill.ocr.text.ocr.mixed_lines import words_of
from ocrmill.ocr.text.ocr.reader import LineReader
from ocrmill.ocr.text.ocr.rereading import SOUND_LINE
from ocrmill.ocr.text.ocr.vocabulary import in_another_language
from ocrmill.ocr.verify.judge import Findings
from ocrmill.ocr.verify.smudges import smudges
from ocrmill.ocr.verify.unread_values import unread_values
from ocrmill.timing.stages import stage

_THICK = 1.6  # Times the usual line.
_LETTERS_PER_HEIGHT = 2.2
# Skipped ink counts in a line that is this long, in line heights, and of which this share was passed over.
_MIN_SKIPPING_LENGTH, _MIN_SKIPPED_SHARE = 2.5, 0.3
_GUESSED_LINE = 0.5  # If such a line is less sure than this, all of it counts as skipped.
_UNSURE, _SURE = 0.8, 0.95
_FULL_LINE = 0.8, 1.8  # In characters for each line height. Fewer leave gaps, and more leave room for a second row.
# Tesseract's models give other digits for most of these, in any type, and are often sure of them.
_EASTERN_DIGIT = re.compile("[\u0660-\u0669\u06f0-\u06f9]")


@stage("check")
def unexplained_lines(models: Models, analysis: Analysis, lines: list[RecognisedLine]) -> list[Crop]:
    """Finds lines among the components that no sound reading covers."""
    usual = median(quad_size(line.quad)[1] for line in lines) if lines else 0
    # A thick box that gave nothing may hold several lines, or a column of figures.
    sound = [line.quad for line in lines if line.confidence > SOUND_LINE or _thickness(line.quad) < _THICK * usual]
    components, full = analysis.components, [line.quad for line in lines if _is_full_of_square_characters(line)]
    left_over = components.left_over(components.within(sound, ONE_LINE) | components.within(full))
    return detect_in_patches(models.detector, analysis.pixels, left_over, analysis.lines)


@stage("check")
def check_ocr(
    reader: LineReader, analysis: Analysis, crops: list[Crop], lines: list[RecognisedLine], text: list[TextLine]
) -> Findings:
    """Counts the components that are in no word, or the ink that the recogniser passed over if that is more.

    Joined or blurred letters make few components, so those alone may miss them.
    """
    components, frame = analysis.components, analysis.frame
    outlines = frame.from_upright(np.reshape([word.outline for line in text for word in line.words], (-1, 4, 2)))
    is_read = components.within(list(outlines), ANY_LINE)
    unread = components.left_over(is_read).inside_lines(analysis.lines + [crop.quad for crop in crops])
    trace.record("components", analysis.traced(is_read))
    trace.record("lines", (trace.Item(line.quad, line.source, line.text, line.confidence) for line in lines))
    skipped = sum(
        elongation(line.quad) * (1 if line.confidence < _GUESSED_LINE else line.skipped_share)
        for line in lines
        if elongation(line.quad) > _MIN_SKIPPING_LENGTH and line.skipped_share > _MIN_SKIPPED_SHARE
    )
    findings = replace(Findings.of(unread, frame), missed_letters=max(len(unread), _LETTERS_PER_HEIGHT * skipped))
    findings.unread_values = list(map(frame.box_of, [*unread_values(analysis, text), *smudges(analysis, text)]))
    return findings + _script_findings(reader, lines, frame)


def _is_full_of_square_characters(line: RecognisedLine) -> bool:
    """The parts of Chinese characters pass for small print, and a second look at them would double the page's time."""
    square = sum(map(is_cjk, line.text))
    density = (square + len(line.text)) / 2 / elongation(line.quad)  # Other characters are half as wide.
    return line.confidence > _SURE and 2 * square > len(line.text) and _FULL_LINE[0] < density < _FULL_LINE[1]


def _thickness(quad: Points) -> float:
    """Measures a box down the page, whichever way it was read."""
    return quad_size(quad)[abs(math.sin(quad_angle(quad))) < 0.7]


def _script_findings(reader: LineReader, lines: list[RecognisedLine], frame: Frame) -> Findings:
    """Reports the scripts for which nothing is installed. The bundled model skips them, or is sure of wrong letters."""
    findings = Findings()
    for script, recogniser in reader.recognisers.items():
        if not recogniser and (own := [line for line in lines if line.script == script]):
            place = bounds(np.concatenate([line.quad for line in own]))
            findings.lack(script, "Some text could not be read.", frame.box_of(place))
            letters = sum(char.isalnum() for line in own for char in line.text)
            # Many words of Vietnamese have only letters that the bundled model knows.
            findings.wrong_letters += letters / 2 if script == VIETNAMESE else letters
    if foreign := in_another_language(lines):
        cause = "Some lines are in a language that is not installed, or are mostly misread."
        findings.doubt("low_confidence", cause, frame.box_of(bounds(np.concatenate([line.quad for line in foreign]))))
    if arabic := reader.recognisers.get("Arabic"):
        places = [line.quad for line in lines if line.script == "Arabic" and _has_a_doubtful_number(line, arabic)]
        if places:
            cause = "Some numbers are probably wrong, as Arabic-Indic digits mostly are."
            findings.doubt("low_confidence", cause, frame.box_of(bounds(np.concatenate(places))))
    return findings


def _has_a_doubtful_number(line: RecognisedLine, recogniser: Recogniser) -> bool:
    numbers = [word for word in words_of(line) if any(map(str.isdigit, word.text))]
    is_tesseract = isinstance(recogniser, TesseractRecogniser)
    return any(word.probability < _UNSURE or (is_tesseract and _EASTERN_DIGIT.search(word.text)) for word in numbers)
