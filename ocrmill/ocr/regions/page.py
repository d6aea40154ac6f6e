"""Finds what is where on a page, and in what order it is read."""

import copy
from collections.abc import Iterator
from itertools import groupby

from ocrmill.ocr.image import Frame
from ocrmill.ocr.regions.bullets import with_drawn_bullets
from ocrmill.ocr.regions.code import split_at_code
from ocrmill.ocr.regions.columns import into_columns
from ocrmill.ocr.regions.drop_caps import with_drop_caps_joined
from ocrmill.ocr.regions.figures import find_figures
from ocrmill.ocr.regions.furigana import without_furigana
from ocrmill.ocr.regions.graphics import Graphics, Rules
from ocrmill.ocr.regions.gutters import cut_at_gutters
from ocrmill.ocr.regions.line_numbers import line_numbers
from ocrmill.ocr.regions.margins import slide_title, split_margins
from ocrmill.ocr.regions.mirror import in_their_own_direction
from ocrmill.ocr.regions.region import BodyType, Layout, Region, Slot
from ocrmill.ocr.regions.scanned_type import measure_type
from ocrmill.ocr.regions.tables.dashes import with_dashes
from ocrmill.ocr.regions.tables.ruled import ruled_tables
from ocrmill.ocr.regions.tables.runs import between_rules, split_at_tables
from ocrmill.ocr.regions.tagged_tables import tagged_tables
from ocrmill.ocr.regions.turned_parts import without_turned_parts
from ocrmill.ocr.text.lines import (
    PageText,
    Placed,
    TextLine,
    into_rows,
    joined,
    joined_rows,
    only_text,
    usual_size,
    without,
)
from ocrmill.timing.stages import stage


@stage("layout")
def find_regions(text: PageText, is_one_region: bool = False) -> Layout:
    lines, readings = without_furigana(text.lines)
    layout = _layout_of(text._replace(lines=lines), is_one_region)
    return layout._replace(asides=readings + layout.asides)


def _layout_of(text: PageText, is_one_region: bool) -> Layout:
    lines, frame = in_their_own_direction(text.lines, text.frame)
    if is_one_region or not lines:
        whole = [Region("text", joined_rows(lines), rect=(0, 0, *frame.upright_size))] if lines else []
        return Layout([], whole, [], BodyType.of(lines), frame)
    if text.pixels is None:
        return _in_reading_order(*_without_tagged_tables(lines, lines), Rules([], []), frame)
    measure_type(lines, text.pixels, frame)
    graphics = Graphics.of(text.pixels, frame, lines, usual_size(lines))
    lines, turned = without_turned_parts(lines)
    lines, floats = _without_floats(lines, graphics)
    lines = [part for line in lines for part in cut_at_gutters(line, graphics)]
    layout = _in_reading_order(with_drawn_bullets(lines, graphics), floats, graphics.rules, frame)
    return layout._replace(
        body=[Region.of_table(with_dashes(r.table, graphics)) if r.table else r for r in layout.body],
        asides=turned + layout.asides,
    )


def _without_floats(lines: list[TextLine], graphics: Graphics) -> tuple[list[TextLine], list[Region]]:
    """Takes out the ruled tables and the figures, which the page's picture shows whatever stands around them."""
    is_tagged = any(line.words[0].tag for line in lines)
    lines, floats = _without_tagged_tables(lines, with_drawn_bullets(lines, graphics) if is_tagged else [])
    for table in ruled_tables(lines, graphics, usual_size(lines)):
        lines = table.others(lines)
        floats.append(Region.of_table(table))
    for rect, labels in find_figures(graphics, lines, [table.bounds for table in floats]):
        lines, sideways = without(lines, labels), [line for line in labels if line.sideways]
        floats.append(Region("figure", joined_rows(without(labels, sideways)) + sideways, rect=rect))
    return lines, floats


def _without_tagged_tables(lines: list[TextLine], with_bullets: list[TextLine]) -> tuple[list[TextLine], list[Region]]:
    tables = tagged_tables(with_bullets)
    for table in tables:
        lines = table.others(lines)
    return lines, [Region.of_table(table) for table in tables]


def _in_reading_order(lines: list[TextLine], floats: list[Region], rules: Rules, frame: Frame) -> Layout:
    """Sets the margins aside and orders the rest. `floats` are the tables and figures that are known already."""
    sideways, size = [line for line in lines if line.sideways], usual_size(lines)
    level = with_drop_caps_joined(without(lines, sideways))
    numbers = line_numbers(level, size)
    level = without(level, numbers) + _laid_flat(sideways, size)
    for table in between_rules(level, rules, size):
        level, floats = table.others(level), [*floats, Region.of_table(table)]
    flat = [line for line in level if line.sideways]
    title = slide_title(without(level, flat), frame.upright_size)
    header, text, footer = split_margins(without(level, flat + title), frame.upright_size[1], floats)
    body, body_type = [Region("heading", title)] if title else [], BodyType.of(text)
    for column in into_columns([*text, *flat, *(Slot(region, size) for region in floats)]):
        body += _column_regions(column, rules, body_type)
    in_tables = {word for region in body if region.table for word in region.table.words}
    asides = [Region("text", [line]) for line in sideways if line.words[0] not in in_tables]
    asides += [Region("page_footer", numbers)] if numbers else []
    asides += [Region("page_footer", [line]) for line in joined_rows(footer)]
    return Layout([Region("page_header", [line]) for line in joined_rows(header)], body, asides, body_type, frame)


def _column_regions(column: list[Placed], rules: Rules, body_type: BodyType) -> list[Region]:
    """Orders one column. A table or a figure that the text flows around becomes an inset of that text."""
    long_lines = [line for line in only_text(column) if line.is_long]
    slots = sorted((slot for slot in column if isinstance(slot, Slot)), key=lambda slot: slot.top)
    insets = [slot for slot in slots if any(slot.top < line.middle < slot.region.bounds[3] for line in long_lines)]
    rest = sorted((placed for placed in column if placed not in insets), key=lambda placed: placed.middle)
    regions: list[Region] = []
    for region, run in groupby(rest, lambda placed: placed.region if isinstance(placed, Slot) else None):
        regions += [region] if region else _text_regions(only_text(run), rules, body_type)
    for slot in insets:
        if (index := slot.index_among(regions)) and regions[index - 1].is_prose:
            regions[index - 1].insets.append(slot)
        else:
            regions.insert(index, slot.region)
    return regions


def _text_regions(lines: list[TextLine], rules: Rules, body_type: BodyType) -> Iterator[Region]:
    for rows, is_code in split_at_code(into_rows(lines), body_type.face.monospaced):
        for table, run in [(None, rows)] if is_code else split_at_tables(rows, rules):
            level = [joined(row) for row in ([line for line in row if not line.sideways] for row in run) if row]
            if table:
                yield Region.of_table(table)
            elif level:
                yield Region("code", level) if is_code else Region("text", level, is_prose=True)


def _laid_flat(sideways: list[TextLine], size: float) -> list[TextLine]:
    """Gives turned lines that stand side by side the height of one row, for they may be a table's header."""
    flat = []
    for line in sideways:
        if line.width < 2 * size and sum(abs(line.bottom - other.bottom) < size for other in sideways) > 1:
            flat.append(level := copy.copy(line))
            level.size, level.top, level.middle = size, line.bottom - size, line.bottom - size / 2
    return flat
