"""Sets a made-up word among its neighbours, with a line through it or with something that might pass for one."""

from itertools import accumulate
from random import Random

import cv2
import numpy as np
from PIL import Image, ImageDraw

from scripts.training.printed_lines import SIZE, Press, font_of, in_dots
from scripts.training.texts import Author

_MARKS = {"none": 20, "printed strike": 35, "pen strike": 15, "rule": 12, "pen stroke": 10, "highlight": 4, "grain": 4}
_MIN_DARKNESS, _MIN_SHOWN = 0.15, 0.2  # A strike adds so much of the letters' contrast, in so many of the columns.
_LEVEL_LETTERS = "eeeaszxttfffirHHEEFFAABPRSG33444588-=+–—€£"  # Their middles may join up into a line.

Span = tuple[float, float]


def any_word(chance: Random) -> list[tuple[np.ndarray, bool]]:
    """Gives a word's picture, cut out as roughly as the reader's are, and whether it is struck.

    A struck word also comes without its strike, and only so if the wear has left too little of that to see.
    """
    press, mark = Press.any(chance), chance.choices(list(_MARKS), list(_MARKS.values()))[0]
    ink, em, (before, (left, right), after) = _set(press, _words(press, chance), chance)
    sheet, box, seed = _Sheet(ink, em, chance), _rough_box(left, right, em, chance), chance.random()
    for neighbour in (before, after):
        if chance.random() < 0.15:
            sheet.mark("printed strike", neighbour)

    def worn_with(mark: str) -> np.ndarray:
        sheet.mark(mark, (left, right))
        return press.wear.applied(sheet.ink, box, em, Random(seed))

    if not mark.endswith("strike"):
        return [(worn_with(mark), False)]
    plain, struck = worn_with("none"), worn_with(mark)
    shows = np.mean(cv2.absdiff(plain, struck).max(axis=0) > _MIN_DARKNESS * np.ptp(plain)) > _MIN_SHOWN
    return [(plain, False), *[(struck, True)] * bool(shows)]


def _rough_box(left: float, right: float, em: int, chance: Random) -> np.ndarray:
    """A word's ends are estimated from its letters' places, and a curved line's box is far taller than its type."""
    reach, loose = min(0.35 * em, (right - left) / 3), em * chance.choice([0, 0, 0.3, 0.6])
    top, bottom = 1.28 * em - chance.uniform(0, loose), 2 * em + chance.uniform(0, 0.22 * em + loose)
    return np.array([left + reach * chance.uniform(-0.5, 1), top, right - reach * chance.uniform(-0.5, 1), bottom])


def _words(press: Press, chance: Random) -> list[str]:
    author = Author(chance)
    level = "".join(chance.choices(_LEVEL_LETTERS, k=chance.randint(2, 6)))
    word = chance.choice([*author.line(12)[:4], author.word(), author.word().upper(), author.number(), level])
    words = ["".join(filter(press.face.characters.__contains__, each))[:9] for each in (author.word(), word, level)]
    return words if any(map(str.isalnum, words[1])) else _words(press, chance)


def _set(press: Press, words: list[str], chance: Random) -> tuple[np.ndarray, int, list[Span]]:
    """Gives the ink of a line whose baseline is two ems down, the em in pixels, and where each word is."""
    em, font = press.size, font_of(press.face, press.size)
    tracking = em * chance.choice([0, 0, 0, -0.03, -0.06, 0.1]) * (em == SIZE)
    space, spans = font.getlength(" ") * chance.choice([0.75, 1, 1, 1.5, 5]), []
    image = Image.new("L", (round(font.getlength("".join(words)) + 2 * space + 6 * em), 3 * em))
    draw, x = ImageDraw.Draw(image), float(em)
    draw.fontmode = "1" if em < SIZE else "L"
    for word in words:
        pieces = list(word) if tracking else [word]
        places = list(accumulate((font.getlength(piece) + tracking for piece in pieces), initial=x))
        for piece, place in zip(pieces, places, strict=False):
            draw.text((round(place), 2 * em), piece, 255, font, anchor="ls")
        spans.append((x, places[-1]))
        x = places[-1] + space
    if em == SIZE:
        return np.array(image), em, spans
    times = round(1.3 * SIZE / em)
    return in_dots(np.array(image), times, chance), em * times, [(a * times, b * times) for a, b in spans]


class _Sheet:
    """Draws on a line. Heights are in ems above its baseline."""

    def __init__(self, ink: np.ndarray, em: int, chance: Random) -> None:
        self.ink, self.em, self.base, self.chance = ink, em, 2 * em, chance

    def mark(self, kind: str, span: Span) -> None:
        uniform, choice = self.chance.uniform, self.chance.choice
        left, right = span[0] - self.em * choice([0, 0, 0.4]), span[1] + self.em * choice([0, 0, 0.4, -0.1])
        x, thickness = np.linspace(left, right, 24), choice([uniform(0.03, 0.065)] * 3 + [uniform(0.07, 0.17)])
        along, wave = np.linspace(-1, 1, len(x)), np.sin(x / self.em * uniform(0.5, 5) + uniform(0, 7))
        if kind == "printed strike":
            height = uniform(0.2, 0.38)
            for lift in choice([[0]] * 9 + [[-0.06, 0.07]]):
                self._line(x, np.full(len(x), height + lift), thickness, choice([255, 255, 255, 170]))
        elif kind == "pen strike":
            for _ in range(choice([1, 1, 1, 2, 3])):
                heights = uniform(0.2, 0.4) + uniform(-0.17, 0.17) * along + uniform(0, 0.06) * wave
                self._line(x, heights, thickness, choice([255, 200, 150]))
        elif kind == "rule":  # An underline, a blank's line or a table's rule, which may touch the letters.
            height = choice([uniform(-0.25, 0.04), uniform(-0.1, 0.04), uniform(0.66, 0.9)])
            self._line(x, height + choice([0, 0, 0.05]) * wave, thickness, choice([255, 255, 150]))
        elif kind == "pen stroke":  # A tick, a ring, a signature or a stamp crosses the word steeply.
            for _ in range(choice([1, 1, 2, 3])):
                across = uniform(left, right) + self.em * (uniform(-0.9, 0.9) * along + uniform(-0.5, 0.5) * along**2)
                self._line(across, 0.3 + along, thickness, choice([255, 200, 120]))
        elif kind == "highlight":
            self._line(x, np.full(len(x), uniform(0.1, 0.4)), uniform(0.5, 1.1), round(uniform(25, 110)))
        elif kind == "grain":  # A halftone, or dust.
            noise = np.random.default_rng(self.chance.getrandbits(32)).random(np.floor_divide(self.ink.shape, 2))
            specks = cv2.resize(np.uint8(noise < uniform(0.01, 0.2)) * choice([255, 130]), self.ink.shape[::-1])
            self.ink = np.maximum(self.ink, specks)

    def _line(self, x: np.ndarray, heights: np.ndarray, thickness: float, darkness: int) -> None:
        """Draws at thrice the size, since OpenCV's widths are whole pixels."""
        large = np.zeros(np.multiply(self.ink.shape, 3), np.uint8)
        points = np.int32(3 * np.column_stack([x, self.base - self.em * heights]))
        cv2.polylines(large, [points], False, darkness, max(1, round(3 * self.em * thickness) - 1))
        self.ink = np.maximum(self.ink, cv2.resize(large, self.ink.shape[::-1], interpolation=cv2.INTER_AREA))
