"""Settles each word between its readings, and says how likely it is to be right.

Two heads read every line: the published one, which has seen much real print, and the Latin one, which was tuned on hard
marks. A word that they leave in doubt is read once more, alone and at full size.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from ocrmill.ocr import is_cjk, trace
from ocrmill.ocr.networks.lattice import UNIFY, Symbol
from ocrmill.ocr.networks.line import RecognisedLine
from ocrmill.ocr.networks.ppocr.models import Models
from ocrmill.ocr.networks.ppocr.recognition import PpocrRecogniser
from ocrmill.ocr.text.ocr.glyph_count import UNEXPLAINED, glyphs_in, with_hole_doubted
from ocrmill.ocr.text.ocr.spans import Candidate, Opinion, Span, spans_of
from ocrmill.ocr.text.ocr.underscores import with_underscores
from ocrmill.ocr.text.ocr.word_model import PageFacts, normalise_word, probabilities

_SETTLED = 0.9  # A word that is less likely than this is read again.
_SURE = 0.8
_GREEK = re.compile("[α-ω]")
_CLEAN, _VERY_CLEAN = 0.75, 0.85  # So many of a page's words have as many glyphs as characters.


class Verdict(NamedTuple):
    best: Candidate
    chances: list[float]  # Each of its words has one.


def choose_readings(models: Models, lines: Sequence[RecognisedLine]) -> list[RecognisedLine]:
    """Takes all of a page's lines, which show its language and its state."""
    has_cjk = any(line.is_chinese_or_japanese for line in lines)
    spans = {
        line: spans_of(line)
        for line in lines
        if len(line.lattices) > 1 and not line.script and not (has_cjk and any(map(is_cjk, line.text)))
    }
    open_spans = [span for own in spans.values() for span in own if _is_open(models, span)]
    facts = PageFacts.of(open_spans)
    verdicts = dict(zip(open_spans, map(_verdict, open_spans, probabilities(open_spans, facts)), strict=True))
    unsettled = [span for span, verdict in verdicts.items() if not _is_settled(span, verdict, facts)]
    add_full_size_opinions(models, unsettled)
    verdicts |= zip(unsettled, map(_verdict, unsettled, probabilities(unsettled, facts)), strict=True)
    for span in unsettled:
        if facts.ink_adds_up > _VERY_CLEAN and _surplus_in_a_number(span, best := verdicts[span].best) > 0:
            verdicts[span] = Verdict(best, [min(chance, UNEXPLAINED) for chance in verdicts[span].chances])
    overruled = (span for span, (best, _) in verdicts.items() if best.opinion and span.own)
    trace.drop(
        "Another reading was likelier", (("".join(s.text for s in span.own), span.crop.quad) for span in overruled)
    )
    final = {line: replace(line, symbols=_joined(own, verdicts), lattices=()) for line, own in spans.items()}
    return [with_hole_doubted(with_underscores(final[line], line)) if line in final else line for line in lines]


def add_full_size_opinions(models: Models, spans: Sequence[Span]) -> None:
    """Adds the full model's opinion. It may have read the whole line already, but often does better on one word."""
    for span, line in zip(spans, PpocrRecogniser(models.full).read([span.crop for span in spans]), strict=True):
        (lattice,) = line.lattices
        placed = replace(lattice, start=span.start, length=lattice.length * (span.end - span.start))
        span.add(Opinion(placed, placed.whole))


def _is_settled(span: Span, verdict: Verdict, facts: PageFacts) -> bool:
    """A number must also explain its ink, on a page that is clean enough for the count to tell."""
    lacks_or_has_more = facts.ink_adds_up > _CLEAN and _surplus_in_a_number(span, verdict.best)
    return min(verdict.chances) >= _SETTLED and not lacks_or_has_more


def _surplus_in_a_number(span: Span, candidate: Candidate) -> int:
    return span.glyphs - glyphs_in(candidate.text) if any(map(str.isdigit, candidate.text)) else 0


def _is_open(models: Models, span: Span) -> bool:
    """Leaves alone what another recogniser read, and a sure character of which the Latin head knows nothing."""
    if any(symbol.source != span.line.lattices[0].source for symbol in span.own):
        return False
    unknown = [
        text for text, score, *_ in span.own if score > _SURE and text.translate(UNIFY) not in models.latin_characters
    ]
    # A lone mark, and the sign of a price, are often taken for Chinese.
    may_be_a_sign = len(span.line.text) == 1 or any(symbol.text.isdigit() for symbol in span.own)
    return not unknown or (may_be_a_sign and all(map(is_cjk, unknown)))


def _verdict(span: Span, chances: list[float]) -> Verdict:
    """Takes the likeliest candidate. A name or a number must be what some recogniser read, whatever the lists say."""
    weighed = [
        (one, normalise_word(one.text), chance) for one, chance in zip(span.candidates.values(), chances, strict=True)
    ]
    by_word: dict[str, float] = defaultdict(float)
    for _, key, chance in weighed:
        by_word[key] += chance
    allowed = [each for each in weighed if each[0].is_read or (each[1].isalpha() and each[0].text.islower())]
    best, key, _ = max(allowed, key=lambda each: (by_word[each[1]], each[2]))
    if len(words := best.text.split()) < 2:
        return Verdict(best, [min(by_word[key], 1 - _chance_of_a_greek_letter(span, best))])
    # A word of a longer span is right in each candidate that has it.
    rivals = [(set(map(normalise_word, one.text.split())), chance) for one, other, chance in weighed if other != key]
    return Verdict(best, [by_word[key] + sum(c for has, c in rivals if normalise_word(word) in has) for word in words])


def _chance_of_a_greek_letter(span: Span, best: Candidate) -> float:
    """Asks the Latin head alone about one that `best` lacks. The published head takes a gamma for a sure y."""
    (lattice, steps), letters = span.opinions[1], _GREEK.findall("".join(span.candidates))
    return max(
        (lattice.peak(letter, steps) for letter in letters if letter not in best.text.translate(UNIFY)), default=0
    )


def _joined(spans: list[Span], verdicts: dict[Span, Verdict]) -> list[Symbol]:
    symbols: list[Symbol] = []
    for span in spans:
        own = _weighed_symbols(span, verdicts[span]) if span in verdicts else span.own
        symbols += [Symbol(" ", 1, span.start)] * bool(symbols and own) + own
    return symbols


def _weighed_symbols(span: Span, verdict: Verdict) -> list[Symbol]:
    """Gives each symbol its word's chance. A doubt that an earlier step had stays with the nearest symbol."""
    symbols, chances = [], iter(verdict.chances)
    for is_space, run in groupby(span.symbols_of(verdict.best), lambda symbol: symbol.text.isspace()):
        chance = None if is_space else next(chances)
        symbols += [symbol._replace(chance=chance) for symbol in run]
    inked = [index for index, symbol in enumerate(symbols) if symbol.chance is not None]
    for _, _, place, _, doubt in span.own:
        if doubt is not None and inked:
            nearest = min(inked, key=lambda index: abs(symbols[index].place - place))
            symbols[nearest] = symbols[nearest]._replace(chance=min(doubt, symbols[nearest].chance or 0))
    return symbols
