"""Calls Tesseract's C library in this process.

So a language is loaded once and not for each line, and Tesseract shares its worker's limits and its end.
"""

import ctypes
import os
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import POINTER, c_char_p, c_float, c_int, c_void_p
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ocrmill.ocr import OcrmillError
from ocrmill.ocr.image import Pixels
from ocrmill.ocr.networks.tesseract.installed import installed_models, library_of

ONE_LINE, RAW_LINE = 7, 13  # These are its page segmentation modes.

_NEURAL_ONLY = 1
_WORD = 3
_VARIABLES = {
    "debug_file": os.devnull,
    "tessedit_do_invert": "0",  # Our crops are always dark on light.
    "preserve_interword_spaces": "1",  # Otherwise it puts a space after each letter of Thai and syllable of Korean.
}
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "TessBaseAPICreate": (c_void_p,),
    "TessBaseAPIDelete": (None, c_void_p),
    "TessBaseAPIInit2": (c_int, c_void_p, c_char_p, c_char_p, c_int),
    "TessBaseAPISetVariable": (c_int, c_void_p, c_char_p, c_char_p),
    "TessBaseAPISetPageSegMode": (None, c_void_p, c_int),
    "TessBaseAPISetImage": (None, c_void_p, c_void_p, c_int, c_int, c_int, c_int),
    "TessBaseAPISetSourceResolution": (None, c_void_p, c_int),
    "TessBaseAPIGetUTF8Text": (c_void_p, c_void_p),
    "TessBaseAPIGetIterator": (c_void_p, c_void_p),
    "TessResultIteratorNext": (c_int, c_void_p, c_int),
    "TessResultIteratorGetUTF8Text": (c_void_p, c_void_p, c_int),
    "TessResultIteratorConfidence": (c_float, c_void_p, c_int),
    "TessResultIteratorGetPageIterator": (c_void_p, c_void_p),
    "TessResultIteratorDelete": (None, c_void_p),
    "TessPageIteratorBoundingBox": (c_int, c_void_p, c_int, *[POINTER(c_int)] * 4),
    "TessDeleteText": (None, c_void_p),
}

_idle: dict[str, list[int]] = defaultdict(list)  # An engine serves one thread at a time, so each takes its own.


class TesseractWord(NamedTuple):
    text: str
    confidence: float  # This runs from 0 to 100.
    left: int
    right: int


def recognise(model: str, grey: Pixels, mode: int) -> tuple[str, list[TesseractWord]]:
    """Gives the picture's text, which alone has the true spaces, and its words in the same order."""
    library, grey = _library(), np.ascontiguousarray(grey)
    with _engine(model) as engine:
        library.TessBaseAPISetPageSegMode(engine, mode)
        library.TessBaseAPISetImage(engine, grey.ctypes.data, grey.shape[1], grey.shape[0], 1, grey.shape[1])
        library.TessBaseAPISetSourceResolution(engine, 300)
        text = _take_string(library.TessBaseAPIGetUTF8Text(engine))
        if not (cursor := library.TessBaseAPIGetIterator(engine)):
            return "", []
        words = [_word_at(cursor)]
        while library.TessResultIteratorNext(cursor, _WORD):
            words.append(_word_at(cursor))
        library.TessResultIteratorDelete(cursor)
    return text, [word for word in words if word.text.strip()]


def _word_at(cursor: int) -> TesseractWord:
    library, (left, top, right, bottom) = _library(), (c_int() for _ in range(4))
    place = library.TessResultIteratorGetPageIterator(cursor)
    library.TessPageIteratorBoundingBox(place, _WORD, left, top, right, bottom)
    text = _take_string(library.TessResultIteratorGetUTF8Text(cursor, _WORD))
    return TesseractWord(text, library.TessResultIteratorConfidence(cursor, _WORD), left.value, right.value)


def _take_string(address: int | None) -> str:
    if not address:
        return ""
    text = ctypes.string_at(address).decode(errors="replace")
    _library().TessDeleteText(address)
    return text


@contextmanager
def _engine(model: str) -> Iterator[int]:
    try:
        engine = _idle[model].pop()
    except IndexError:
        engine = _new_engine(model)
    try:
        yield engine
    finally:
        _idle[model].append(engine)


def _new_engine(model: str) -> int:
    library = _library()
    engine = int(library.TessBaseAPICreate())
    if library.TessBaseAPIInit2(engine, None, installed_models().get(model, model).encode(), _NEURAL_ONLY):
        library.TessBaseAPIDelete(engine)
        raise OcrmillError(
            "engine_error",
            f"Tesseract cannot load {model}.traineddata, which must be for version 4 or later. Install it again.",
        )
    for name, value in _VARIABLES.items():
        library.TessBaseAPISetVariable(engine, name.encode(), value.encode())
    return engine


@cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(library_of(shutil.which("tesseract") or ""))
    for name, (returned, *arguments) in _SIGNATURES.items():
        getattr(library, name).restype, getattr(library, name).argtypes = returned, arguments
    return library
