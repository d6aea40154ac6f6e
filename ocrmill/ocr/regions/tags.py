"""Mends a page's paragraphs by a tagged PDF's tags: their borders, their labels and their order.

Many files have bad tags, so each step believes them only as far as the page bears them out.
"""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

from ocrmill.ocr import LIST_MARKER, Label
from ocrmill.ocr.regions.region import Region
from ocrmill.ocr.text.lines import TextLine
from ocrmill.ocr.text.tags import HEADING_ROLES, Element

LABELS: dict[str, Label] = {
    **dict.fromkeys(HEADING_ROLES, "heading"),
    "Title": "title",
    "LI": "list_item",
    "Note": "footnote",
    "FENote": "footnote",
    "Caption": "caption",
    "Code": "code",
    "Formula": "formula",
    "TOCI": "text",
}
_AS_FOUND = ("table", "figure", "page_header", "page_footer")
_PROSE = ("text", "list_item")
_MAX_HEADING_LINES = 6
_MAX_PIECES = 3
_NEARLY_ALL = 0.8
_NEIGHBOURS = 50  # A region's place is compared with that of so many before it.


def mended_by_tags(regions: list[Region]) -> list[Region]:
    """Takes and gives a page's labelled paragraphs, in reading order."""
    if not any(word.tag for region in regions for line in region.lines for word in line.words):
        return regions
    pairs = [pair for region in regions if region.label in _PROSE for pair in pairwise(region.lines) if _runs_on(*pair)]
    is_by_line = sum(_element_of([above]) is not _element_of([below]) for above, below in pairs) > len(pairs) / 2
    parts = [part for region in regions for part in _split(region, is_by_line)]
    return _labelled(_joined(_ordered(parts)))


def _element_of(lines: list[TextLine]) -> Element | None:
    """Gives the element that most of the words are in."""
    counts = Counter(word.tag and word.tag.element for line in lines for word in line.words)
    return max(counts, key=counts.__getitem__, default=None)


def _runs_on(above: TextLine, below: TextLine) -> bool:
    """Tells whether a sentence plainly goes on from one line to the next."""
    is_open = above.text[-1] not in ".!?:。" and not LIST_MARKER.match(below.text)
    return is_open and above.is_long and (above.is_sentence or below.text[0].islower())


def _split(region: Region, is_by_line: bool) -> list[Region]:
    """Cuts a region between its elements. `is_by_line` says that the page's Ps are lines, and no paragraphs."""
    if region.label in _AS_FOUND:
        return [region]
    parts = [region.lines[:1]]
    for above, line in pairwise(region.lines):
        one, other = _element_of([above]), _element_of([line])
        if one and other and one is not other:
            is_doubtful = is_by_line or (_runs_on(above, line) and line.text[0].islower())
            is_one_thing = region.is_heading or (one.role == "P" and region.label not in _PROSE)
            if one.role != other.role or not (is_doubtful or is_one_thing):
                parts.append([])
        parts[-1].append(line)
    if len(parts) == 1:
        return [region]
    return [Region("list_item" if LIST_MARKER.match(part[0].text) else "text", part) for part in parts]


def _ordered(regions: list[Region]) -> list[Region]:
    """Sorts by the tags, if a person could read the page so and its numbers count up no worse.

    Notes and captions are tagged apart from where they stand. So they follow their neighbours, as the untagged do, and
    the rest of a sentence.
    """
    groups: list[tuple[int, int, list[Region]]] = [(-1, -1, [])]
    for before, region in zip([None, *regions], regions, strict=False):
        tags = [word.tag for line in region.lines for word in line.words if word.tag]
        orders = [tag.order for tag in tags if LABELS.get(tag.role) not in ("footnote", "caption")]
        is_sequel = before and before.label == region.label == "text" and region.lines[0].text[0].islower()
        if orders and not (before and is_sequel and _runs_on(before.lines[-1], region.lines[0])):
            groups.append((min(orders), max(orders), []))
        groups[-1][2].append(region)
    groups.sort(key=lambda group: group[0])
    ordered = [region for _, _, group in groups for region in group]
    is_mixed = any(one[1] > other[0] for one, other in pairwise(groups))
    if ordered == regions or is_mixed or _steps_back(ordered) > _steps_back(regions):
        return regions
    rects = [group[0].bounds for _, _, group in groups[1:]]
    for index, (left, top, right, bottom) in enumerate(rects):
        for earlier in rects[max(0, index - _NEIGHBOURS) : index]:
            is_above = (top + bottom) / 2 < earlier[1] and left < earlier[2]
            if is_above or (right <= earlier[0] and top < earlier[3]):
                return regions
    return ordered


def _steps_back(regions: list[Region]) -> int:
    """Counts the numbered headings and items that come after a higher number."""
    numbers = [int(match[1]) for region in regions if (match := re.match(r"(\d{1,3})[.)]?\s", region.text))]
    return sum(number < before for before, number in pairwise(numbers))


def _joined(regions: list[Region]) -> list[Region]:
    """Joins neighbours in one element. A P is joined only in mid-sentence, and not at all if it is in many pieces."""
    elements = [None if region.label in _AS_FOUND else _element_of(region.lines) for region in regions]
    counts, joined = Counter(elements), regions[:1]
    for (before, element), region in zip(pairwise(elements), regions[1:], strict=True):
        last = joined[-1]
        if element and element is before and _belong_together(last, region, element.role, counts[element]):
            joined[-1] = replace(last, lines=last.lines + region.lines, rect=None)
        else:
            joined.append(region)
    return joined


def _belong_together(one: Region, other: Region, role: str, count: int) -> bool:
    above, below = one.lines[-1], other.lines[0]
    is_close = above.top - above.size < below.top < above.bottom + 1.5 * above.size
    if role in ("Formula", "Code"):
        return is_close or (role == "Code" and below.top > above.top)
    if role in HEADING_ROLES or role == "TOCI":
        is_alike = above.face == below.face  # A subtitle may share its title's tag.
        return is_close and is_alike and len(one.lines + other.lines) <= _MAX_HEADING_LINES
    is_text = other.label == "text" and one.label != "formula" and not one.is_heading
    if role != "P":
        return is_close and other.label != "list_item"
    is_full = above.right > other.bounds[2] - 3 * above.size
    return is_close and is_text and is_full and _runs_on(above, below) and count <= _MAX_PIECES


def _labelled(regions: list[Region]) -> list[Region]:
    """Labels by the roles. A P says nothing, since authors make headings, lists and listings by hand."""
    elements = [None if region.label in _AS_FOUND else _element_of(region.lines) for region in regions]
    roles = ["", *(element.role if element else "" for element in elements), ""]
    seen, labelled = {None, *elements[:1]}, []
    for index, (region, element) in enumerate(zip(regions, elements, strict=True)):
        role = _inner_role(region) if roles[index + 1] == "P" else roles[index + 1]
        is_a_sequel = element in seen and not LIST_MARKER.match(region.text)  # It may have begun on the page before.
        is_alone = "LI" not in (roles[index], roles[index + 2])  # Word tags a heading that is numbered by hand so.
        if role == "LI" and (is_a_sequel or (region.is_heading and is_alone)):
            role = ""
        if role in LABELS and not (role in HEADING_ROLES and len(region.lines) > _MAX_HEADING_LINES):
            region = replace(region, label=LABELS[role], level=int(role[1]) if role[1:].isdecimal() else None)
        seen.add(element)
        labelled.append(region)
    return labelled


def _inner_role(region: Region) -> str:
    """Gives Formula or Code for a paragraph that holds little else."""
    roles = Counter(word.tag.role for line in region.lines for word in line.words if word.tag for _ in word.text)
    role, count = roles.most_common(1)[0]
    return role if count > _NEARLY_ALL * roles.total() else ""
