"""Tells when a page was not really read.

The recogniser does not guess at a script that it lacks: it skips the letters, and is sure of the few
marks that it keeps. So its confidence is not enough, and ink that no character accounts for counts too.
"""

import re

from ocrmill.ocr import Notice, Page
from ocrmill.ocr.image import Points, elongation
from ocrmill.ocr.recognise.ppocr.recognition import RecognisedLine

_LOW_PAGE_CONFIDENCE = 0.9
_LOW_LINE_CONFIDENCE = 0.8
_LOW_MODEL_CONFIDENCE = 0.7
_MAX_DOUBTFUL_SHARE = 0.3
_MAX_SKIPPED_LENGTH = 12  # This is in line heights, and about four words.
# Alphabets of which a model may know most letters: one that it then lacks, and how the text shows.
_PARTLY_KNOWN = {
    "ά": re.compile("[α-ω]{3}"),
    "ộ": re.compile("[ĩũơư]|đ[àáãăâêôồìò]|[ăêôồà]ng\\b|\\b(?:hò|xã)"),
}  # These are Greek and Vietnamese.
_LOOK_ALIKES = re.compile("[Α-ω][a-z]{1,3}[Α-ω][a-z]")  # A Cyrillic word comes out as Greek and Latin letters.
_WAY_OUT = "Use --engine vllm or auto, or give --models for that script."


def judge_lines(page: Page, readings: list[RecognisedLine], glyph_rows: list[Points], alphabet: list[str]) -> None:
    lines = [(reading, length) for reading in readings if (length := elongation(reading.quad)) >= 2.5]
    total = sum(length for _, length in lines)
    skipped = sum(length * reading.skipped_share for reading, length in lines if reading.skipped_share > 0.3)
    doubtful = sum(length for r, length in lines if r.skipped_share > 0.3 or r.confidence < _LOW_LINE_CONFIDENCE)
    if not page.text:
        is_unread = bool(lines) or any(elongation(row) > 6 for row in glyph_rows)
    else:
        is_unread = (
            skipped > _MAX_SKIPPED_LENGTH
            or doubtful > _MAX_DOUBTFUL_SHARE * total
            or (page.confidence or 0) < _LOW_PAGE_CONFIDENCE
            or _is_partly_known_alphabet(page.text, alphabet)
            or bool(_LOOK_ALIKES.search(page.text))
        )
    page.status = "low_confidence" if is_unread else "ok" if page.text else "blank"
    if is_unread:
        page.warn("unread_text", f"Some text is too poor, or in a script that the embedded model lacks. {_WAY_OUT}")
    elif "□" in page.text or "☐" in page.text:
        page.warn("unread_text", "The embedded model often misses the ticks in tick boxes. Use --engine vllm or auto.")


def judge_answer(page: Page, is_whole: bool) -> None:
    """Sets the status of a page that a model behind vLLM has read."""
    page.status = "ok"
    if not is_whole:
        message = (
            "The model's answer was cut off, or looped, so text is missing. "
            "Give vLLM a larger --max-model-len, or read the page in parts."
        )
        page.status, page.error = "truncated", Notice(code="output_truncated", message=message)
    elif not page.text:
        page.status = "low_confidence"
        page.warn("unread_text", "The model saw only pictures here. If there is text, try --engine embedded.")
    elif page.confidence is not None and page.confidence < _LOW_MODEL_CONFIDENCE:
        page.status = "low_confidence"
        page.warn("low_confidence", "The model was unsure of this page. Check it, or scan it again more finely.")


def is_doubtful(page: Page, min_confidence: float) -> bool:
    """Tells whether a better engine should read the page again."""
    has_unread_text = any(warning.code == "unread_text" for warning in page.warnings)
    return page.status == "low_confidence" or (page.confidence or 0) < min_confidence or has_unread_text


def _is_partly_known_alphabet(text: str, alphabet: list[str]) -> bool:
    return any(
        len(sign.findall(text)) > max(1, len(text) / 150) and letter not in alphabet
        for letter, sign in _PARTLY_KNOWN.items()
    )
