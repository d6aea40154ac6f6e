"""Takes an image file's own compressed data into a PDF, where PDF can hold it."""

import struct
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

from PIL import Image
from PIL import TiffImagePlugin as tiff

from ocrmill.ocr.formats.pdf.metadata import bare_jp2, bare_jpeg, box
from ocrmill.ocr.formats.pdf.picture import Picture, from_png

_DCT = "/Filter /DCTDecode"
_CHANNELS = {"L": 1, "I;16": 1, "RGB": 3, "YCbCr": 3, "CMYK": 4}
# These are JPEG's markers. Viewers decode baseline, extended and progressive frames, and no arithmetic ones.
_BASELINE, _EXTENDED, _PROGRESSIVE, _SCAN, _RESTART_INTERVAL = 0xC0, 0xC1, 0xC2, 0xDA, 0xDD
_START, _END = b"\xff\xd8", b"\xff\xd9"
_TIFF_JPEG, _TIFF_GREY, _TIFF_RGB, _TIFF_YCBCR = 7, 1, 2, 6


def copy_compressed_data(image: Image.Image, path: Path) -> list[Picture]:
    """Gives one picture, or a TIFF's tiles, or none if the pixels must be encoded afresh."""
    if image.has_transparency_data:
        return []
    if image.format == "PNG":
        picture = None if image.mode.startswith("I") else from_png(path.read_bytes())
        return [picture] if picture else []
    if not (channels := _CHANNELS.get(image.mode)):
        return []
    if isinstance(image, tiff.TiffImageFile):
        return _jpeg_in_tiff(image.tag_v2, path, channels)
    if image.format in ("JPEG", "MPO"):
        data = bare_jpeg(path.read_bytes())
        if not _segments(data).keys() & {_BASELINE, _EXTENDED, _PROGRESSIVE}:
            return []
        inverted = " /Decode [1 0 1 0 1 0 1 0]" if image.mode == "CMYK" else ""  # Adobe's way is everyone's.
        return [Picture(data, image.size, _DCT + inverted, channels)]
    if image.format == "JPEG2000":
        data = path.read_bytes()
        jp2 = bare_jp2(data if data[4:6] == b"jP" else _boxed(data, image))
        return [Picture(jp2, image.size, "/Filter /JPXDecode", channels, bits=None)]
    return []


def _boxed(codestream: bytes, image: Image.Image) -> bytes:
    """Puts a bare JPEG 2000 codestream into the JP2 container, which PDF asks for."""
    channels, depth = _CHANNELS[image.mode], codestream[42]
    header = box(b"ihdr", struct.pack(">IIHBBBB", image.height, image.width, channels, depth, 7, 0, 0))
    colours = box(b"colr", struct.pack(">BBBI", 1, 0, 0, {1: 17, 3: 16, 4: 12}[channels]))
    head = box(b"jP  ", b"\r\n\x87\n") + box(b"ftyp", b"jp2 \0\0\0\0jp2 ")
    return head + box(b"jp2h", header + colours) + box(b"jp2c", codestream)


def _jpeg_in_tiff(tags: tiff.ImageFileDirectory_v2, path: Path, channels: int) -> list[Picture]:
    """Makes pictures of a TIFF's JPEG data.

    Each strip or tile is a JPEG that lacks the tables which they share, and any word on its colours.
    """
    colours = tags.get(tiff.PHOTOMETRIC_INTERPRETATION)
    is_plain = colours in (_TIFF_GREY, _TIFF_RGB, _TIFF_YCBCR) and tags.get(tiff.PLANAR_CONFIGURATION, 1) == 1
    if tags.get(tiff.COMPRESSION) != _TIFF_JPEG or not is_plain:
        return []
    adobe = b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0" + bytes([colours == _TIFF_YCBCR])
    head = _START + adobe + tags.get(tiff.JPEGTABLES, b"")[2:-2]
    parts = [bare_jpeg(head + part.removeprefix(_START)) for part in _stored_parts(tags, path)]
    if any(not _segments(part).keys() & {_BASELINE, _EXTENDED} for part in parts):
        return []
    width, height = tags[tiff.IMAGEWIDTH], tags[tiff.IMAGELENGTH]
    if tiff.TILEWIDTH not in tags and (whole := _joined(parts, height)):
        return [Picture(whole, (width, height), _DCT, channels)]
    across, down = tags.get(tiff.TILEWIDTH, width), tags.get(tiff.TILELENGTH) or tags.get(tiff.ROWSPERSTRIP, height)
    places = ((x, y) for y in range(0, height, down) for x in range(0, width, across))
    return [Picture(part, _frame(part)[1], _DCT, channels, at=at) for part, at in zip(parts, places, strict=False)]


def stored_lengths(tags: tiff.ImageFileDirectory_v2) -> tuple[int, ...]:
    return tuple(tags.get(tiff.TILEBYTECOUNTS) or tags.get(tiff.STRIPBYTECOUNTS, ()))


def _stored_parts(tags: tiff.ImageFileDirectory_v2, path: Path) -> Iterator[bytes]:
    starts = tags.get(tiff.TILEOFFSETS) or tags[tiff.STRIPOFFSETS]
    with path.open("rb") as file:
        for start, length in zip(starts, stored_lengths(tags), strict=False):
            file.seek(start)
            yield file.read(length)


def _joined(strips: list[bytes], height: int) -> bytes | None:
    """Makes one JPEG of strips that were coded alike, with a restart marker between each two.

    As pictures of their own, hundreds of strips would repeat their tables, and show seams in some viewers.
    """
    segments = _segments(strips[0])
    frame, (width, rows) = _frame(strips[0])
    sampling = strips[0][frame + 11] if strips[0][frame + 9] > 1 else 0x11
    unit_width, unit_height = 8 * (sampling >> 4), 8 * (sampling & 15)
    units = -(-width // unit_width) * (rows // unit_height)
    if _RESTART_INTERVAL in segments or rows % unit_height or max(units, height) > 0xFFFF:
        return None
    scan = segments[_SCAN]
    body = scan + 2 + int.from_bytes(strips[0][scan + 2 : scan + 4])
    heads = {strip[: frame + 5] + height.to_bytes(2) + strip[frame + 7 : body] for strip in strips}
    if len(heads) > 1 or strips[0][scan + 4] != strips[0][frame + 9]:  # One scan must hold all the colours.
        return None
    (head,) = heads
    parts = [head[:scan], struct.pack(">BBHH", 0xFF, _RESTART_INTERVAL, 4, units), head[scan:]]
    for strip, restart in zip(strips, cycle(range(0xD0, 0xD8))):
        parts += [strip[body:].rsplit(_END, 1)[0], bytes([0xFF, restart])]
    return b"".join([*parts[:-1], _END])


def _frame(jpeg: bytes) -> tuple[int, tuple[int, int]]:
    """Gives where a sequential JPEG's frame header starts, and the size that it states."""
    segments = _segments(jpeg)
    start = segments.get(_BASELINE) or segments[_EXTENDED]
    height, width = struct.unpack_from(">HH", jpeg, start + 5)
    return start, (width, height)


def _segments(jpeg: bytes) -> dict[int, int]:
    """Tells where each kind of segment starts, up to the first scan. `bare_jpeg` has taken out any padding."""
    starts: dict[int, int] = {}
    at = 2
    while _SCAN not in starts and at + 4 <= len(jpeg):
        starts[jpeg[at + 1]] = at
        at += 2 + int.from_bytes(jpeg[at + 2 : at + 4])
    return starts
