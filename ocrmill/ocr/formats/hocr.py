"""hOCR 1.2, as XHTML."""

import html
import re
from collections.abc import Iterable, Iterator

from ocrmill import __version__
from ocrmill.ocr import Block, Page, Word
from ocrmill.ocr.formats.placed_text import placed_lines, spaced_words

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

_HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE html>
<html xmlns="http://www.w3.org/1999/xhtml">
<head>
<title>{title}</title>
<meta http-equiv="Content-Type" content="text/html; charset=utf-8"/>
<meta name="ocr-system" content="ocrmill {version}"/>
<meta name="ocr-capabilities" content="ocr_page ocr_carea ocr_par ocr_line ocrx_word ocr_photo ocrp_wconf ocrp_dir"/>
</head>
<body>
"""


def hocr_parts(pages: Iterable[Page], file: str) -> Iterator[str]:
    yield _HEAD.format(title=_text(file), version=__version__)
    for page in pages:
        title = f"bbox 0 0 {page.width} {page.height}; ppageno {page.number - 1}"
        if page.dpi:
            title += f"; scan_res {page.dpi:.0f} {page.dpi:.0f}"
        yield f'<div class="ocr_page" id="page_{page.number}" title="{title}" data-status="{page.status}">\n'
        for block in page.blocks:
            yield from _block(block, page.rotation)
        yield "</div>\n"
    yield "</body>\n</html>\n"


def _block(block: Block, rotation: int) -> Iterator[str]:
    if not block.text:
        yield f'<div class="ocr_photo" title="{_bbox(block)}"></div>\n'
        return
    angle = f"; textangle {360 - rotation}" if rotation else ""  # In hOCR, angles count anticlockwise.
    direction = f' dir="{block.direction}"' if block.direction else ""
    yield f'<div class="ocr_carea" title="{_bbox(block)}" data-label="{block.label}">'
    yield f'<p class="ocr_par"{direction} title="{_bbox(block)}">\n'
    for line in placed_lines(block):
        words = "".join(_word(word) + " " * spaced for word, spaced in spaced_words(line))
        yield f'<span class="ocr_line" title="{_bbox(line)}{angle}">{words}</span>\n'
    yield "</p></div>\n"


def _word(word: Word) -> str:
    # It is rounded down, so that a doubted word stays under the limit.
    confidence = "" if word.confidence is None else f"; x_wconf {round(word.confidence * 10_000) // 100}"
    return f'<span class="ocrx_word" title="{_bbox(word)}{confidence}">{_text(word.text)}</span>'


def _bbox(part: Word) -> str:
    return "bbox " + " ".join(map(str, part.bbox or (0, 0, 0, 0)))


def _text(text: str) -> str:
    return html.escape(_NOT_XML.sub("\ufffd", text))
