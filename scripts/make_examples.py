"""Draws the documents in examples/. They use Pillow's own font and a PDF's built-in one, so nothing is borrowed."""

import sys
import textwrap
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

sys.path.insert(0, str(Path(__file__).parent.parent))
from ocrmill.app.examples import CAPTION, EXAMPLES, LEFT_COLUMN, RIGHT_COLUMN, TABLE, TITLE
from tests.support.documents import line_image, text_pdf


def sheet(size: tuple[int, int], texts: list[tuple[int, int, int, str, str]]) -> Image.Image:
    image = Image.new("L", size, 255)
    for x, y, type_size, anchor, text in texts:
        ImageDraw.Draw(image).text((x, y), text, 0, ImageFont.load_default(type_size), anchor)
    return image


def report() -> Image.Image:
    texts = [(120, 110, 64, "la", TITLE), (120, 660, 28, "la", CAPTION)]
    for x, column in ((120, LEFT_COLUMN), (800, RIGHT_COLUMN)):
        texts += [(x, 250 + 42 * row, 29, "la", line) for row, line in enumerate(textwrap.wrap(column, 42))]
    for row, cells in enumerate(TABLE):
        texts += [(120 + 300 * index, 730 + 52 * row, 29, "la", cell) for index, cell in enumerate(cells.split())]
    return sheet((1500, 1060), texts)


def receipt() -> Image.Image:
    texts = [(300, 40, 40, "ma", "River Mill Shop")]
    for row, (label, value) in enumerate(
        [("Rye flour", "4.20"), ("Oat bran", "2.75"), ("Yeast", "0.90"), ("Total", "7.85")]
    ):
        texts += [(50, 150 + 50 * row, 28, "la", label), (550, 150 + 50 * row, 28, "ra", value)]
    return sheet((600, 480), [*texts, (300, 390, 24, "ma", "Thank you for your visit")])


report().save(EXAMPLES / "report.png", dpi=(200, 200), optimize=True)
report().reduce(2).save(EXAMPLES / "report-lowres.png", dpi=(100, 100), optimize=True)
receipt().save(EXAMPLES / "receipt.jpg", quality=85)
line_image("The quick brown fox jumps over 13 lazy dogs.").save(EXAMPLES / "line.png", optimize=True)
notes = ["Please send twelve sacks of wheat by Friday.", "This page went through the scanner upside down."]
first, second = (
    sheet((1100, 500), [(80, 200, 40, "la", note)]).point(lambda v: 255 * (v > 150), "1") for note in notes
)
first.save(
    EXAMPLES / "fax.tiff", compression="group4", save_all=True, append_images=[second.rotate(180)], dpi=(200, 200)
)
text_pdf(["This letter was born digital, so its own text is used.", "Its second page is read the same way."]).save(
    EXAMPLES / "letter.pdf", deterministic_id=True
)
