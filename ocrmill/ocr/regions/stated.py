"""Takes a page's paragraphs straight from its tags, where those are the author's own paragraphs."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import groupby, pairwise

from ocrmill.ocr import CAPTION, LIST_MARKER, TICKED, UNTICKED, Label
from ocrmill.ocr.image import enclosing
from ocrmill.ocr.regions.order import in_reading_order
from ocrmill.ocr.regions.region import BodyType, Region
from ocrmill.ocr.regions.tags import LABELS
from ocrmill.ocr.text.lines import TextLine, TextWord, into_rows, joined, joined_rows, usual_size, without
from ocrmill.ocr.text.tags import HEADING_ROLES, Element, TypedFormula

_LARGER = 1.14  # Times the body's size.
_MAX_HEADING_LINES = 2
_FOOT = 0.2  # Of the page's height.
_MARKER = re.compile(rf"{LIST_MARKER.pattern}|(\W|o|\(?\w{{1,5}}[.)]|\d[\d.]*)(\s|$)")


def has_exact_tags(lines: list[TextLine]) -> bool:
    return any(word.tag and word.tag.is_exact for line in lines for word in line.words)


def _is_a_slide(lines: list[TextLine]) -> bool:
    return any(word.tag and word.tag.is_on_a_slide for line in lines for word in line.words)


def tag_tick_boxes(lines: list[TextLine]) -> None:
    """A form's tick box has no tag, and joins the paragraph of the nearest word on its row."""
    words = [word for line in lines for word in line.words]
    for box in (word for word in words if word.text in (TICKED, UNTICKED) and not (word.tag and word.tag.element)):
        left, top, right, bottom = box.rect
        gaps = {
            word: max(word.rect[0] - right, left - word.rect[2])
            for word in words
            if word.tag and word.tag.element and word.rect[1] < (top + bottom) / 2 < word.rect[3]
        }
        if gaps:
            box.tag = min(gaps, key=gaps.__getitem__).tag


def stated_footer(lines: list[TextLine], stated: list[Region], height: float) -> tuple[list[Region], list[TextLine]]:
    """Gives the footer, which is the typed text without tags under all the rest, and the other lines."""
    if not stated or _is_a_slide(stated[0].lines):
        return [], lines
    top = max((1 - _FOOT) * height, *(region.bounds[3] for region in stated))
    footer = [line for line in lines if line.middle > top and line.face.size and not any(w.tag for w in line.words)]
    return [Region("page_footer", [row]) for row in joined_rows(footer)], without(lines, footer)


def stated_paragraphs(lines: list[TextLine]) -> tuple[list[Region], list[TextLine]]:
    """Gives a region for each tagged paragraph, and the lines that are in none: margins, and the text of pictures."""
    pieces: dict[Element | None, list[TextLine]] = defaultdict(list)
    for line in lines:
        for element, words in groupby(line.words, lambda word: word.tag.element if word.tag else None):
            pieces[element].append(TextLine(list(words), line.sideways))
    others = pieces.pop(None, [])
    body = BodyType.of([piece for own in pieces.values() for piece in own])
    has_headings = any(element and element.role in HEADING_ROLES for element in pieces) or _is_a_slide(lines)
    regions: list[Region] = []
    for element, own in sorted(pieces.items(), key=lambda item: min(map(_order, item[1]))):
        rows, role = _rows(own), element.role if element else ""
        label = _label(role, rows, body, has_headings)
        if label == "code" and regions and regions[-1].label == "code":
            regions[-1].lines += rows
        else:
            regions.append(Region(label, rows, level=int(role[1:] or 1) if re.fullmatch(r"H\d?", role) else None))
    return regions, others


def in_stated_order(stated: list[Region], others: list[Region]) -> list[Region]:
    """Sorts by the tags. Each of the others keeps its order among those, and follows what stands above it."""
    stated = sorted(stated, key=lambda region: min(map(_order, region.lines)))
    if _is_a_slide(stated[0].lines):
        stated = _as_placed(stated)
    after: dict[int, list[Region]] = defaultdict(list)
    place = -1
    for region in others:
        left, top, right, bottom = region.bounds
        above = [index for index, each in enumerate(stated) if each.bounds[1] < (top + bottom) / 2]
        in_column = [index for index in above if stated[index].bounds[0] < right and left < stated[index].bounds[2]]
        place = max(place, *(in_column or above or [-1]))
        after[place].append(region)
    return after[-1] + [each for index, region in enumerate(stated) for each in (region, *after[index])]


def _as_placed(regions: list[Region]) -> list[Region]:
    """Orders a slide: its title, and then its shapes by their places. Paragraphs under each other stay together."""
    shapes: list[list[Region]] = []
    for region in (region for region in regions if not region.is_heading):
        (left, top, right, _), size = region.bounds, region.lines[0].size
        above = shapes[-1][-1].bounds if shapes else None
        if not (above and above[0] < right and left < above[2] and above[1] < top < above[3] + 2 * size):
            shapes.append([])
        shapes[-1].append(region)
    size = usual_size([line for region in regions for line in region.lines])
    return [region for region in regions if region.is_heading] + in_reading_order(shapes, size)


def _order(line: TextLine) -> float:
    return min((word.tag.order for word in line.words if word.tag), default=float("inf"))


def _rows(pieces: list[TextLine]) -> list[TextLine]:
    """Joins the pieces that follow each other on one row, as on the two sides of a picture."""
    rows: list[list[TextLine]] = []
    for piece in _with_formulas_spelt(sorted(pieces, key=_order)):
        if rows and not piece.sideways and len(into_rows([rows[-1][-1], piece])) == 1:
            rows[-1].append(piece)
        else:
            rows.append([piece])
    return [joined(sorted(row, key=lambda piece: piece.left)) if len(row) > 1 else row[0] for row in rows]


def _with_formulas_spelt(pieces: list[TextLine]) -> list[TextLine]:
    """Puts a formula as it was typed in the place of its glyphs, which have lost its fractions and roots."""
    glyphs: dict[TypedFormula, list[TextWord]] = defaultdict(list)
    for word in (word for piece in pieces for word in piece.words):
        if word.tag and word.tag.formula:
            glyphs[word.tag.formula].append(word)
    if not glyphs:
        return pieces
    spelt: dict[TextWord, TextWord | None] = {word: None for own in glyphs.values() for word in own}
    for formula, own in glyphs.items():
        rect = enclosing([word.rect for word in own])
        spelt[own[0]] = replace(own[0], text=formula.text, rect=rect, confidence=1.0, descent=None)
    kept = ([new for word in piece.words if (new := spelt.get(word, word))] for piece in pieces)
    lines = [TextLine(words) for words in kept if words]
    for before, word in pairwise(word for line in lines for word in line.words):
        if before.tag and before.tag.formula and word.text[0] in ".,;:)":
            word.space_before = False
    return lines


def _label(role: str, rows: list[TextLine], body: BodyType, has_headings: bool) -> Label:
    """A plain paragraph is a heading only if it looks like one, on a page that has no real ones."""
    first, text = rows[0], " ".join(row.text for row in rows)
    # An item without a marker began on the page before, or is any paragraph of an old PowerPoint file.
    if role in LABELS and (role != "LI" or _MARKER.match(text)):
        return LABELS[role]
    if all(word.tag and word.tag.role == "Formula" for row in rows for word in row.words):
        return "formula"
    if all(row.face.monospaced for row in rows) and not body.face.monospaced:
        return "code"
    if CAPTION.match(text) and len(rows) <= _MAX_HEADING_LINES:
        return "caption"
    stands_out = all(row.type_size > _LARGER * body.size or (row.face.bold and not body.face.bold) for row in rows)
    if stands_out and not has_headings and len(rows) <= _MAX_HEADING_LINES and text[-1] not in ".,;":
        return "heading"
    return "list_item" if LIST_MARKER.match(first.text) else "text"
