"""A picture in one of the encodings that a PDF can hold, and the encoders."""

import io
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

from PIL import Image, ImageChops
from PIL.TiffImagePlugin import STRIPBYTECOUNTS, STRIPOFFSETS, TiffImageFile

from ocrmill.ocr.formats.pdf.metadata import bare_jpeg

_PNG_CHANNELS = {0: 1, 2: 3, 3: 1}  # The keys are PNG's colour types without alpha: grey, RGB and palette.
_MAX_THOROUGH_PIXELS = 20_000_000  # The usual level would take minutes over a larger, grainy scan.


@dataclass(frozen=True)
class Picture:
    """Holds an encoded picture.

    `codec` holds the entries that tell a viewer how to decode `data`. Only a tile has a place, `at`.
    """

    data: bytes
    size: tuple[int, int]
    codec: str
    channels: int
    bits: int | None = 8
    palette: bytes = b""
    at: tuple[int, int] = (0, 0)

    @property
    def colour_channels(self) -> int:
        return 3 if self.palette else self.channels


def from_png(png: bytes | memoryview) -> Picture | None:
    """Takes a PNG's compressed rows as they are. PDF knows neither its interlacing nor its alpha."""
    width, height, bits, colour_type, _, _, is_interlaced = struct.unpack_from(">IIBBBBB", png, 16)
    if is_interlaced or not (channels := _PNG_CHANNELS.get(colour_type)):
        return None
    rows, palette = (b"".join(body for kind, body in _chunks(png) if kind == name) for name in (b"IDAT", b"PLTE"))
    layout = f"/Predictor 15 /Colors {channels} /BitsPerComponent {bits} /Columns {width}"
    codec = f"/Filter /FlateDecode /DecodeParms <<{layout}>>"
    return Picture(rows, (width, height), codec, channels, bits, palette if colour_type == 3 else b"")


def _chunks(png: bytes | memoryview) -> Iterator[tuple[bytes, memoryview]]:
    start, kind = 8, b""
    while kind != b"IEND" and start + 8 <= len(png):
        length, kind = struct.unpack_from(">I4s", png, start)
        yield kind, memoryview(png)[start + 8 : start + 8 + length]
        start += length + 12


def as_png(image: Image.Image) -> Picture:
    level = 6 if image.width * image.height <= _MAX_THOROUGH_PIXELS else 3
    image.save(png := io.BytesIO(), "PNG", compress_level=level)
    picture = from_png(png.getbuffer())
    assert picture, "Only modes without alpha are encoded."
    return picture


def as_flate(image: Image.Image) -> Picture:
    """Compresses the plain rows, which for clean print is often smaller than PNG's prediction."""
    bits = 1 if image.mode == "1" else 8
    return Picture(zlib.compress(image.tobytes()), image.size, "/Filter /FlateDecode", len(image.getbands()), bits)


def as_group4(image: Image.Image) -> Picture:
    # The fax code is shorter for runs of zeros, so those must be the paper.
    ImageChops.invert(image).save(tiff := io.BytesIO(), "TIFF", compression="group4", strip_size=2**31)
    tags = TiffImageFile(io.BytesIO(tiff.getvalue())).tag_v2
    (start,), (length,) = tags[STRIPOFFSETS], tags[STRIPBYTECOUNTS]
    codec = f"/Filter /CCITTFaxDecode /DecodeParms <</K -1 /Columns {image.width} /Rows {image.height}>>"
    return Picture(tiff.getvalue()[start : start + length], image.size, codec, 1, 1)


def as_jpeg(image: Image.Image, quality: int) -> Picture:
    image.save(jpeg := io.BytesIO(), "JPEG", quality=quality, optimize=True)
    return Picture(bare_jpeg(jpeg.getvalue()), image.size, "/Filter /DCTDecode", len(image.getbands()))
