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
_LIKE_AN_ESCAPE = r"(?:n(?:e|eq|u|abla|ot|otin)|t(?:imes|heta|au|anh?|o|op|ilde|frac|ag|ext[a-z]*))(?![A-Za-z]|\.\w)"
_ESCAPE = re.compile(rf'\\(?:["\\/]|u[0-9a-fA-F]{{4}}|(?!{_LIKE_AN_ESCAPE})[nt]|[bfr](?![a-z]))|(\\)(?=.)')
# A quotation mark ends a string only where JSON can go on after it.
_STRING = re.compile(
    r'"((?:[^\\]|\\.)*?)(?:(")(?=\s*(?::\s*["\[\dn]|,\s*"\w*(?:"\s*:|"?$)|[:,]?\s*$|\}\s*[,\]`]|\}\s*$))|\\?$)', re.S
)


def parse_boxed_json(parsing: Parsing) -> list[Placed]:
    text = parsing.reply.text
    starts = [region.start() for region in _REGION.finditer(text)]
    if not (starts or parsing.is_cut_off):
        return []
    placed = []
    for start, end in pairwise([0, *starts, len(text)]):
        region, rest = _region(text[start:end])
        box, kind, content = (_first(region, names) for names in (_BOXES, _KINDS, _TEXTS))
        others = (value for name, value in region.items() if isinstance(value, str) and name not in _BOXES + _KINDS)
        blocks = markdown_blocks(content or "\n\n".join(others), label_of(kind), parsing.wants_math)
        placed += parsing.placed(blocks, parsing.rect(box), start, end)
        if re.search(r"\w", stray := _SYNTAX.sub("", rest)):
            placed += parsing.placed(markdown_blocks(stray, "text", parsing.wants_math), None, start, end)
    return placed


def _region(text: str) -> tuple[dict[str, Any], str]:
    """Gives the object that the text starts with, and whatever is not part of it."""
    if _REGION.match(text):
        text = _ESCAPE.sub(lambda escape: "\\\\" if escape[1] else escape[0], text)  # Models leave LaTeX unescaped.
        for attempt in (text, mended := _STRING.sub(_with_quotes_escaped, text)):
            with suppress(ValueError):
                region, end = json.JSONDecoder(strict=False).raw_decode(attempt)
                return region, attempt[end:]
        if not re.search("[}A-Za-z]", _STRING.sub("", text).replace("null", "")):  # Only its end is missing.
            with suppress(ValueError):
                return from_json(mended.replace("\n", "\\n"), allow_partial="trailing-strings"), ""
    return {}, text


def _with_quotes_escaped(string: re.Match[str]) -> str:
    return '"' + re.sub(r'(\\.)|"', lambda found: found[1] or '\\"', string[1]) + (string[2] or "")


def _first(region: dict[str, Any], names: tuple[str, ...]) -> str:
    return next((str(region[name]) for name in names if region.get(name) is not None), "")
