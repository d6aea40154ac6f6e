"""Sets a page with Chromium, which draws each glyph of its PDF as an object of its own."""

import base64
import html
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from latex2mathml.converter import convert

from scripts.synthetic.content import Content, Region, Typeset, Word
from scripts.synthetic.fonts import FOLDER, MATH_FILE, Font
from tests.support.browser import chromium

_POINTS_PER_PIXEL = 0.75
_STYLE = """
body { margin: 0; font-family: Page }
#paper { box-sizing: border-box; position: relative; padding: 64pt 56pt }
header, footer { position: absolute; left: 56pt; right: 56pt } header { top: 28pt } footer { bottom: 20pt }
table { width: 100%; table-layout: fixed; border-collapse: collapse } td { padding: 0.25em 0.4em; vertical-align: top }
.region { margin-bottom: 0.8em } .heading { break-after: avoid } .table tr:first-child { font-weight: bold }
.list_item { padding-left: 0.7em; text-indent: -0.7em } .figures { text-align: right }
.rows td { border-bottom: 0.5pt solid } .grid td { border: 0.5pt solid }
span { white-space: nowrap } math { font-family: Math }
.covered { background: black; color: #222 } .struck { text-decoration: line-through }
.underlined { text-decoration: underline }
"""
_BOXES = """async () => {
  await document.fonts.ready;
  const boxes = [...document.querySelectorAll("span, math")].map((word) => word.getBoundingClientRect());
  return boxes.map((box) => [box.left, box.top, box.right, box.bottom]);
}"""


@contextmanager
def chromium_typesetter() -> Iterator[Callable[[Content, Font, float], Typeset]]:
    with chromium(env={**os.environ, "FONTCONFIG_FILE": str(Path(__file__).with_name("fonts.conf"))}) as browser:
        page = browser.new_page()
        page.emulate_media(media="print")

        def typeset(content: Content, font: Font, size: float) -> Typeset:
            page.set_content(_html(content, font, size))
            boxes = [tuple(edge * _POINTS_PER_PIXEL for edge in box) for box in page.evaluate(_BOXES)]
            pdf = page.pdf(prefer_css_page_size=True, print_background=True)
            return Typeset(pdf, dict(zip(content.words, boxes, strict=True)))

        yield typeset


def _html(content: Content, font: Font, size: float) -> str:
    has_math = any(region.label == "formula" for region in content.regions)
    style = font_faces("Page", font.files) + font_faces("Math", [MATH_FILE] * has_math)
    width, height = content.paper
    style += f"{_STYLE} @page {{ size: {width}pt {height}pt; margin: 0 }}"
    style += f"main {{ columns: {content.columns}; column-gap: {content.gutter}em }}"
    style += (
        f"#paper {{ width: {width}pt; height: {height - 1}pt; font-size: {size}pt; line-height: {content.leading} }}"
    )
    header, lead, body, footer = (
        "".join(map(_region, regions)) for regions in (content.header, content.lead, content.body, content.footer)
    )
    parts = f"<header>{header}</header>{lead}<main>{body}</main><footer>{footer}</footer>"
    return f"<!doctype html><style>{style}</style><div id=paper dir=auto>{parts}</div>"


def font_faces(family: str, files: Sequence[str]) -> str:
    """Gives the CSS for a regular face, and for a bold one if there is a second file."""
    return "".join(
        f"@font-face {{ font-family: '{family}'; font-weight: {weight}; src: url({_uri(file)}) }}"
        for weight, file in zip((400, 700), files, strict=False)
    )


@cache
def _uri(file: str) -> str:
    return f"data:font/ttf;base64,{base64.b64encode((FOLDER / file).read_bytes()).decode()}"


def _region(region: Region) -> str:
    if region.label == "formula":
        inner = convert(region.words[0].text).replace("<math ", '<math displaystyle="true" ')
    elif len(region.rows[0]) == 1:
        inner = " ".join(map(_word, region.words))
    else:
        rows = ("".join(_cell(region, *cell) for cell in enumerate(row)) for row in region.rows)
        inner = f"<table class={region.rules}>{''.join(f'<tr>{row}' for row in rows)}</table>"
    look = f"font-size: {region.size}em; font-weight: {700 if region.bold else 400}; text-align: {region.align}"
    return f'<div class="region {region.label}" style="{look}">{inner}</div>'


def _cell(region: Region, column: int, words: list[Word]) -> str:
    return f"<td{' class=figures' * region.is_numeric(column)}>{' '.join(map(_word, words))}"


def _word(word: Word) -> str:
    return f'<span class="{word.effect or ""}">{html.escape(word.text)}</span>'
