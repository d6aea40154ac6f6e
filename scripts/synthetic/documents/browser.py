"""Sets documents in Chromium, and measures them."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from scripts.synthetic.chromium import font_faces
from scripts.synthetic.documents import business, publications
from scripts.synthetic.documents.publications import Sheet
from scripts.synthetic.documents.theme import Theme
from scripts.synthetic.documents.words import Author
from scripts.synthetic.fonts import MATH_FILE, Font
from tests.support.browser import chromium

DOCUMENT_KINDS: dict[str, Callable[[Theme], Sheet]] = {
    "article": publications.article,
    "cover": publications.cover,
    "paper": publications.paper,
    "manual": publications.manual,
    "notebook": publications.notebook,
    "spread": publications.spread,
    "tables": publications.tables,
    "side_headings": publications.side_headings,
    "contents": publications.contents,
    "news": publications.news,
    "cards": publications.cards,
    "bill": business.invoice,
    "receipts": business.receipts,
    "questionnaire": business.form,
    "letter": business.letter,
}
PIXELS_PER_POINT = 4 / 3

_MEASURE = Path(__file__).with_name("measure.js").read_text("utf-8")
_STYLE = """
* { box-sizing: border-box } body { margin: 0 } .clip { overflow: hidden } table { border-collapse: collapse }
math { font-family: Math } sup { line-height: 0; font-size: 0.7em } svg { display: block }
"""


class Measured(NamedTuple):
    """Holds what measure.js found, in pixels. `pdf` prints the page, until the next one is set."""

    size: tuple[float, float]
    words: list[dict[str, Any]]
    level: list[list[float]]
    upright: list[list[float]]
    pictures: list[dict[str, Any]]
    pdf: Callable[[], bytes] | None = None


@contextmanager
def measuring(fonts: Sequence[Font]) -> Iterator[Callable[[str, int], Measured]]:
    """Yields a function that sets the page of a kind and a seed."""
    faces = "".join(font_faces(font.family, font.files) for font in fonts) + font_faces("Math", [MATH_FILE])
    with chromium() as browser:
        page = browser.new_page()
        page.emulate_media(media="print")
        page.set_content(f"<!doctype html><style>{faces}{_STYLE}</style><body>")
        page.evaluate("Promise.all([...document.fonts].map((face) => face.load())).then(() => {})")

        def measure(kind: str, seed: int) -> Measured:
            html, (width, height) = DOCUMENT_KINDS[kind](Theme(Author(f"{kind} {seed}"), [f.family for f in fonts]))
            found = json.loads(
                page.evaluate(_MEASURE, f"<style>@page {{ size: {width}pt {height}pt; margin: 0 }}</style>{html}")
            )
            size = width * PIXELS_PER_POINT, height * PIXELS_PER_POINT
            return Measured(
                size, **found, pdf=lambda: page.pdf(prefer_css_page_size=True, print_background=True, page_ranges="1")
            )

        yield measure
