"""Spells exponents, footnote marks and indices in raised or lowered characters, so that none merges into its word."""

import math
import re
import unicodedata
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import as_script, raised
from ocrmill.ocr.text.pdf_layer.glyphs import Style
from ocrmill.ocr.text.pdf_layer.word import PdfWord

_SCRIPT = re.compile(r"[-−–+(]?\d\S{0,7}|[-−–]?[A-Za-z]{1,3}")
_MATH_LETTERS = re.compile("(?:\ud835.)+")  # These are the italics of a formula, which arrive in halves.
_MAX_DELAY = 4  # In words. Some programs draw a line's indices only after the whole line.

# These are in type sizes.
MIN_SHIFT, MAX_SHIFT = 0.12, 0.75  # An exponent's or an index's baseline is this far off its line's.
_FULL_SIZE_SHIFT = 0.28  # Type that is no smaller must be raised further to count.
_MAX_SCRIPT_SIZE, _MAX_SCRIPT_GAP = 0.9, 0.3
_SLIGHT_DROP, _MUCH_SMALLER = 0.06, 0.72  # A word processor lowers an index only slightly, but sets it much smaller.
_MIN_SCRIPT_SIZE, _MIN_LETTER_SIZE = 0.4, 0.52  # Smaller type is the text beside a drop cap.


def is_shifted(one: Style, other: Style) -> bool:
    small, large = (one, other) if one.size < other.size else (other, one)
    lift = small.baseline - large.baseline
    least = MIN_SHIFT if small.size < _MAX_SCRIPT_SIZE * large.size else _FULL_SIZE_SHIFT
    return abs(lift) > (_SLIGHT_DROP if lift < 0 and small.size < _MUCH_SMALLER * large.size else least) * large.size


def with_superscripts(words: list[PdfWord]) -> list[PdfWord]:
    """Joins each exponent or index to the word that it follows on the page, whenever it was drawn."""
    candidates = _off_a_line(words)
    merged = _merged_into_hosts(words, candidates) if candidates else {}
    kept: list[PdfWord] = []
    for word in words:
        if word in merged:
            continue
        if word.space_before == "shift" and kept:
            kept[-1].take_in(_after_a_shift(word, kept[-1]), _beside(kept[-1], word), word.confidence)
        else:
            kept.append(word)
    return kept


def _after_a_shift(word: PdfWord, host: PdfWord) -> str:
    """Spells a longer script, a second one, digits that are raised at full size, or what follows a script."""
    lift = word.style.baseline - host.style.baseline
    if _could_host(np.array(host.style.size), word.style.size, np.array(lift)):
        return _spelt(word, host)
    return raised(word.text) if lift > _FULL_SIZE_SHIFT * host.style.size and word.text.isdecimal() else word.text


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
    least = np.where((lifts < 0) & (small < _MUCH_SMALLER * sizes), _SLIGHT_DROP, MIN_SHIFT)
    return is_smaller & (abs(lifts) > least * sizes) & (abs(lifts) < MAX_SHIFT * sizes)


def _merged_into_hosts(words: list[PdfWord], candidates: list[PdfWord]) -> dict[PdfWord, PdfWord]:
    """Adds each candidate to the larger word that ends where it starts, and gives the word that took each in."""
    size, baseline, angle = np.array([(word.style.size, word.style.baseline, word.style.angle) for word in words]).T
    start, end = np.array([word.extent for word in words]).T
    reach, index_end = _MAX_SCRIPT_GAP * size, end.copy()  # An exponent stands over an index, or after it.
    merged: dict[PdfWord, PdfWord] = {}
    turn_of = {word: turn for turn, word in enumerate(words)}
    for word, (own_start, own_end) in [(word, word.extent) for word in candidates]:
        lift = word.style.baseline - baseline
        is_host = _could_host(size, word.style.size, lift) & (angle == word.style.angle)
        last_end = np.where(lift > 0, index_end, end)
        hosts = np.flatnonzero(is_host & (end - reach < own_start) & (own_start < last_end + reach))
        following = np.flatnonzero(is_host & (abs(start - own_end) < reach))
        numbers = [after for after in following if words[after].text[0].isdecimal()]
        for host in hosts[np.argsort(abs(lift[hosts]))[:1]]:  # A word may end at the same place on the line above.
            text = _spelt(word, words[host], any(words[after].space_before != "drawn" for after in numbers))
            if text != word.text or word.space_before == "shift" or not 0 < turn_of[word] - host <= _MAX_DELAY:
                owner = merged[word] = merged.get(words[host], words[host])  # A script may have a script.
                owner.take_in(text, _beside(owner, word), word.confidence)
                index_end[host] = own_end if lift[host] < 0 else index_end[host]
                for rest in words[host + 1 : host + 2]:  # The gap that was left for the index of H2O is no space.
                    if rest.space_before == "guessed" and abs(rest.extent[0] - own_end) < MIN_SHIFT * size[host]:
                        rest.space_before = ""
        if word not in merged and word.text.isdecimal() and (lift[numbers] > 0).any():
            word.text = raised(word.text)
    return merged


def _spelt(word: PdfWord, host: PdfWord, precedes_number: bool = False) -> str:
    """Spells a script. The digits of CO2 stay level, as people search for them, unless they would join a number."""
    text, before = _MATH_LETTERS.sub(_plain_letters, word.text), host.text.rstrip(".,")
    is_raised = word.style.baseline > host.style.baseline
    if text[0].isalpha():
        is_level = word.style.size < _MIN_LETTER_SIZE * host.style.size
    else:
        is_level = text[0].isdecimal() and not (is_raised or precedes_number)
    return word.text if is_level and not before[-1:].isdigit() else as_script(text, before, is_raised)


def _plain_letters(match: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", match[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def _beside(host: PdfWord, mark: PdfWord) -> list[float]:
    """Gives the mark's box at its host's height, which keeps the line's size true."""
    across = int(abs(math.sin(host.style.angle)) < 0.5)
    return [host.box[side] if side % 2 == across else mark.box[side] for side in range(4)]
