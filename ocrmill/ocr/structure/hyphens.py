"""Rejoins the lines of a paragraph, and tells a compound's own hyphen from the printer's."""

import re
from itertools import pairwise

from ocrmill.ocr import is_cjk
from ocrmill.ocr.languages import is_unspaced

_MAX_WORDS = 200_000  # The words of a longer document tell little more.
_WORD = re.compile(r"(?<![\w-])(?<!-\n)[^\W\d_]+(?:-[^\W\d_]+)*(?![\w-])")
_BREAK = re.compile(r"(?<![\w-])([\w-]*\w)[-\u00ad\u2010¬]\n(?=(\w[\w-]*))")
# English keeps a hyphen after or before these, whatever the other word is.
_FIRST_HALVES = re.compile(r"self|well|half|cross|quasi|(twen|thir|for|fif|six|seven|eigh|nine)ty|three|two|high|low")
_ENDINGS = re.compile(
    r"ish\w*|less\w*|ness|ing|ings|e[drs]|est|ly|er\w*|ways?|lights?\w*|bar|word|road\w*|fold|hood|being|time|land\w*"
)
_SECOND_HALVES = re.compile(r"based|related|specific|oriented|driven|friendly|level|term|known|owned|scale|quality")
_CONJUNCTIONS = ("und", "oder", "bzw")


class Spelling:
    """Knows the words that a document spells within one line."""

    def __init__(self) -> None:
        self._words: set[str] = set()

    def learn(self, text: str) -> None:
        if len(self._words) < _MAX_WORDS:
            words = set(_WORD.findall(text.lower()))
            self._words |= words | {f"{a}-{b}" for word in words if "-" in word for a, b in pairwise(word.split("-"))}

    def unwrapped(self, text: str) -> str:
        """Joins a paragraph's lines into one."""
        # A hyphen in an address stays.
        text = re.sub(r"(?<!\S)(?=\S{0,200}[@/])(\S{1,200}-)\n(?=\w)|(-)\n(?=[\w.-]{1,64}@)", r"\1\2", text)
        text = _BREAK.sub(lambda match: match[1] + self._joint(match[1], match[2]), text)
        text = re.sub(r"(?<=(.))\n(?=(.))", lambda m: "" if all(map(_needs_no_space, m.groups())) else " ", text)
        return text.replace("\n", " ")

    def _joint(self, before: str, after: str) -> str:
        """Gives what stands between the two halves of a word that a line's end cut at a hyphen."""
        may_go_on = after[0].islower() or (after.isupper() and (before + after).lower() in self._words)
        if not (before[-1].isalpha() and may_go_on):
            return "-"
        first, second = before.lower().rpartition("-")[2], after.lower().partition("-")[0]
        if f"{first}-{second}" in self._words:
            return "-"
        if first + second in self._words:
            return ""
        if (after == "and" and first in self._words) or (after in _CONJUNCTIONS and len(first) > 4):
            return "- "  # As in "first- and second-class".
        has_known_start = _FIRST_HALVES.fullmatch(first) and not _ENDINGS.fullmatch(second)
        is_in_a_chain = ("-" in before or "-" in after) and first in self._words and second in self._words
        has_known_end = len(first) > 3 and _SECOND_HALVES.fullmatch(second)
        is_an_acronym = before.isupper() and len(before) > 1
        return "-" if has_known_start or has_known_end or is_in_a_chain or is_an_acronym else ""


def _needs_no_space(char: str) -> bool:
    return is_cjk(char) or is_unspaced(char)
