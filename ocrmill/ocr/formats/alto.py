"""ALTO 4.3, with all of a document's pages in one file."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import get_args

from ocrmill import __version__
from ocrmill.ocr import Label, Line, Page, Polygon, Word
from ocrmill.ocr.formats.placed_text import lines_with_baselines, spaced_words
from ocrmill.ocr.formats.xml_text import xml_text
from ocrmill.ocr.structure.document import Structure
from ocrmill.ocr.structure.hyphens import Spelling
from ocrmill.ocr.structure.languages import languages_of

_NAMESPACE = "http://www.loc.gov/standards/alto/ns-v4#"
_HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<alto xmlns="{namespace}" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" \
xsi:schemaLocation="{namespace} http://www.loc.gov/standards/alto/v4/alto-4-3.xsd" SCHEMAVERSION="4.3">
<Description>
<MeasurementUnit>pixel</MeasurementUnit>
<sourceImageInformation><fileName>{file}</fileName></sourceImageInformation>
<Processing ID="ocr"><processingCategory>contentGeneration</processingCategory><processingSoftware>\
<softwareName>ocrmill</softwareName><softwareVersion>{version}</softwareVersion></processingSoftware></Processing>
</Description>
<Tags>
{tags}</Tags>
<Layout>
"""
_PUNCTUATION = ".,;:!?()[]\"'“”‘’„«»"

_Attributes = dict[str, object]


def alto_parts(structures: Iterable[Structure], file: str) -> Iterator[str]:
    tags = "".join(_tag("LayoutTag", {"ID": label, "LABEL": label}, "/") + "\n" for label in get_args(Label))
    yield _HEAD.format(namespace=_NAMESPACE, file=xml_text(file), version=__version__, tags=tags)
    pages = ((page, structure.spelling) for structure in structures for page in structure)
    for index, (page, spelling) in enumerate(pages, 1):
        yield from _page(page, f"p{index}", spelling)
    yield "</Layout>\n</alto>\n"


def _page(page: Page, name: str, spelling: Spelling) -> Iterator[str]:
    size = {"WIDTH": page.width, "HEIGHT": page.height}
    status = page.status + (f": {page.error.cause}" if page.error else "")
    facts = {"PHYSICAL_IMG_NR": page.number, "PC": _confidence(page.confidence), "QUALITY_DETAIL": status}
    yield _tag("Page", {"ID": name, **size, **facts}) + _tag("PrintSpace", {"HPOS": 0, "VPOS": 0, **size}) + "\n"
    blocks = zip(page.blocks, lines_with_baselines(page), languages_of(page).of_blocks, strict=True)
    for index, (block, lines, language) in enumerate(blocks, 1):
        own: _Attributes = {"ID": f"{name}_b{index}", **_box(block), "TAGREFS": block.label}
        lines = [line for line in lines if line.text.strip()]
        if not lines:
            yield _tag("Illustration", own, "/") + "\n"
            continue
        is_composed = block.label in ("table", "figure")
        if is_composed:
            yield _tag("ComposedBlock", own | {"ID": f"{name}_c{index}", "TYPE": block.label}) + "\n"
        if block.label == "figure":
            yield _tag("Illustration", own | {"ID": f"{name}_i{index}"}, "/") + "\n"
        # In ALTO, angles count anticlockwise.
        own |= {"ROTATION": -page.rotation % 360 or None, "LANG": language, "BASEDIRECTION": block.direction}
        yield _tag("TextBlock", own) + "\n"
        broken = {} if is_composed or block.label == "code" else _broken_words(lines, spelling)
        for number, line in enumerate(lines, 1):
            yield _line(line, f"{name}_b{index}_l{number}", broken)
        yield "</TextBlock>\n" + "</ComposedBlock>\n" * is_composed
    yield "</PrintSpace></Page>\n"


def _line(line: Line, name: str, broken: dict[int, _Attributes]) -> str:
    own = {"BASELINE": _points(line.baseline), "CS": None if line.read_as is None else "true"}
    parts = [_tag("TextLine", {"ID": name, **_box(line), **own})]
    if line.polygon:
        parts.append(f"<Shape>{_tag('Polygon', {'POINTS': _points(line.polygon)}, '/')}</Shape>")
    for number, (word, is_spaced) in enumerate(spaced_words(line) or [(line, False)], 1):
        content = {"CONTENT": word.text, "WC": _confidence(word.confidence), **broken.get(id(word), {})}
        parts.append(_tag("String", {"ID": f"{name}_w{number}", **_box(word), **content}, "/") + "<SP/>" * is_spaced)
    return "\n".join([*parts, "</TextLine>\n"])


def _broken_words(lines: list[Line], spelling: Spelling) -> dict[int, _Attributes]:
    """Gives both halves of a hyphenated word, by their ids, the whole word that a search needs."""
    halves: dict[int, _Attributes] = {}
    for line, following in pairwise(lines):
        if line.words and following.words:
            first, second = line.words[-1], following.words[0]
            whole = spelling.unwrapped(f"{first.text}\n{second.text}")
            if whole == first.text[:-1] + second.text:
                for kind, half in (("HypPart1", first), ("HypPart2", second)):
                    halves[id(half)] = {"SUBS_TYPE": kind, "SUBS_CONTENT": whole.strip(_PUNCTUATION)}
    return halves


def _box(part: Word) -> _Attributes:
    if not part.bbox:
        return {}
    left, top, right, bottom = part.bbox
    return {"HPOS": left, "VPOS": top, "WIDTH": right - left, "HEIGHT": bottom - top}


def _points(points: Polygon | None) -> str | None:
    return " ".join(f"{x},{y}" for x, y in points) if points else None


def _confidence(confidence: float | None) -> str | None:
    return None if confidence is None else f"{min(1, max(0, confidence)):.4g}"


def _tag(name: str, attributes: Mapping[str, object], end: str = "") -> str:
    """Writes a start tag, without the attributes that are None."""
    written = (
        f' {key}="{xml_text(value) if isinstance(value, str) else value}"'
        for key, value in attributes.items()
        if value is not None
    )
    return f"<{name}{''.join(written)}{end}>"
