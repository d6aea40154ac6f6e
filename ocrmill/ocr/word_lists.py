"""How common a word is in a language, from wordfreq's lists.

A language is a code of ISO 639, or the name of a Tesseract model. The imports take a while, so they wait until needed.
"""

from functools import cache

from ocrmill.ocr.languages import BLACKLETTER

_BY_MORPHEME = ("ja", "ko", "zh")  # These lists do not have what stands between two spaces.


def frequency(word: str, language: str) -> float:
    """Gives a word's share of running text in any case, or 0 if that is under one in a million or there is no list."""
    from langcodes import Language
    from wordfreq.preprocess import preprocess_text

    code = _list_code(language)
    return _frequencies(code).get(preprocess_text(word, Language.get(code)), 0) if code else 0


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
