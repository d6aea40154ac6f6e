"""Decodes image files into 8-bit grey or RGB, as a viewer would show them."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path

import cv2
import numpy as np
import pi_heif
from PIL import ExifTags, Image, UnidentifiedImageError

from ocrmill.ocr import InspectedFile, Limits, Notice, OcrmillError
from ocrmill.ocr.decode.tiff_pages import TiffFromPage, page_offsets
from ocrmill.ocr.image import PageImage, Pixels, as_pixels, resize, without_unused_colour

# A4 at 600 dpi fits. Larger pages are shrunk while they are decoded, to bound a worker's memory.
MAX_WORKING_PIXELS = 36_000_000

_ANIMATED_TYPES = ("GIF", "PNG", "WEBP", "AVIF")
_STRIP_ROWS = 512
# EXIF orientation: whether to mirror, then how many quarter turns anticlockwise.
ORIENTATIONS = {2: (1, 0), 3: (0, 2), 4: (1, 2), 5: (1, 1), 6: (0, 3), 7: (1, 3), 8: (0, 1)}


def inspect_image(path: Path, kind: str, limits: Limits) -> InspectedFile:
    with opened_image(path, kind, 1, limits) as image:
        pixels = image.width * image.height
        count = getattr(image, "n_frames", 1) if kind == "HEIF" else 1
        if kind == "TIFF":
            count = len(page_offsets(path, limits.pages))
        if count == 1:
            check_size(image, limits)
        return InspectedFile(count, pixels)


def shown_size(path: Path, kind: str, number: int, limits: Limits) -> tuple[int, int]:
    with opened_image(path, kind, number, limits) as image:
        width, height = _square_size(image)
        return (height, width) if orientation(image)[1] % 2 else (width, height)


def load_image(path: Path, kind: str, number: int, limits: Limits) -> PageImage:
    with opened_image(path, kind, number, limits) as image:
        check_size(image, limits)
        if kind == "TIFF":  # Pillow 10 gives a turned TIFF's true size only once it is decoded.
            image.load()
        notices = []
        if kind in _ANIMATED_TYPES and getattr(image, "is_animated", False):
            message = "Only the first frame of this animation was read. Save the frames as a TIFF or PDF."
            notices.append(Notice(code="first_frame_only", message=message))
        (width, height), dpi = _square_size(image), max(resolution(image))
        shrink = math.ceil(math.sqrt(image.width * image.height / MAX_WORKING_PIXELS))
        pixels = to_pixels(decode_if_huge_webp(image, path), shrink)
        mirrored, turns = orientation(image)  # This follows decoding, for a PNG may hold the orientation at its end.
    if not math.isclose(width / height, pixels.shape[1] / pixels.shape[0], rel_tol=0.01):
        pixels = resize(pixels, width / shrink, height / shrink)
    pixels = np.ascontiguousarray(np.rot90(pixels[:, ::-1] if mirrored else pixels, turns))
    if turns % 2:
        width, height = height, width
    return PageImage(without_unused_colour(pixels), width, height, dpi or None, warnings=notices)


@cache
def set_up_pillow() -> None:
    Image.MAX_IMAGE_PIXELS = None  # Our own limit is checked first, and names its setting.
    pi_heif.register_heif_opener()
    Image.init()
    if "AVIF" not in Image.OPEN:  # The `surya` extra brings a Pillow from before 11.3, which lacks it.
        with suppress(ImportError):
            import_module("pillow_avif")


@contextmanager
def opened_image(path: Path, kind: str, number: int, limits: Limits) -> Iterator[Image.Image]:
    set_up_pillow()
    if kind == "AVIF" and kind not in Image.OPEN:
        raise OcrmillError("unreadable", "This Pillow reads no AVIF. Upgrade it, or install pillow-avif-plugin.")
    try:
        offset = page_offsets(path, limits.pages)[number - 1] if kind == "TIFF" and number > 1 else None
        # Given a name, Pillow maps plain TIFFs into memory, and scrambles those with an orientation.
        with (
            warnings.catch_warnings(action="ignore"),
            TiffFromPage(path, offset) if offset else path.open("rb") as file,
            Image.open(file, formats=[kind]) as image,
        ):
            if kind == "HEIF":
                image.seek(number - 1)
            yield image
    except OcrmillError:
        raise
    except Exception as error:  # Decoders raise anything at all on damaged input.
        cause = "bad header" if isinstance(error, UnidentifiedImageError) else str(error)[:120]
        raise OcrmillError(
            "unreadable", f"The {kind} image is damaged or cut short ({cause}). Save or copy it again."
        ) from error


def check_size(image: Image.Image, limits: Limits) -> None:
    if image.width * image.height > limits.pixels:
        raise OcrmillError(
            "too_many_pixels",
            f"The image is {image.width} x {image.height} pixels, and the limit is "
            f"{limits.pixels / 1e6:g} megapixels. Scale it down, or raise --max-megapixels.",
        )


def orientation(image: Image.Image) -> tuple[int, int]:
    if image.format == "TIFF":  # Pillow applies a TIFF's orientation itself.
        return 0, 0
    if image.format == "PNG" and "exif" not in image.info:  # Asking would decode the whole file.
        return 0, 0
    try:
        return ORIENTATIONS.get(image.getexif().get(ExifTags.Base.Orientation, 1), (0, 0))
    except Exception:  # Damaged metadata does not spoil the picture.
        return 0, 0


def resolution(image: Image.Image) -> tuple[float, float]:
    """Gives the resolution across and down, or zeros where it is missing or absurd."""
    with suppress(KeyError, TypeError, ValueError, ZeroDivisionError):
        across, down = (round(float(value), 1) for value in image.info["dpi"])
        if 50 <= across <= 4800 and 50 <= down <= 4800:
            return across, down
    return 0, 0


def _square_size(image: Image.Image) -> tuple[int, int]:
    """Gives the size with square pixels. A standard fax has half as many rows per inch as columns."""
    (width, height), (across, down) = image.size, resolution(image)
    tags = getattr(image, "tag_v2", {})
    if tags.get(ExifTags.Base.Orientation) in (5, 6, 7, 8):  # Pillow 10 turns a TIFF's size only as it decodes.
        width, height = tags[ExifTags.Base.ImageLength], tags[ExifTags.Base.ImageWidth]
    if across and 1.2 < max(across, down) / min(across, down) < 4.3:
        finest = max(across, down)
        return round(width * finest / across), round(height * finest / down)
    return width, height


def decode_if_huge_webp(image: Image.Image, path: Path) -> Image.Image:
    """Has OpenCV decode a huge WebP, of which Pillow would hold four copies. Any other image is left to Pillow."""
    if (
        image.format != "WEBP"
        or image.width * image.height <= MAX_WORKING_PIXELS
        or getattr(image, "is_animated", False)
    ):
        return image
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("bad data")
    return Image.fromarray(
        cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA, pixels)
    )


def to_pixels(image: Image.Image, shrink: int) -> Pixels:
    """Converts strip by strip, so that a huge image is never held twice."""
    if shrink > 1 and image.format == "JPEG2000":  # Its decoder needs 16 bytes a pixel.
        setattr(image, "reduce", math.ceil(math.log2(shrink)))  # noqa: B010
        shrink = 1
    image.load()
    if image.mode.startswith(("I", "F")):
        return _stretched_to_8_bits(image, shrink)
    mode = "L" if image.mode in ("1", "L") else "RGB"
    if image.has_transparency_data:
        mode = "RGBA"
    if shrink == 1:
        pixels = np.asarray(image if image.mode == mode else image.convert(mode))
    else:
        pixels = np.vstack([np.asarray(strip.convert(mode).reduce(shrink)) for strip in _strips(image, shrink)])
    return _on_contrasting_paper(pixels) if mode == "RGBA" else pixels


def _strips(image: Image.Image, shrink: int) -> Iterator[Image.Image]:
    rows = _STRIP_ROWS * shrink
    for top in range(0, image.height, rows):
        yield image.crop((0, top, image.width, min(image.height, top + rows)))


def _stretched_to_8_bits(image: Image.Image, shrink: int) -> Pixels:
    """Scales the values to fill 8 bits.

    16-bit and float files seldom fill their range, and Pillow's own conversion clips at 255.
    """
    strips = [np.asarray(s.convert("F").reduce(shrink)) for s in _strips(image, shrink)]
    values = np.nan_to_num(np.vstack(strips), copy=False, posinf=0, neginf=0)
    darkest, lightest = min(0.0, float(values.min())), float(values.max())
    values -= darkest
    return as_pixels(cv2.convertScaleAbs(values, alpha=255 / ((lightest - darkest) or 1)))


def _on_contrasting_paper(rgba: Pixels) -> Pixels:
    """Lays the picture on white paper, unless the ink that borders on transparency is itself light."""
    alpha = np.ascontiguousarray(rgba[..., 3])
    if alpha.min() == 255:
        return np.ascontiguousarray(rgba[..., :3])
    solid = (alpha > alpha.max() // 2).astype(np.uint8)
    rim = rgba[solid > cv2.erode(solid, np.ones((3, 3), np.uint8))][:, :3]
    light_share = float((rim.min(axis=1) > 190).mean()) if len(rim) else 0.0
    paper = 255 if light_share < 0.15 else 0 if light_share > 0.85 else 128
    page = Image.new("RGB", rgba.shape[1::-1], (paper, paper, paper))
    layer = Image.fromarray(rgba)
    page.paste(layer, mask=layer)
    return np.asarray(page)
