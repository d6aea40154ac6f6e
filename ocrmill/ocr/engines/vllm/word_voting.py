"""Settles the embedded engine's doubted words by a model's reading of their lines. All other words stay as they are."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from ocrmill.ocr import WORD, Block, Line, Word, is_cjk, mean_confidence
from ocrmill.ocr.structure.corrections import reword
from ocrmill.ocr.verify.two_readings import TOKEN, TwoReadings
from ocrmill.ocr.verify.word_scores import (
    ModelScores,
    accuracy_from,
    if_they_agree,
    if_they_differ,
    is_spelt_alike,
    ocr_probability,
)

_PUNCTUATION = ".,;:!?\"'‘’“”()[]"
_DASHES = str.maketrans("‐−–—’", "----'")
_ON_HARD_WORDS = 0.85  # What one reader doubts is hard for the other too.
_ALIKE, _PROBABLY_WRONG = 0.5, 0.5
_SURE = 0.95
_MAX_PARTS = 3


def vote_on_words(block: Block, lines: list[Line], text: str, scores: ModelScores) -> bool:
    """Keeps the likelier reading of each doubted word. Gives False if the model's text is not of these lines."""
    old = [(line, word) for line in lines for word in line.words]
    new = list(WORD.finditer(text))
    tokens = list(TOKEN.finditer(text))
    token_scores = dict(zip(tokens, scores.of(token[0] for token in tokens), strict=True))
    pairs = list(_pairs([_key(word.text) for _, word in old], [_key(word[0]) for word in new]))
    agreed = {index for own, _, is_same in pairs if is_same for index in own}
    sure = [index for index, (_, word) in enumerate(old) if not word.is_unsure]
    right = len(agreed.intersection(sure))
    if 2 * right < len(sure) or not pairs:
        return False
    accuracy = _ON_HARD_WORDS * accuracy_from(right, len(sure))
    for own, other, is_same in pairs:
        line, words = old[own[0]][0], [old[index][1] for index in own]
        start, end = new[other[0]].start(), new[other[-1]].end()
        by_model = accuracy * min((p for token, p in token_scores.items() if start <= token.start() < end), default=1)
        if is_same:
            for word in words:
                word.confidence = round(if_they_agree(word.confidence or 0, by_model), 4)
        elif old[own[-1]][0] is line:
            _take_the_likelier(block, line, words, " ".join(text[start:end].split()), by_model)
    for line in lines:
        line.confidence = mean_confidence(line.words)
    block.confidence = mean_confidence(block.lines)
    return True


def keep_sure_words(new: Block, readings: TwoReadings) -> bool:
    """Puts back the sure words that a model's block spells otherwise. In a table it cannot, and gives False then."""
    for token in reversed(readings.vlm_tokens):
        is_changed = token.partners and token is token.group[0] and not (token.is_math or is_spelt_alike(token))
        if is_changed and ocr_probability(token) >= _SURE:
            if new.cells:
                return False
            sure = ("" if is_cjk(token.text) else " ").join(partner.text for partner in token.partners)
            new.text = new.text[: token.span[0]] + sure + new.text[token.group[-1].span[1] :]
    return True


def _pairs(old: list[str], new: list[str]) -> Iterator[tuple[range, range, bool]]:
    """Yields the words that stand for each other, and whether they are the same."""
    for change, *edges in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        own, other = range(*edges[:2]), range(*edges[2:])
        if len(own) == len(other):
            yield from ((range(a, a + 1), range(b, b + 1), change == "equal") for a, b in zip(own, other, strict=True))
        elif own and other and max(len(own), len(other)) <= _MAX_PARTS:
            is_hyphenated = len(own) == 2 and old[own[0]].removesuffix("-") + old[own[1]] == new[other[0]]
            yield own, other, is_hyphenated and old[own[0]].endswith("-")


def _take_the_likelier(block: Block, line: Line, words: list[Word], text: str, by_model: float) -> None:
    had = " ".join(word.text for word in words)
    by_ocr = min(word.confidence or 0 for word in words)
    is_alike = SequenceMatcher(None, _key(had), _key(text)).ratio() >= _ALIKE
    if not any(word.is_unsure for word in words) or "~~" in had or not (is_alike or by_ocr < _PROBABLY_WRONG):
        return
    is_whole = TOKEN.search(text) and all(word.is_unsure or word.text in text for word in words)
    if by_model > by_ocr and is_whole and reword(block, line, _with_words_replaced(line, words, text)):
        for word in (word for word in line.words if word.confidence is None):
            word.confidence = round(if_they_differ(by_model, by_ocr), 4)
    else:
        for word in (word for word in words if word.is_unsure):
            word.confidence = round(if_they_differ(word.confidence or 0, by_model), 4)


def _with_words_replaced(line: Line, words: list[Word], text: str) -> str:
    spans = [span for word, span in zip(line.words, line.word_spans(), strict=True) if id(word) in map(id, words)]
    return line.text[: spans[0][0]] + text + line.text[spans[-1][1] :] if spans else line.text


def _key(text: str) -> str:
    return (text.strip(_PUNCTUATION) or text).casefold().translate(_DASHES)
