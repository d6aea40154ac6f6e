"""Newspaper pages in other scripts: small type, set tight, in narrow columns. Their words are drawn from wordfreq."""

import unicodedata
from functools import cache
from itertools import islice
from random import Random
from typing import NamedTuple

import wordfreq

from scripts.synthetic.content import Content, Region, Word
from scripts.synthetic.fonts import Font

_VOCABULARY = 100_000
_SIZES = (7, 8, 9, 10)  # In points.


class DenseKind(NamedTuple):
    language: str
    script: str  # This begins the Unicode names of its letters.
    work_fonts: list[Font]
    check_fonts: list[Font]
    comma: str = ","


def _fonts(*names: str) -> list[Font]:
    return [Font(name, (f"{name}-Regular.ttf", f"{name}-Bold.ttf")) for name in names]


def _nanum(name: str) -> list[Font]:
    return [Font(name, (f"{name}.ttf", f"{name}Bold.ttf"))]


_ALPHABETIC = _fonts("LiberationSerif", "Carlito"), _fonts("LiberationSans", "NotoSerif")
_ARABIC = _fonts("NotoNaskhArabic", "NotoSansArabic"), _fonts("Amiri", "Scheherazade")
DENSE_KINDS = {
    "dense_arabic": DenseKind("ar", "ARABIC", *_ARABIC, comma="،"),
    "dense_greek": DenseKind("el", "GREEK", *_ALPHABETIC),
    "dense_hebrew": DenseKind("he", "HEBREW", _fonts("LiberationSerif"), _fonts("LiberationSans")),
    "dense_hindi": DenseKind("hi", "DEVANAGARI", _fonts("NotoSansDevanagari"), _fonts("NotoSerifDevanagari")),
    "dense_korean": DenseKind("ko", "HANGUL", _nanum("NanumGothic"), _nanum("NanumMyeongjo")),
    "dense_russian": DenseKind("ru", "CYRILLIC", *_ALPHABETIC),
    "dense_vietnamese": DenseKind("vi", "LATIN", *_ALPHABETIC),
}


def dense_page(kind: DenseKind, chance: Random, is_to_check_on: bool) -> tuple[Content, Font, float]:
    """Gives a page's content, its font and its size of type."""
    body = [Region("text", [[_paragraph(kind, chance)]], align="justify") for _ in range(8)]
    title = Region("title", [[_words(kind, chance, 5)]], size=2.4, bold=True, align="center")
    content = Content(body, [title], columns=chance.randint(3, 4), gutter=1.2, leading=chance.uniform(1.1, 1.35))
    return content, chance.choice(kind.check_fonts if is_to_check_on else kind.work_fonts), chance.choice(_SIZES)


def _paragraph(kind: DenseKind, chance: Random) -> list[Word]:
    words = _words(kind, chance, chance.randint(30, 60))
    for word in chance.sample(words[:-1], len(words) // 12):
        word.text += kind.comma
    words[-1].text += "."
    return words


def _words(kind: DenseKind, chance: Random, count: int) -> list[Word]:
    return [Word(text) for text in chance.choices(*_vocabulary(kind.language, kind.script), k=count)]


@cache
def _vocabulary(language: str, script: str) -> tuple[list[str], list[float]]:
    """Gives the words that are wholly in the script, and their frequencies. The lists spell no final sigma."""
    listed = islice(wordfreq.get_frequency_dict(language).items(), _VOCABULARY)
    own = {word: share for word, share in listed if all(unicodedata.name(c, "").startswith(script) for c in word)}
    return [word.upper().lower() if word.endswith("σ") else word for word in own], list(own.values())
