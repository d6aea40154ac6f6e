"""Adds to a page's words what is no letter but changes their meaning, for scans and text layers alike."""

import re

from ocrmill.ocr.analyse.strokes import Strokes
from ocrmill.ocr.text.gaps import with_gaps
from ocrmill.ocr.text.lines import PageText, usual_size
from ocrmill.ocr.text.struck import with_struck_words
from ocrmill.ocr.typography import BLANK_SIGN
from ocrmill.timing.stages import stage

_TYPED_BLANK = re.compile("_{4,}")


@stage("marks")
def with_drawn_marks(text: PageText) -> PageText:
    """Marks the struck words, and sets in a sign for each redaction bar and blank."""
    if text.pixels is None or not text.lines:
        return text
    for word in (word for line in text.lines for word in line.words if not word.face.monospaced):
        word.text = _TYPED_BLANK.sub(BLANK_SIGN, word.text)
    strokes = Strokes.of(text.pixels, text.frame, [line.rect for line in text.lines], usual_size(text.lines))
    return text._replace(lines=with_gaps(with_struck_words(text.lines, strokes), strokes))
