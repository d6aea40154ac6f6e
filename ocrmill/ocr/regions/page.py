"""Finds what is where on a page, and in what order it is read."""

import copy
from collections import defaultdict

from ocrmill.ocr import LIST_MARKER, Label
from ocrmill.ocr.image import Frame
from ocrmill.ocr.regions.bullets import with_drawn_bullets
from ocrmill.ocr.regions.drop_caps import with_drop_caps_joined
from ocrmill.ocr.regions.figures import find_figures, hand_to_figures
from ocrmill.ocr.regions.furigana import without_furigana
from ocrmill.ocr.regions.graphics import Graphics, Rules
from ocrmill.ocr.regions.grouped import regions_of
from ocrmill.ocr.regions.line_numbers import line_numbers
from ocrmill.ocr.regions.mirror import in_their_own_direction
from ocrmill.ocr.regions.model.graph import into_pieces
from ocrmill.ocr.regions.model.groups import find_groups
from ocrmill.ocr.regions.order import in_reading_order
from ocrmill.ocr.regions.region import BodyType, Layout, Region, Slot
from ocrmill.ocr.regions.scanned_type import measure_spaces, measure_type
from ocrmill.ocr.regions.stated import has_exact_tags, in_stated_order, stated_footer, stated_paragraphs, tag_tick_boxes
from ocrmill.ocr.regions.tables.dashes import with_dashes
from ocrmill.ocr.regions.tables.ruled import ruled_tables
from ocrmill.ocr.regions.tagged_tables import tagged_tables
from ocrmill.ocr.regions.tags import mended_by_tags
from ocrmill.ocr.regions.turned_parts import without_turned_parts
from ocrmill.ocr.text.lines import PageText, TextLine, joined_rows, usual_size, without
from ocrmill.timing.stages import stage

_ANNOTATED, _PROSE = ("table", "figure", "caption", "footnote"), ("text", "list_item")


@stage("layout")
def find_regions(text: PageText, is_one_region: bool = False) -> Layout:
    lines, readings = without_furigana(text.lines)
    lines, frame = in_their_own_direction(lines, text.frame)
    if is_one_region or not lines:
        whole = [Region("text", joined_rows(lines), rect=(0, 0, *frame.upright_size))] if lines else []
        return Layout([], whole, readings, BodyType.of(lines), frame)
    if text.pixels is not None:
        measure_type(lines, text.pixels, frame)
    graphics = Graphics.of(text.pixels, frame, lines, usual_size(lines))
    lines, turned = without_turned_parts(lines)
    lines, tables = _without_tagged_tables(lines, graphics)
    stated: list[Region] = []
    footer: list[Region] = []
    if has_exact_tags(text.lines):
        tag_tick_boxes(lines)
        stated, lines = stated_paragraphs(lines)
        stated, tables = stated + tables, []
        footer, lines = stated_footer(lines, stated, frame.upright_size[1])
    lines, floats = _without_floats(lines, graphics, tables, stated)
    lines = [measure_spaces(line, graphics) for line in with_drawn_bullets(lines, graphics)]
    layout = _laid_out(lines, floats, graphics.rules, frame)
    if stated:
        layout = layout._replace(body_type=BodyType.of([line for region in stated for line in region.lines]))
    for region in layout.body + stated:
        if region.table:
            region.table = with_dashes(region.table, graphics)
            region.lines = Region.of_table(region.table).lines
    body = in_stated_order(stated, layout.body) if stated else mended_by_tags(layout.body)
    return layout._replace(body=body, asides=readings + turned + footer + layout.asides)


def _without_tagged_tables(lines: list[TextLine], graphics: Graphics) -> tuple[list[TextLine], list[Region]]:
    tables = tagged_tables(with_drawn_bullets(lines, graphics)) if any(line.words[0].tag for line in lines) else []
    for table in tables:
        lines = table.others(lines)
    return lines, list(map(Region.of_table, tables))


def _without_floats(
    lines: list[TextLine], graphics: Graphics, tables: list[Region], stated: list[Region]
) -> tuple[list[TextLine], list[Region]]:
    """Takes out the tables that rules draw, and the figures. Those show whatever stands around them."""
    floats = list(tables)
    for table in ruled_tables(lines, graphics, usual_size(lines)):
        lines = table.others(lines)
        floats.append(Region.of_table(table))
    taken = [region.bounds for region in floats + stated if region.table]
    tagged = [line for region in stated for line in region.lines]
    for rect, labels in find_figures(graphics, lines + tagged, taken):
        own = without(labels, tagged)
        lines = without(lines, own)
        floats.append(Region("figure", own, rect=rect))
    return lines, floats


def _laid_out(lines: list[TextLine], floats: list[Region], rules: Rules, frame: Frame) -> Layout:
    """Has the model group and label the lines. `floats` are the tables and figures that are known already."""
    sideways, size = [line for line in lines if line.sideways], usual_size(lines)
    level = with_drop_caps_joined(without(lines, sideways))
    numbers = line_numbers(level, size)
    origins = into_pieces(without(level, numbers) + _laid_flat(sideways, size))
    nodes = [*origins, *(Slot(region, size) for region in floats)]
    columns: dict[int | Label, list[Region]] = defaultdict(list)
    for group in find_groups(nodes, rules, frame.upright_size) if nodes else ():
        for region in regions_of(group, origins, rules):
            region.is_guess = group.is_guess
            columns[region.label if region.label.startswith("page_") else group.column].append(region)
    header, footer = (in_reading_order([columns.pop(label, [])], size) for label in ("page_header", "page_footer"))
    body = in_reading_order(list(columns.values()), size)
    _keep_notes_at_the_foot(body)
    placed = {word for region in body for line in region.lines for word in line.words}
    loose = [line for line in sideways if line.words[0] not in placed]
    asides = [Region("text", [line]) for line in hand_to_figures(loose, body, size)]
    asides += [Region("page_footer", numbers)] if numbers else []
    return Layout(header, body, asides + footer, BodyType.of(level), frame)


def _keep_notes_at_the_foot(body: list[Region]) -> None:
    """A note follows a table or a figure, or has no prose below it. Others are small print, and stay in their place."""
    for index, region in enumerate(body):
        if region.label == "footnote" and not (index and body[index - 1].label in _ANNOTATED):
            left, _, right, bottom = region.bounds
            prose = (each.bounds for each in body[index:] if each.label in _PROSE and len(each.lines) > 1)
            if any(top > bottom and start < right and left < end for start, top, end, _ in prose):
                region.label = "list_item" if LIST_MARKER.match(region.text) else "text"


def _laid_flat(sideways: list[TextLine], size: float) -> list[TextLine]:
    """Gives turned lines that stand side by side the height of one row, for they may be a table's header."""
    flat = []
    for line in sideways:
        if line.width < 2 * size and sum(abs(line.bottom - other.bottom) < size for other in sideways) > 1:
            flat.append(level := copy.copy(line))
            level.size, level.top, level.middle = size, line.bottom - size, line.bottom - size / 2
    return flat
