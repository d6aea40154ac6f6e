"""How common a word is in a language, from wordfreq's lists.

A language is a code of ISO 639, or the name of a Tesseract model. The imports take a while, so they wait until needed.
"""

from collections.abc import Iterator
from functools import cache
from itertools import repeat

from ocrmill.ocr.languages import BLACKLETTER

_TOP_ZIPF, _BANDS = 9, 100  # A list has a band of words for each hundredth of a power of ten, from the commonest.
_RAREST_IN_SMALL = 3
_BY_MORPHEME = ("ja", "ko", "zh")  # These lists do not have what stands between two spaces.


def frequency(word: str, language: str) -> float:
    """Gives a word's share of running text in any case, or 0 if that is under one in a million or there is no list."""
    from langcodes import Language
    from wordfreq.preprocess import preprocess_text

    code = _list_code(language)
    return _frequencies(code).get(preprocess_text(word, Language.get(code)), 0) if code else 0


def words_above(least_zipf: float, code: str) -> Iterator[tuple[str, float]]:
    """Yields a language's words with their Zipf values, which are the logarithms of their counts in a billion."""
    import wordfreq

    path = wordfreq.available_languages("small" if least_zipf >= _RAREST_IN_SMALL else "best")[code]
    for index, band in enumerate(wordfreq.read_cBpack(path)[: round((_TOP_ZIPF - least_zipf) * _BANDS)]):
        yield from zip(band, repeat(_TOP_ZIPF - index / _BANDS))


def has_word_list(language: str) -> bool:
    return bool(_list_code(language))


@cache
def _list_code(language: str) -> str | None:
    import langcodes
    import wordfreq

    name = "de" if language in BLACKLETTER else language
    if len(name) > 3 or not langcodes.tag_is_valid(name):  # It is for a whole script, or for an old or other spelling.
        return None
    code = langcodes.standardize_tag(name, macro=True)
    return code if code in wordfreq.available_languages("small") and code not in _BY_MORPHEME else None


@cache
def _frequencies(code: str) -> dict[str, float]:
    import wordfreq

    return wordfreq.get_frequency_dict(code, "small")
