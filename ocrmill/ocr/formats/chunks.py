"""Chunks for an index: JSON lines of Markdown that follow the headings, each with the places that it came from."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from ocrmill.ocr import Box
from ocrmill.ocr.formats.markdown import MarkdownWriter, fenced, heading_text, note_text
from ocrmill.ocr.formats.markdown_tables import pipe_header, pipe_rows, repeated_rows
from ocrmill.ocr.structure.continuations import header_rows
from ocrmill.ocr.structure.document import Structure
from ocrmill.ocr.structure.flow import Note, Part, Passage

Place = tuple[int, Box | None]

# A stop after an initial or a common abbreviation ends no sentence.
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Za-z])(?<!\b(?:Mr|Ms|Dr|St|No|vs|al|cf|pp))(?<!\b(?:Mrs|Fig|Inc|Art))[.!?…][\"”’)\]]*\s+(?![a-z\d])|[。！？]"
)


@dataclass
class _Piece:
    """The least that is kept together. `opening` goes before it when it begins a chunk, and `joint` otherwise."""

    text: str
    places: list[Place]
    joint: str = "\n\n"
    opening: str = ""


@dataclass
class _Chunk:
    headings: list[str]
    text: str = ""
    has_body: bool = False
    places: dict[Place, None] = field(default_factory=dict)

    def with_piece(self, piece: _Piece) -> str:
        return self.text + piece.joint + piece.text if self.text else piece.opening + piece.text

    def as_json(self) -> str:
        boxes = [{"page": page, "bbox": box} for page, box in self.places if box]
        pages = sorted({page for page, _ in self.places})
        return (
            json.dumps(
                {"text": self.text, "headings": self.headings, "pages": pages, "boxes": boxes}, ensure_ascii=False
            )
            + "\n"
        )


def chunk_lines(structure: Structure, size: int) -> Iterator[str]:
    """`size` is in characters. Only a table's header with one row, or a line of code, can make a longer chunk."""
    writer, chunk = MarkdownWriter(structure.spelling), _Chunk([])
    above: list[tuple[int, str]] = []
    for item in structure.flow():
        is_heading = isinstance(item, Passage) and item.block.label in ("title", "heading")
        if isinstance(item, Passage) and is_heading:
            level = item.block.level or 1
            is_within = not above or level > above[-1][0]
            above = [
                *(entry for entry in above if entry[0] < level),
                (level, heading_text(item.block, structure.spelling)),
            ]
            if chunk.text and (chunk.has_body or not is_within):  # Headings that follow each other down stay together.
                yield chunk.as_json()
                chunk = _Chunk([])
            chunk.headings = [text for _, text in above]
        for piece in _pieces(item, writer, size) if isinstance(item, Passage | Note) else ():
            if chunk.text and len(chunk.with_piece(piece)) > size:
                yield chunk.as_json()
                chunk = _Chunk(chunk.headings)
            chunk.text, chunk.has_body = chunk.with_piece(piece), not is_heading
            chunk.places |= dict.fromkeys(piece.places)
    if chunk.text:
        yield chunk.as_json()


def _pieces(item: Passage | Note, writer: MarkdownWriter, size: int) -> Iterator[_Piece]:
    if isinstance(item, Note):
        yield from _cut(note_text(item), size, lambda *_: [(item.page, item.notice.bbox)])
    elif item.block.cells:
        yield from _rows(item)
    elif item.block.label == "code":
        yield from (
            _Piece(fenced(code), [(item.parts[0].page, item.block.bbox)]) for code in _listings(item.block.text, size)
        )
    elif text := writer.text_of(item).lstrip():
        yield from _cut(text, size, lambda start, end: _places_within(item.parts, start / len(text), end / len(text)))


def _cut(text: str, size: int, places: Callable[[int, int], list[Place]]) -> Iterator[_Piece]:
    """Leaves a paragraph whole if it takes at most half a chunk, and cuts a sentence only if it fits in none."""
    ends = [match.end() for match in _SENTENCE_END.finditer(text)] if len(text) > size / 2 else []
    joint = "\n\n"
    for start, end in pairwise(dict.fromkeys([0, *ends, len(text)])):
        stops = [end]
        if len(text[start:end].rstrip()) > size:
            stops = [start + match.end() for match in re.finditer(rf"\s*\S{{1,{size}}}\s*", text[start:end])]
        for first, last in pairwise([start, *stops]):
            words = text[first:last].rstrip()
            yield _Piece(words, places(first, last), joint)
            joint = text[first + len(words) : last]


def _places_within(parts: list[Part], start: float, end: float) -> list[Place]:
    """Gives the parts of a paragraph that lie between two shares of its length."""
    total, done, places = sum(len(part.block.text) for part in parts), 0, []
    for page, block in parts:
        if done / total < end and start < (done + len(block.text)) / total:
            places.append((page, block.bbox))
        done += len(block.text)
    return places


def _rows(passage: Passage) -> Iterator[_Piece]:
    page, block = passage.parts[0]
    header, places = pipe_header(passage.first or block), [(page, block.bbox)]
    rows = pipe_rows(block, repeated_rows(block) if passage.first else header_rows(block.cells))
    if not passage.first:
        yield _Piece("\n".join([header, *rows[:1]]), list(places))
    yield from (_Piece(row, list(places), "\n", f"{header}\n") for row in rows[not passage.first :])


def _listings(code: str, size: int) -> Iterator[str]:
    lines: list[str] = []
    length = 0
    for line in code.split("\n"):
        if lines and length + len(line) + len(fenced("")) > size:
            yield "\n".join(lines)
            lines, length = [], 0
        lines.append(line)
        length += len(line) + 1
    yield "\n".join(lines)
