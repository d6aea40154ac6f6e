"""Finds the separator sheets of a stack."""

from contextlib import suppress

import cv2
import numpy as np

from ocrmill.ocr import Limits, OcrmillError, PageTask, Source
from ocrmill.ocr.analyse.barcodes import find_barcodes
from ocrmill.ocr.analyse.binary_image import BinaryImage
from ocrmill.ocr.decode.files import load_page
from ocrmill.ocr.image import Pixels, to_grey

_FAINTEST_PRINT = 10  # In grey levels under the paper around it.
_MAX_MARKED_SHARE = 0.0003


def separator_sheets(source: Source, numbers: range, last: int, value: str, limits: Limits) -> list[int]:
    """Lists the pages that carry the value, and their blank backs. `last` is the file's last page."""
    sheets = []
    for number in numbers:
        with suppress(OcrmillError):  # Reading the page will tell what is wrong with it.
            barcodes = find_barcodes(load_page(PageTask(source, number, limits=limits)))
            if any(barcode.text.strip() == value for barcode in barcodes):
                sheets.append(number)
                if number < last and _is_bare(load_page(PageTask(source, number + 1, limits=limits)).highres):
                    sheets.append(number + 1)
    return sheets


def _is_bare(pixels: Pixels) -> bool:
    """Is stricter than the reader is with a blank page, since this one will be in no output."""
    grey = cv2.blur(to_grey(pixels), (3, 3))
    height, width = grey.shape
    inner = grey[height // 20 : -(height // 20) or None, width // 20 : -(width // 20) or None]
    marked = cv2.subtract(cv2.blur(inner, (51, 51)), inner) > _FAINTEST_PRINT
    return bool(np.mean(marked) < _MAX_MARKED_SHARE) and BinaryImage.of(pixels).has_only_dust
