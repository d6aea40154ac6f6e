"""The result tree: document, page, block, line, word. Its JSON is a stored, versioned format."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Annotated, Any, Literal, Self
from warnings import warn

from pydantic import BaseModel, Field, model_validator

from ocrmill.ocr.direction import is_right_to_left
from ocrmill.ocr.errors import OcrmillError, OcrmillWarning
from ocrmill.ocr.typography import WORD

SCHEMA_VERSION = 1
READER_VERSION = 2  # Raise this in a release whose mended faults are worth reading an archive again for.
UNSURE_BELOW = 0.85  # A word with a lower confidence is doubted.

PageStatus = Literal["ok", "blank", "low_confidence", "truncated", "failed"]
EngineName = Literal["embedded", "vllm", "text_layer"]
Label = Literal[
    "text",
    "title",
    "heading",
    "list_item",
    "caption",
    "footnote",
    "page_header",
    "page_footer",
    "table",
    "formula",
    "code",
    "figure",
]
INCOMPLETE: tuple[PageStatus, ...] = ("failed", "truncated")
_DOUBTS = ("unread_text", "low_confidence", "invented_text", "readings_differ")
_SENTENCE_END, _FLAG = re.compile(r"(?<=\.) "), re.compile(r"(?<!\S)--[a-z]")

Box = tuple[int, int, int, int]
Polygon = list[tuple[int, int]]

ReadAs = Annotated[
    str | None,
    Field(exclude_if=lambda text: text is None, description="If a person corrected `text`: what had been read."),
]
Accepted = Annotated[
    bool, Field(exclude_if=lambda value: not value, description="It was doubted, and a person has found it right.")
]


def _optional(default: Any, description: str | None = None) -> Any:
    """Makes a field that the JSON leaves out while it is empty."""
    return Field(default=default, description=description, exclude_if=lambda value: not value)


class Notice(BaseModel):
    """A warning or an error."""

    code: str
    message: str
    bbox: Box | None = _optional(None, "Where on the page the doubt lies.")
    accepted: Accepted = False

    @property
    def cause(self) -> str:
        """Gives the message without its advice on flags, which is of no use to a reader of the text.

        An error ends with such advice, and so may the doubts of a stored page.
        """
        first, *rest = _SENTENCE_END.split(self.message)
        return " ".join([first, *takewhile(lambda sentence: not _FLAG.search(sentence), rest)])


class Word(BaseModel):
    """A piece of text and its place. The polygon starts at the text's own top left, clockwise."""

    text: str
    confidence: float | None = None
    bbox: Box | None = _optional(None)
    polygon: Polygon | None = _optional(None)
    accepted: Accepted = False

    @property
    def has_low_confidence(self) -> bool:
        return self.confidence is not None and self.confidence < UNSURE_BELOW

    @property
    def is_unsure(self) -> bool:
        return self.has_low_confidence and not self.accepted


class Line(Word):
    words: list[Word] = _optional([])
    baseline: Polygon | None = _optional(
        None, "The ends of the line that the letters stand on, from the text's own left."
    )
    read_as: ReadAs = None
    replaced_words: list[Word] = _optional(
        [], "The doubted words that a person has replaced. One that is put back is doubted again."
    )

    def word_spans(self) -> list[tuple[int, int]]:
        """Gives where each word stands in the text."""
        spans, end = [], 0
        for word in self.words:
            start = self.text.find(word.text, end)
            spans.append((end, end) if start < 0 else (start, start + len(word.text)))
            end = spans[-1][1]
        return spans


class Cell(BaseModel):
    text: str
    row: int
    column: int
    row_span: int = 1
    column_span: int = 1
    bbox: Box | None = _optional(None)
    header: bool = _optional(False, "It heads its column.")
    value: float | None = Field(
        default=None, description="Its number in a spreadsheet, before any correction.", exclude_if=lambda n: n is None
    )
    read_as: ReadAs = None


class Font(BaseModel):
    size: float = Field(description="In pixels of the page.")
    bold: bool = _optional(False)
    italic: bool = _optional(False)


class Block(Word):
    label: Label = "text"
    engine: EngineName | None = _optional(None, "What read it. Where this is left out, its page's `engine` did.")
    lines: list[Line] = []
    cells: list[Cell] = _optional([], "Of a table.")
    formulas: list[str] = _optional([], "The parts of `text` that are LaTeX, with their dollar signs.")
    struck: list[str] = _optional([], "The parts of `text` that are struck out, with the ~~ around them.")
    unsure: list[str] = _optional([], "Its doubted words, if its lines have no `words` to show them.")
    level: int | None = _optional(None, "Of a heading, from 1. Of a list item, its depth.")
    line_levels: list[int] = _optional(
        [], "Of a nested list that a model gives as one block: the depth of each line of `text`."
    )
    font: Font | None = _optional(None, "Of a heading, or of a table's first row.")
    continues: bool = _optional(
        False, "It carries on the paragraph or table before it, from an earlier column or page."
    )
    direction: Literal["rtl"] | None = _optional(None, "It runs from right to left, and so do a table's columns.")
    description: str = _optional(
        "", "What a model says of a figure, or guesses of a chart. It is not printed on the page."
    )
    read_as: ReadAs = None

    @property
    def is_corrected(self) -> bool:
        return any(part.read_as is not None for parts in ([self], self.lines, self.cells) for part in parts)

    @property
    def is_plain_formula(self) -> bool:
        """Tells whether it is a formula with no LaTeX, whose text has lost its fractions and limits."""
        return self.label == "formula" and not self.formulas

    @property
    def words(self) -> list[Word]:
        return [word for line in self.lines for word in line.words]

    def doubted_words(self) -> list[str]:
        """Lists the doubted words. If a model's words have no confidences of their own, each has its block's."""
        if words := self.words:
            return [word.text for word in words if word.is_unsure]
        if self.accepted:
            return []
        if self.unsure or self.is_corrected:
            return self.unsure
        return WORD.findall(self.text) if self.is_unsure else []


class Barcode(BaseModel):
    format: str = Field(description="Such as Code128 or QRCode.")
    text: str
    bbox: Box | None = _optional(None)


class Timing(BaseModel):
    queue_ms: float = 0
    process_ms: float = 0
    batch_id: int = 0
    batch_size: int = 0
    in_flight: int = 0


class Outcome(BaseModel):
    status: PageStatus
    error: Notice | None = None


class Page(BaseModel):
    number: int
    part: str | None = _optional(
        None, "The member of a container that it came from, or its document's number in a stack."
    )
    status: PageStatus
    engine: EngineName
    width: int = 0
    height: int = 0
    rotation: int = Field(default=0, description="How far the text is turned clockwise: 0, 90, 180 or 270.")
    dpi: float | None = None
    text: str = ""
    confidence: float | None = None
    unsure_words: int = Field(default=0, description=f"How many of its words have a confidence under {UNSURE_BELOW}.")
    checked: bool = _optional(False, "A person has vouched for it.")
    as_read: Outcome | None = _optional(None, "If a person typed a failed or blank page: how its reading had ended.")
    error: Notice | None = None
    warnings: list[Notice] = []
    blocks: list[Block] = []
    barcodes: list[Barcode] = _optional([])
    recognisers: dict[str, list[str]] = _optional(
        {},
        "For each script of the page that the bundled model lacks, the recognisers that were installed. "
        "The first one read it.",
    )
    tokens: int = _optional(0, "Generated by vLLM.")
    reader_version: int = Field(default=1, description="It rises when a release mends faults in reading.")
    timing: Timing = Timing()

    @model_validator(mode="after")
    def _count_if_not_given(self) -> Self:
        """A page that an earlier release stored has no count."""
        if "unsure_words" not in self.model_fields_set:
            self.count_unsure_words()
        return self

    @classmethod
    def failed(cls, number: int, engine: EngineName, error: OcrmillError) -> Self:
        notice = Notice(code=error.code, message=error.message)
        return cls(number=number, status="failed", engine=engine, error=notice, reader_version=READER_VERSION)

    def warn(self, code: str, message: str, bbox: Box | None = None) -> None:
        self.warnings.append(Notice(code=code, message=message, bbox=bbox))

    def set_blocks(self, blocks: list[Block]) -> None:
        for block in blocks:
            block.direction = block.direction or ("rtl" if is_right_to_left(block.text) else None)
        self.blocks = blocks
        self.text = "\n\n".join(block.text for block in blocks if block.text)
        self.confidence = mean_confidence(blocks)
        self.count_unsure_words()

    def count_unsure_words(self) -> None:
        self.unsure_words = sum(len(block.doubted_words()) for block in self.blocks)

    @property
    def doubts(self) -> list[Notice]:
        """Lists the warnings that say why the page is `low_confidence`, but for those that a person has settled."""
        return [warning for warning in self.warnings if self.is_doubt(warning) and not warning.accepted]

    @property
    def doubts_left(self) -> int:
        """Counts what a person has yet to look at. A block whose words have no places counts once."""
        blocks = ((len(block.doubted_words()), bool(block.words)) for block in self.blocks)
        words = sum(count if has_words else min(count, 1) for count, has_words in blocks)
        return words + len(self.doubts) + bool(self.error and not self.error.accepted)

    def is_doubt(self, warning: Notice) -> bool:
        return warning.code in _DOUBTS and self.status == "low_confidence"

    @property
    def is_corrected(self) -> bool:
        return any(block.is_corrected for block in self.blocks)

    def drop_boxes(self) -> None:
        self.warnings = without_places(self.warnings)
        for barcode in self.barcodes:
            barcode.bbox = None
        for block in self.blocks:
            block.bbox = block.polygon = None
            block.unsure = block.doubted_words()
            for cell in block.cells:
                cell.bbox = None
            for line in block.lines:
                line.bbox = line.polygon = line.baseline = None
                line.words = []


class Document(BaseModel):
    schema_version: int = SCHEMA_VERSION
    request_id: str
    file: str
    status: Literal["ok", "partial", "failed"]
    pages_low_confidence: int = _optional(0)
    pages_checked: int = _optional(0)
    unsure_words: int = 0
    page_count: int | None = _optional(None, "Of the file, with the pages that were not asked for.")
    text: str
    warnings: list[Notice]
    pages: list[Page]

    @classmethod
    def of(cls, pages: list[Page], file: str, request_id: str, page_count: int | None = None) -> Self:
        return cls(
            request_id=request_id,
            file=file,
            status=document_status(page.status for page in pages),
            pages_low_confidence=sum(page.status == "low_confidence" for page in pages),
            pages_checked=sum(page.checked for page in pages),
            unsure_words=sum(page.unsure_words for page in pages),
            page_count=page_count,
            text="\f".join(page.text for page in pages),
            warnings=without_places(warning for page in pages for warning in page.warnings if not warning.accepted),
            pages=pages,
        )


def without_places(warnings: Iterable[Notice]) -> list[Notice]:
    """Gives each warning once, without its box."""
    return [
        Notice(code=code, message=message) for code, message in dict.fromkeys((w.code, w.message) for w in warnings)
    ]


def warn_of(notices: Iterable[Notice], stacklevel: int) -> None:
    """Tells a Python caller what a written file lacks. `stacklevel` counts from the function that calls this."""
    for notice in notices:
        warn(OcrmillWarning(notice.code, notice.message), stacklevel=stacklevel + 1)


def document_status(page_statuses: Iterable[str]) -> Literal["ok", "partial", "failed"]:
    seen = set(page_statuses)
    if seen <= {"failed"}:
        return "failed"
    return "partial" if seen.intersection(INCOMPLETE) else "ok"


def mean_confidence(parts: Iterable[Word]) -> float | None:
    """Averages by length, so that a stray mark does not count as much as a paragraph."""
    scored = [(part.confidence, len(part.text)) for part in parts if part.confidence is not None]
    length = sum(weight for _, weight in scored)
    return round(sum(score * weight for score, weight in scored) / length, 4) if length else None


def holds(outer: Sequence[float] | None, inner: Sequence[float] | None) -> bool:
    """Tells whether the middle of `inner` lies in `outer`."""
    if not (outer and inner):
        return False
    x, y = (inner[0] + inner[2]) / 2, (inner[1] + inner[3]) / 2
    return outer[0] <= x <= outer[2] and outer[1] <= y <= outer[3]


def table_text(cells: list[Cell]) -> str:
    """Gives a line for each row, with tabs between the cells."""
    grid = cell_grid(cells)
    return "\n".join("\t".join(row).rstrip("\t") for row in grid)


def cell_grid(cells: list[Cell]) -> list[list[str]]:
    """Lays the cells' texts out in rows. A cell that spans stands in its first place only."""
    width = max((cell.column + cell.column_span for cell in cells), default=0)
    grid = [[""] * width for _ in range(max((cell.row + 1 for cell in cells), default=0))]
    for cell in cells:
        grid[cell.row][cell.column] = cell.text
    return grid
