"""One photograph of a page, saved in the ways that scanners and cameras save."""

from functools import cache

import numpy as np
from PIL import Image, ImageFilter

from tests.support.documents import encoded, prose_image


@cache
def photo():
    """Prose on paper whose colour changes from corner to corner, with a little grain."""
    ink = np.asarray(prose_image().filter(ImageFilter.GaussianBlur(0.6)))[..., None] / 255
    y, x = np.mgrid[:560, :900]
    paper = np.dstack([130 + x / 8, 140 + y / 5, np.full_like(x, 200)])
    grain = np.random.default_rng(0).normal(0, 2, (560, 900, 1))
    return Image.fromarray((ink * paper + grain).clip(0, 255).astype(np.uint8))


def exif(tags):
    block = Image.Exif()
    block.update(tags)
    return block


def _saved(format, mode="RGB", **options):
    return lambda: encoded(photo().convert(mode, dither=Image.Dither.NONE), format, **options)


# Each has how to make it, and how many times larger its PDF may be.
KINDS = {
    "jpeg": (_saved("JPEG"), 1),
    "progressive jpeg": (_saved("JPEG", "L", progressive=True), 1),
    "cmyk jpeg": (_saved("JPEG", "CMYK"), 1),
    "jpeg 2000": (_saved("JPEG2000", quality_layers=[30]), 1),
    "bare jpeg 2000": (_saved("JPEG2000", "L", quality_layers=[10], no_jp2=True), 1),
    "jpeg tiff": (_saved("TIFF", compression="jpeg"), 1),
    "ycbcr jpeg tiff": (_saved("TIFF", "YCbCr", compression="jpeg"), 1),
    "grey jpeg tiff": (_saved("TIFF", "L", compression="jpeg"), 1),
    "g4 tiff": (_saved("TIFF", "1", compression="group4", strip_size=4096), 1),
    "fax": (_saved("TIFF", "1", compression="group3", dpi=(204, 98)), 1),
    "lzw tiff": (_saved("TIFF", compression="tiff_lzw"), 1.3),
    "deflate tiff": (_saved("TIFF", "L", compression="tiff_adobe_deflate"), 1.3),
    "cmyk tiff": (_saved("TIFF", "CMYK", compression="tiff_adobe_deflate"), 1.3),
    "png": (_saved("PNG"), 1),
    "palette png": (_saved("PNG", "P"), 1),
    "png with alpha": (_saved("PNG", "RGBA"), 1.3),
    "bmp": (_saved("BMP"), 1),
    "gif": (_saved("GIF", "P"), 1.3),
    "webp": (_saved("WEBP"), 2.5),
    "lossless webp": (_saved("WEBP", lossless=True), 2.5),
    "avif": (_saved("AVIF", speed=10), 2.5),
}
