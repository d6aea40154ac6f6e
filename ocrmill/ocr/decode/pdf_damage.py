"""Finds what PDFium passes over in silence: a broken stream, which it draws as nothing, and a portfolio's documents."""

import io
import zlib
from contextlib import suppress

import pikepdf
from PIL import Image

from ocrmill.ocr import Source
from ocrmill.ocr.decode.pdfs import damaged_page, is_cut_short

_INFLATE_CHUNK = 2**16


def opened_with_pikepdf(source: Source, inherit: bool = False) -> pikepdf.Pdf:
    try:
        return pikepdf.open(source.path, password=source.password or "", inherit_page_attributes=inherit)
    except pikepdf.PasswordError:
        return pikepdf.open(source.path, inherit_page_attributes=inherit)


def check_objects(source: Source, number: int) -> None:
    try:
        with opened_with_pikepdf(source) as pdf:
            cause = _damage(pdf.pages[number - 1], is_cut_short(source.path))
    except (pikepdf.PdfError, IndexError):
        cause = "its objects cannot be found"
    if cause:
        raise damaged_page(number, cause)


def is_portfolio(source: Source) -> bool:
    """A portfolio's documents are its attachments. PDFium shows only its cover, which is mostly a placeholder."""
    with suppress(pikepdf.PdfError), opened_with_pikepdf(source) as pdf:
        return "/Collection" in pdf.Root
    return False


def _damage(page: pikepdf.Page, file_is_cut_short: bool) -> str | None:
    """An object that is lost reads as absent, which in a whole file is how an empty page is written."""
    contents = page.obj.get("/Contents")
    if contents is None and file_is_cut_short:
        return "the file is cut short, and its content is lost"
    for stream in contents.as_list() if isinstance(contents, pikepdf.Array) else [contents]:
        if contents is not None and not _decodes(stream):
            return "its content cannot be decoded"
    pictures = page.obj.get("/Resources", pikepdf.Dictionary()).get("/XObject", pikepdf.Dictionary())
    try:
        drawn = [str(command.operands[0]) for command in pikepdf.parse_content_stream(page, "Do") if command.operands]
    except (pikepdf.PdfError, TypeError):
        return "its content cannot be parsed"
    if file_is_cut_short and any(pictures.get(name) is None for name in drawn):
        return "the file is cut short, and a picture on it is lost"
    if any(name in drawn and not _decodes(picture) for name, picture in pictures.items()):
        return "a picture on it cannot be decoded"
    return None


def _decodes(stream: pikepdf.Object | None) -> bool:
    if not isinstance(stream, pikepdf.Stream):
        return False
    filters = stream.get("/Filter")
    first = filters[0] if isinstance(filters, pikepdf.Array) and len(filters) else filters
    try:
        data = stream.read_raw_bytes()
        if data and first == "/FlateDecode":
            inflater = zlib.decompressobj()
            for start in range(0, len(data), _INFLATE_CHUNK):  # It is inflated in pieces, as it may be a bomb.
                inflater.decompress(data[start : start + _INFLATE_CHUNK])
            return inflater.eof
        if first in ("/DCTDecode", "/JPXDecode"):
            with Image.open(io.BytesIO(data)) as picture:
                picture.draft("L", (64, 64))
                picture.load()
    except (pikepdf.PdfError, zlib.error, OSError, Image.DecompressionBombError):
        return False
    return True
