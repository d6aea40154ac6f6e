import numpy as np
import pytest
from PIL import Image, ImageDraw

from ocrmill.app.examples import EXAMPLES, LEFT_COLUMN, RIGHT_COLUMN
from tests.support.documents import SENTENCE, encoded, flat, line_image, page_image, prose_image


def test_a_report_comes_out_in_order_with_its_structure(read):
    page = read((EXAMPLES / "report.png").read_bytes())
    assert [block.label for block in page.blocks] == ["title", "text", "text", "caption", "table"]
    assert [flat(block.text) for block in page.blocks[:3]] == ["Harvest Report", LEFT_COLUMN, RIGHT_COLUMN]
    assert page.blocks[-1].text.splitlines()[2] == "Barley\t9\t75\t215.50"


def test_a_label_stays_on_the_row_of_its_value(read):
    assert "Oat bran 2.75" in map(flat, read((EXAMPLES / "receipt.jpg").read_bytes()).text.splitlines())


def test_a_pair_is_detected_on_the_small_image_and_read_from_the_large(read):
    large = page_image(SENTENCE + "\n\n\nAbsent from the small image", (1200, 600), 44)
    small = page_image("Xxx xxxx xxxxxx xxxxxx xxxx xx xxxxxx", (600, 300), 22, (30, 40))
    page = read(encoded(small), highres=encoded(large))
    assert (page.text.splitlines()[0], page.width) == (SENTENCE, 1200)
    assert read(encoded(page_image("", (600, 300))), highres=encoded(page_image("A", (1200, 600), 90))).text == ""


@pytest.mark.parametrize("degrees", [0, 90, 180, 270, 4, -12, 97])
def test_turned_and_skewed_pages_read_right_with_boxes_on_the_page_as_shown(read, degrees):
    image = prose_image().rotate(-degrees, Image.BICUBIC, expand=True, fillcolor=255)
    page = read(encoded(image))
    assert (flat(page.text), page.rotation) == (LEFT_COLUMN, round(degrees / 90) * 90)
    covered = Image.new("1", image.size)
    for word in (word for block in page.blocks for line in block.lines for word in line.words):
        ImageDraw.Draw(covered).polygon(word.polygon, fill=1)
    ink, covered = np.asarray(image) < 128, np.asarray(covered)
    assert covered[ink].mean() > 0.95 and covered.mean() < 0.2


@pytest.mark.parametrize("text", [SENTENCE, "7", "First line of two\nand the second"])
def test_skipping_detection_gives_one_block_over_the_image(read, text):
    image = page_image(text, (300, 110), 30, (10, 10)) if "\n" in text else line_image(text)
    (block,) = read(encoded(image), skip_text_detection=True).blocks
    assert (block.text, block.bbox) == (text, (0, 0, *image.size))


def test_a_long_receipt(read):
    rows = [f"Item number {index}" for index in range(70)]
    assert (
        read(encoded(page_image("\n".join(rows), (420, 7000), 26, (30, 2000)))).text.split() == " ".join(rows).split()
    )


def test_small_print_on_a_600_dpi_scan(read):
    image = page_image("A Large Heading", (4960, 7016), 260, (400, 500))
    image.paste(line_image(SENTENCE, 40), (400, 6000))
    assert flat(read(encoded(image, compress_level=1)).text) == f"A Large Heading {SENTENCE}"


def speckled(count):
    chance = np.random.default_rng(count)
    image = Image.fromarray(chance.normal(235, 4, (1400, 1000)).clip(0, 255).astype(np.uint8))
    for x, y, size in zip(*chance.integers(0, [[1000], [1400], [4]], (3, count)), strict=True):
        ImageDraw.Draw(image).ellipse((x, y, x + size + 1, y + size + 1), 30)
    ImageDraw.Draw(image).rectangle((0, 0, 14, 1400), 0)
    return image


@pytest.mark.parametrize(
    "image",
    [
        page_image(""),
        page_image("", paper=0),
        speckled(50),
        speckled(4000),
        Image.new("L", (3000, 2)),
        Image.new("L", (1, 1)),
    ],
    ids=["white", "black", "dust", "speckle", "sliver", "one pixel"],
)
def test_blank_pages_give_no_text(read, image):
    page = read(encoded(image))
    assert (page.status, page.text) == ("blank", "")


def test_lending_a_page_more_cores_does_not_change_it(read):
    shared, alone = (read(encoded(prose_image()), threads=threads) for threads in (3, 1))
    assert shared == alone and flat(shared.text) == LEFT_COLUMN
