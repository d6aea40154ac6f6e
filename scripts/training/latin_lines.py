"""Renders lines as Latin pages have them: prose, forms, prices and formulas, with a foreign word here and there."""

import random
import string
from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ocrmill.ocr.image import corners, to_grey, turned
from ocrmill.ocr.languages import HAN, LATIN, VIETNAMESE
from ocrmill.ocr.recognise.ppocr.recognition import quick_crop
from scripts.training.rendered_lines import SIGNS, characters_of_fonts, families_of, scribble, words_of, worn

# The scripts that can pass for Latin come most often.
FOREIGN = ["Cyrillic"] * 5 + ["Greek", VIETNAMESE] * 2 + [HAN, "Arabic", "Hebrew", "Hangul", "Devanagari", "Thai"]
SHORT_WORDS = "the of and to in a is that for it as was with be by on not he I this are or his from at which".split()
SHORT_WORDS += "but have an had they you were we all if A In It The de la le à et è é di il el en y der die und".split()
ENDINGS = [""] * 60 + [*",,,,,,....::;!?*%", "'s", "’s", ".)", "),", '."', ".”", ",”", "-", "—", "...", "®", ".,"]
BRACKETS = ["{}"] * 60 + ["({})", "({}", "{})", "[{}]", '"{}"', "“{}”", "“{}", "‘{}’", "'{}'", "«{}»", "l'{}", "d’{}"]
# In these, 9 stands for any digit and A for any capital.
NUMBERS = "9 9 99 99 999 1999 2099 9.99 99.99 0.00 1.00 9,999 99,999.99 9.9% 99% $9.99 $99 €99 £9 (9) [99] (1999) 9. \
99/99/9999 99-99-99 99:99 9:99:99 999-9999 (999) -9.9 +99 #9999 A9 AA-999 A99A9 9999999 999999999999 9x 9th 99–99 \
A. A.A. AAA A&A 9° §9 9/9 No. 9-A 0.099 ±9 9×9".split()


def latin_line(seed):
    """Gives a line as the quick recogniser sees it, and the stretches of it, in pixels, that are in other scripts."""
    chance = random.Random(seed)
    size = chance.randint(28, 40)
    ink, foreign = _typeset(size, chance)
    if chance.random() < 0.015:
        ink, foreign = scribble(ink.shape, size, chance), []
    left, top, width, height = cv2.boundingRect(ink)
    if min(width, height) < 4:
        return latin_line(f"{seed} again")
    ink = _with_clutter(ink, (left, top, width, height), size, chance)
    margins = np.array([chance.uniform(-0.02, 0.25) for _ in range(4)]) * max(height, size * 0.7)
    left, top, right, bottom = np.add([left, top, left + width, top + height], margins * [-1, -1, 1, 1])
    scale = chance.choice([0.3, 0.35, 0.4, 0.5, 0.6, 0.7, 0.8, 1, 1, 1])
    stretch = scale * chance.uniform(0.75, 1.2), scale
    quad = corners((left, top, right, bottom)) * np.float32(stretch)
    is_turned = not foreign and chance.random() < 0.015
    crop, width = quick_crop(worn(ink, stretch, chance, chance.choice([0.3, 0.6, 1])), turned(quad, 2 * is_turned))
    return to_grey(crop), [(np.array(span) - left) / (right - left) * width for span in foreign]


def _typeset(size, chance):
    wanted = size * chance.choice([1.1, 3, 6, 10, 14, 14, 18, 18, 26])
    image = Image.new("L", (round(wanted) + size * 12, size * 3))
    draw = ImageDraw.Draw(image)
    (family,) = chance.choices(families_of(LATIN), [len(files) ** 0.5 for files in families_of(LATIN)])
    own_file, x, foreign = chance.choice(family), size, []
    case = chance.choice([str.lower] * 7 + [str.title, str.upper, str.upper])
    number_share, space = chance.choice([0.03, 0.03, 0.1, 0.3, 0.8]), chance.uniform(0.16, 0.55)
    script, foreign_share = chance.choice(FOREIGN), chance.choice([0] * 10 + [0.3, 0.3, 0.8])
    tracking = size * chance.choice([0] * 8 + [-0.04, 0.06, 0.15])
    while x < wanted:
        file = own_file if chance.random() < 0.93 else chance.choice(family)
        text = _word(case, number_share, chance)
        if is_foreign := chance.random() < foreign_share:
            file, text = chance.choice(chance.choice(families_of(script))), case(chance.choice(words_of(script)))
        if not characters_of_fonts()[file].issuperset(map(ord, text)):
            x += size / 10
            continue
        start = x
        for piece in text if tracking and not is_foreign else [text]:
            draw.text((x, size * 2), piece, 255, _font(file, size), anchor="ls")
            x += _font(file, size).getlength(piece) + tracking
        if is_foreign:
            foreign.append((start, x))
        elif chance.random() < 0.025:  # A footnote's mark, an exponent or an index.
            small, mark = _font(file, size * 2 // 3), chance.choice("1223456ijnx*")
            draw.text((x, size * chance.choice([1.6, 1.6, 2.2])), mark, 255, small, anchor="ls")
            x += small.getlength(mark)
        x += size * space * chance.choice([1] * 20 + [0.7, 2, 3]) + 2 * tracking
    return np.array(image), foreign


@cache
def _font(file, size):
    return ImageFont.truetype(file, size)


def _word(case, number_share, chance):
    if chance.random() < number_share:
        if chance.random() < 0.25:
            return chance.choice([*SIGNS, *string.punctuation, *string.ascii_letters, *"•·©–—"])
        kinds = {"9": string.digits, "A": string.ascii_uppercase}
        return "".join(chance.choice(kinds.get(char, char)) for char in chance.choice(NUMBERS))
    word = chance.choice(SHORT_WORDS if chance.random() < 0.25 else words_of(LATIN))
    if not word.isascii() and chance.random() < 0.5:  # The lists have far more accents than most pages.
        word = chance.choice(words_of(LATIN))
    word = word.title() if case is str.lower and chance.random() < 0.15 else case(word)
    if chance.random() < 0.04:
        word += chance.choice("----/@._") + case(chance.choice(words_of(LATIN)))
    return chance.choice(BRACKETS).format(word) + chance.choice(ENDINGS)


def _with_clutter(ink, rect, size, chance):
    """Adds what a crop catches beside its text: the lines above and below, rules, and specks."""
    (left, top, width, height), text = rect, ink
    ink = ink.copy()
    for step in (-1, 1) if chance.random() < 0.4 else ():
        shift = np.float32([[1, 0, size * step], [0, 1, step * round(max(height, size * 0.9) * 1.1)]])
        ink = np.maximum(ink, cv2.warpAffine(text, shift, ink.shape[::-1]))
    if chance.random() < 0.08:
        y = top + height + chance.randint(-size // 5, size // 6)
        cv2.line(ink, (left + chance.choice([-size, width // 2]), y), (left + width, y), 255, chance.randint(1, 3))
    for _ in range(chance.choice([0] * 6 + [2, 8]) * width // (5 * size)):
        place = left + chance.randrange(width), top + chance.randrange(height)
        cv2.circle(ink, place, chance.randint(0, 2), chance.choice([0, 0, 255]), -1)
    return ink
