"""Sets a made-up line as it might be printed, and cuts it out as the detector would."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from random import Random
from typing import Self

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from scripts.training.texts import LOWERED, MARKS, RAISED, Author
from scripts.training.typefaces import Typeface, any_typeface, bitmap_typeface, typeface_with
from scripts.training.wear import Wear

SIZE = 36  # In pixels to the em.
_WAYS = {"plain": 76, "long s": 4.5, "old-style": 5, "spaced": 3, "boxed": 2, "lone": 16, "machine": 1.2, "leader": 1.5}
_OLD_FONTS = "ebgaramond ebgaramond junicode junicode cardo vollkorn oldstandard texgyre fanwood lindenhill".split()
_NAME_LANGUAGES = "id it nl fi de".split()
_LONE = "0123456789" * 4 + "ABCDEFGHIIIJKLMNOOOPQRSTUVWXXYZabcdefxx" + MARKS * 3 + "-----––——+*/%=?#&$€"


@dataclass(frozen=True)
class Press:
    """Holds what the lines of one page share."""

    face: Typeface
    size: int
    wear: Wear

    @classmethod
    def any(cls, chance: Random, package: str | None = None) -> Self:
        if package or chance.random() < 0.83:
            return cls(any_typeface(chance, package), SIZE, Wear.any(chance))
        face = bitmap_typeface(chance) if chance.random() < 0.65 else any_typeface(chance)
        return cls(face, face.bitmap_size or chance.randint(14, 24), Wear.any(chance))


def any_line(chance: Random) -> tuple[np.ndarray, str]:
    way, press = _way_and_press(chance)
    return printed_line(press, Author(chance), chance, way)


def any_page(chance: Random) -> list[tuple[np.ndarray, str]]:
    """Gives lines from one press and in one language. Words of other languages stand in for names."""
    (way, press), language = _way_and_press(chance), Author(chance).language
    foreign_share, lines = chance.choice([0.03, 0.1, 0.3]), []
    for _ in range(chance.choice([4, 10, 20, 30])):
        author = Author(chance, chance.choice(_NAME_LANGUAGES) if chance.random() < foreign_share else language)
        lines.append(printed_line(press, author, chance, chance.choice([way, "plain"])))
    return lines


def _way_and_press(chance: Random) -> tuple[str, Press]:
    way = chance.choices(list(_WAYS), list(_WAYS.values()))[0]
    packages = {"long s": chance.choice(_OLD_FONTS), "old-style": chance.choice(_OLD_FONTS), "machine": "ocr-b"}
    return way, Press.any(chance, packages.get(way))


def printed_line(press: Press, author: Author, chance: Random, way: str = "plain") -> tuple[np.ndarray, str]:
    """Gives a line's picture and its text."""
    words = author.line(chance.choice([2, 2, 5, 9, 14, 20, 30, 55]))
    line = _Line(press, chance, ["onum"] if way in ("old-style", "long s") or chance.random() < 0.02 else ["lnum"])
    if way == "lone":
        words = [chance.choice(_LONE)]
    elif way == "machine":
        words = [author.machine_line()]
    elif way == "long s":
        words = [
            re.sub(r"s(?=[a-z])", "ſ", word) for word in Author(chance, chance.choice(["en", "en", "de"])).line(35)
        ]
    elif way == "old-style":
        words = [chance.choice([word, word, author.number(), author.figure(), "1", "10", "11"]) for word in words]
    elif way == "spaced":
        words = [
            author.word(),
            *(
                chance.choice([author.word()] * 3 + [author.number(), str(chance.randint(1900, 2100))])
                for _ in words[:2]
            ),
        ]
    elif way == "boxed":
        words = [re.sub(r"\W", "", chance.choice([author.code(), author.word().upper()]))[:12].ljust(3, "1")]
    text = line.set(" ".join(words).split(), way)
    if not line.image.getbbox():
        return printed_line(press, author, chance, way)
    ink, box, size = np.array(line.image), line.box(way), press.size
    if size < SIZE:
        times = round(1.3 * SIZE / size)
        ink, box, size = in_dots(ink, times, chance), box * times, size * times
    return press.wear.applied(ink, box, size, chance), text


class _Line:
    def __init__(self, press: Press, chance: Random, features: list[str]) -> None:
        self.press, self.chance, self.features, self.em = press, chance, features, press.size
        self.image = Image.new("L", (self.em * 130, self.em * 3))
        self.draw, self.x, self.base = ImageDraw.Draw(self.image), float(self.em), self.em * 2
        self.draw.fontmode = "1" if self.em < SIZE else "L"
        self.stroke = max(1, round(self.em * chance.uniform(0.03, 0.08)))

    def set(self, words: list[str], way: str) -> str:
        chance, em = self.chance, self.em
        tracking = chance.uniform(0.1, 0.9) * em if way == "spaced" else 0
        space = font_of(self.press.face, em).getlength(" ") * chance.choice([0.75, 1, 1, 1, 1, 1.3, 2]) + 2 * tracking
        marked = chance.choices(["", "under", "through", "bar", "blank", "rule"], [78, 9, 5, 2, 3, 3])[0]
        for index, word in enumerate(words):
            start = self.x
            if way == "boxed":
                self._in_boxes(word)
            else:
                self._write(word, tracking)
            if way == "leader" and index == len(words) - 2:
                self._write(chance.choice([".", ". "]) * chance.randint(5, 12) + ".", 0)
                self.x -= space * chance.random()
            elif way == "plain" and (chance.random() < 0.5 or (marked == "under" and "_" in word)):
                self._mark(marked, start, space, index == len(words) - 1)
            elif way == "plain" and "_" in word and chance.random() < 0.6:
                self._mark("under", start, space, False)
            self.x += space + em * chance.uniform(0.3, 1.5) * (chance.random() < 0.05)
        self.image = self.image.crop((0, 0, round(self.x) + em, em * 3))
        return " ".join(words).replace("…", "...")

    def box(self, way: str) -> np.ndarray:
        """Outlines the ink, or at times the whole height of the type, which a small mark needs to be told by."""
        left, top, right, bottom = self.image.getbbox()
        if bottom - top < 0.62 * self.em or self.chance.random() < 0.3:
            top, bottom = (
                min(top, self.base - 0.72 * self.em),
                max(bottom, self.base + self.chance.random() * self.em / 5),
            )
        if way == "boxed" and self.chance.random() < 0.7:
            top, bottom = self.base - 0.8 * self.em, self.base + 0.1 * self.em
        return np.array([left, top, right, bottom], float)

    def _write(self, word: str, tracking: float) -> None:
        own, chance = self.press.face, self.chance
        if not own.bitmap_size and chance.random() < 0.03:
            own = any_typeface(chance)
        if (
            not self.press.face.bitmap_size
            and word.isupper()
            and word.isalpha()
            and not tracking
            and chance.random() < 0.06
        ):
            return self._in_small_capitals(word)
        for (is_own, is_small), characters in groupby(word, lambda c: (c in own.characters, c in RAISED + LOWERED)):
            text, size, lift = "".join(characters), self.em, 0.0
            face = own if is_own else typeface_with(text, chance)
            if is_small and not face.bitmap_size and chance.random() < 0.6:  # Most programs shrink ordinary digits.
                size, lift = round(size * 0.65), self.em * (0.36 if text[0] in RAISED else -0.16)
                text = unicodedata.normalize("NFKC", text).replace("−", "-")
            font, features = font_of(face, size), None if face.bitmap_size else self.features
            for piece in text if tracking else [text]:
                self.draw.text((round(self.x), self.base - lift), piece, 255, font, anchor="ls", features=features)
                self.x += font.getlength(piece, features=features) + tracking

    def _in_small_capitals(self, word: str) -> None:
        face = self.press.face if self.press.face.characters.issuperset(word) else typeface_with(word, self.chance)
        for piece, size in ((word[0], self.em), (word[1:], round(0.76 * self.em))):
            self.draw.text((round(self.x), self.base), piece, 255, font_of(face, size), anchor="ls")
            self.x += font_of(face, size).getlength(piece)

    def _in_boxes(self, word: str) -> None:
        chance, em = self.chance, self.em
        pitch, top = em * chance.uniform(1, 1.9), self.base - em * chance.choice([1, 1.1, 1.3, 0.1])
        bottom, gap = self.base + em * chance.uniform(0.25, 0.7), chance.choice([0, 0, 0, em / 6])
        for character in word + " " * chance.choice([0, 0, 1, 2]):
            left = self.x
            box = [left, top, left + pitch - gap + self.stroke, bottom]
            self.draw.rectangle(box, outline=255, width=self.stroke)
            if top > self.base - em / 2:  # A comb is open at its top.
                self.draw.rectangle([left + self.stroke, top, box[2] - self.stroke, top + self.stroke], 0)
            self.x += (pitch - gap - font_of(self.press.face, em).getlength(character)) / 2
            self._write(character, 0)
            self.x = left + pitch

    def _mark(self, kind: str, start: float, space: float, is_last: bool) -> None:
        """Draws something that is no character."""
        chance, em, base = self.chance, self.em, self.base
        if kind in ("under", "through"):
            y = base + em * (chance.uniform(0.06, 0.26) if kind == "under" else -chance.uniform(0.22, 0.36))
            self.draw.line([start, y, self.x + space * (chance.random() < 0.4), y], 255, self.stroke)
        elif kind in ("bar", "blank") and (kind == "blank" or not is_last):
            left, self.x = self.x + space, self.x + space + em * chance.uniform(1.8, 4)
            top = base - 0.85 * em if kind == "bar" else base + 0.12 * em - self.stroke
            self.draw.rectangle([left, top, self.x, base + em * (0.25 if kind == "bar" else 0.12)], 255)
        elif kind == "rule":
            self.x += em * chance.uniform(0.2, 0.6)
            self.draw.line([self.x, base - 1.1 * em, self.x, base + 0.45 * em], 255, self.stroke)


@cache
def font_of(face: Typeface, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(face.path, size, layout_engine=ImageFont.Layout.BASIC if face.bitmap_size else None)


def in_dots(ink: np.ndarray, times: int, chance: Random) -> np.ndarray:
    """Prints each pixel as a square, as a thermal printer does, or as a pin's round dot."""
    if times < 4 or chance.random() < 0.4:
        return cv2.resize(ink, None, fx=times, fy=times, interpolation=cv2.INTER_NEAREST)
    across = np.arange(times) - (times - 1) / 2
    dot = (times * chance.uniform(0.33, 0.6) + 0.5 - np.hypot(across, across[:, None])).clip(0, 1)
    return np.kron(ink, dot).astype(np.uint8)
