"""Tells a file's type from its first bytes, since names and declared types are often wrong."""

import codecs
import os
import re
from pathlib import Path

from ocrmill.ocr import OcrmillError, cannot_open

IMAGE_SUFFIXES = frozenset(
    ".png .jpg .jpeg .jpe .jfif .tif .tiff .webp .heic .heif .avif .jp2 .jpx .jpf .j2k .bmp .gif".split()
)
_OFFICE_SUFFIXES = ".doc .docx .docm .rtf .odt .ppt .pptx .pptm .pps .ppsx .odp .xls .xlsx .xlsm .xlsb .ods".split()
_DOCUMENT_SUFFIXES = IMAGE_SUFFIXES | {".pdf", ".zip", ".eml", ".msg", *_OFFICE_SUFFIXES}
PACKED_TYPES = ("ZIP", "OLE", "RTF", "FLAT_ODF", "MAIL")  # `unpack` makes pages of these.
HEAD_BYTES = 1024
LITTER = "A system or a program left this for its own use."

_LITTER_NAMES = frozenset(("thumbs.db", "desktop.ini", ".ds_store", "__macosx", "@eadir", ".git"))
_LITTER_STARTS = ("._", "~$", ".~lock.")  # The last two mark a document that is open in an office program.
# The names of images are Pillow's.
_SIGNATURES = {
    "PNG": (b"\x89PNG\r\n\x1a\n",),
    "JPEG": (b"\xff\xd8\xff",),
    "TIFF": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "GIF": (b"GIF87a", b"GIF89a"),
    "JPEG2000": (b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51"),
    "ZIP": (b"PK\x03\x04", b"PK\x05\x06"),
    "OLE": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",),
    "RTF": (b"{\\rtf",),
}
_BMP_HEADER_SIZES = (12, 40, 52, 56, 64, 108, 124)
_HEIF_BRANDS = (b"heic", b"heix", b"hevc", b"heim", b"heis", b"mif1", b"msf1")
_MAIL_HEADERS = re.compile(rb"\s*(From .*\n)?([!-9;-~]+:.*\n([ \t].*\n)*)+(\r?\n|.*\Z)")
# Another text may begin with "Subject:" too, so a message must have one of these fields, or a sender and a second.
_TRANSPORT_FIELD = re.compile(rb"(?im)^(received|return-path|delivered-to|mime-version|message-id|dkim-signature):")
_SENDER_FIELD, _SECOND_FIELD = re.compile(rb"(?im)^from:.*[@?]"), re.compile(rb"(?im)^(subject|to|date):")


def file_type(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return type_of_head(file.read(HEAD_BYTES))
    except OSError as error:
        raise cannot_open(error) from error


def type_of_head(head: bytes) -> str:
    if not head:
        raise OcrmillError("empty_file", "The file is empty. Save or copy it again.")
    if kind := _type_of(head):
        return kind
    raise unsupported("The file is not an image, a PDF, an Office file, a message or a zip")


def unsupported(cause: str) -> OcrmillError:
    return OcrmillError("unsupported_type", f"{cause}. Convert it to PDF, PNG or JPEG.")


def is_named_as_a_document(name: str) -> bool:
    """Tells whether it is a failure if a file of this name cannot be read. Any other is just skipped."""
    return os.path.splitext(name)[1].lower() in _DOCUMENT_SUFFIXES


def is_litter(name: str) -> bool:
    """Tells whether a system or a program has left a file or folder of this name for its own use."""
    base = name.rpartition("/")[2]
    return base.startswith(_LITTER_STARTS) or base.lower() in _LITTER_NAMES


def is_mail(head: bytes) -> bool:
    match = _MAIL_HEADERS.match(head.removeprefix(codecs.BOM_UTF8))
    fields = match[0] if match else b""
    return bool(_TRANSPORT_FIELD.search(fields) or (_SENDER_FIELD.search(fields) and _SECOND_FIELD.search(fields)))


def _type_of(head: bytes) -> str | None:
    for kind, signatures in _SIGNATURES.items():
        if head.startswith(signatures):
            return kind
    if head.startswith(b"RIFF") and head[8:12] == b"WEBP":
        return "WEBP"
    if head.startswith(b"BM") and int.from_bytes(head[14:18], "little") in _BMP_HEADER_SIZES:
        return "BMP"
    if head[4:8] == b"ftyp":
        brands = head[8 : int.from_bytes(head[:4])]
        if b"avif" in brands or b"avis" in brands:
            return "AVIF"
        if any(brand in brands for brand in _HEIF_BRANDS):
            return "HEIF"
    if head.startswith(b"<?xml") and b"<office:document " in head:
        return "FLAT_ODF"
    if is_mail(head):
        return "MAIL"
    # Viewers accept junk before a PDF's header, but a tar file that holds a PDF is not one.
    if head[257:262] != b"ustar" and (b"%PDF-1." in head or b"%PDF-2." in head):
        return "PDF"
    return None
