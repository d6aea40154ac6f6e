"""Encodes a picture whose own compression PDF lacks. What was stored without loss stays without loss."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL import TiffImagePlugin as tiff

from ocrmill.ocr.decode.images import decode_if_huge_webp, to_pixels
from ocrmill.ocr.formats.pdf.carry_over import stored_lengths
from ocrmill.ocr.formats.pdf.picture import Picture, as_flate, as_group4, as_jpeg, as_png, from_png
from ocrmill.ocr.image import without_unused_colour

# A picture may take this many times the bytes that it took in its file. JPEG needs more than these codecs do.
_GROWTH, _GROWTH_OF_NEWER_CODECS = 1.2, 2.3
_JPEG_QUALITIES = (92, 85, 80, 75, 70)
_MAX_JPEG_SIDE = 65_500
_SAMPLE_BANDS, _SAMPLE_ROWS = 16, 8


def encode_picture(image: Image.Image, path: Path, keeps_cmyk: bool) -> Picture:
    """Gives the best encoding that is about as small as the original was, or else the smallest."""
    if deep := _deep_colour(image, path):
        return deep
    is_newer = image.format in ("WEBP", "HEIF", "AVIF")
    allowed_bytes = _stored_bytes(image, path) * (_GROWTH_OF_NEWER_CODECS if is_newer else _GROWTH)
    was_lossy = _was_lossy(image, path)
    plain = _in_a_mode_of_pdf(decode_if_huge_webp(image, path), keeps_cmyk and not was_lossy)
    candidates = _lossless(plain)
    if was_lossy and plain.mode in ("L", "RGB") and max(plain.size) <= _MAX_JPEG_SIDE:
        candidates = _lossless_or_jpeg(plain, allowed_bytes)
    smallest = next(candidates)
    while len(smallest.data) > allowed_bytes and (candidate := next(candidates, None)):
        smallest = min(smallest, candidate, key=lambda picture: len(picture.data))
    return smallest


def _lossless(image: Image.Image) -> Iterator[Picture]:
    if image.mode != "CMYK":
        yield as_group4(image) if image.mode == "1" else as_png(image)
    if image.mode not in ("P", "I;16"):
        yield as_flate(image)


def _lossless_or_jpeg(image: Image.Image, allowed_bytes: float) -> Iterator[Picture]:
    """Tries without loss only where a sample shows that it may fit, since a photograph takes seconds that way."""
    tops = np.linspace(0, max(0, image.height - _SAMPLE_ROWS), _SAMPLE_BANDS, dtype=int)
    sample = np.vstack([np.asarray(image.crop((0, top, image.width, top + _SAMPLE_ROWS))) for top in tops.tolist()])
    if len(as_png(Image.fromarray(sample)).data) * image.height / len(sample) < 2 * allowed_bytes:
        yield from _lossless(image)
    for quality in _JPEG_QUALITIES:
        yield as_jpeg(image, quality)


def _in_a_mode_of_pdf(image: Image.Image, keeps_cmyk: bool) -> Image.Image:
    image.load()
    if image.mode.startswith("I;16"):
        values = np.asarray(image).astype(np.uint16)
        is_negative = isinstance(image, tiff.TiffImageFile) and image.tag_v2.get(tiff.PHOTOMETRIC_INTERPRETATION) == 0
        return Image.fromarray(~_filling_16_bits(values) if is_negative else _filling_16_bits(values))
    if not image.has_transparency_data and (image.mode in ("1", "P") or (image.mode == "CMYK" and keeps_cmyk)):
        return image
    if image.mode == "RGB" and not image.has_transparency_data and _has_colour(image):
        return image  # Each step below would copy it, and it may take a third of a worker's memory.
    plain = Image.fromarray(without_unused_colour(to_pixels(image, shrink=1)))
    is_bilevel = plain.mode == "L" and not any(plain.histogram()[1:255])
    return plain.convert("1") if is_bilevel else plain


def _has_colour(image: Image.Image) -> bool:
    return without_unused_colour(np.asarray(image.resize((256, 256), Image.Resampling.NEAREST))).ndim == 3


def _filling_16_bits(values: NDArray[Any]) -> NDArray[Any]:
    """Shifts the values up to fill 16 bits, without loss, since a scanner's 12 would look black."""
    values <<= 16 - max(1, int(values.max())).bit_length()
    return values


def _deep_colour(image: Image.Image, path: Path) -> Picture | None:
    """Keeps the 48 bits of a master scan, of which Pillow would decode 24."""
    if not (isinstance(image, tiff.TiffImageFile) and image.fp and image.tag_v2.get(tiff.BITSPERSAMPLE) == (16,) * 3):
        return None
    content = np.memmap(path, np.uint8, "c")
    image.fp.seek(0)
    content[:16] = np.frombuffer(image.fp.read(16), np.uint8)  # This header names the page as the first.
    if (values := cv2.imdecode(content, cv2.IMREAD_UNCHANGED)) is None:
        return None
    return from_png(cv2.imencode(".png", _filling_16_bits(values), [cv2.IMWRITE_PNG_COMPRESSION, 6])[1].tobytes())


def _stored_bytes(image: Image.Image, path: Path) -> float:
    if isinstance(image, tiff.TiffImageFile):
        return sum(stored_lengths(image.tag_v2)) or path.stat().st_size
    return path.stat().st_size / (getattr(image, "n_frames", 1) if image.format == "HEIF" else 1)


def _was_lossy(image: Image.Image, path: Path) -> bool:
    """Tells whether the file was compressed with loss.

    A HEIF or AVIF without loss is not told apart. It is so large that a copy without loss fits.
    """
    if image.format == "WEBP":
        return _is_lossy_webp(path)
    return image.format in ("JPEG", "MPO", "HEIF", "AVIF") or image.info.get("compression") in ("jpeg", "tiff_jpeg")


def _is_lossy_webp(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(12)
        while (head := file.read(8)) and head[:4] not in (b"VP8 ", b"VP8L"):
            length = int.from_bytes(head[4:], "little")
            file.seek(length + length % 2, 1)
    return head[:4] == b"VP8 "
