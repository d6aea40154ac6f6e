"""Finds a name or a word in another script inside a Latin line, where it is too short to prove its script.

The bundled model spells such a word with the nearest Latin letters, and may be sure of them: MockBa. The script
classifier sees it, but sees as much in many Latin words. So the word must also not be English.
"""

import re
from collections.abc import Container, Iterable
from dataclasses import replace
from itertools import accumulate

import numpy as np

from ocrmill.ocr.image import elongation
from ocrmill.ocr.languages import LOOK_ALIKES, SCRIPTS, VIETNAMESE, script_of
from ocrmill.ocr.networks.line import RecognisedLine
from ocrmill.ocr.networks.script_classifier import CLASSES
from ocrmill.ocr.text.ocr.mixed_lines import Piece, words_of
from ocrmill.ocr.word_lists import frequency

# These are shares of a word's length that the classifier gives to one script.
_POSSIBLE_IF_NAMED, _POSSIBLE, _DOUBTFUL, _LIKELY, _CLEAR = 0.05, 0.15, 0.2, 0.3, 0.6
_FOR_MIXING = 0.15  # This is added for a word that has both Latin and Greek letters.
_SURE, _SURE_RIVAL, _SURE_IF_SEEN, _DOUBTED = 0.85, 0.9, 0.3, 0.4
_MIN_LETTERS, _LONG_WORD = 3, 5
_MAX_EXTRA = 3  # A box that covers more of the line's characters than this, beyond its own, has gone astray.
_COMMON, _FAR_COMMONER = 2e-5, 10
_BESIDE, _NO_SYMBOL = 0.9, 0.4  # These are in line heights.
_SKIPPED_STEPS = 1.5
_CYRILLIC = "Cyrillic"
_OTHER_SCRIPTS = [script for script in SCRIPTS if script != VIETNAMESE]
_LETTERS = re.compile(r"[^\W\d_]+")
_CLEAN_WORD = re.compile(r"""[(«„“"']*[^\W\d_]+(-[^\W\d_]+)*[)»“”"'.,:;!?]*""")
_MIXED = re.compile("(?=.*[A-Za-z])(?=.*[Α-ω∆∏∑])[\\w∆∏∑]{4}")  # The signs stand for capitals.
_FORMULA = re.compile(r"\w[(\[{,/|^_=+−<>]+\w")

Suspects = dict[str, list[Piece]]  # This has the words that may be in each script.


def suspected_words(line: RecognisedLine, named: Iterable[str], settled_by: Container[str] = ()) -> Suspects:
    """Finds the words that may be in another script, but for those that one of some recognisers has read.

    Less is needed for a script that `lang` names.
    """
    suspects: Suspects = {}
    if line.scripts.other_steps[0] < 1:
        return suspects
    least = dict.fromkeys(_OTHER_SCRIPTS, _POSSIBLE) | dict.fromkeys(named, _POSSIBLE_IF_NAMED)
    for word in (word for word in words_of(line) if word.symbols[0].source not in settled_by):
        shares = _shares(word)
        scripts = [script for script in _OTHER_SCRIPTS if shares[script] > least[script]]
        for script in sorted(scripts, key=lambda script: -shares[script]):
            if _is_odd(word, shares[script]):
                suspects.setdefault(script, []).append(word)
        if word not in suspects.get(_CYRILLIC, ()) and _lacks_cyrillic_letters(word):
            suspects.setdefault(_CYRILLIC, []).append(word)
    return suspects


def with_foreign_words(suspects: list[Piece], reading: RecognisedLine, script: str, language: str) -> RecognisedLine:
    """Gives the suspects' line, with the sound words that the script's recogniser read in their places.

    A recogniser is often sure of the nonsense that it makes of Latin words, so it is believed nowhere else.
    """
    line, words = suspects[0].line, words_of(suspects[0].line)
    rivals = [
        (rival, under)
        for rival in words_of(reading)
        if script_of(rival.text) == script
        and _CLEAN_WORD.fullmatch("".join(symbol.text[0] for symbol in rival.symbols))
        and (under := [word for word in words if word.lies_under(rival) or rival.lies_under(word)])
        and sum(len(word.text) for word in under) <= len(rival.text) + _MAX_EXTRA
    ]
    wins = [
        any(word in suspects for word in under) and _beats(rival, under, script, language) for rival, under in rivals
    ]
    symbols, free_until = list(line.symbols), len(line.symbols)
    for index, (rival, under) in reversed(list(enumerate(rivals))):
        is_beside_one = any(wins[max(index - 1, 0) : index + 2])
        if under[-1].end <= free_until and (wins[index] or (is_beside_one and _is_commoner(rival, under, language))):
            symbols[under[0].first : under[-1].end], free_until = rival.symbols, under[0].first
    if symbols == line.symbols:
        return line
    places = accumulate((symbol.place for symbol in symbols), max)
    return replace(line, symbols=[symbol._replace(place=place) for symbol, place in zip(symbols, places, strict=True)])


def with_doubts(line: RecognisedLine, suspects: Suspects) -> RecognisedLine:
    """Doubts each word that may be in another script, and that nothing has read in it."""
    symbols = list(line.symbols)
    for script, words in suspects.items():
        for word in (word for word in words if _shares(word)[script] > _DOUBTFUL or _lacks_cyrillic_letters(word)):
            if _is_latin_after_all(word, _MIN_LETTERS):
                continue
            weakest = min(range(word.first, word.end), key=lambda index: symbols[index].score)
            symbols[weakest] = symbols[weakest]._replace(chance=_DOUBTED)
    return replace(line, symbols=symbols)


def is_clearly_in(script: str, word: Piece) -> bool:
    """Tells whether a suspect shows its script with no second reading. Capitals do not, for most have a twin."""
    small = sum(map(str.islower, word.text))
    return small >= max(_MIN_LETTERS, len(word.text) / 2) and word.script_shares()[script] > _CLEAR


def _by_latin_head(word: Piece) -> list[str]:
    """Gives the runs of letters that the Latin head read in a word's place."""
    start, end = word.extent(_NO_SYMBOL)
    return _LETTERS.findall("".join(one.text for one in word.line.latin_symbols if start < one.place < end))


def _is_latin_after_all(word: Piece, least_letters: int) -> bool:
    """Tells a word in odd type. Of another script the Latin head makes neither the same, nor English."""
    own = _LETTERS.findall(word.text.casefold())
    same = [part for part in _by_latin_head(word) if part.casefold() in own or frequency(part, "en") > _COMMON]
    return any(
        part.isascii() and part in (part.lower(), part.title(), part.upper()) and set(part) - LOOK_ALIKES[_CYRILLIC]
        for part in same
        if len(part) >= least_letters
    )


def _shares(word: Piece) -> dict[str, float]:
    shares = word.script_shares()
    return shares | {script: shares[script] + _FOR_MIXING for script in LOOK_ALIKES if _MIXED.search(word.text)}


def _lacks_cyrillic_letters(word: Piece) -> bool:
    """Tells a word in or beside which the model skipped what the classifier takes for Cyrillic: Bpe for вред."""
    line, (start, end) = word.line, word.extent(_BESIDE)
    cyrillic = line.scripts.steps[:, 0, CLASSES.index(_CYRILLIC)]
    places = (np.arange(len(cyrillic)) + 0.5) / len(cyrillic)
    is_near = (start < places) & (places < end)
    if cyrillic[is_near].sum() < _SKIPPED_STEPS or not _LETTERS.search(word.text):
        return False
    read = [symbol.place for symbol in line.symbols if symbol.text != " "]
    is_skipped = np.abs(places[:, None] - read).min(axis=1) * elongation(line.quad) > _NO_SYMBOL
    if cyrillic[is_near & is_skipped].sum() < _SKIPPED_STEPS:
        return False
    return not any(len(part) > _MIN_LETTERS and frequency(part, "en") for part in _LETTERS.findall(word.text))


def _is_odd(word: Piece, share: float) -> bool:
    """Tells whether the bundled model's word is neither English, nor a sure acronym, a number or a formula."""
    parts = _LETTERS.findall(word.text)
    if len("".join(parts)) < _MIN_LETTERS or _FORMULA.search(word.text):
        return False
    is_english = any(len(part) > _MIN_LETTERS and frequency(part, "en") > _COMMON for part in _by_latin_head(word))
    if is_english or _is_latin_after_all(word, _LONG_WORD):
        return False
    if not word.text.isascii():
        return True
    if word.text.removesuffix("s").isupper() and word.probability > _SURE:
        return False
    is_well_cased = all(part.islower() or part.istitle() or part.isupper() for part in parts)
    least = _COMMON if share > _LIKELY else 0  # A few letters may spell a rare word by chance.
    return not is_well_cased or any(frequency(part, "en") <= least for part in parts)


def _beats(rival: Piece, under: list[Piece], script: str, language: str) -> bool:
    """Tells whether the other recogniser's word is the likelier.

    Tesseract makes listed words of blurred Latin ones too. So it must be sure, unless the classifier agrees with it.
    """
    parts, is_seen = _LETTERS.findall(rival.text), any(word.script_shares()[script] > _LIKELY for word in under)
    is_weak = is_seen or any(word.probability < _SURE for word in under)
    if max(map(len, parts)) < (_MIN_LETTERS if is_weak else _MIN_LETTERS + 1):
        return False
    if all(frequency(part, language) for part in parts):
        return rival.probability > (_SURE_IF_SEEN if is_seen else _SURE_RIVAL)
    is_well_cased = all(part[1:] == part[1:].lower() for part in parts)
    return is_weak and is_well_cased and rival.probability > _SURE_RIVAL


def _is_commoner(rival: Piece, under: list[Piece], language: str) -> bool:
    """Tells whether the foreign word is far more frequent. The short words of a phrase may be all look-alikes."""
    foreign, latin = ("".join(_LETTERS.findall(text)) for text in (rival.text, "".join(word.text for word in under)))
    return rival.probability > _SURE and frequency(foreign, language) > _FAR_COMMONER * frequency(latin, "en")
