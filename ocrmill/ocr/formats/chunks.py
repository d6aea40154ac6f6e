"""Chunks for an index: JSON lines of Markdown that follow the headings, each with the places that it came from."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from ocrmill.ocr import Box
from ocrmill.ocr.formats.markdown import MarkdownWriter, fenced, heading_text, note_text
from ocrmill.ocr.formats.markdown_escaping import escaped_around, escaped_line_start
from ocrmill.ocr.formats.markdown_tables import pipe_header, pipe_rows, repeated_rows
from ocrmill.ocr.structure.continuations import header_rows
from ocrmill.ocr.structure.document import Structure
from ocrmill.ocr.structure.flow import Note, Part, Passage

Place = tuple[int, Box | None]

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


@dataclass
class _Chunk:
    headings: list[str]
    parts: list[str] = field(default_factory=list)
    length: int = 0
    has_body: bool = False
    places: dict[Place, None] = field(default_factory=dict)

    def add(self, piece: _Piece) -> None:
        self.parts.append(piece.joint + piece.text if self.parts else piece.alone or piece.text)
        self.length += len(self.parts[-1])
        self.places |= dict.fromkeys(piece.places)

    def as_json(self) -> str:
        boxes = [{"page": page, "bbox": box} for page, box in self.places if box]
        pages = sorted({page for page, _ in self.places})
        fields = {"text": "".join(self.parts), "headings": self.headings, "pages": pages, "boxes": boxes}
        return json.dumps(fields, ensure_ascii=False) + "\n"


def chunk_lines(structure: Structure, size: int) -> Iterator[str]:
    """Yields a line of JSON for each chunk.

    `size` is in characters. Only a table's header with a row, a line of code or a formula makes a longer chunk.
    """
    writer, chunk = MarkdownWriter(structure.spelling), _Chunk([])
    above: list[tuple[int, str]] = []
    for item in structure.flow():
        is_heading = isinstance(item, Passage) and item.block.label in ("title", "heading")
        if isinstance(item, Passage) and is_heading:
            level = item.block.level or 1
            is_within = not above or level > above[-1][0]
            above = [entry for entry in above if entry[0] < level]
            above.append((level, heading_text(item.block, structure.spelling)))
            if chunk.parts and (chunk.has_body or not is_within):  # Headings that follow each other down stay together.
                yield chunk.as_json()
                chunk = _Chunk([])
            chunk.headings = [text for _, text in above]
        for piece in _pieces(item, writer, size) if isinstance(item, Passage | Note) else ():
            if chunk.parts and chunk.length + len(piece.joint) + len(piece.text) > size:
                yield chunk.as_json()
                chunk = _Chunk(chunk.headings)
            chunk.add(piece)
            chunk.has_body = not is_heading
    if chunk.parts:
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
