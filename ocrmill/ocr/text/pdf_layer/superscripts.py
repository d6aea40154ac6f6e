"""Spells exponents, footnote marks and indices in raised or lowered characters, so that none merges into a number."""

import math
import re
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import ORDINAL_ENDINGS, lowered, raised
from ocrmill.ocr.text.pdf_layer.glyphs import Style
from ocrmill.ocr.text.pdf_layer.word import PdfWord

_SCRIPT = re.compile(r"[-−–+(]?\d\S{0,7}|[-−–]?[A-Za-z]{1,3}")
_MAX_DELAY = 4  # In words. Some programs draw a line's indices only after the whole line.

# These are in type sizes.
MIN_SHIFT, MAX_SHIFT = 0.12, 0.75  # An exponent's or an index's baseline is this far off its line's.
_FULL_SIZE_SHIFT = 0.28  # Type that is no smaller must be raised further to count.
_MAX_SCRIPT_SIZE, _MAX_SCRIPT_GAP = 0.9, 0.3
_MIN_SCRIPT_SIZE = 0.4  # Smaller type is the text beside a drop cap.


def is_shifted(one: Style, other: Style) -> bool:
    small, large = sorted((one.size, other.size))
    least = MIN_SHIFT if small < _MAX_SCRIPT_SIZE * large else _FULL_SIZE_SHIFT
    return abs(one.baseline - other.baseline) > least * large


def with_superscripts(words: list[PdfWord]) -> list[PdfWord]:
    """Joins each exponent or index to the word that it follows on the page, whenever it was drawn."""
    candidates = _off_a_line(words)
    merged = _merged_into_hosts(words, candidates) if candidates else set()
    kept: list[PdfWord] = []
    for word in words:
        if word in merged:
            continue
        if word.space_before == "shift" and kept:  # It is raised at full size, or follows a script.
            is_raised = word.style.baseline - kept[-1].style.baseline > _FULL_SIZE_SHIFT * kept[-1].style.size
            text = raised(word.text) if is_raised and word.text.isdecimal() else word.text
            kept[-1].take_in(text, _beside(kept[-1], word), word.confidence)
        else:
            kept.append(word)
    return kept


def _off_a_line(words: list[PdfWord]) -> list[PdfWord]:
    """Picks the short words in small type whose baseline is a little off that of some larger type."""
    settings = [(round(word.style.size, 1), round(word.style.baseline, 1)) for word in words]
    size, baseline = np.array(list(set(settings))).reshape(-1, 2).T

    @cache
    def is_off(own_size: float, own_baseline: float) -> bool:
        return bool(_could_host(size, own_size, own_baseline - baseline).any())

    return [word for word, own in zip(words, settings, strict=True) if is_off(*own) and _SCRIPT.fullmatch(word.text)]


def _could_host(sizes: NDArray[np.float64], small: float, lifts: NDArray[np.float64]) -> NDArray[np.bool_]:
    is_smaller = (small < _MAX_SCRIPT_SIZE * sizes) & (small > _MIN_SCRIPT_SIZE * sizes)
    return is_smaller & (abs(lifts) > MIN_SHIFT * sizes) & (abs(lifts) < MAX_SHIFT * sizes)


def _merged_into_hosts(words: list[PdfWord], candidates: list[PdfWord]) -> set[PdfWord]:
    """Adds each candidate to the larger word that ends where it starts, and gives those that found one."""
    size, baseline, angle = np.array([(word.style.size, word.style.baseline, word.style.angle) for word in words]).T
    start, end = np.array([word.extent for word in words]).T
    merged, turn_of = set(), {word: turn for turn, word in enumerate(words)}
    for word, (own_start, own_end) in [(word, word.extent) for word in candidates]:
        lift = word.style.baseline - baseline
        is_host = _could_host(size, word.style.size, lift) & (angle == word.style.angle)
        hosts = np.flatnonzero(is_host & (abs(own_start - end) < _MAX_SCRIPT_GAP * size))
        for host in hosts[np.argsort(abs(lift[hosts]))[:1]]:  # A word may end at the same place on the line above.
            text = _as_script(word.text, words[host].text, is_raised=lift[host] > 0)
            if text != word.text or not 0 < turn_of[word] - host <= _MAX_DELAY:
                words[host].take_in(text, _beside(words[host], word), word.confidence)
                merged.add(word)
                for rest in words[host + 1 : host + 2]:  # The gap that was left for the index of H2O is no space.
                    if rest.space_before == "guessed" and abs(rest.extent[0] - own_end) < MIN_SHIFT * size[host]:
                        rest.space_before = ""
        leads = np.flatnonzero(is_host & (lift > 0) & (abs(start - own_end) < _MAX_SCRIPT_GAP * size))
        if word not in merged and word.text.isdecimal() and any(words[host].text[0].isdecimal() for host in leads):
            word.text = raised(word.text)
    return merged


def _as_script(text: str, host: str, is_raised: bool) -> str:
    follows_number = host.rstrip(".,")[-1:].isdigit()
    if not is_raised:
        return lowered(text) if follows_number else text
    is_number = bool(re.match(r"[-−–+(]?\d", text))
    return raised(text) if is_number or (follows_number and text not in ORDINAL_ENDINGS) else text


def _beside(host: PdfWord, mark: PdfWord) -> list[float]:
    """Gives the mark's box at its host's height, which keeps the line's size true."""
    across = int(abs(math.sin(host.style.angle)) < 0.5)
    return [host.box[side] if side % 2 == across else mark.box[side] for side in range(4)]
