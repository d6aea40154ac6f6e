"""What the grammars share: a labelled region of the page, its box, and the models' names for its kinds."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ocrmill.ocr import Block, Label
from ocrmill.ocr.families.family import Placed, Reply
from ocrmill.ocr.image import Rect

_NAMES: dict[Label, str] = {
    "title": "title doctitle",
    "heading": "section sectionheader subtitle paragraphtitle heading",
    "list_item": "list listgroup listitem",
    "caption": "caption imagecaption figurecaption tablecaption formulacaption figuretitle",
    "footnote": "footnote pagefootnote imagefootnote tablefootnote",
    "page_header": "header pageheader",
    "page_footer": "footer pagefooter pagenumber",
    "table": "table otsl documentindex",
    "formula": "formula equation equationblock",
    "code": "code codeblock",
    "figure": "figure image picture chart diagram headerimage footerimage",
}
_LABELS = {name: label for label, names in _NAMES.items() for name in names.split()}
_NUMBER = re.compile(r"-?[0-9]{1,6}(?:\.[0-9]+)?")


class Parsing(NamedTuple):
    """Holds a reply, and how to read it. `grid` is the page's width and height in the units of the model's boxes."""

    reply: Reply
    wants_math: bool = True
    grid: tuple[float, float] = (1000, 1000)

    @property
    def is_cut_off(self) -> bool:
        return self.reply.ending != "stop"

    def rect(self, numbers: str) -> Rect | None:
        """Gives the box around one or more boxes, in fractions of the page. One without an area says nothing."""
        values = [float(number) for number in _NUMBER.findall(numbers)]
        values = [min(max(value / self.grid[i % 2], 0), 1) for i, value in enumerate(values[: len(values) // 4 * 4])]
        xs, ys = values[::2], values[1::2]
        return (min(xs), min(ys), max(xs), max(ys)) if len(set(xs)) > 1 and len(set(ys)) > 1 else None

    def placed(self, blocks: Sequence[Block], rect: Rect | None, start: int, end: int) -> list[Placed]:
        """Gives the blocks their box, and the confidence of the tokens between these two places in the reply."""
        for block in blocks:
            block.confidence = self.reply.confidence_of(start, end)
        return [(block, rect) for block in blocks]


def label_of(name: str) -> Label:
    """Gives our label for a model's. One that is not known is text, so that its words are kept."""
    return _LABELS.get(re.sub("[^a-z]", "", name.lower()), "text")


def as_figure(blocks: Sequence[Block]) -> Block:
    """Makes one figure, with the text of these blocks as its description.

    What a model writes in a figure is its own account of it, or values that it guessed from a chart.
    """
    parts = (part for block in blocks for part in (block.description, block.text) if part.strip())
    return Block(label="figure", text="", description="\n".join(parts))
