"""Joins the accents that a PDF draws apart from their letters, as TeX does."""

import math

from ocrmill.ocr.text.pdf_layer.glyphs import Glyph

ACCENTS = dict(
    zip(
        "´`¨ˆ^˜~ˇ¸˚¯˘˙˝˛",
        "\u0301\u0300\u0308\u0302\u0302\u0303\u0303\u030c\u0327\u030a\u0304\u0306\u0307\u030b\u0328",
        strict=True,
    )
)


def with_accents(glyphs: list[Glyph]) -> list[Glyph]:
    """Gives each accent to the letter that it lies on, which may come before it or after."""
    joined = set()
    for index, accent in enumerate(glyphs):
        if accent.char not in ACCENTS:
            continue
        for place in (index + 1, index - 1, index + 2, index - 2):
            if 0 <= place < len(glyphs) and _lies_on(accent, letter := glyphs[place]):
                letter.char = letter.char.replace("ı", "i") + ACCENTS[accent.char]
                if place == index + 1:
                    letter.space_before = accent.space_before
                joined.add(accent)
                break
    return [glyph for glyph in glyphs if glyph not in joined]


def _lies_on(accent: Glyph, letter: Glyph) -> bool:
    if not letter.char[0].isalpha() or letter.char in ACCENTS:
        return False
    axis = int(abs(math.sin(accent.style.angle)) > 0.5)
    middle = (accent.box[axis] + accent.box[axis + 2]) / 2
    is_level = abs(letter.style.baseline - accent.style.baseline) < letter.style.size / 2
    return is_level and letter.box[axis] < middle < letter.box[axis + 2]
