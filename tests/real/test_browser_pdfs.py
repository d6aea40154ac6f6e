"""Chromium draws each glyph as an object of its own, and spells ligatures and clusters with ActualText."""

import pytest

import ocrmill
from tests.support.browser import chromium
from tests.support.documents import SENTENCE, flat

pytestmark = pytest.mark.real

WORDS = "office staff reflected on the fifty difficult fittings"
SECRET = "Peggy Quigley 4471"


def covered(text, style):
    cover = f'<span style="position:absolute;left:-2px;right:-2px;top:0;bottom:0;{style}"></span>'
    return f'<span style="position:relative">{text}{cover}</span>'


CASES = {
    "ligatures": (f"<span style=\"font-family:'Noto Serif'\">{WORDS}</span>", WORDS),
    "struck twice": ('<s style="text-decoration-style:double">paid -1,200.50 = 15%</s>', "paid -1,200.50 = 15%"),
    "a link": ('<a href="#" style="text-decoration-skip-ink:none">mill_race@example.org</a>', "mill_race@example.org"),
    "a gradient": (
        '<b style="font-size:32px;color:transparent;background:linear-gradient(90deg,red,blue) text">Harvest Home</b>',
        "Harvest Home",
    ),
    "95% black": (f"Dear {covered(SECRET, 'background:#000;opacity:.95')}", "Dear ███"),
    "descenders": (f"Dear {covered(SECRET, 'background:#000;bottom:4px')}", "Dear ███"),
    "highlighted": (f'Dear <span style="background:#000;color:#333">{SECRET}</span>', "Dear ███"),
    "Cyrillic": (f"Dear {covered('Иван Петров', 'background:#000')}", "Dear ███"),
    "patched": (
        '<span style="position:relative">14 May 2026'
        '<span style="position:absolute;left:0;white-space:pre;background:#fdf3d8">18 May 2026</span></span>',
        "18 May 2026",
    ),
}


def test_the_text_is_what_shows(needs):
    needs.package("playwright")
    with chromium() as browser, ocrmill.Mill(workers=1) as mill:
        page, read = browser.new_page(), {}
        for name, (html, _) in CASES.items():
            page.set_content(f'<body style="font:16px DejaVu Sans"><p>{SENTENCE}</p><p>{html}</p>')
            read[name] = flat(mill.ocr(page.pdf(print_background=True)).text).removeprefix(SENTENCE).strip()
    assert read == {name: text for name, (_, text) in CASES.items()}
