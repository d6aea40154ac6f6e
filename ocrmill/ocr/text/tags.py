"""What a tagged PDF says of a word: its place in the reading order, its paragraph, and its cell."""

from dataclasses import dataclass, field
from typing import NamedTuple

HEADING_ROLES = frozenset({"Title", "H", "H1", "H2", "H3", "H4", "H5", "H6"})


@dataclass(eq=False)
class TaggedTable:
    """Holds the part of a table that is on one page."""

    cells: list["TaggedCell"] = field(default_factory=list)
    is_for_layout: bool = False  # Its cells hold headings, or other tables if its tags are not exact.
    is_exact: bool = False


@dataclass(eq=False)
class TaggedCell:
    """Stands in the `row` of the whole table. `column` is only counted, and a browser tags no empty cell."""

    table: TaggedTable
    row: int
    column: int
    row_span: int = 1
    column_span: int = 1
    is_header: bool = False


@dataclass(eq=False)
class Element:
    """Stands for one paragraph, heading, list item or the like. `role` is its standard type, such as P or LI."""

    role: str


@dataclass(eq=False)
class TypedFormula:
    text: str


class Tag(NamedTuple):
    """`role` is that of the word's element, or Code or Formula for such a part of a paragraph."""

    order: int
    role: str
    element: Element | None = None
    cell: TaggedCell | None = None
    formula: TypedFormula | None = None
    is_exact: bool = False  # LibreOffice wrote it, straight from the document's paragraphs and cells.
    is_on_a_slide: bool = False  # Then `order` tells only which shape was drawn first.
