"""From loose lines to a page's blocks."""

from collections.abc import Iterator
from itertools import groupby

from ocrmill.ocr import Block, Cell, Label, Line, Word, mean_confidence, table_text
from ocrmill.ocr.image import Frame, Pixels, Points, corners, enclosing
from ocrmill.ocr.layout.columns import into_columns
from ocrmill.ocr.layout.drop_caps import with_drop_caps_joined
from ocrmill.ocr.layout.figures import find_figures
from ocrmill.ocr.layout.lines import Row, TextLine, TextWord, into_rows, joined, usual_size
from ocrmill.ocr.layout.margins import split_margins
from ocrmill.ocr.layout.paragraphs import into_paragraphs, label_of
from ocrmill.ocr.layout.ruled_tables import Rule, RuledTable, find_rules, ruled_tables
from ocrmill.ocr.layout.tables import split_at_tables

_Draft = tuple[Label, list[TextLine], list[Cell]]


def lay_out(lines: list[TextLine], frame: Frame, pixels: Pixels | None = None) -> list[Block]:
    """Groups lines into blocks, in reading order. With `pixels`, the page's figures and ruled tables are found too."""
    if not lines:
        return []
    drafts = list(_drafts(lines, frame, [] if pixels is None else find_rules(pixels, frame)))
    blocks = _placed(drafts, frame)
    rects = [enclosing([line.rect for line in block_lines]) for _, block_lines, _ in drafts]
    for figure in [] if pixels is None else find_figures(pixels, lines, frame):
        is_below = (rect[1] > figure[1] and rect[0] < figure[2] and rect[2] > figure[0] for rect in rects)
        index = next((index for index, below in enumerate(is_below) if below), len(rects))
        rects.insert(index, figure)
        blocks.insert(index, Block(label="figure", text=""))
        frame.place([(blocks[index], corners(figure))])
    return blocks


def one_block(lines: list[TextLine], frame: Frame) -> list[Block]:
    """Makes one block of an image that is already one region."""
    blocks = _placed([("text", [joined(row) for row in into_rows(lines)], [])] if lines else [], frame)
    frame.place([(block, corners((0, 0, *frame.upright_size))) for block in blocks])
    return blocks


def _drafts(lines: list[TextLine], frame: Frame, rules: list[Rule]) -> Iterator[_Draft]:
    level = with_drop_caps_joined([line for line in lines if not line.sideways])
    tables: dict[TextLine, RuledTable] = {}
    for table in ruled_tables(level, rules):
        level, tables[_stand_in(table)] = table.others(level), table
    header, body, footer = split_margins(level, frame.upright_size[1])
    body += tables
    body_size = usual_size(body)
    for row in into_rows(header):
        yield "page_header", [joined(row)], []
    for column in into_columns(body):
        for is_table, run in groupby(sorted(column, key=lambda line: line.middle), tables.__contains__):
            if is_table:
                yield from (("table", tables[line].lines, tables[line].cells) for line in run)
            else:
                for rows, cells in split_at_tables(into_rows(list(run))):
                    yield from _column_drafts(rows, cells, body_size)
    yield from (("text", [line], []) for line in lines if line.sideways)
    for row in into_rows(footer):
        yield "page_footer", [joined(row)], []


def _stand_in(table: RuledTable) -> TextLine:
    """Makes one line as wide as the table, to hold its place in the reading order."""
    left, top, right, _ = enclosing([line.rect for line in table.lines])
    return TextLine([TextWord("-", (left, top, right, top + table.lines[0].size))])


def _column_drafts(rows: list[Row], cells: list[Cell], body_size: float) -> Iterator[_Draft]:
    lines = [joined(row) for row in rows]
    if cells:
        yield "table", lines, cells
    else:
        yield from ((label_of(paragraph, body_size), paragraph, []) for paragraph in into_paragraphs(lines))


def _placed(drafts: list[_Draft], frame: Frame) -> list[Block]:
    outlines: list[tuple[Word, Points]] = []
    blocks = []
    for label, text_lines, cells in drafts:
        lines = [_line(text_line, outlines) for text_line in text_lines]
        text = table_text(cells) if cells else "\n".join(line.text for line in lines)
        blocks.append(Block(label=label, text=text, confidence=mean_confidence(lines), lines=lines, cells=cells))
        outlines.append((blocks[-1], corners(enclosing([line.rect for line in text_lines]))))
    frame.place(outlines)
    return blocks


def _line(source: TextLine, outlines: list[tuple[Word, Points]]) -> Line:
    words = [Word(text=word.text, confidence=round(word.confidence, 4)) for word in source.words]
    quads = [word.outline for word in source.words]
    line = Line(text=source.text, confidence=mean_confidence(words), words=words)
    outline = quads[0].copy()
    outline[1:3] = quads[-1][1:3]
    outlines += [*zip(words, quads, strict=True), (line, outline if source.sideways else corners(source.rect))]
    return line
