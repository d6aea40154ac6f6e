"""The fonts of the synthetic pages, split once into those to work on and those to check on."""

import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from fontTools.ttLib import TTFont

FOLDER = Path(sys.prefix) / "synthetic-fonts"


@dataclass(frozen=True)
class Font:
    """Names a family, and the files of its regular and its bold face. One without files is built into Typst."""

    family: str
    files: tuple[str, ...] = ()

    def has(self, text: str) -> bool:
        return all(_characters(FOLDER / file).issuperset(map(ord, text)) for file in self.files)


def _font(family: str, regular: str, bold: str) -> Font:
    return Font(family, (regular, bold))


WORK_FONTS = [
    _font("Carlito", "Carlito-Regular.ttf", "Carlito-Bold.ttf"),
    _font("DejaVu Sans", "DejaVuSans.ttf", "DejaVuSans-Bold.ttf"),
    _font("DejaVu Serif", "DejaVuSerif.ttf", "DejaVuSerif-Bold.ttf"),
    _font("Lato", "Lato-Regular.ttf", "Lato-Bold.ttf"),
    _font("Liberation Mono", "LiberationMono-Regular.ttf", "LiberationMono-Bold.ttf"),
    _font("Liberation Serif", "LiberationSerif-Regular.ttf", "LiberationSerif-Bold.ttf"),
]
CHECK_FONTS = [
    _font("Caladea", "Caladea-Regular.ttf", "Caladea-Bold.ttf"),
    _font("Charis SIL", "CharisSIL-Regular.ttf", "CharisSIL-Bold.ttf"),
    _font("Go", "Go-Regular.ttf", "Go-Bold.ttf"),
    _font("Go Mono", "Go-Mono.ttf", "Go-Mono-Bold.ttf"),
    _font("Liberation Sans", "LiberationSans-Regular.ttf", "LiberationSans-Bold.ttf"),
    _font("Open Sans", "OpenSans-Regular.ttf", "OpenSans-Bold.ttf"),
]
BUILT_IN_FONTS = [Font("Libertinus Serif"), Font("New Computer Modern")]  # These are to check on, too.
# These are only for the slips that name them, and have old-style figures and a long s. Typst's own serve to check on.
WORK_BOOK_FONTS = [Font("EB Garamond 12", ("EBGaramond12-Regular.otf",)), Font("Vollkorn", ("Vollkorn-Regular.ttf",))]
MATH_FILE = "DejaVuMathTeXGyre.ttf"


@cache
def _characters(path: Path) -> frozenset[int]:
    if not path.exists():
        raise SystemExit(f"{path.name} is missing. Run scripts/install-fonts.")
    with TTFont(path, lazy=True) as font:
        return frozenset(font.getBestCmap())
