"""Gives headings levels that agree over the whole document."""

import math
import re
from collections import Counter, defaultdict
from functools import cached_property
from typing import NamedTuple

from ocrmill.ocr import DIVISION, ORNAMENT, SECTION_NUMBER, Block, Page

_SIZE_STEP, _SCANNED_SIZE_STEP = 1.04, 1.15  # Sizes that lie closer are one.
_PARENT_SHARE = 0.2  # Fewer of a kind's headings under another kind are strays.
_MAX_LEVEL = 6
_ASSUMED_DPI = 200
_PARAGRAPH = 200  # In characters. The title page ends where a text this long begins.
_BRACKETED = re.compile(r"\(?(?:(\d{1,2})|[a-z])\)\s")
_SCHEMES = ("division", "roman", "letter", "decimal", "bracketed")  # They are in the order of their rank.
_NOT_A_NAME = re.compile(r"\b(?!(?:and|van|von|der?)\b)[a-zß-ÿ]{2,}|[:?]")


class _Style(NamedTuple):
    """Tells how prominent a heading is. A larger one sorts first."""

    size: float
    bold: bool
    capitals: bool
    upright: bool


class _Kind(NamedTuple):
    """Groups the headings that share a level: by their numbering, or without one by their style."""

    scheme: str
    depth: int = 0
    style: _Style | None = None


class _Heading(NamedTuple):
    numbering: _Kind | None
    number: str
    style: _Style
    has_font: bool
    is_scanned: bool
    is_in_front: bool
    stated: int | None
    least_level: int


class HeadingLevels:
    """Ranks the headings, once it has surveyed every page. It keeps a few numbers for each, and no text."""

    def __init__(self) -> None:
        self._headings: list[_Heading] = []
        self._first_page: int | None = None
        self._last_letter = ""
        self._ninth_letters: set[int] = set()  # These are the hashes of the headings whose "I." is no numeral.

    def survey(self, page: Page) -> None:
        self._first_page = self._first_page or page.number
        for block in self._headings_on(page):
            if self._last_letter == "H" and _number(block.text) == "I":
                self._ninth_letters.add(hash((page.number, block.text)))
            self._headings.append(heading := self._heading(block, page))
            self._last_letter = heading.number if heading.number.isalpha() else self._last_letter

    def levels(self, page: Page) -> dict[int, int]:
        """Gives the level of each block, by its id, that is a heading."""
        headings = {id(block): self._heading(block, page) for block in self._headings_on(page)}
        return {key: self._level(heading) for key, heading in headings.items()}

    def _level(self, heading: _Heading) -> int:
        """Takes the stated level, unless the file gives it to all of a kind against their numbers."""
        kind = self._kind(heading)
        goes_by_number = heading.numbering in self._subsections and heading.stated == self._stated.get(kind)
        return heading.stated if heading.stated and not goes_by_number else self._levels[kind]

    def _headings_on(self, page: Page) -> list[Block]:
        """Lists the headings but for the authors, whose names stand between the title and the first paragraph."""
        headings: list[Block] = []
        in_front = page.number == self._first_page
        for block, after in zip(page.blocks, [*page.blocks[1:], None], strict=False):
            in_front &= len(block.text) < _PARAGRAPH
            if block.label in ("title", "heading"):
                heads_text = after and len(after.text) > _PARAGRAPH and not re.search(r"[,⁰-⁹¹²³*∗†]", block.text)
                may_be_authors = in_front and headings and block.font and not block.level and not heads_text
                if not (may_be_authors and _are_names(block, after)):
                    headings.append(block)
        return headings

    def _heading(self, block: Block, page: Page) -> _Heading:
        least = block.level or (1 if block.label == "title" else 2)
        style = _Style(1 / least, False, False, True)  # A model gives a level of its own page's, and no font.
        if font := block.font:
            words = DIVISION.sub("", block.text, 1).strip() or block.text
            style = _Style(font.size / (page.dpi or _ASSUMED_DPI), font.bold, words.isupper(), not font.italic)
        is_ninth_letter = hash((page.number, block.text)) in self._ninth_letters
        return _Heading(
            numbering=_Kind("letter") if is_ninth_letter else _numbering(block.text),
            number=_number(block.text),
            style=style,
            has_font=bool(font),
            is_scanned=page.engine == "embedded",
            is_in_front=page.number == self._first_page,
            stated=block.level if font else None,
            least_level=least,
        )

    def _kind(self, heading: _Heading) -> _Kind:
        style = self._style(heading)
        return heading.numbering or self._numbered_alike.get(style) or _Kind("", style=style)

    def _style(self, heading: _Heading) -> _Style:
        return heading.style._replace(size=self._sizes[heading.style.size])

    @cached_property
    def _sizes(self) -> dict[float, float]:
        """Moves each size to the most frequent one near it."""
        step = _SCANNED_SIZE_STEP if any(heading.is_scanned for heading in self._headings) else _SIZE_STEP
        usual: list[float] = []
        sizes = {}
        for size, _ in Counter(heading.style.size for heading in self._headings).most_common():
            near = (other for other in usual if abs(math.log(max(size, 1e-6) / max(other, 1e-6))) < math.log(step))
            sizes[size] = next(near, size)
            if sizes[size] == size:
                usual.append(size)
        return sizes

    @cached_property
    def _styles_of_numbered(self) -> dict[_Kind, _Style]:
        styles: dict[_Kind, Counter[_Style]] = defaultdict(Counter)
        for heading in self._headings:
            if heading.numbering:
                styles[heading.numbering][self._style(heading)] += 1
        return {kind: counts.most_common(1)[0][0] for kind, counts in styles.items()}

    @cached_property
    def _numbered_alike(self) -> dict[_Style, _Kind]:
        """Gives the outermost numbered kind of each style. An unnumbered heading such as "References" joins it."""
        styles = self._styles_of_numbered
        return {styles[kind]: kind for kind in sorted(styles, key=self._order, reverse=True)}

    def _ranked(self, kinds: list[_Kind]) -> list[_Kind]:
        """Sorts by style. The numbered kinds then change places among themselves, since numbers outrank styles."""
        by_style = sorted(dict.fromkeys(kinds), key=self._prominence, reverse=True)
        numbered = iter(sorted((kind for kind in by_style if kind.scheme), key=self._order))
        return [next(numbered) if kind.scheme else kind for kind in by_style]

    def _order(self, kind: _Kind) -> tuple[float, int]:
        """Letters stand above figures, as in an outline, unless they are set smaller."""
        figures = self._styles_of_numbered.get(_Kind("decimal"))
        if kind.scheme == "letter" and figures and self._styles_of_numbered[kind].size < figures.size:
            return _SCHEMES.index("decimal") + 0.5, 0
        return _SCHEMES.index(kind.scheme), kind.depth

    def _prominence(self, kind: _Kind) -> _Style:
        """Gives the style by which a kind is ranked.

        A part or a chapter stands above the headings of about its size, however plainly it is set.
        """
        style = kind.style or self._styles_of_numbered[kind]
        return style._replace(size=style.size * _SCANNED_SIZE_STEP) if kind.scheme == "division" else style

    @cached_property
    def _stated(self) -> dict[_Kind, int]:
        """Gives the level that tags or bookmarks most often state for each kind. Numbered headings count first."""
        stated: dict[_Kind, Counter[tuple[bool, int]]] = defaultdict(Counter)
        for heading in self._headings:
            if heading.stated:
                stated[self._kind(heading)][bool(heading.numbering), heading.stated] += 1
        return {kind: max(counts, key=lambda key: (key[0], counts[key]))[1] for kind, counts in stated.items()}

    @cached_property
    def _subsections(self) -> set[_Kind]:
        """Lists the kinds whose numbers extend those of the kind above, as 1.3.1 does 1.3."""
        latest: dict[int, str] = {}
        votes: Counter[_Kind] = Counter()
        for heading in self._headings:
            if (kind := heading.numbering) and kind.scheme == "decimal":
                if above := latest.get(kind.depth - 1):
                    votes[kind] += 1 if heading.number.startswith(f"{above}.") else -1
                latest[kind.depth] = heading.number
        return set(+votes)

    @cached_property
    def _levels(self) -> dict[_Kind, int]:
        """Sets each kind one below the kinds that its headings really stand under, so that no level is skipped."""
        kinds = list(map(self._kind, self._headings))
        rank = {kind: index for index, kind in enumerate(self._ranked(kinds))}
        in_body = {
            kind for kind, heading in zip(kinds, self._headings, strict=True) if not heading.is_in_front or kind.scheme
        }
        parents: dict[_Kind, Counter[_Kind | None]] = defaultdict(Counter)
        least: dict[_Kind, Counter[int]] = defaultdict(Counter)
        above: list[_Kind] = []
        for kind, heading in zip(kinds, self._headings, strict=True):
            above = [other for other in above if rank[other] < rank[kind]]
            # A subtitle on the first page is above nothing that follows.
            over = [other for other in above if other in in_body or kind not in in_body or not rank[other]]
            parents[kind][over[-1] if over else None] += 1
            above.append(kind)
            is_topmost = not rank[kind] and len(rank) > 1
            is_title = is_topmost and heading.is_in_front and heading.has_font and kind not in in_body
            least[kind][1 if is_title else heading.least_level] += 1
        levels: dict[_Kind, int] = {}
        for kind in rank:
            min_count = _PARENT_SHARE * parents[kind].total()
            usual = [parent for parent, count in parents[kind].items() if parent and count >= min_count]
            level = max([least[kind].most_common(1)[0][0], *(levels[parent] + 1 for parent in usual)])
            if not usual:  # It came before any greater heading did, and must not outrank those.
                level = max([level, *(levels[other] for other in levels if other in in_body)])
            levels[kind] = self._stated.get(kind) or min(level, _MAX_LEVEL)
            if kind in self._subsections:
                levels[kind] = min(levels[kind._replace(depth=kind.depth - 1)] + 1, _MAX_LEVEL)
        return levels


def _numbering(text: str) -> _Kind | None:
    text = ORNAMENT.sub("", text)
    if division := DIVISION.match(text):
        return _Kind("division", division.lastindex or 0)
    if bracketed := _BRACKETED.match(text):
        return _Kind("bracketed", 0 if bracketed[1] else 1)
    if not (number := SECTION_NUMBER.match(text)):
        return None
    if number[1]:
        return _Kind("decimal", number[1].count("."))
    return _Kind("roman" if number[2] else "letter")


def _number(text: str) -> str:
    """Gives a section's number, such as "1.3" or "IV", or nothing."""
    number = SECTION_NUMBER.match(ORNAMENT.sub("", text))
    return number[0].strip().rstrip(".") if number else ""


def _are_names(block: Block, after: Block | None) -> bool:
    """Tells whether a heading is really the authors' names.

    One name alone looks like many a heading, so it must have a note's mark, or an affiliation after it.
    """
    text = " ".join(block.text.split())
    if " " not in text or _NOT_A_NAME.search(text) or (_numbering(text) and text[0].isdecimal()):
        return False
    is_affiliated = after and re.search(r"@|(?i:universit|institut|department|inc\b|laborator)", after.text)
    return bool(is_affiliated or re.search(r"[,⁰-⁹¹²³ᵃ-ᶻ*∗†‡]|\b[A-Z]\. ", text))
