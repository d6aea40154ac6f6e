"""The scripts that the bundled model lacks, their languages, and the `lang` option that names them."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from ocrmill.ocr.errors import OcrmillError

LATIN, HAN, VIETNAMESE = "Latin", "Han", "Vietnamese"
BLACKLETTER = ("frk", "deu_latf", "Fraktur")  # These are Tesseract's models. The second is a newer name of the first.

Recognisers = dict[str, list[str]]  # This names the recognisers of each script.

# These Latin letters have a twin in the script.
LOOK_ALIKES = {"Cyrillic": frozenset("ABCEHIJKMOPSTXYaceijopsxy"), "Greek": frozenset("ABEHIKMNOPTXYZaikouvx")}
_LIKE_DIGITS = str.maketrans("olibsz", "011852")


class Script(NamedTuple):
    code: str  # This is from ISO 15924, and ends the name of Debian's package for the whole script.
    languages: list[str]  # These are Tesseract's names, the most read first.


# The keys are also the names of Tesseract's models for a whole script.
SCRIPTS = {
    name: Script(code, languages.split())
    for name, code, languages in (
        ("Arabic", "Arab", "ara fas urd pus snd uig"),
        ("Armenian", "Armn", "hye"),
        ("Bengali", "Beng", "ben asm"),
        ("Cyrillic", "Cyrl", "rus ukr bul srp bel mkd kaz kir mon tgk uzb_cyrl aze_cyrl"),
        ("Devanagari", "Deva", "hin mar nep san"),
        ("Ethiopic", "Ethi", "amh tir"),
        ("Georgian", "Geor", "kat kat_old"),
        ("Greek", "Grek", "ell grc"),
        ("Gujarati", "Gujr", "guj"),
        ("Gurmukhi", "Guru", "pan"),
        ("Hangul", "Hang", "kor"),
        ("Hebrew", "Hebr", "heb yid"),
        ("Kannada", "Knda", "kan"),
        ("Khmer", "Khmr", "khm"),
        ("Lao", "Laoo", "lao"),
        ("Malayalam", "Mlym", "mal"),
        ("Myanmar", "Mymr", "mya"),
        ("Oriya", "Orya", "ori"),
        ("Sinhala", "Sinh", "sin"),
        ("Syriac", "Syrc", "syr"),
        ("Tamil", "Taml", "tam"),
        ("Telugu", "Telu", "tel"),
        ("Thaana", "Thaa", "div"),
        ("Thai", "Thai", "tha"),
        ("Tibetan", "Tibt", "bod dzo"),
        (VIETNAMESE, "Viet", "vie"),  # It is Latin, with many more letters than the bundled model has.
    )
}

_SCRIPT_OF_MODEL = {model: name for name, script in SCRIPTS.items() for model in (name, *script.languages)}
_SCRIPT_OF_CODE = {script.code: name for name, script in SCRIPTS.items()} | {"Kore": "Hangul"}
_SCRIPT_OF_CODE |= dict.fromkeys(("Latn", "Latf"), LATIN)
_SCRIPT_OF_CODE |= dict.fromkeys(("Hani", "Hans", "Hant", "Jpan"), HAN)
_BUNDLED_MODELS = {"latin": LATIN, "hans": HAN, "hant": HAN, "japanese": HAN, "ita_old": LATIN, "spa_old": LATIN}
_BLACKLETTER_NAME = re.compile("frk|fraktur|[a-z]{2,3}[-_](latf|frak)")
_TESSERACT_ENDING = re.compile("_(sim|tra|vert|old).*")
_VIETNAMESE_LETTER = re.compile("[ơưƠƯ\u1ea0-\u1ef9]")
_MAX_LANGUAGES = 32
_UNSPACED = re.compile("[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff]")


class Language(NamedTuple):
    """Names one language of a `lang`.

    `code` is Tesseract's name for it, or else from ISO 639-3. A script that we do not know has its ISO code.
    """

    code: str
    script: str


def script_of(word: str) -> str | None:
    """Names the script of a typed word, if the bundled model lacks it."""
    for letter in "" if word.isascii() else filter(str.isalpha, word):
        if (name := unicodedata.name(letter, "").partition(" ")[0].title()) in SCRIPTS:
            return name
    return VIETNAMESE if _VIETNAMESE_LETTER.search(word) else None


def is_unspaced(text: str) -> bool:
    """Tells whether this has Thai, Lao, Tibetan, Burmese or Khmer, which put no spaces between words."""
    return not text.isascii() and bool(_UNSPACED.search(text))


def has_more_for(had: Recognisers, installed: Recognisers) -> bool:
    """Tells whether one of the scripts that were met has a recogniser that it had not then."""
    return any(set(installed.get(script, ())) - set(names) for script, names in had.items())


def canonical_lang(text: str) -> str:
    """Spells a `lang` in one way, so that `ru,en` and `rus+eng` are the same request."""
    if not isinstance(text, str):
        raise OcrmillError("bad_field", "lang: give one text, such as ru,en.")
    return ",".join(language.code for language in parse_lang(text)) or "auto"


@lru_cache(maxsize=256)
def parse_lang(text: str) -> tuple[Language, ...]:
    names = [name for name in re.split(r"[\s,+;]+", text) if name and name.lower() != "auto"]
    if len(names) > _MAX_LANGUAGES:
        raise OcrmillError("bad_field", f"lang: name at most {_MAX_LANGUAGES} languages, or leave it at auto.")
    return tuple(dict.fromkeys(map(_language, names)))


def _language(name: str) -> Language:
    model = name.lower().removeprefix("script/")
    if _BLACKLETTER_NAME.fullmatch(model):
        return Language("frk" if model.startswith(("frk", "de", "ger")) else "Fraktur", LATIN)
    for spelling in (model, model.title()):
        if script := _SCRIPT_OF_MODEL.get(spelling) or _BUNDLED_MODELS.get(spelling):
            return Language(spelling, script)

    import langcodes  # Its tables take a while to load, and `auto` does without them.

    try:
        tag = langcodes.Language.get(_TESSERACT_ENDING.sub("", model)).prefer_macrolanguage()
        code, script_code = tag.to_alpha3(), tag.maximize().script or ""
    except (LookupError, ValueError):
        tag = None
    if tag is None or not tag.is_valid() or not tag.language:
        raise OcrmillError(
            "bad_field", f"lang: {name[:40]!r} is no language. Give codes of ISO 639 or Tesseract's, such as ru,en."
        )
    script = VIETNAMESE if code == "vie" else _SCRIPT_OF_CODE.get(script_code, script_code)
    # A language that has several scripts needs the one that is meant beside its code.
    is_usual = _SCRIPT_OF_MODEL.get(code, script) == script and (not tag.script or script == _usual_script(code))
    return Language(code if is_usual else f"{code}_{script_code.lower()}", script)


def _usual_script(code: str) -> str:
    import langcodes

    usual = langcodes.Language.get(code).maximize().script or ""
    return _SCRIPT_OF_CODE.get(usual, usual)


def folded(text: str) -> str:
    """Reduces a text to its letters and digits, without case and accents, and with look-alikes made one."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold())).translate(_LIKE_DIGITS)
