"""Takes the tables that a tagged PDF states, where they agree with the page."""

from collections import Counter, defaultdict
from itertools import groupby, pairwise

from ocrmill.ocr import PAGE_NUMBER, holds
from ocrmill.ocr.image import Rect, enclosing
from ocrmill.ocr.regions.tables.table import Extents, Table, TableCell, extents_of, is_value
from ocrmill.ocr.text.lines import TextLine, into_rows, usual_size
from ocrmill.ocr.text.tags import TaggedCell

# These are in line heights.
_MAX_CELL_HEIGHT = 20  # A taller cell holds a column of the page.
_REACH = 2.5  # What belongs to a table but has no tag stands this near it.


def tagged_tables(lines: list[TextLine]) -> list[Table]:
    """Gives a table for each column of the page that a tagged table runs through."""
    pieces: dict[TaggedCell | None, list[TextLine]] = defaultdict(list)
    for line in lines:
        for cell, words in groupby(line.words, lambda word: word.tag and word.tag.cell):
            pieces[cell].append(TextLine(list(words), line.sideways))
    tables = []
    for stated in dict.fromkeys(cell.table for cell in pieces if cell and not cell.table.is_for_layout):
        for cells in _parts([_counted(cell, pieces[cell]) for cell in stated.cells if cell in pieces]):
            others = [piece for piece in pieces[None] if not piece.sideways]
            tables.append((_exact_table if stated.is_exact else _table)(cells, others))
    return [table for table in tables if table]


def _counted(cell: TaggedCell, pieces: list[TextLine]) -> TableCell:
    bottom, last = cell.row + cell.row_span - 1, cell.column + cell.column_span - 1
    return TableCell(pieces, cell.row, bottom, cell.column, last, cell.is_header)


def _parts(cells: list[TableCell]) -> list[list[TableCell]]:
    """Cuts a table where it goes on at the top of the next column."""
    parts: list[list[TableCell]] = []
    above = None
    for row in (list(row) for _, row in groupby(cells, lambda cell: cell.top)):
        rect = enclosing([cell.rect for cell in row])
        if not above or (rect[3] < above[1] and rect[0] > above[2]):
            parts.append([])
        parts[-1] += row
        above = rect
    return parts


def _table(cells: list[TableCell], others: list[TextLine]) -> Table | None:
    """`others` are the page's words that are in no cell."""
    size, is_continued = usual_size(cells[0].pieces), cells[0].top > 1 and not cells[0].header
    if any(cell.rect[3] - cell.rect[1] > _MAX_CELL_HEIGHT * size for cell in cells):
        return None
    _place_in_columns(cells)
    untagged = [piece for piece in others if not piece.words[0].tag]
    table = Table(cells + (_repeated_header(cells, untagged, size) if is_continued else []))
    if table.column_count < 2 or (table.row_count < 2 and not is_continued) or not _agrees(table, size):
        return None
    rect, taken = table.rect, table.words
    near = [piece for piece in others if piece.words[0] not in taken and _lies_near(piece, rect, size)]
    if any(tag.element and holds(rect, piece.rect) for piece in near if (tag := piece.words[0].tag)):
        return None
    whole = _with_strays(table, [piece for piece in near if not piece.words[0].tag])
    return whole and _with_header(whole)


def _exact_table(cells: list[TableCell], others: list[TextLine]) -> Table | None:
    """Believes the tags. One column is only a frame around paragraphs."""
    size, is_continued = usual_size(cells[0].pieces), cells[0].top > 0 and not cells[0].header
    _place_in_columns(cells)
    untagged = [piece for piece in others if not piece.words[0].tag]
    table = Table(cells + (_repeated_header(cells, untagged, size, 2 * _REACH) if is_continued else []))
    if table.column_count < 2 or _has_two_cells_in_one_place(table):
        return None
    taken = table.words
    strays = [piece for piece in untagged if piece.words[0] not in taken and _is_a_stray(piece, table.rect, size)]
    table = _with_header(_with_strays(table, strays) or table)
    table.continues = is_continued
    return table


def _has_two_cells_in_one_place(table: Table) -> bool:
    return max(Counter(place for cell in table.cells for place in cell.places).values()) > 1


def _lies_near(piece: TextLine, rect: Rect, size: float) -> bool:
    """A tick box may stand beside the tagged words, and a row of form fields under them."""
    beside, under = (0, _REACH * size / 2) if _is_typed(piece) else (_REACH * size, 0)
    return rect[0] - beside < piece.right and piece.left < rect[2] + beside and rect[1] < piece.middle < rect[3] + under


def _is_a_stray(piece: TextLine, rect: Rect, size: float) -> bool:
    """A drawn sign in an outer column may stand beyond all of the table's words."""
    return holds(rect, piece.rect) or (not _is_typed(piece) and _lies_near(piece, rect, size))


def _is_typed(piece: TextLine) -> bool:
    return bool(piece.face.size) and any(map(str.isalnum, piece.text))


def _place_in_columns(cells: list[TableCell]) -> None:
    """Believes the count in full rows, and sets the cells of the others under theirs."""
    width, covered = max(cell.last for cell in cells) + 1, Counter[int]()
    for cell in cells:
        covered.update(dict.fromkeys(range(cell.top, min(cell.bottom, cells[-1].top) + 1), cell.last - cell.first + 1))
    full = [cell for cell in cells if covered[cell.top] == width] or cells
    if min(full, key=lambda cell: cell.first).rect[0] > max(full, key=lambda cell: cell.first).rect[0]:
        for cell in cells:  # It is tagged against the page's direction.
            cell.first, cell.last = width - 1 - cell.last, width - 1 - cell.first
    columns = extents_of(full, axis=0)
    for cell in cells if full is not cells and columns else ():
        if covered[cell.top] < width:
            span, (first, last) = cell.last - cell.first, _spanned(cell.rect, columns, axis=0)
            cell.first = min(max(cell.first, last - span), first)
            cell.last = max(last, cell.first + span)


def _spanned(rect: Rect, extents: Extents, axis: int) -> tuple[int, int]:
    """Gives the first and the last of the columns or rows that a rectangle reaches into, or else the nearest."""
    gaps = {index: max(start - rect[axis + 2], rect[axis] - end) for index, (start, end) in extents.items()}
    reached = [index for index, gap in gaps.items() if gap < 0] or [min(gaps, key=gaps.__getitem__)]
    return reached[0], reached[-1]


def _repeated_header(
    cells: list[TableCell], untagged: list[TextLine], size: float, reach: float = _REACH
) -> list[TableCell]:
    """Finds the header over a table that began earlier, which is not tagged a second time."""
    (left, top, right, _), columns = enclosing([cell.rect for cell in cells]), extents_of(cells, axis=0)
    above = [piece for piece in untagged if piece.middle < top and left - size < piece.right and piece.left < right]
    header: dict[tuple[int, int], TableCell] = {}
    for number, row in enumerate(reversed(into_rows(above)) if columns else (), 1):
        places = [_spanned(piece.rect, columns, axis=0) for piece in row]
        is_a_margin = len(set(places)) < 2 or any(PAGE_NUMBER.fullmatch(piece.text) for piece in row[-1:])
        if top - row[0].middle > (_REACH if header else reach) * size or (is_a_margin and not header):
            break
        is_wrapped = all(place in header for place in places)
        index = min(cell.top for cell in header.values()) if is_wrapped else -number
        for piece, place in zip(row, places, strict=True):
            header.setdefault(place, TableCell([], index, index, *place, header=True)).pieces.append(piece)
        top = row[0].top
    return list(header.values())


def _agrees(table: Table, size: float) -> bool:
    """Tells whether the rows go down, the columns go across, and no two cells are in one place."""
    if _has_two_cells_in_one_place(table):
        return False
    extents = (extents_of(table.cells, axis).values() for axis in (0, 1))
    return all(end < start + size / 2 for each in extents for (_, end), (start, _) in pairwise(each))


def _with_header(table: Table) -> Table:
    """Keeps as the header only whole rows at the top. TH also heads a row, and Word sets it on any first row."""
    is_bold = not table.cells[-1].is_bold and all(cell.is_bold for cell in table.cells if not cell.top)
    body = (cell.top for cell in table.cells if not (cell.header or (is_bold and not cell.top)) or is_value(cell.text))
    rows = min(body, default=1)
    for cell in table.cells:
        cell.header = cell.bottom < rows
    return table


def _with_strays(table: Table, strays: list[TextLine]) -> Table | None:
    """Sets untagged words into the cells that they lie in. A typed line in no row shows that tags are missing."""
    rows, columns = extents_of(table.cells, axis=1), extents_of(table.cells, axis=0)
    cells = {place: cell for cell in table.cells for place in cell.places}
    for piece in strays if rows and columns else ():
        row, column = _spanned(piece.rect, rows, axis=1)[0], _spanned(piece.rect, columns, axis=0)[0]
        if _is_typed(piece) and not rows[row][0] < piece.middle < rows[row][1]:
            return None
        cells.setdefault((row, column), TableCell([], row, row, column, column)).pieces.append(piece)
    return Table(list(dict.fromkeys(cells.values())))
