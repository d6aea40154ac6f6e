"""The fonts of the made-up lines. None is among those that synthetic pages are checked on."""

import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from random import Random

from fontTools.ttLib import TTFont

FOLDER = Path(sys.prefix) / "training-fonts"

# Each Debian package has its share of the lines, which is greater if it has copies of common office fonts.
_SHARES = {"urw-base35": 14, "texgyre": 10, "liberation": 5, "freefont-otf": 4, "crosextra-carlito": 3}
_SHARES |= dict.fromkeys("dejavu-core ebgaramond junicode roboto-unhinted paratype oldstandard".split(), 3)
_SHARES |= dict.fromkeys("dejavu-extra lato courier-prime inter vollkorn cardo clear-sans".split(), 1.5)
_SHARES |= dict.fromkeys("sil-gentiumplus inconsolata hack cantarell cabin anonymous-pro adf-baskervald".split(), 1)
_SHARES |= dict.fromkeys("goudybookletter lindenhill fanwood yanone-kaffeesatz roboto-slab ocr-b 3270".split(), 1)
_SHARES |= dict.fromkeys("ocr-a league-spartan comic-neue quicksand dkg-handwriting breip humor-sans".split(), 0.4)
_LEFT_OUT = re.compile(r"LiberationSans|D050000L|Symbols|Math|Thin|Hairline|ExtraLight|OCRB[A-Z]|Initials|SC|AllSC")
_SLANTED_OR_ODD = re.compile("Ita|Oblique|Light|Black|Heavy|Expanded", re.I)
_BITMAPS = "5x7 5x8 6x9 6x10 6x12 6x13 6x13B 7x13 7x14 7x14B 8x13 8x13B 8x16 9x15 9x15B 9x18 10x20 12x24 12x24".split()


@dataclass(frozen=True)
class Typeface:
    path: Path
    bitmap_size: int = 0

    @cached_property
    def characters(self) -> frozenset[str]:
        if self.bitmap_size:
            return frozenset(map(chr, [*range(32, 127), *range(161, 256)]))
        with TTFont(self.path, lazy=True) as font:
            return frozenset(map(chr, font.getBestCmap()))


def any_typeface(chance: Random, package: str | None = None) -> Typeface:
    faces = _faces_of(package or chance.choices(list(_SHARES), list(_SHARES.values()))[0])
    return chance.choices(faces, [0.25 if _SLANTED_OR_ODD.search(face.path.stem) else 1 for face in faces])[0]


def bitmap_typeface(chance: Random) -> Typeface:
    """Gives a font such as a till or a dot-matrix printer has."""
    return _bitmap(chance.choice(_BITMAPS))


def typeface_with(text: str, chance: Random) -> Typeface:
    """Finds a font for the characters that a line's own lacks, as a word processor does."""
    return next(face for face in iter(lambda: any_typeface(chance), None) if face.characters.issuperset(text))


@cache
def _bitmap(name: str) -> Typeface:
    return Typeface(next(_unpacked("xfonts-base").rglob(f"{name}.pcf.gz")), int(re.findall(r"\d+", name)[1]))


@cache
def _faces_of(package: str) -> list[Typeface]:
    paths = sorted(_unpacked(f"fonts-{package}").rglob("*.[ot]tf"))
    return [Typeface(path) for path in paths if not (path.is_symlink() or _LEFT_OUT.search(path.stem))]


def _unpacked(package: str) -> Path:
    if not (FOLDER / package).exists():
        FOLDER.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch).chmod(0o777)  # apt downloads as a user of its own.
            subprocess.run(["apt-get", "download", "-qq", package], cwd=scratch, check=True)
            subprocess.run(["dpkg", "--extract", *Path(scratch).glob("*.deb"), FOLDER / package], check=True)
    return FOLDER / package
