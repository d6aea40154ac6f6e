"""Reports text in a script for which nothing is installed. The bundled model skips it, or is sure of wrong letters."""

import numpy as np

from ocrmill.ocr.image import Frame, bounds, enclosing
from ocrmill.ocr.languages import VIETNAMESE
from ocrmill.ocr.pdf_text.word import PdfWord
from ocrmill.ocr.quality.judge import Findings
from ocrmill.ocr.recognise.line import RecognisedLine
from ocrmill.ocr.recognise.reader import LineReader


def script_findings(reader: LineReader, lines: list[RecognisedLine], frame: Frame) -> Findings:
    findings = Findings()
    for script, recogniser in reader.recognisers.items():
        if not recogniser and (own := [line for line in lines if line.script == script]):
            place = bounds(np.concatenate([line.quad for line in own]))
            findings.lack(script, "Some text could not be read.", frame.box_of(place))
            letters = sum(char.isalnum() for line in own for char in line.text)
            # Many words of Vietnamese have only letters that the bundled model knows.
            findings.wrong_letters += letters / 2 if script == VIETNAMESE else letters
    return findings


def layer_findings(wrong: dict[str, list[PdfWord]], frame: Frame) -> Findings:
    findings = Findings()
    for script, words in wrong.items():
        cause = "The PDF's own text is misspelt, and its picture could not be read."
        findings.lack(script, cause, frame.box_of(enclosing([word.rect for word in words])))
        findings.wrong_letters += sum(char.isalnum() for word in words for char in word.text) / 4
    return findings
