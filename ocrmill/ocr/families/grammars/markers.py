"""Markdown with a marker before each region, as LightOnOCR 3 and DeepSeek-OCR write it."""

import re

from ocrmill.ocr.families.family import Placed
from ocrmill.ocr.families.grammars.html_blocks import without_half_a_tag
from ocrmill.ocr.families.grammars.markdown import markdown_blocks
from ocrmill.ocr.families.grammars.regions import Parsing, label_of

_MARKER = re.compile(
    r"!\[([\w -]{1,40}\+?)\]\((\s*-?[0-9.]+(?:\s*,\s*-?[0-9.]+){3}\s*)\)"
    r"|<\|ref\|>([^<\n]*)<\|/ref\|>\s*<\|det\|>([^<]*)<\|/det\|>"
)
_HALF_A_MARKER = re.compile(r"(?:!(?:\[[A-Za-z_+]*(?:\](?:\([0-9, ]*)?)?)?|<\|(?:r(?:e(?:f[^\n]*)?)?)?)$")


def parse_markers(parsing: Parsing) -> list[Placed]:
    text = parsing.reply.text
    markers = list(_MARKER.finditer(text))
    placed: list[Placed] = []
    waiting_table = None  # DeepSeek marks a table, then its caption, and only then writes both.
    for marker, end in zip([None, *markers], [*(marker.start() for marker in markers), len(text)], strict=True):
        name, numbers = (marker[1] or marker[3], marker[2] or marker[4]) if marker else ("", "")
        start, rect = marker.end() if marker else 0, parsing.rect(numbers)
        content = text[start:end]
        if parsing.is_cut_off and end == len(text):
            content = without_half_a_tag(_HALF_A_MARKER.sub("", content))
        blocks = markdown_blocks(content, label_of(name), parsing.wants_math, by_paragraph=not marker)
        if blocks and name.endswith("+"):
            blocks[0].continues = True
        for block, _ in parsing.placed(blocks, rect, start, end):
            placed.append((block, (waiting_table or rect) if block.cells else rect))
        waiting_table = rect if label_of(name) == "table" and not blocks else None
    return placed
