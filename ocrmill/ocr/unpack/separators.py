"""Finds the separator sheets of a stack."""

from contextlib import suppress

from ocrmill.ocr import Limits, OcrmillError, PageTask, Source
from ocrmill.ocr.analyse.barcodes import find_barcodes
from ocrmill.ocr.decode.files import load_page


def separator_sheets(source: Source, numbers: range, value: str, limits: Limits) -> list[int]:
    sheets = []
    for number in numbers:
        with suppress(OcrmillError):  # Reading the page will tell what is wrong with it.
            barcodes = find_barcodes(load_page(PageTask(source, number, limits=limits)))
            if any(barcode.text.strip() == value for barcode in barcodes):
                sheets.append(number)
    return sheets
