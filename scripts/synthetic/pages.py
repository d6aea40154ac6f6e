"""Makes a page from its kind and its seed, and writes it as files with their truth."""

import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import cache
from itertools import compress
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import pypdfium2 as pdfium

from ocrmill.ocr import TICKED, UNTICKED
from ocrmill.ocr.image import corners
from scripts.synthetic.captures import CAPTURES, Capture
from scripts.synthetic.content import Content, Region, Typeset
from scripts.synthetic.dense_pages import DENSE_KINDS, dense_page
from scripts.synthetic.documents.browser import DOCUMENT_KINDS, PIXELS_PER_POINT, Measured, measuring
from scripts.synthetic.documents.content import content_of
from scripts.synthetic.fonts import BUILT_IN_FONTS, CHECK_FONTS, WORK_BOOK_FONTS, WORK_FONTS, Font
from scripts.synthetic.kinds import KINDS
from scripts.synthetic.slip import Slip
from scripts.synthetic.slip_kinds import SLIPS
from scripts.synthetic.typst_pdf import typeset_with_typst
from scripts.synthetic.vocabulary import Writer

CHECK_SEEDS = range(1000)  # These are set in the fonts to check on. All later seeds are to work on.
TYPESETTERS, PICTURES = ("typst", "chromium"), ("scan", "fax", "photograph")

Typesetter = Callable[[Content, Font, float], Typeset]
Truth = dict[str, Any]

_LANGUAGES = ("en", "en", "en", "de", "fr", "pl", "ru")
_SIZES = (8, 9, 10, 11, 12, 13)  # In points.
_BOTTOM_MARGIN, _MIN_SIZE, _SHRINKING = 56, 5, 0.93


def write_pages(
    folder: Path,
    pages: Iterable[tuple[str, int]],
    fonts: Sequence[Font] = (),
    languages: Sequence[str] = _LANGUAGES,
    pictures: Sequence[str] = PICTURES,
) -> Iterator[Path]:
    """Writes each kind and seed as a PDF and as one picture, each with its `NAME.truth.json`, and yields the files.

    Six seeds in a row have each typesetter with each kind of picture. A slip comes only as what it is about.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:

        @cache
        def typesetter(name: str) -> Typesetter:
            if name == "typst":
                return typeset_with_typst
            from scripts.synthetic.chromium import chromium_typesetter

            return stack.enter_context(chromium_typesetter())

        @cache
        def measurer(is_to_check: bool) -> Callable[[str, int], Measured]:
            return stack.enter_context(measuring(CHECK_FONTS if is_to_check else WORK_FONTS))

        for kind, seed in pages:
            chance, captures = Random(f"{kind} {seed}"), ["pdf", pictures[seed % len(pictures)]]
            if kind in SLIPS:
                program, language, slip = "typst", "en", Slip(chance)
                source, content = SLIPS[kind].write(slip), slip.content
                font = _font_for(content, fonts or _fonts_of(seed, SLIPS[kind].families), chance)
                size, typeset = slip.typeset(source, font)
                captures = compress(captures, (SLIPS[kind].pdf, SLIPS[kind].picture))
            elif kind in DOCUMENT_KINDS:
                page = measurer(seed in CHECK_SEEDS)(kind, seed)
                program, language, (content, typeset) = "chromium", "en", content_of(page)
                font, size = Font(page.words[-1]["font"].strip('"')), page.words[-1]["size"] / PIXELS_PER_POINT
            elif kind in DENSE_KINDS:
                program, language, captures = "chromium", DENSE_KINDS[kind].language, captures[1:]
                content, font, size = dense_page(DENSE_KINDS[kind], chance, seed in CHECK_SEEDS)
                typeset = typesetter(program)(content, font, size)
            else:
                program, language = TYPESETTERS[seed % len(TYPESETTERS)], chance.choice(languages)
                content = KINDS[kind](Writer(language, chance))
                font = _font_for(content, fonts or _fonts_of(seed), chance)
                size, typeset = _fitted(typesetter(program), content, font, chance.choice(_SIZES) * content.type_scale)
            facts = {"kind": kind, "seed": seed, "typesetter": program, "language": language, "font": font.family}
            for name in captures:
                capture = CAPTURES[name](typeset.pdf, np.random.default_rng([seed, zlib.crc32(kind.encode())]))
                regions = [_truth_of(region, typeset, capture) for region in content.regions]
                truth = facts | {"points": round(size, 1), "capture": name, "regions": regions}
                path = folder / f"{kind}-{seed}-{name}{capture.suffix}"
                path.write_bytes(capture.content)
                path.with_suffix(".truth.json").write_text(json.dumps(truth, ensure_ascii=False), "utf-8")
                yield path


def truth_of(path: Path) -> Truth:
    return json.loads(path.with_suffix(".truth.json").read_bytes())


def _fonts_of(seed: int, families: Sequence[str] = ()) -> list[Font]:
    usual, book = (CHECK_FONTS, BUILT_IN_FONTS) if seed in CHECK_SEEDS else (WORK_FONTS, WORK_BOOK_FONTS)
    return [font for font in usual + book if font.family in families] if families else usual


def _font_for(content: Content, fonts: Sequence[Font], chance: Random) -> Font:
    characters = "".join(word.text for word in content.words if word.text not in (TICKED, UNTICKED))  # Those are drawn.
    return chance.choice([font for font in fonts if font.has(characters)])


def _fitted(typesetter: Typesetter, content: Content, font: Font, size: float) -> tuple[float, Typeset]:
    """Sets the type smaller until all of the body is on the page, and no word runs into the next."""
    while size > _MIN_SIZE:
        typeset = typesetter(content, font, size)
        boxes = np.array([typeset.boxes[word] for region in content.body for word in region.words])
        shared = np.minimum(boxes[:, None, 2:], boxes[:, 2:]) - np.maximum(boxes[:, None, :2], boxes[:, :2])
        overlaps = (shared[..., 0] > 0) & (shared[..., 1] > size / 2)
        fits = len(pdfium.PdfDocument(typeset.pdf)) == 1 and boxes[:, 3].max() < content.paper[1] - _BOTTOM_MARGIN
        if fits and overlaps.sum() == len(boxes):
            return size, typeset
        size *= _SHRINKING
    raise ValueError("The content fits its page at no size. Give this kind less of it.")


def _truth_of(region: Region, typeset: Typeset, capture: Capture) -> Truth:
    """Gives a region's words in order. A polygon is in shares of the picture, and starts at the word's top left."""
    words = []
    for row, cells in enumerate(region.rows):
        for column, cell in enumerate(cells):
            for word in cell:
                polygon = (capture.placed(corners(typeset.boxes[word])) / capture.size).astype(float).round(5)
                place = {"row": row, "column": column} if region.label == "table" else {}
                words.append(asdict(word) | {"polygon": polygon.tolist(), **place})
    points = np.concatenate([word["polygon"] for word in words])
    return {"label": region.label, "box": [*points.min(axis=0).tolist(), *points.max(axis=0).tolist()], "words": words}
