"""A slip is a page of a few lines, about one kind of small mark. Its kind writes it in Typst, through a `Slip`."""

import io
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import pikepdf

from ocrmill.ocr import Label
from scripts.synthetic.content import Content, Effect, Region, Typeset, Word, Words
from scripts.synthetic.fonts import Font
from scripts.synthetic.typst_pdf import compiled
from scripts.synthetic.vocabulary import Writer

_LOOKS = Path(__file__).with_suffix(".typ").read_text("utf-8")
_SIZES = (9, 10, 11, 12, 13)  # In points.
_WIDTH, _MARGIN = 38, 3  # In ems.


class Slip(Writer):
    """Gives the Typst source of each part, and keeps its words as the truth. Ask for the parts in reading order.

    Words between « and » are marked. They get the `effect`, and are drawn by `look`, a function in Typst.
    """

    def __init__(self, chance: Random) -> None:
        super().__init__("en", chance)
        self.content = Content([])
        self.wrong_unicode: dict[str, str] = {}  # The PDF's text has each value where the page shows its key.
        self._count = 0

    def digits(self, pattern: str) -> str:
        """Puts any digit for each #, and one that is not 0 for each N."""
        return re.sub("[#N]", lambda found: str(self.chance.randint(found[0] == "N", 9)), pattern)

    def name(self) -> str:
        return self.one_of(self.language.names)

    def line(
        self, said: str, look: str = "text", effect: Effect | None = None, space: str = " ", label: Label = "text"
    ) -> str:
        words, source = self._words(said, look, effect)
        self.content.body.append(Region(label, [[words]]))
        return space.join(source) + "\n\n"

    def sentences(self, phrases: Sequence[str], look: str = "text", effect: Effect | None = None) -> str:
        """Sets each phrase within a sentence."""
        language, source = self.language, ""
        for phrase in phrases:
            parts = self.one_of(language.subjects), self.one_of(language.verbs), phrase, self.one_of(language.endings)
            source += self.line(" ".join(parts) + ".", look, effect)
        return source

    def fields(self, rows: Sequence[tuple[str, str]], look: str = "text", gap: float = 3) -> str:
        """Sets labels and their values in two columns, `gap` ems apart."""
        cells = ", ".join(f"[{self.line(cell, look)}]" for row in rows for cell in row)
        return f"#grid(columns: 2, column-gutter: {gap}em, row-gutter: 0.7em, align: horizon, {cells})\n\n"

    def table(self, rows: Sequence[Sequence[str]]) -> str:
        cells = [[self._words(cell, "text", None) for cell in row] for row in rows]
        self.content.body.append(Region("table", [[words for words, _ in row] for row in cells]))
        inner = ", ".join(f"[{' '.join(source)}]" for row in cells for _, source in row)
        stroke = self.one_of("0.5pt|0.5pt|(bottom: 0.5pt)")
        return f"#table(columns: {len(rows[0])}, inset: (x: 1em, y: 0.4em), stroke: {stroke}, {inner})\n\n"

    def typeset(self, source: str, font: Font) -> tuple[float, Typeset]:
        """Gives the size that it chose, too."""
        size = self.chance.choice(_SIZES)
        page = f"""#set text(font: "{font.family}", size: {size}pt)
            #set page(width: {_WIDTH * size}pt, height: auto, margin: {_MARGIN * size}pt)"""
        typeset = compiled(f"{_LOOKS}\n{page}\n{source}", self.content.words, font)
        if self.wrong_unicode:
            typeset = Typeset(_with_unicode(typeset.pdf, self.wrong_unicode), typeset.boxes)
        return size, typeset

    def _words(self, said: str, look: str, effect: Effect | None) -> tuple[Words, list[str]]:
        words, source = [], []
        for index, part in enumerate(re.split("[«»]", said)):
            is_marked = index % 2 == 1
            for text in part.split():
                words.append(Word(text, effect if is_marked else None, is_marked))
                quoted = json.dumps(text, ensure_ascii=False)
                source.append(f"#word({self._count}, {look if is_marked else 'text'}({quoted}))")
                self._count += 1
        return words, source


@dataclass(frozen=True)
class SlipKind:
    write: Callable[[Slip], str]
    pdf: bool
    picture: bool
    families: tuple[str, ...]  # If it names any, only these fonts show what it is about.


SLIPS: dict[str, SlipKind] = {}


def slip_kind(pdf: bool = False, picture: bool = False, families: tuple[str, ...] = ()) -> Callable[..., SlipKind]:
    """Registers a kind, with the captures that it is about."""
    return lambda write: SLIPS.setdefault(write.__name__, SlipKind(write, pdf, picture, families))


def _with_unicode(pdf: bytes, wrong: dict[str, str]) -> bytes:
    """Changes the targets in each font's ToUnicode."""
    with pikepdf.open(io.BytesIO(pdf)) as document:
        for font in document.pages[0].Resources.Font.values():
            table = font.ToUnicode.read_bytes()
            for shown, said in wrong.items():
                table = table.replace(b"> <%04X>" % ord(shown), b"> <%04X>" % ord(said))
            font.ToUnicode.write(table)
        document.save(changed := io.BytesIO(), deterministic_id=True)
    return changed.getvalue()
