"""Cuts the lines that the detector ran across a narrow gutter. One such line would part both columns in two."""

from ocrmill.ocr.regions.graphics import Graphics
from ocrmill.ocr.regions.tables.pieces import cut
from ocrmill.ocr.text.lines import TextLine, TextWord

_REACH = 3  # In line heights.
_FULL_WIDTH = 0.6  # A heading or an inset may have a space there by chance, but a narrower one.


def cut_at_gutters(line: TextLine, graphics: Graphics) -> list[TextLine]:
    """Leaves a PDF's own lines alone, for their gaps are exact."""

    def is_gutter(before: TextWord, word: TextWord) -> bool:
        start, end = ((one.rect[0] + one.rect[2]) / 2 for one in (before, word))
        heights = (line.middle + side * _REACH * line.size for side in (-1, 0, 1))
        above, own, below = (graphics.share(graphics.gutters, (start, y, end, y + 1 / graphics.scale)) for y in heights)
        # A list has such a channel too, after its markers.
        is_a_marker = before is line.words[0] and not (len(before.text) > 1 and before.text.isalpha())
        return not is_a_marker and own > _FULL_WIDTH * max(above, below)

    is_suspect = line.face.size is None and graphics.share(graphics.gutters, line.rect)
    return cut(line, is_gutter) if is_suspect else [line]
