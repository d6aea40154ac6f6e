"""A word is settled between its readings, and its confidence says how likely it is to be right."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from ocrmill.ocr.networks.lattice import Lattice
from ocrmill.ocr.networks.line import Crop, RecognisedLine
from ocrmill.ocr.networks.ppocr.models import load_models
from ocrmill.ocr.networks.ppocr.recognition import recognise_fast
from ocrmill.ocr.text.ocr.consensus import choose_readings
from ocrmill.ocr.text.ocr.glyph_count import glyph_extents
from ocrmill.ocr.text.ocr.lexicon import Lexicon
from ocrmill.ocr.text.ocr.passes import both_passes
from ocrmill.ocr.text.ocr.word_model import normalise_word
from scripts.synthetic.fonts import BUILT_IN_FONTS
from scripts.synthetic.typst_pdf import compiled

FONT = ImageFont.load_default(30)


def printed(text):
    ImageDraw.Draw(image := Image.new("L", (round(FONT.getlength(text)) + 16, 42), 255)).text((8, 2), text, 0, FONT)
    return image


def head(text, sureness, rival=None):
    """Makes a lattice that reads `text`, and leaves the rest of each step to the letter of `rival` or to the blank."""
    characters = ["", *sorted(set(text + (rival or "")))]
    rows = np.zeros((2 * len(text) + 1, len(characters)), np.float32)
    rows[::2, 0] = 1
    for index, (char, other) in enumerate(zip(text, rival or text, strict=True)):
        rows[2 * index + 1, characters.index(char)] += sureness
        rows[2 * index + 1, characters.index(other)] += 1 - sureness
    return Lattice.of(rows, characters, "test", 1)


def settle(image, *lattices):
    symbols = lattices[0].symbols(lattices[0].whole)
    clean = recognise_fast(load_models(None), [Crop.whole(np.asarray(printed("The mill ground ten tons in a day")))])
    own = RecognisedLine(Crop.whole(np.asarray(image)), symbols, lattices=lattices)
    line, _ = choose_readings(load_models(None), [own, *clean])
    return line.text, min(symbol.chance for symbol in line.symbols)


@pytest.mark.parametrize("wrong, right", [("exeellent", "excellent"), ("187o", "1870"), ("Malays1a", "Malaysia")])
def test_a_second_reading_and_the_language_overrule_the_first(wrong, right):
    assert settle(printed(right), head(wrong, 0.97, right), head(right, 0.9, wrong))[0] == right


@pytest.mark.parametrize("read, common", [("Smyth", "Smith"), ("MILLAR", "MILLER"), ("1917", "1911")])
def test_no_list_mends_a_name_or_a_number_that_every_reading_gives(read, common):
    assert settle(printed(read), head(read, 0.7, common), head(read, 0.7, common))[0] == read


def test_a_number_on_which_the_readings_differ_is_doubted_unless_they_agree():
    blurred = printed("4.58").filter(ImageFilter.GaussianBlur(7))
    assert settle(blurred, head("4.58", 0.8, "4.53"), head("4.53", 0.8, "4.58"))[1] < 0.85
    assert settle(printed("4.58"), head("4.58", 0.9999, "4.53"), head("4.58", 0.9999, "4.53"))[1] > 0.95


@pytest.mark.parametrize("sureness, is_doubted", [(0.75, True), (0.999, False)])
def test_a_greek_letter_that_only_the_latin_head_suspects_leaves_a_doubt(sureness, is_doubted):
    latin = head("interferon-y", sureness, "interferon-\N{GREEK SMALL LETTER GAMMA}")
    text, chance = settle(printed("interferon-y"), head("interferon-y", 1), latin)
    assert (text, chance < 0.85) == ("interferon-y", is_doubted)


def test_a_word_whose_ink_has_more_marks_than_its_text_is_mended_or_doubted():
    sure = head("610", 0.99, "816")
    text, chance = settle(printed("6.10"), sure, sure)
    assert text == "6.10" or chance < 0.85
    assert settle(printed("610"), sure, sure) == ("610", pytest.approx(1, abs=0.1))


@pytest.mark.parametrize("text, glyphs", [("6.10", 4), ("min; 5 = 5", 7), ("0999999", 7)])
def test_glyphs_are_counted_in_either_polarity(text, glyphs):
    pixels = np.asarray(printed(text))
    assert [len(glyph_extents(Crop.whole(one))) for one in (pixels, 255 - pixels)] == [glyphs, glyphs]


def test_a_sign_a_point_and_a_space_between_digits_count_but_case_and_commas_do_not():
    assert normalise_word("(Total),") == normalise_word("TOTAL")
    assert len({normalise_word(text) for text in ("6.10", "610", "6 10", "-610", ".610", "$610")}) == 6


def test_a_pages_language_is_told_by_its_words():
    assert Lexicon.of(["Die Mühle mahlt heute nicht, weil der Bach kein Wasser führt"]).languages == ("en", "de")
    assert Lexicon.of(["The mill does not grind today, as the brook has no water"]).languages == ("en",)
    assert Lexicon.of(["4.50", "XK-17"]).languages == ("en",)


@pytest.mark.parametrize(
    "source, words",
    [
        ("Add 1¾ cups and 3¼ spoons at 0.7 ‰", ["1¾", "3¼", "‰"]),
        ("Quote 0999999 and 41000000007 when you pay", ["0999999", "41000000007"]),
        ('#text(number-type: "old-style")[Rebuilt in 1810 for 11,010 crowns]', ["1810", "11,010"]),
        ("The firſt horſe was ſeen at the fair", ["firſt", "horſe", "ſeen", "fair"]),
    ],
)
def test_hard_marks_are_read(read, source, words):
    page = f"#set page(width: 260pt, height: 60pt, margin: 20pt)\n{source}"
    text = read(compiled(page, [], BUILT_IN_FONTS[0]).pdf, text_layer=False).text
    assert set(words) <= set(text.split()), text


@pytest.mark.parametrize("is_smudged", [True, False])
def test_a_word_that_is_smudged_away_leaves_a_doubt_and_an_empty_gap_does_not(is_smudged):
    image = printed("and charged 385836 for the work")
    box = (round(6 + FONT.getlength("and charged ")), 0, round(10 + FONT.getlength("and charged 385836")), 42)
    image.paste(image.crop(box).filter(ImageFilter.GaussianBlur(5)) if is_smudged else 255, box)
    (line,) = both_passes(load_models(None), [Crop.whole(np.asarray(image))])
    doubted = [symbol.place * image.width for symbol in line.symbols if (symbol.chance or 1) < 0.85]
    assert bool(doubted) == is_smudged, line.text
    assert all(box[0] - 130 < place < box[2] + 60 for place in doubted)
