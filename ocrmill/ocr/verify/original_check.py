"""Checks that a file is the one that a result was read from, before the result's text is laid over it."""

import math
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from typing import TypeVar

import numpy as np

from ocrmill.ocr import Block, Limits, OcrmillError, Page, PageTask, Source, Word
from ocrmill.ocr.decode.files import load_page, page_sizes
from ocrmill.ocr.decode.typeset import typeset_page
from ocrmill.ocr.image import Pixels, crop_quad
from ocrmill.ocr.languages import folded, script_of
from ocrmill.ocr.networks.line import Crop
from ocrmill.ocr.networks.ppocr.models import load_models
from ocrmill.ocr.text.ocr.passes import both_passes
from ocrmill.ocr.text.pdf_layer.crops import with_margins

Item = TypeVar("Item")

_SHAPE_TOLERANCE = 0.02  # This is what the halves of a pair may differ by, and either will do.
_PAGES, _PIECES = 3, 24  # So many pages are looked at, and so many pieces of text on each.
_SURE, _MIN_CHARACTERS = 0.8, 4
_MIN_LIKENESS = 0.6
_MAX_WRONG_SHARE = 0.2  # Some words cannot be read again: formulas, ornate type, and text over pictures.
_MIN_INK_CONTRAST = 12  # In grey levels.


def check_original(pages: Iterable[Page], page_count: int | None, source: Source, found: int, limits: Limits) -> None:
    """Compares the number of pages with those `found` in the file, the shape of each, and a sample of their text."""
    sizes = page_sizes(source, found, limits)
    if page_count not in (None, found):
        raise _mismatch(f"it has {found} page(s), and the file that was read had {page_count}")
    with_text = []
    for page in pages:
        if not 1 <= page.number <= found:
            raise _mismatch(f"it has {found} page(s), and the result has a page {page.number}")
        size = sizes[page.number - 1]
        if size and page.width and not page.as_read and not _has_shape(page, size):
            raise _mismatch(f"its page {page.number} has another shape")
        if page.text and page.width and not page.as_read and not _located(source, page).is_typeset:
            with_text.append(page.number)
    sampled = set(_spread(with_text, _PAGES))
    for page in pages:
        if page.number in sampled:
            agreements = list(_agreements(page, load_page(PageTask(source, page.number, limits=limits)).highres))
            wrong = agreements.count(False)
            if wrong > _MAX_WRONG_SHARE * len(agreements) and wrong >= min(2, len(agreements)):
                raise _mismatch(f"its page {page.number} has other text")


def _located(source: Source, page: Page) -> Source:
    """Gives the file that holds a page. Typeset text is known without reading, so all of it is compared here."""
    own, number = source.locate(page.number)
    if own.is_typeset and not page.is_corrected and typeset_page(own.path, number).text != page.text:
        raise _mismatch(f"its page {page.number} has other text")
    return own


def _has_shape(page: Page, size: tuple[float, float]) -> bool:
    rounding = 2 / max(1, min(page.width, page.height))
    return math.isclose(size[0] * page.height, size[1] * page.width, rel_tol=_SHAPE_TOLERANCE + rounding)


def _agreements(page: Page, pixels: Pixels) -> Iterator[bool]:
    """Reads some sure words again. Where there are none that the recogniser knows, blocks must at least lie on ink."""
    models, scale = load_models(None), pixels.shape[1] / page.width
    known = frozenset(models.alphabet)
    words = [word for block in page.blocks for word in block.words if _is_clear(word, known)]
    if words and page.engine != "vllm":  # Some of a model's words have places that are only estimated.
        for word in _spread(words, _PIECES):
            (again,) = both_passes(models, [Crop(pixels, with_margins(np.array(word.polygon, np.float32) * scale))])
            yield SequenceMatcher(None, folded(word.text), folded(again.text)).ratio() >= _MIN_LIKENESS
        return
    for block in _spread([block for block in page.blocks if _was_read(block)], _PIECES):
        crop = crop_quad(pixels, np.array(block.polygon, np.float32) * scale, 256, 256)
        yield bool(np.ptp(crop, axis=(0, 1)).max() >= _MIN_INK_CONTRAST)


def _is_clear(word: Word, known: frozenset[str]) -> bool:
    is_long = len(folded(word.text)) >= _MIN_CHARACTERS
    is_known = known.issuperset(word.text) and not script_of(word.text)  # It has Greek letters only for formulas.
    return is_long and (word.confidence or 0) >= _SURE and is_known and _has_outline(word)


def _was_read(block: Block) -> bool:
    """A person may have typed a block anywhere."""
    return bool(block.text) and _has_outline(block) and not block.is_corrected


def _has_outline(part: Word) -> bool:
    return len(part.polygon or ()) == 4


def _spread(items: list[Item], count: int) -> list[Item]:
    """Picks up to `count` items at even steps, with the first and the last."""
    return [items[index] for index in np.unique(np.linspace(0, len(items) - 1, min(count, len(items)), dtype=int))]


def _mismatch(cause: str) -> OcrmillError:
    return OcrmillError(
        "bad_field", f"file: this is not the original of that result, for {cause}. Send the file that was read."
    )
