"""What the regions stage gives: the parts of a page, in reading order and in upright coordinates."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from ocrmill.ocr import Label
from ocrmill.ocr.image import Frame, Rect, enclosing
from ocrmill.ocr.regions.tables.table import Table
from ocrmill.ocr.text.lines import Face, Placed, TextLine, face_of, usual_type_size

_MIN_BODY_LINES = 5


@dataclass(eq=False)
class Region:
    """Holds the lines of one part of a page, such as a paragraph."""

    label: Label
    lines: list[TextLine]
    level: int | None = None
    table: Table | None = None
    rect: Rect | None = None
    is_guess: bool = False  # Its place in the reading order is.

    @classmethod
    def of_table(cls, table: Table) -> Self:
        return cls("table", [line for cell in table.cells for line in cell.lines], table=table, rect=table.rect)

    @property
    def bounds(self) -> Rect:
        return self.rect or enclosing([line.rect for line in self.lines])

    @property
    def is_heading(self) -> bool:
        return self.label in ("title", "heading")

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)


class Slot(Placed):
    """Holds the place of a table or a figure among the lines."""

    def __init__(self, region: Region, size: float) -> None:
        super().__init__(region.bounds, size)
        self.region = region


class BodyType(NamedTuple):
    """Tells how most of a page's text is set."""

    size: float
    face: Face

    @classmethod
    def of(cls, lines: list[TextLine]) -> Self:
        prose = [line for line in lines if line.is_long]
        typed = [line for line in prose if line.face.size]  # A screenshot may have more text than its page.
        prose = prose if len(typed) < _MIN_BODY_LINES else typed
        if len(prose) < _MIN_BODY_LINES:  # A page of headings with a few words under each must not take them for it.
            prose = [line for line in lines if not line.face.bold] or lines
        face = face_of([word for line in prose for word in line.words]) if prose else Face()
        return cls(usual_type_size(prose), face)


class Layout(NamedTuple):
    """Holds a page's regions. `asides` follow the body: turned lines, line numbers and the footer."""

    header: list[Region]
    body: list[Region]
    asides: list[Region]
    body_type: BodyType
    frame: Frame
