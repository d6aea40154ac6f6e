"""Draws a typeset page, for a preview or a PDF, in whatever fonts the machine has."""

import math
import shutil
import subprocess
from functools import cache, lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ocrmill.ocr import Page
from ocrmill.ocr.decode.images import MAX_WORKING_PIXELS
from ocrmill.ocr.decode.typeset import ROW_HEIGHT, TYPE_SIZE
from ocrmill.ocr.image import PageImage

_BASELINE = 0.75  # As a share of a row's height.
_RULE_GREY = 170


def render_typeset_page(page: Page) -> PageImage:
    scale = min(1, math.sqrt(MAX_WORKING_PIXELS / (page.width * page.height)))
    picture = Image.new("L", (math.ceil(page.width * scale), math.ceil(page.height * scale)), 255)
    pen = ImageDraw.Draw(picture)
    for block in page.blocks:
        for box in filter(None, (cell.bbox for cell in block.cells)):
            pen.rectangle([edge * scale for edge in box], outline=_RULE_GREY)
        for word in block.words:
            left, top, right, bottom = (round(edge * scale) for edge in word.bbox or (0, 0, 0, 0))
            ink = _ink(word.text, block.font is not None, max(1, right - left), max(1, bottom - top))
            picture.paste(0, (left, top), ink)
    return PageImage(np.asarray(picture), page.width, page.height, page.dpi)


@lru_cache(maxsize=4096)
def _ink(text: str, is_bold: bool, width: int, height: int) -> Image.Image:
    """Draws a word, and fits it into its box."""
    font = _font(max(filter(str.isalpha, text), default=max(text)) if not text.isascii() else "a", is_bold)
    ink = Image.new("L", (max(1, math.ceil(font.getlength(text))), ROW_HEIGHT))
    ImageDraw.Draw(ink).text((0, round(_BASELINE * ROW_HEIGHT)), text, 255, font, anchor="ls")
    return ink.resize((width, height), Image.Resampling.BILINEAR)


_fonts_by_range: dict[tuple[int, bool], str] = {}


def _font(char: str, is_bold: bool) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Asks fontconfig for a font that has this character, once for each range of 128."""
    key = ord(char) >> 7, is_bold
    if key not in _fonts_by_range and shutil.which("fc-match"):
        pattern = f"monospace:scalable=true:color=false:charset={ord(char):x}" + ":bold" * is_bold
        found = subprocess.run(["fc-match", "--format=%{file}", pattern], capture_output=True, text=True, check=False)
        _fonts_by_range[key] = found.stdout
    return _loaded(_fonts_by_range.get(key))


@cache
def _loaded(file: str | None) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.truetype(file, TYPE_SIZE) if file else ImageFont.load_default(TYPE_SIZE)
