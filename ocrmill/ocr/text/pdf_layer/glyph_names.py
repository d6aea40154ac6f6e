"""Spells glyphs by their names. PDFium finds no Unicode for the likes of `f_l`, `seven.oldstyle` and `c.sc`."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import pikepdf
from fontTools import agl

from ocrmill.ocr import Source
from ocrmill.ocr.decode.pdf_damage import opened_with_pikepdf
from ocrmill.ocr.text.pdf_layer.glyphs import UNKNOWN, Glyph, base_font


def spell_by_names(glyphs: list[Glyph], source: Source, number: int) -> None:
    """Leaves a glyph unknown if two of the page's fonts have one name, and disagree on it."""
    texts: dict[tuple[str, int], set[str]] = defaultdict(set)
    with suppress(pikepdf.PdfError, IndexError), opened_with_pikepdf(source, inherit=True) as pdf:
        for font in _fonts_of(pdf.pages[number - 1].obj):
            for code, name in _differences(font):
                texts[base_font(str(font.get("/BaseFont", "/"))[1:]), code].add(agl.toUnicode(name))
    for glyph in glyphs:
        known = texts.get((base_font(glyph.style.font), glyph.code), set()) if glyph.char == UNKNOWN else set()
        if len(known) == 1 and (text := min(known)) and text.isprintable():
            glyph.char = text


def _fonts_of(page: pikepdf.Object) -> Iterator[pikepdf.Dictionary]:
    """Yields the fonts of a page, and of the forms in it."""
    owners, seen = [page], set()
    while owners:
        resources = _dictionary(owners.pop(), "/Resources")
        yield from (font for font in _dictionary(resources, "/Font").values() if isinstance(font, pikepdf.Dictionary))
        for form in _dictionary(resources, "/XObject").values():
            if isinstance(form, pikepdf.Stream) and form.objgen not in seen:
                seen.add(form.objgen)
                owners.append(form)


def _differences(font: pikepdf.Dictionary) -> Iterator[tuple[int, str]]:
    entries, code = _dictionary(font, "/Encoding").get("/Differences"), 0
    for entry in entries.as_list() if isinstance(entries, pikepdf.Array) else ():
        if isinstance(entry, int):
            code = entry
        elif isinstance(entry, pikepdf.Name):
            yield code, entry.unparse().decode("latin-1")[1:]
            code += 1


def _dictionary(owner: pikepdf.Object, key: str) -> pikepdf.Dictionary:
    value = owner.get(key)
    return value if isinstance(value, pikepdf.Dictionary) else pikepdf.Dictionary()
