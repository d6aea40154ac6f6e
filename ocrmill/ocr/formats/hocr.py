"""hOCR 1.2, as XHTML."""

from collections.abc import Iterable, Iterator

from ocrmill import __version__
from ocrmill.ocr import Block, Line, Page, Word
from ocrmill.ocr.formats.placed_text import lines_with_baselines, runs_with_page, spaced_words, upright
from ocrmill.ocr.formats.xml_text import xml_text
from ocrmill.ocr.structure.languages import languages_of

_CAPABILITIES = "ocr_page ocr_carea ocr_par ocr_line ocrx_word ocr_photo ocrp_wconf ocrp_dir ocrp_lang"
_NOT_IN_A_PROPERTY = str.maketrans({'"': "%22", ";": "%3B", "\n": "%0A"})  # Parsers know no escape for these.

_HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE html>
<html xmlns="http://www.w3.org/1999/xhtml">
<head>
<title>{title}</title>
<meta http-equiv="Content-Type" content="text/html; charset=utf-8"/>
<meta name="ocr-system" content="ocrmill {version}"/>
<meta name="ocr-capabilities" content="{capabilities}"/>
</head>
<body>
"""


def hocr_parts(pages: Iterable[Page], file: str) -> Iterator[str]:
    yield _HEAD.format(title=xml_text(file), version=__version__, capabilities=_CAPABILITIES)
    image = xml_text(f'"{file.translate(_NOT_IN_A_PROPERTY)}"')
    for page in pages:
        title = f"image {image}; bbox 0 0 {page.width} {page.height}; ppageno {page.number - 1}"
        if page.dpi:
            title += f"; scan_res {page.dpi:.0f} {page.dpi:.0f}"
        language, of_blocks = languages_of(page)
        yield f'<div class="ocr_page" id="page_{page.number}"{_lang(language)} title="{title}"'
        yield f' data-part="{xml_text(page.part)}"' if page.part else ""
        yield f' data-status="{page.status}">\n'
        for block, lines, own in zip(page.blocks, lines_with_baselines(page), of_blocks, strict=True):
            # A block of unknown language must say so, or it would inherit the page's.
            yield from _block(block, lines, page.rotation, (own or "und") if language else own)
        yield "</div>\n"
    yield "</body>\n</html>\n"


def _block(block: Block, lines: list[Line], rotation: int, language: str | None) -> Iterator[str]:
    if not block.text:
        yield f'<div class="ocr_photo" title="{_bbox(block)}"></div>\n'
        return
    angle = f"; textangle {360 - rotation}" if rotation else ""  # In hOCR, angles count anticlockwise.
    direction = f' dir="{block.direction}"' if block.direction else ""
    yield f'<div class="ocr_carea" title="{_bbox(block)}" data-label="{block.label}">'
    yield f'<p class="ocr_par"{_lang(language)}{direction} title="{_bbox(block)}">\n'
    for line in lines:
        words = "".join(_word(word) + " " * spaced for word, spaced in spaced_words(line))
        yield f'<span class="ocr_line" title="{_bbox(line)}{angle}{_baseline(line, rotation)}">{words}</span>\n'
    yield "</p></div>\n"


def _word(word: Word) -> str:
    # It is rounded down, so that a doubted word stays under the limit.
    confidence = "" if word.confidence is None else f"; x_wconf {round(word.confidence * 10_000) // 100}"
    return f'<span class="ocrx_word" title="{_bbox(word)}{confidence}">{xml_text(word.text)}</span>'


def _bbox(part: Word) -> str:
    return "bbox " + " ".join(map(str, part.bbox or (0, 0, 0, 0)))


def _baseline(line: Line, rotation: int) -> str:
    """Gives the slope, and the offset from the bottom left of the line's box, with the page turned upright."""
    if not (line.baseline and line.bbox and runs_with_page(line.baseline, rotation)):
        return ""
    (x, y), (end_x, end_y) = upright(line.baseline[0], rotation), upright(line.baseline[-1], rotation)
    xs, ys = zip(upright(line.bbox[:2], rotation), upright(line.bbox[2:], rotation), strict=True)
    slope = (end_y - y) / (end_x - x)
    return f"; baseline {round(slope, 4) or 0} {round(y + slope * (min(xs) - x) - max(ys))}"


def _lang(language: str | None) -> str:
    return "" if language is None else f' lang="{language}"'
