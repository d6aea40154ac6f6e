"""Reports what cannot be read in other scripts.

Where nothing is installed for one, the bundled model skips its text, or is sure of wrong letters.
"""

import math
import re

import numpy as np

from ocrmill.ocr.image import Frame, bounds, enclosing
from ocrmill.ocr.languages import VIETNAMESE
from ocrmill.ocr.pdf_text.word import PdfWord
from ocrmill.ocr.quality.judge import Findings
from ocrmill.ocr.recognise.line import RecognisedLine, Recogniser
from ocrmill.ocr.recognise.mixed_lines import words_of
from ocrmill.ocr.recognise.reader import LineReader
from ocrmill.ocr.recognise.tesseract.recognition import TesseractRecogniser

_UNSURE = 0.8
# Tesseract's models give other digits for most of these, in any type, and are often sure of them.
_EASTERN_DIGIT = re.compile("[\u0660-\u0669\u06f0-\u06f9]")


def script_findings(reader: LineReader, lines: list[RecognisedLine], frame: Frame) -> Findings:
    findings = Findings()
    for script, recogniser in reader.recognisers.items():
        if not recogniser and (own := [line for line in lines if line.script == script]):
            place = bounds(np.concatenate([line.quad for line in own]))
            findings.lack(script, "Some text could not be read.", frame.box_of(place))
            letters = sum(char.isalnum() for line in own for char in line.text)
            # Many words of Vietnamese have only letters that the bundled model knows.
            findings.wrong_letters += letters / 2 if script == VIETNAMESE else letters
    if arabic := reader.recognisers.get("Arabic"):
        places = [line.quad for line in lines if line.script == "Arabic" and _has_a_doubtful_number(line, arabic)]
        if places:
            cause = "Some numbers are probably wrong, as Arabic-Indic digits mostly are. --engine vllm may read them."
            findings.doubt("low_confidence", cause, frame.box_of(bounds(np.concatenate(places))))
    return findings


def _has_a_doubtful_number(line: RecognisedLine, recogniser: Recogniser) -> bool:
    numbers = [word for word in words_of(line) if any(map(str.isdigit, word.text))]
    is_tesseract = isinstance(recogniser, TesseractRecogniser)
    return any(
        math.prod(word.scores) < _UNSURE or (is_tesseract and _EASTERN_DIGIT.search(word.text)) for word in numbers
    )


def layer_findings(wrong: dict[str, list[PdfWord]], frame: Frame) -> Findings:
    findings = Findings()
    for script, words in wrong.items():
        cause = "The PDF's own text is misspelt, and its picture could not be read."
        findings.lack(script, cause, frame.box_of(enclosing([word.rect for word in words])))
        findings.wrong_letters += sum(char.isalnum() for word in words for char in word.text) / 4
    return findings
