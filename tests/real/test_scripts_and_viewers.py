"""What needs the system's fonts, or another program's opinion."""

import re
import shutil
import subprocess

import pytest
from PIL import Image, ImageDraw, ImageFont

import ocrmill
from ocrmill.app.examples import EXAMPLES
from tests.support.documents import page_image

pytestmark = pytest.mark.real

JAPANESE = ["水車小屋は川のほとりに立っています", "毎朝農家の人が麦を運んできます", "夕方には粉を町へ持って帰ります"]


@pytest.fixture(scope="module")
def mill():
    with ocrmill.Mill(workers=1) as opened:
        yield opened


@pytest.fixture(scope="module")
def mill_alone(tmp_path_factory):
    """Its worker finds none of Tesseract's languages."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TESSDATA_PREFIX", str(tmp_path_factory.mktemp("no-languages")))
        with ocrmill.Mill(workers=1) as opened:
            yield opened


@pytest.fixture
def font(needs):
    def load(name):
        try:
            return ImageFont.truetype(name, 34)
        except OSError:
            return needs(None, f"the font {name}")

    return load


def written(lines, font):
    image = page_image("", (1300, 500))
    ImageDraw.Draw(image).multiline_text((60, 120), "\n".join(lines), 0, font, spacing=18)
    return image


def test_vertical_japanese_reads_right_to_left_and_is_no_turned_page(mill, font):
    image, face = Image.new("L", (500, 900), 255), font("NotoSansCJK-Regular.ttc")
    for column, line in enumerate(JAPANESE):
        for row, glyph in enumerate(line):
            ImageDraw.Draw(image).text((340 - 58 * column, 120 + 36 * row), glyph, 0, face)
    vertical, turned = (mill.ocr(each).pages[0] for each in (image, written(JAPANESE, face).rotate(-90, expand=True)))
    assert vertical.text.split() == turned.text.split() == JAPANESE
    assert (vertical.rotation, turned.rotation) == (0, 90)


@pytest.mark.parametrize(
    "lines, face",
    [
        (["Мельница стоит на берегу реки уже более ста лет."], "DejaVuSerif.ttf"),
        (
            ["The mill stands by the river, as it always has."] * 4
            + ["Каждое утро работники привозят зерно из деревень."],
            "DejaVuSans.ttf",
        ),
        (["방앗간은 백 년이 넘도록 강가에 서 있습니다"] * 2, "NotoSansCJK-Regular.ttc"),
        (["הטחנה עומדת על גדת הנהר כבר יותר ממאה שנה"] * 2, "DejaVuSans.ttf"),
        (["Nhà máy xay đã đứng bên bờ sông hơn một trăm năm."] * 2, "DejaVuSerif.ttf"),
        (["Cộng hòa xã hội chủ nghĩa Việt Nam"], "DejaVuSans.ttf"),
    ],
    ids=["Russian", "one Russian line among English", "Korean", "Hebrew", "Vietnamese", "one Vietnamese line"],
)
def test_a_script_that_the_model_lacks_is_never_ok_or_blank(mill_alone, font, lines, face):
    (page,) = mill_alone.ocr(written(lines, font(face))).pages
    assert (page.status, page.rotation, page.warnings[0].code) == ("low_confidence", 0, "unread_text")
    assert page.warnings[0].message.endswith("is installed.")


def test_pdftotext_finds_the_text_in_its_place(mill, font, needs, saved):
    needs(shutil.which("pdftotext"), "pdftotext")

    def extracted(original, *flags):
        searchable = saved(mill.export(mill.ocr(original), "pdf", original))
        done = subprocess.run(["pdftotext", *flags, searchable, "-"], capture_output=True, text=True, check=True)
        assert done.stderr == ""
        return done.stdout

    box = re.search(
        r'xMin="(.+?)" yMin="(.+?)" xMax="(.+?)" yMax="(.+?)">Harvest<', extracted(EXAMPLES / "report.png", "-bbox")
    )
    assert [float(edge) * 200 / 72 for edge in box.groups()] == pytest.approx([120, 120, 345, 185], abs=16)
    lines = ["Crème brûlée à la façon du moulin", JAPANESE[0]]
    assert [line for line in extracted(written(lines, font("NotoSansCJK-Regular.ttc"))).splitlines() if line] == lines
