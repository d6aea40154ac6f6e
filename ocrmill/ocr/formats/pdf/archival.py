"""PDF/A-2b. pikepdf's validator approves only what it knows to conform, so a doubt is a refusal."""

import logging
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import pikepdf
from pikepdf import Name

from ocrmill.ocr import Notice, OcrmillError
from ocrmill.ocr.formats.pdf.metadata import boxes_in
from ocrmill.ocr.formats.pdf.tidy import streams_of, tidy

_FLAVOUR = "2b"
_CONVERT = "Convert it with a PDF/A tool such as Ghostscript first"
_JP2_HEAD_BYTES = 2**20
_CIEJAB = 19
_NAMED_PROPERTIES = 8

logging.getLogger("fontTools").setLevel(logging.ERROR)  # It remarks on each oddity of the fonts that are validated.


def conforms(path: Path) -> bool:
    from pikepdf import pdfa  # It is slow to import, and most PDFs are written without it.

    return pdfa.validate_written(path, _FLAVOUR).passed


def save(pdf: pikepdf.Pdf, out: BinaryIO) -> list[Notice]:
    from pikepdf import pdfa

    if pdf.is_encrypted:
        raise _refusal("it is encrypted", "Remove the protection with `qpdf --decrypt`")
    tidy(pdf)
    prepared = pdfa.prepare(pdf, _FLAVOUR)
    with _jpeg_2000_checked_apart(pdf):
        report = pdfa.check(pdf, _FLAVOUR)
    if not report.passed:
        raise _refusal((report.violations or report.findings)[0].message[:200], _CONVERT)
    pdf.save(out, **report.save_kwargs)
    metadata = "damaged metadata" if prepared.xmp_unreadable else ", ".join(prepared.xmp_dropped[:_NAMED_PROPERTIES])
    lost = {
        "annotations_removed": prepared.annotations_removed and "hidden annotations",
        "metadata_removed": metadata and f"some metadata ({metadata})",
    }
    message = "The PDF/A lacks {}, which that standard does not allow. Keep the original if that matters."
    return [Notice(code=code, message=message.format(what)) for code, what in lost.items() if what]


@contextmanager
def _jpeg_2000_checked_apart(pdf: pikepdf.Pdf) -> Iterator[None]:
    """Checks each JPEG 2000 here, and meanwhile has the validator take it for a JPEG.

    PDF/A-2 allows JPEG 2000, but the validator cannot look inside one.
    """
    changes = []
    for picture in streams_of(pdf, Name.Image):
        if picture.get("/Filter") in (Name.JPXDecode, pikepdf.Array([Name.JPXDecode])):
            colours = _checked_colours(picture.read_raw_bytes())
            stand_ins = {
                "/Filter": Name.DCTDecode,
                "/BitsPerComponent": 8,
                "/ColorSpace": picture.get("/ColorSpace", colours),
            }
            for key, value in stand_ins.items():
                changes.append((picture, key, picture.get(key)))
                picture[key] = value
    yield
    for picture, key, original in changes:
        if original is None:
            del picture[key]
        else:
            picture[key] = original


def _checked_colours(jp2: bytes) -> Name:
    """Applies clause 6.2.8.3 of ISO 19005-2, and gives the device colours with as many channels."""
    header = list(boxes_in(next((body for kind, body in boxes_in(jp2[:_JP2_HEAD_BYTES]) if kind == b"jp2h"), b"")))
    sizes, colours = ([body for kind, body in header if kind == wanted] for wanted in (b"ihdr", b"colr"))
    if len(sizes) == len(colours) == 1 and len(sizes[0]) >= 11 and len(colours[0]) >= 7:
        channels, depth = struct.unpack_from(">HB", sizes[0], 8)
        method, space = colours[0][0], int.from_bytes(colours[0][3:7])
        has_one_depth = depth & 0x7F < 38 and all(kind != b"bpcc" for kind, _ in header)
        if channels in (1, 3, 4) and has_one_depth and method in (1, 2, 3) and (method, space) != (1, _CIEJAB):
            return {1: Name.DeviceGray, 3: Name.DeviceRGB, 4: Name.DeviceCMYK}[channels]
    raise _refusal("a JPEG 2000 picture in it has colours or a header that PDF/A does not allow", _CONVERT)


def _refusal(cause: str, remedy: str) -> OcrmillError:
    return OcrmillError("not_supported", f"This PDF cannot be made PDF/A-2b: {cause}. {remedy}, or leave out `pdfa`.")
