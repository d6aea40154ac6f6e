"""Makes a page's blocks of its regions."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ocrmill.ocr import Block, Cell, Font, Line, Word, mean_confidence, table_text, trace
from ocrmill.ocr.assemble.headings import with_headings
from ocrmill.ocr.assemble.listings import listing_text
from ocrmill.ocr.image import Frame, Points, corners
from ocrmill.ocr.regions.mirror import mirrored, runs_left
from ocrmill.ocr.regions.region import Layout, Region
from ocrmill.ocr.regions.tables.table import Table, TableCell
from ocrmill.ocr.text.baselines import place_baselines
from ocrmill.ocr.text.lines import Bookmark, TextLine, face_of, usual_type_size
from ocrmill.timing.stages import stage


@stage("assemble")
def assemble(layout: Layout, bookmarks: Sequence[Bookmark] = ()) -> list[Block]:
    regions = layout.header + with_headings(layout.body, layout.body_type, bookmarks) + layout.asides
    trace.use_frame(layout.frame, upright=True)
    trace.record("regions", (trace.Item(region.bounds, region.label, region.text) for region in regions))
    trace.record("words", (word.traced for region in regions for line in region.lines for word in line.words_as_typed))
    return _placed(regions, layout.frame)


def _placed(regions: list[Region], frame: Frame) -> list[Block]:
    """Makes blocks of the regions, with their places on the page as shown."""
    outlines: list[tuple[Word, Points]] = []
    places: list[tuple[Cell, Word]] = []
    sources: list[tuple[Line, TextLine]] = []
    blocks = []
    for region in regions:
        lines = [_line(text_line, outlines) for text_line in region.lines]
        sources += zip(lines, region.lines, strict=True)
        block = Block(label=region.label, text="\n".join(line.text for line in lines), lines=lines, level=region.level)
        block.confidence = mean_confidence(lines)
        if region.label == "code":
            block.text = listing_text([mirrored(line, frame) if line.runs_back else line for line in region.lines])
        elif region.is_heading:
            block.font = _font(region.lines, frame)
        elif region.table:
            block.direction = "rtl" if runs_left(region.table, frame) else None
            for cell in _cells_in_order(region.table, bool(block.direction) != frame.is_mirrored):
                block.cells.append(_cell(cell))
                place = Word(text="")  # A cell has no polygon, so a word finds its box for it.
                places.append((block.cells[-1], place))
                outlines.append((place, corners(cell.rect)))
            block.text, block.continues = table_text(block.cells), region.table.continues
            block.font = _font([line for cell in region.table.cells if not cell.top for line in cell.pieces], frame)
        block.struck = [run for line in region.lines for run in _struck_runs(line) if run in block.text]
        outlines.append((block, corners(region.bounds)))
        blocks.append(block)
    frame.place(outlines)
    place_baselines(sources, frame)
    for result, place in places:
        result.bbox = place.bbox
    return blocks


def _struck_runs(line: TextLine) -> list[str]:
    return re.findall("~~.+?~~", line.text) if any(word.is_struck for word in line.words) else []


def _cell(cell: TableCell) -> Cell:
    rows, columns = cell.bottom - cell.top + 1, cell.last - cell.first + 1
    return Cell(text=cell.text, row=cell.top, column=cell.first, row_span=rows, column_span=columns, header=cell.header)


def _cells_in_order(table: Table, runs_back: bool) -> list[TableCell]:
    if not runs_back:
        return table.cells
    end = table.column_count - 1
    return Table([replace(cell, first=end - cell.last, last=end - cell.first) for cell in table.cells]).cells


def _font(lines: list[TextLine], frame: Frame) -> Font:
    face = face_of([word for line in lines for word in line.words])
    scale = max(frame.shown) / max(frame.picture_size)
    return Font(size=round(usual_type_size(lines) * scale, 1), bold=face.bold, italic=face.italic)


def _line(source: TextLine, outlines: list[tuple[Word, Points]]) -> Line:
    typed, texts = source.words_as_typed, source.marked_texts
    words = [Word(text=texts[word], confidence=round(word.confidence, 4)) for word in typed]
    quads = [word.outline for word in typed]
    line = Line(text=source.text, confidence=mean_confidence(words), words=words)
    outline = source.words[0].outline.copy()
    outline[1:3] = source.words[-1].outline[1:3]
    outlines += [*zip(words, quads, strict=True), (line, outline if source.sideways else corners(source.rect))]
    return line
