"""Boxed JSON, as dots.ocr and its kin write it: an array of regions, each with a box, a category and Markdown."""

import json
import re
from contextlib import suppress
from itertools import pairwise
from typing import Any

from pydantic_core import from_json

from ocrmill.ocr.families.family import Placed
from ocrmill.ocr.families.grammars.markdown import markdown_blocks
from ocrmill.ocr.families.grammars.regions import Parsing, label_of

_BOXES, _KINDS, _TEXTS = ("bbox", "bbox_2d"), ("category", "label", "type"), ("text", "content")
# Each region is parsed apart, so that a fault in one, or a missing end, costs no other.
_REGION = re.compile(rf'\{{\s*"(?:{"|".join(_BOXES + _KINDS + _TEXTS)})"')
_SYNTAX = re.compile(r'```[a-z]*|\{\s*"\w*"?\s*:?|[\[\]{}]|^[\s,]+')
_ESCAPE = re.compile(r'\\(?:["\\/]|u[0-9a-fA-F]{4}|n(?!(?:e|eq|u|abla|ot)\b)|[bfrt](?![a-z]))|(\\)(?=.)')


def parse_boxed_json(parsing: Parsing) -> list[Placed]:
    text = parsing.reply.text
    starts = [region.start() for region in _REGION.finditer(text)]
    if not (starts or parsing.is_cut_off):
        return []
    placed = []
    for start, end in pairwise([0, *starts, len(text)]):
        region, rest = _region(text[start:end])
        box, kind, content = (_first(region, names) for names in (_BOXES, _KINDS, _TEXTS))
        blocks = markdown_blocks(content, label_of(kind), parsing.wants_math)
        placed += parsing.placed(blocks, parsing.rect(box), start, end)
        if re.search(r"\w", stray := _SYNTAX.sub("", rest)):
            placed += parsing.placed(markdown_blocks(stray, "text", parsing.wants_math), None, start, end)
    return placed


def _region(text: str) -> tuple[dict[str, Any], str]:
    """Gives the object that the text starts with, and whatever is not part of it."""
    if _REGION.match(text):
        text = _ESCAPE.sub(lambda escape: "\\\\" if escape[1] else escape[0], text)  # Models leave LaTeX unescaped.
        with suppress(ValueError):
            region, end = json.JSONDecoder(strict=False).raw_decode(text)
            return region, text[end:]
        with suppress(ValueError):
            if "}" not in text.rpartition('"')[2] or text.count('"') % 2:
                return from_json(text.replace("\n", "\\n"), allow_partial="trailing-strings"), ""
    return {}, text


def _first(region: dict[str, Any], names: tuple[str, ...]) -> str:
    return next((str(region[name]) for name in names if region.get(name) is not None), "")
