"""From loose lines to a page's blocks."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from ocrmill.ocr import Block, Cell, Font, Line, Word, mean_confidence, table_text
from ocrmill.ocr.image import Frame, Pixels, Points, Rect, corners
from ocrmill.ocr.layout.bullets import with_drawn_bullets
from ocrmill.ocr.layout.code import listing_text, split_at_code
from ocrmill.ocr.layout.columns import into_columns
from ocrmill.ocr.layout.drop_caps import with_drop_caps_joined
from ocrmill.ocr.layout.figures import Figure, find_figures, logos
from ocrmill.ocr.layout.headings import Body, Bookmark
from ocrmill.ocr.layout.labels import Draft, mark_footnotes, paragraph_drafts
from ocrmill.ocr.layout.line_numbers import line_numbers
from ocrmill.ocr.layout.lines import TextLine, TextWord, face_of, into_rows, joined, usual_size, usual_type_size
from ocrmill.ocr.layout.margins import slide_title, split_margins
from ocrmill.ocr.layout.marks import Marks, Rules
from ocrmill.ocr.layout.mirror import in_their_own_direction, mirrored, runs_left
from ocrmill.ocr.layout.scanned_type import measure_type
from ocrmill.ocr.layout.tables.dashes import with_dashes
from ocrmill.ocr.layout.tables.ruled import ruled_tables
from ocrmill.ocr.layout.tables.runs import across_the_page, between_rules, split_at_tables
from ocrmill.ocr.layout.tables.table import Table, TableCell


def lay_out(
    lines: list[TextLine], frame: Frame, pixels: Pixels | None = None, bookmarks: Sequence[Bookmark] = ()
) -> list[Block]:
    """Groups lines into blocks, in reading order. `pixels` shows the page's rules, figures and bold type."""
    if not lines:
        return []
    lines, frame = in_their_own_direction(lines, frame)
    if pixels is None:
        return _placed(list(_drafts(lines, [], Rules([], []), frame, bookmarks)), frame)
    measure_type(lines, pixels, frame)
    marks = Marks.of(pixels, frame, lines, usual_size(lines))
    lines, floats = _without_floats(lines, marks)
    drafts = _drafts(with_drawn_bullets(lines, marks), floats, marks.rules, frame, bookmarks)
    return _placed([_table_draft(with_dashes(draft.table, marks)) if draft.table else draft for draft in drafts], frame)


def one_block(lines: list[TextLine], frame: Frame) -> list[Block]:
    """Makes one block of an image that is already one region."""
    lines, frame = in_their_own_direction(lines, frame)
    whole = (0, 0, *frame.upright_size)
    return _placed([Draft("text", [joined(row) for row in into_rows(lines)], rect=whole)] if lines else [], frame)


def _without_floats(lines: list[TextLine], marks: Marks) -> tuple[list[TextLine], list[Draft]]:
    """Takes out the ruled tables and the figures, which the page's picture shows whatever stands around them."""
    size, line_count, tables = usual_size(lines), len(lines), []
    for table in ruled_tables(lines, marks, size):
        lines = table.others(lines)
        tables.append(table)
    figures = list(find_figures(marks, lines, [table.rect for table in tables]))
    figures += logos(_without(lines, [line for figure in figures for line in figure.lines]), line_count, size)
    lines = _without(lines, [line for figure in figures for line in figure.lines])
    return lines, [*map(_table_draft, tables), *map(_figure_draft, figures)]


def _drafts(
    lines: list[TextLine], floats: list[Draft], rules: Rules, frame: Frame, bookmarks: Sequence[Bookmark]
) -> Iterator[Draft]:
    """Yields the whole page in reading order. `floats` are the tables and figures that are known already."""
    sideways, size, height = [line for line in lines if line.sideways], usual_size(lines), frame.upright_size[1]
    level = with_drop_caps_joined([line for line in lines if not line.sideways])
    numbers = line_numbers(level, size)
    level = _without(level, numbers) + _laid_flat(sideways, size)
    for table in between_rules(level, rules, size):
        level, floats = table.others(level), [*floats, _table_draft(table)]
    for table in across_the_page(level, rules):
        level, floats = table.others(level), [*floats, _table_draft(table)]
    flat = [line for line in level if line.sideways]
    title = slide_title(_without(level, flat), frame.upright_size)
    header, body, footer = split_margins(_without(level, flat + title), height, [draft.bounds for draft in floats])
    usual, stand_ins = Body.of(body), {_stand_in(draft.bounds, size): draft for draft in floats}
    drafts = [Draft("heading", title)] if title else []
    for column in into_columns([*body, *flat, *stand_ins]):
        drafts += _column_drafts(column, stand_ins, rules, usual, bookmarks)
    mark_footnotes(drafts, usual, height)
    in_tables = {word for draft in drafts if draft.table for word in draft.table.words}
    yield from (Draft("page_header", [joined(row)]) for row in into_rows(header))
    yield from drafts
    yield from (Draft("text", [line]) for line in sideways if line.words[0] not in in_tables)
    if numbers:
        yield Draft("page_footer", numbers)
    yield from (Draft("page_footer", [joined(row)]) for row in into_rows(footer))


def _column_drafts(
    column: list[TextLine], stand_ins: dict[TextLine, Draft], rules: Rules, body: Body, bookmarks: Sequence[Bookmark]
) -> list[Draft]:
    """Gives the drafts of one column, in order.

    A table or a figure that the text flows around comes after the paragraph beside it.
    """
    text = [line for line in column if line not in stand_ins]
    insets = [
        line
        for line in column
        if line in stand_ins
        and any(other.is_long and line.top < other.middle < stand_ins[line].bounds[3] for other in text)
    ]
    drafts: list[Draft] = []
    for is_float, group in groupby(
        sorted(_without(column, insets), key=lambda line: line.middle), stand_ins.__contains__
    ):
        run = list(group)
        drafts += [stand_ins[line] for line in run] if is_float else _text_drafts(run, rules, body, bookmarks)
    for line in sorted(insets, key=lambda line: line.top):
        drafts.insert(sum(draft.bounds[1] <= line.bottom for draft in drafts), stand_ins[line])
    return drafts


def _text_drafts(lines: list[TextLine], rules: Rules, body: Body, bookmarks: Sequence[Bookmark]) -> Iterator[Draft]:
    for rows, is_code in split_at_code(into_rows(lines), body.face.monospaced):
        for table, run in [(None, rows)] if is_code else split_at_tables(rows, rules):
            level = [joined(row) for row in ([line for line in row if not line.sideways] for row in run) if row]
            if table:
                yield _table_draft(table)
            elif level:
                yield from [Draft("code", level)] if is_code else paragraph_drafts(level, body, bookmarks)


def _without(lines: list[TextLine], others: list[TextLine]) -> list[TextLine]:
    unwanted = set(others)
    return [line for line in lines if line not in unwanted]


def _figure_draft(figure: Figure) -> Draft:
    level = [joined(row) for row in into_rows([line for line in figure.lines if not line.sideways])]
    return Draft("figure", level + [line for line in figure.lines if line.sideways], rect=figure.rect)


def _laid_flat(sideways: list[TextLine], size: float) -> list[TextLine]:
    """Gives turned lines that stand side by side the height of one row, for they may be a table's header."""
    flat = []
    for line in sideways:
        if line.width < 2 * size and sum(abs(line.bottom - other.bottom) < size for other in sideways) > 1:
            flat.append(stand_in := copy.copy(line))
            stand_in.size, stand_in.top, stand_in.middle = size, line.bottom - size, line.bottom - size / 2
    return flat


def _table_draft(table: Table) -> Draft:
    return Draft("table", [line for cell in table.cells for line in cell.lines], table=table, rect=table.rect)


def _stand_in(rect: Rect, size: float) -> TextLine:
    """Makes one line as wide as a table or a figure, to hold its place in the reading order."""
    left, top, right, _ = rect
    return TextLine([TextWord("-", (left, top, right, top + size))])


def _placed(drafts: list[Draft], frame: Frame) -> list[Block]:
    """Makes blocks of the drafts, with their places on the page as shown."""
    outlines: list[tuple[Word, Points]] = []
    places: list[tuple[Cell, Word]] = []
    blocks = []
    for draft in drafts:
        lines = [_line(text_line, outlines) for text_line in draft.lines]
        block = Block(label=draft.label, text="\n".join(line.text for line in lines), lines=lines, level=draft.level)
        block.confidence = mean_confidence(lines)
        if draft.label == "code":
            block.text = listing_text([mirrored(line, frame) if line.runs_back else line for line in draft.lines])
        elif draft.is_heading:
            block.font = _font(draft.lines, frame)
        elif draft.table:
            block.direction = "rtl" if runs_left(draft.table, frame) else None
            for cell in _cells_in_order(draft.table, bool(block.direction) != frame.is_mirrored):
                block.cells.append(_cell(cell))
                place = Word(text="")  # A cell has no polygon, so a word finds its box for it.
                places.append((block.cells[-1], place))
                outlines.append((place, corners(cell.rect)))
            block.text = table_text(block.cells)
            block.font = _font([line for cell in draft.table.cells if not cell.top for line in cell.pieces], frame)
        outlines.append((block, corners(draft.bounds)))
        blocks.append(block)
    frame.place(outlines)
    for result, place in places:
        result.bbox = place.bbox
    return blocks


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
    scale = max(frame.shown) / max(frame.warp.picture_size if frame.warp else frame.size)
    return Font(size=round(usual_type_size(lines) * scale, 1), bold=face.bold, italic=face.italic)


def _line(source: TextLine, outlines: list[tuple[Word, Points]]) -> Line:
    typed = source.words_as_typed
    words = [Word(text=word.text, confidence=round(word.confidence, 4)) for word in typed]
    quads = [word.outline for word in typed]
    line = Line(text=source.text, confidence=mean_confidence(words), words=words)
    outline = source.words[0].outline.copy()
    outline[1:3] = source.words[-1].outline[1:3]
    outlines += [*zip(words, quads, strict=True), (line, outline if source.sideways else corners(source.rect))]
    return line
