"""Judges the words that a slip is about: whether each is right in its place, and if not, whether it is doubted."""

import re
from typing import NamedTuple

import cv2
import numpy as np

from ocrmill.ocr import TICKED, UNTICKED, Block, Page, Word
from ocrmill.ocr.image import corners
from scripts.synthetic.pages import Truth

_DOUBTED_BELOW = 0.85
# No reader could be blamed for these, but for any other sign.
_TYPOGRAPHY = str.maketrans("‘’“”„–−ſµ∆•✔", '\'\'"""--sμΔ●✓')


class Verdict(NamedTuple):
    text: str
    read: str
    is_right: bool
    is_doubted: bool


def verdicts(truth: Truth, page: Page) -> list[Verdict]:
    found = [(block, word) for block in page.blocks for line in block.lines for word in line.words]
    warned = [corners(warning.bbox) for warning in page.warnings if warning.bbox]
    judged = []
    for true in (word for region in truth["regions"] for word in region["words"] if word["marked"]):
        place = place_of(true, page)
        there = [(block, word) for block, word in found if lies_in(word.polygon, place) or lies_in(place, word.polygon)]
        is_unsure = any(word.confidence is not None and word.confidence < _DOUBTED_BELOW for _, word in there)
        is_warned_of = any(lies_in(place, box) or lies_in(box, place) for box in warned)
        read = " ".join(word.text for _, word in there)
        judged.append(Verdict(true["text"], read, _is_right(true, there), is_unsure or is_warned_of))
    return judged


def plain(text: str) -> str:
    return text.translate(_TYPOGRAPHY).replace("~~", "")


def place_of(true: Truth, page: Page) -> np.ndarray:
    return np.multiply(true["polygon"], (page.width, page.height))


def lies_in(inner: np.ndarray, outer: np.ndarray) -> bool:
    """Tells whether the middle of one polygon lies in the other."""
    return cv2.pointPolygonTest(np.float32(outer), np.mean(inner, axis=0).tolist(), False) >= 0


def _is_right(true: Truth, there: list[tuple[Block, Word]]) -> bool:
    texts = [plain(word.text) for _, word in there]
    match true["effect"]:
        case "covered" | "blank":
            return bool(texts) and not any(map(str.isalnum, "".join(texts)))
        case "picture":
            return not {TICKED, UNTICKED} & set("".join(texts))
        case "struck":
            return bool(there) and all(plain(word.text) in _struck_words(block) for block, word in there)
        case "typed":  # What is left of the blank may stay.
            return [text for text in texts if text.strip("_")] == [true["text"]]
    return texts == [plain(true["text"])]


def _struck_words(block: Block) -> list[str]:
    return plain(" ".join(re.findall("~~(.+?)~~", block.text, re.DOTALL))).split()
