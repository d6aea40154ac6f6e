"""Pairs the tokens of two readings of one page, though they differ in order, in spacing and in some letters."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

_SHAPES = (1, 1), (1, 2), (2, 1), (1, 3), (3, 1)  # One reader may split a word, at a line's end or anywhere.
_ALIKE = 0.6
_TELLING_LENGTH = 4  # A shorter token may stand anywhere, so it needs its neighbours or its place to vouch for it.
_SMALL_GAP = 3
_MAX_GAP_LETTERS = 400
_MAX_CANDIDATES = 300


class Link(NamedTuple):
    vlm: range
    ocr: range


def align(vlm: Sequence[str], ocr: Sequence[str], is_near: Callable[[int, int], bool]) -> list[Link]:
    """Pairs long equal runs first, and what is only alike last. `is_near` tells whether two tokens share a place."""
    aligner = _Aligner(vlm, ocr, is_near)
    aligner.link_equal_runs(6, skips_repeats=True)  # Of a passage that a model gives twice, the one in place is true.
    for length in (6, 3, 2):
        aligner.link_equal_runs(length)
    aligner.link_gaps(small_gap=1)
    aligner.link_equal_runs(1)
    aligner.link_split_words()
    for link in aligner.links():
        aligner.grow(link, _ALIKE)
    aligner.link_gaps(_SMALL_GAP)
    aligner.link_by_place()
    aligner.link_equal_runs(1, anywhere=True)
    return aligner.links()


class _Aligner:
    def __init__(self, vlm: Sequence[str], ocr: Sequence[str], is_near: Callable[[int, int], bool]) -> None:
        self._vlm, self._ocr, self._is_near = vlm, ocr, is_near
        self._link_of_vlm: list[Link | None] = [None] * len(vlm)
        self._is_taken = [False] * len(ocr)

    def links(self) -> list[Link]:
        return list(dict.fromkeys(filter(None, self._link_of_vlm)))

    def link_equal_runs(self, length: int, anywhere: bool = False, skips_repeats: bool = False) -> None:
        counts = Counter(tuple(self._vlm[start : start + length]) for start in range(len(self._vlm)))
        places = defaultdict(list)
        for start in range(len(self._ocr) - length + 1):
            if not any(self._is_taken[start : start + length]):
                places[tuple(self._ocr[start : start + length])].append(start)
        expected = 0
        for index in range(len(self._vlm) - length + 1):
            if link := self._link_of_vlm[index]:
                expected = link.ocr.stop
                continue
            run, vlm = tuple(self._vlm[index : index + length]), range(index, index + length)
            is_telling = (anywhere or len("".join(run)) >= _TELLING_LENGTH) and not (skips_repeats and counts[run] > 1)
            starts = sorted(places[run], key=lambda start: abs(start - expected))[:_MAX_CANDIDATES]
            free = [start for start in starts if self._is_free(Link(vlm, range(start, start + length)))]
            near = [start for start in free if self._is_near(index, start)]
            for start in (near or free * is_telling)[:1]:
                self.grow(self._add(Link(range(index, index + 1), range(start, start + 1))), 1)
                expected = start + 1

    def link_split_words(self) -> None:
        """Pairs a token with the two into which the other reading splits it, as "150.00" with "150 00"."""
        for own, other in _SHAPES[1:3]:
            spans = (range(start, start + other) for start in range(len(self._ocr) - other + 1))
            places = {
                "".join(self._ocr[s.start : s.stop]): s for s in spans if not any(self._is_taken[s.start : s.stop])
            }
            for start in range(len(self._vlm) - own + 1):
                text = "".join(self._vlm[start : start + own])
                link = Link(range(start, start + own), places.get(text, range(-1, 0)))
                if len(text) >= _TELLING_LENGTH and self._is_free(link):
                    self._add(link)

    def grow(self, seed: Link, least: float) -> None:
        """Follows both readings on from a link, and back, while they are at `least` so alike."""
        for is_forward in (True, False):
            link: Link | None = seed
            while link:
                steps = [(self._likeness(step, least), step) for step in self._steps(link, is_forward)]
                likeness, step = max(steps, key=lambda pair: pair[0], default=(0, link))
                link = self._add(step) if likeness >= least else None

    def link_gaps(self, small_gap: int) -> None:
        """Pairs what both readings have between the same two links, if it is little or alike."""
        for is_free, members in groupby(range(len(self._vlm)), lambda index: self._link_of_vlm[index] is None):
            indices = list(members)
            vlm = range(indices[0], indices[-1] + 1)
            before = self._link_of_vlm[vlm.start - 1] if vlm.start else None
            after = self._link_of_vlm[vlm.stop] if vlm.stop < len(self._vlm) else None
            start, stop = before.ocr.stop if before else 0, after.ocr.start if after else len(self._ocr)
            gap = Link(vlm, range(start, stop))
            if is_free and gap.ocr and self._is_free(gap):
                is_small = max(len(gap.vlm), len(gap.ocr)) <= small_gap and not self._pairs_a_number_with_words(gap)
                if is_small or (small_gap > 1 and self._likeness(gap, _ALIKE) >= _ALIKE):
                    self._add(gap)

    def link_by_place(self) -> None:
        """Pairs lone tokens that lie in one place and are alike, or are both numbers."""
        left = [index for index, is_taken in enumerate(self._is_taken) if not is_taken]
        for index in (index for index, link in enumerate(self._link_of_vlm) if link is None):
            near = [other for other in left if not self._is_taken[other] and self._is_near(index, other)]
            pairs = [Link(range(index, index + 1), range(other, other + 1)) for other in near[:_MAX_CANDIDATES]]
            best = max(pairs, key=lambda pair: self._likeness(pair, _ALIKE), default=None)
            is_telling = len(self._vlm[index]) >= _TELLING_LENGTH or self._vlm[index].isdigit()
            if best and is_telling and self._likeness(best, _ALIKE) >= _ALIKE:
                self.grow(self._add(best), _ALIKE)

    def _pairs_a_number_with_words(self, link: Link) -> bool:
        ocr, vlm = (
            max((len(tokens[index]) for index in span if tokens[index].isdigit()), default=0)
            for tokens, span in ((self._ocr, link.ocr), (self._vlm, link.vlm))
        )
        return ocr >= _TELLING_LENGTH and vlm <= 1  # A lone i or o counts as a digit.

    def _steps(self, link: Link, is_forward: bool) -> Iterator[Link]:
        for shape in _SHAPES:
            spans = (
                range(span.stop, span.stop + count) if is_forward else range(span.start - count, span.start)
                for span, count in zip(link, shape, strict=True)
            )
            if self._is_free(step := Link(*spans)):
                yield step

    def _likeness(self, link: Link, least: float) -> float:
        vlm = "".join(self._vlm[link.vlm.start : link.vlm.stop])
        ocr = "".join(self._ocr[link.ocr.start : link.ocr.stop])
        if vlm == ocr or least == 1 or len(vlm) + len(ocr) > _MAX_GAP_LETTERS:
            return vlm == ocr
        if vlm.isdigit() and ocr.isdigit() and len(link.vlm) != len(link.ocr):
            return 0  # In a table, these would be the numbers of different cells.
        likeness = SequenceMatcher(None, vlm, ocr, autojunk=False).ratio()
        is_one_number = len(link.vlm) == len(link.ocr) == 1 and vlm.isdigit() and ocr.isdigit()
        is_its_twin = is_one_number and self._is_near(link.vlm.start, link.ocr.start)
        return max(likeness, _ALIKE * is_its_twin)

    def _is_free(self, link: Link) -> bool:
        vlm, ocr = link
        if min(vlm.start, ocr.start) < 0 or vlm.stop > len(self._vlm) or ocr.stop > len(self._ocr):
            return False
        return not (any(self._link_of_vlm[vlm.start : vlm.stop]) or any(self._is_taken[ocr.start : ocr.stop]))

    def _add(self, link: Link) -> Link:
        self._link_of_vlm[link.vlm.start : link.vlm.stop] = [link] * len(link.vlm)
        self._is_taken[link.ocr.start : link.ocr.stop] = [True] * len(link.ocr)
        return link
