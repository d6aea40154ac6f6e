"""Chunks for an index: JSON lines of Markdown that follow the headings, each with the places that it came from."""

import json
import re
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from ocrmill.ocr import Box
from ocrmill.ocr.formats.markdown import MarkdownWriter, fenced, heading_text, note_text
from ocrmill.ocr.formats.markdown_escaping import escaped_around, escaped_line_start
from ocrmill.ocr.formats.markdown_tables import pipe_header, pipe_rows
from ocrmill.ocr.structure.continuations import header_rows, repeated_rows
from ocrmill.ocr.structure.document import Structure
from ocrmill.ocr.structure.flow import Note, Part, Passage

Place = tuple[int, Box | None]

_TINY = 0.1  # A section is tiny up to this share of a chunk.
_ID_NAMESPACE = uuid.UUID("8d7380d3-1be3-41c8-b289-de1698ba3070")  # Indexes hold the ids, so this must never change.
_MARKER = re.compile(r"^ *(#+ [\d.]+|\d+[.)]|- \S{1,5}\\?[.)]|-|#+) ", re.M)
# A stop after an initial or a common abbreviation ends no sentence.
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Za-z])(?<!\b(?:Mr|Ms|Dr|St|No|vs|al|cf|pp))(?<!\b(?:Mrs|Fig|Inc|Art))[.!?…][\"”’)\]]*\s+(?![a-z\d])|[。！？]"
)


@dataclass
class _Piece:
    """The least that is kept together. `joint` goes before it, and `alone` is its text at the start of a chunk."""

    text: str
    places: list[Place]
    joint: str = "\n\n"
    alone: str = ""


class _Heading(NamedTuple):
    number: int  # It tells apart two headings of one text.
    level: int
    text: str


@dataclass
class _Chunk:
    headings: list[_Heading]
    parts: list[str] = field(default_factory=list)
    length: int = 0
    has_body: bool = False
    is_cut: bool = False  # Its section fills more than one chunk.
    is_joined: bool = False  # It holds several sections, and `headings` are those above them all.
    places: dict[Place, None] = field(default_factory=dict)

    def add(self, piece: _Piece) -> None:
        self.parts.append(piece.joint + piece.text if self.parts else piece.alone or piece.text)
        self.length += len(self.parts[-1])
        self.places |= dict.fromkeys(piece.places)

    def has_room_for(self, piece: _Piece, size: int) -> bool:
        return self.length + len(piece.joint) + len(piece.text) <= size

    def is_tiny(self, size: int) -> bool:
        return not self.is_cut and self.length <= _TINY * size

    def is_beside(self, section: "_Chunk") -> bool:
        """Tells whether the next section lies directly under this chunk's heading, or under the same one as this."""
        parent = section.headings[:-1]
        return bool(parent) and (parent == self.headings or (parent == self.headings[:-1] and not self.is_joined))


def chunk_lines(structure: Structure, file: str, size: int) -> Iterator[str]:
    """Yields a line of JSON for each chunk.

    `size` is in characters. Only a table's header with a row, a line of code or a formula makes a longer chunk.
    """
    seen: Counter[uuid.UUID] = Counter()
    part = {"part": structure.part} if structure.part else {}
    for chunk in _with_tiny_ones_joined(_chunks(structure, size), size):
        text, headings = "".join(chunk.parts), [heading.text for heading in chunk.headings]
        # The id depends on no position, so a chunk keeps it when the text around it changes.
        content = uuid.uuid5(_ID_NAMESPACE, json.dumps([file, headings, text, *part.values()]))
        seen[content] += 1
        fields = {
            "id": str(uuid.uuid5(content, str(seen[content]))),
            "file": file,
            **part,
            "text": text,
            "headings": headings,
            "pages": sorted({page for page, _ in chunk.places}),
            "boxes": [{"page": page, "bbox": box} for page, box in chunk.places if box],
        }
        yield json.dumps(fields, ensure_ascii=False) + "\n"


def _chunks(structure: Structure, size: int) -> Iterator[_Chunk]:
    writer, chunk = MarkdownWriter(structure.spelling), _Chunk([])
    for number, item in enumerate(structure.flow()):
        is_heading = isinstance(item, Passage) and item.block.label in ("title", "heading")
        if isinstance(item, Passage) and is_heading:
            heading = _Heading(number, item.block.level or 1, heading_text(item.block, structure.spelling))
            above = [other for other in chunk.headings if other.level < heading.level]
            # Headings that follow each other down stay together.
            if chunk.parts and (chunk.has_body or above != chunk.headings):
                yield chunk
                chunk = _Chunk([])
            chunk.headings = [*above, heading]
        for piece in _pieces(item, writer, size) if isinstance(item, Passage | Note) else ():
            if chunk.parts and not chunk.has_room_for(piece, size):
                chunk.is_cut = True
                yield chunk
                chunk = _Chunk(chunk.headings, is_cut=True)
            chunk.add(piece)
            chunk.has_body = not is_heading
    if chunk.parts:
        yield chunk


def _with_tiny_ones_joined(chunks: Iterable[_Chunk], size: int) -> Iterator[_Chunk]:
    """Joins tiny sections that follow each other under one heading, since each alone gives a search too little."""
    held: _Chunk | None = None
    for chunk in chunks:
        whole = _Piece("".join(chunk.parts), list(chunk.places))
        if held and chunk.is_tiny(size) and held.is_beside(chunk) and held.has_room_for(whole, size):
            held.add(whole)
            held.headings, held.is_joined = chunk.headings[:-1], True
            continue
        if held:
            yield held
        held = chunk if chunk.is_tiny(size) else None
        if not held:
            yield chunk
    if held:
        yield held


def _pieces(item: Passage | Note, writer: MarkdownWriter, size: int) -> Iterator[_Piece]:
    if isinstance(item, Note):
        yield from _cut(note_text(item), size, lambda *_: [(item.page, item.notice.bbox)])
    elif item.block.cells:
        yield from _rows(item)
    elif item.block.label == "code":
        yield from (
            _Piece(fenced(code), [(item.parts[0].page, item.block.bbox)]) for code in _listings(item.block.text, size)
        )
    elif text := writer.text_of(item):
        marked = [part for _, block in item.parts for part in (*block.formulas, *block.struck)]
        unbroken = [escaped_around(part, [part]) for part in marked]
        yield from _cut(
            text, size, lambda start, end: _places_within(item.parts, start / len(text), end / len(text)), unbroken
        )


def _cut(
    text: str, size: int, places: Callable[[int, int], list[Place]], unbroken: Sequence[str] = ()
) -> Iterator[_Piece]:
    """Leaves a paragraph whole if it takes at most half a chunk, and cuts a sentence only if it fits in none."""
    masked = _MARKER.sub(lambda marker: "x" * len(marker[0]), text)  # No cut falls after an item's number.
    for part in unbroken:  # Half of a formula is no math, and half of what is struck out would pass for valid text.
        masked = masked.replace(part, "x" * len(part))
    ends = [match.end() for match in _SENTENCE_END.finditer(masked)] if len(text) > size / 2 else []
    word = re.compile(r"\S+\s*" if unbroken else rf"\S{{1,{size - 1}}}\s*")
    indent = len(text) - len(text.lstrip())
    joint = "\n\n" + text[:indent]
    for start, end in pairwise(dict.fromkeys([indent, *ends, len(text)])):
        is_too_long = len(text[start:end].rstrip()) >= size
        stops = [match.end() for match in word.finditer(masked, start, end)] if is_too_long else [end]
        for first, last in pairwise([start, *stops]):
            words = text[first:last].rstrip()
            is_a_start = first == indent or "\n" in joint
            yield _Piece(words, places(first, last), joint, words if is_a_start else escaped_line_start(words))
            joint = text[first + len(words) : last]


def _places_within(parts: list[Part], start: float, end: float) -> list[Place]:
    """Gives the parts of a paragraph that lie between two shares of its length."""
    total, done, places = max(1, sum(len(part.block.text) for part in parts)), 0, []
    for page, block in parts:
        if done / total < end and start < (done + max(1, len(block.text))) / total:
            places.append((page, block.bbox))
        done += len(block.text)
    return places


def _rows(passage: Passage) -> Iterator[_Piece]:
    """Yields a piece for each row. A row that starts a chunk brings the header with it."""
    page, block = passage.parts[0]
    header, places = pipe_header(passage.first or block), [(page, block.bbox)]
    rows = pipe_rows(block, repeated_rows(block) if passage.first else header_rows(block.cells))
    if not passage.first:
        yield _Piece("\n".join([header, *rows[:1]]), places)
        rows = rows[1:]
    yield from (_Piece(row, places, "\n", f"{header}\n{row}") for row in rows)


def _listings(code: str, size: int) -> Iterator[str]:
    lines: list[str] = []
    length = 0
    for line in code.splitlines():
        if lines and length + len(line) + len(fenced("")) > size:
            yield "\n".join(lines)
            lines, length = [], 0
        lines.append(line)
        length += len(line) + 1
    yield "\n".join(lines)
