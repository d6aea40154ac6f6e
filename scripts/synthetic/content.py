"""What a page says, before a typesetter has set it."""

from dataclasses import dataclass, field
from typing import Literal

from ocrmill.ocr import Label

A4, SLIDE = (595, 842), (720, 405)  # In points.

Effect = Literal["covered", "blank", "picture", "struck", "underlined", "typed"]
UNSEEN = ("covered", "blank", "picture")  # A black box, a blank to fill in or a logo stands in place of such a word.
Box = tuple[float, float, float, float]


@dataclass(eq=False)
class Word:
    text: str
    effect: Effect | None = None
    marked: bool = False  # Its page is about it.


Words = list[Word]


def words(text: str) -> Words:
    return [Word(each) for each in text.split()]


@dataclass
class Region:
    """Holds rows of cells. A paragraph has one cell. Only a table's rows and cells count as such in the truth.

    A formula's one word is its LaTeX, and `typst_math` spells the same for Typst.
    """

    label: Label
    rows: list[list[Words]]
    size: float = 1  # Times the page's type size.
    bold: bool = False
    align: Literal["left", "center", "right", "justify"] = "left"
    rules: Literal["none", "rows", "grid"] = "none"
    typst_math: str = ""

    @property
    def words(self) -> Words:
        return [word for row in self.rows for cell in row for word in cell]

    def is_numeric(self, column: int) -> bool:
        """Tells whether a table's column holds figures, which are set to the right."""
        return self.label == "table" and any(map(str.isdigit, self.rows[-1][column][0].text)) and column > 0


@dataclass
class Content:
    """Holds one page. `lead` spans the columns in which `body` flows."""

    body: list[Region]
    lead: list[Region] = field(default_factory=list)
    header: list[Region] = field(default_factory=list)
    footer: list[Region] = field(default_factory=list)
    columns: int = 1
    gutter: float = 2  # In ems.
    leading: float = 1.3  # In ems. Only Chromium follows it.
    paper: tuple[int, int] = A4
    type_scale: float = 1

    @property
    def regions(self) -> list[Region]:
        """Lists the regions in reading order."""
        return [*self.header, *self.lead, *self.body, *self.footer]

    @property
    def words(self) -> Words:
        return [word for region in self.regions for word in region.words]


@dataclass(frozen=True)
class Typeset:
    """Holds a PDF, and the box of each word of its content, in points from the top left."""

    pdf: bytes
    boxes: dict[Word, Box]
