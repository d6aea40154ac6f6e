"""Tells the language of a page and of its blocks from their text: by the script, and then by the common words."""

import re
import unicodedata
from collections import Counter
from functools import cache, lru_cache
from typing import NamedTuple

from ocrmill.ocr import Page
from ocrmill.ocr.languages import SCRIPTS
from ocrmill.ocr.word_lists import words_above

# The keys are the first words of the letters' names in Unicode, and the values are tags of BCP 47.
_BY_WORDS = {
    "LATIN": "en de fr es it pt nl pl cs sk sl sh hu ro tr sv da nb fi is lt lv ca id ms fil vi".split(),
    "CYRILLIC": ["ru", "uk", "bg", "mk"],
    "ARABIC": ["ar", "fa", "ur"],
    "HEBREW": ["he"],
    "GREEK": ["el"],
    "DEVANAGARI": ["hi"],
    "BENGALI": ["bn"],
}
_UNTOLD = ("Ethiopic", "Syriac")  # Each is the script of several languages, and no word list tells them apart.
_KANA = re.compile("[\u3041-\u3096\u30a1-\u30fa]")
_WORD = re.compile(r"(?:[^\W\d_]|[\u0900-\u0963\u0980-\u09e3]){2,}")  # The ranges add the Indic vowel signs.
_MIN_HAN = 20  # Fewer characters without kana may be Japanese all the same.

# These are Zipf values: a word's score is the logarithm of how much commoner it is than an unlisted one.
_RAREST, _UNLISTED = 4, 3
_MIN_LEAD = 4
_MIN_MEAN_SCORE = 1.0  # Text in a language without a list shares fewer words with any that has one.


class Languages(NamedTuple):
    of_page: str | None
    of_blocks: list[str | None]


def languages_of(page: Page) -> Languages:
    """A block that says too little has its page's language, unless it is in another script."""
    script = _script(page.text)
    of_page, of_blocks = _language(page.text, script), []
    for block in page.blocks:
        own = _script(block.text)
        is_japanese = own == "CJK" and of_page == "ja"
        language = "ja" if is_japanese else _language(block.text, own)
        of_blocks.append(language or (of_page if own in (script, "") else None))
    return Languages(of_page, of_blocks)


def _language(text: str, script: str) -> str | None:
    if script == "CJK":
        return "ja" if _KANA.search(text) else "zh" if len(text) >= _MIN_HAN else None
    if script not in _BY_WORDS:
        return _language_of_script(script.title())
    words = {word for word in _WORD.findall(text.replace("İ", "i").casefold()) if _script_of(word[0]) == script}
    scores = {"": 0.0}
    for code in _BY_WORDS[script]:
        listed = _scores(code)
        scores[code] = sum(listed[word] for word in listed.keys() & words)
    (best, score), (_, second) = sorted(scores.items(), key=lambda item: -item[1])[:2]
    return best if score - second >= _MIN_LEAD and score >= _MIN_MEAN_SCORE * len(words) else None


def _language_of_script(script: str) -> str | None:
    if script not in SCRIPTS or script in _UNTOLD:
        return None
    import langcodes  # Its tables take a while to load.

    return langcodes.standardize_tag(SCRIPTS[script].languages[0])


def _script(text: str) -> str:
    """Names the script of most of the letters, or gives "" if there are none."""
    counts = Counter(map(_script_of, filter(str.isalpha, text)))
    return max(counts, key=counts.__getitem__, default="")


@lru_cache(maxsize=10_000)
def _script_of(letter: str) -> str:
    name = re.split("[ -]", unicodedata.name(letter, ""))[0]
    return "CJK" if name in ("HIRAGANA", "KATAKANA") else name


@cache
def _scores(code: str) -> dict[str, float]:
    return {word: zipf - _UNLISTED for word, zipf in words_above(_RAREST, code)}
