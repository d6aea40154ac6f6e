"""Tells a file's type from its first bytes, since names and declared types are often wrong."""

from pathlib import Path

from ocrmill.ocr import OcrmillError, cannot_open

DOCUMENT_SUFFIXES = frozenset(
    ".png .jpg .jpeg .jpe .jfif .tif .tiff .webp .heic .heif .avif .jp2 .jpx .jpf .j2k .bmp .gif .pdf".split()
)
HEAD_BYTES = 1024

# The names are Pillow's.
_SIGNATURES = {
    "PNG": (b"\x89PNG\r\n\x1a\n",),
    "JPEG": (b"\xff\xd8\xff",),
    "TIFF": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "GIF": (b"GIF87a", b"GIF89a"),
    "JPEG2000": (b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51"),
}
_BMP_HEADER_SIZES = (12, 40, 52, 56, 64, 108, 124)
_HEIF_BRANDS = (b"heic", b"heix", b"hevc", b"heim", b"heis", b"mif1", b"msf1")


def file_type(path: Path) -> str:
    try:
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
    except OSError as error:
        raise cannot_open(error) from error
    if not head:
        raise OcrmillError("empty_file", "The file is empty. Save or copy it again.")
    if kind := _type_of(head):
        return kind
    raise OcrmillError(
        "unsupported_type",
        "The file is not an image or a PDF. Convert it to PDF, PNG, JPEG, TIFF, WebP, HEIC, AVIF, "
        "JPEG 2000, BMP or GIF.",
    )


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
    # Viewers accept junk before a PDF's header, but an archive that holds a PDF is not one.
    is_archive = head.startswith(b"PK\x03\x04") or head[257:262] == b"ustar"
    if not is_archive and (b"%PDF-1." in head or b"%PDF-2." in head):
        return "PDF"
    return None
