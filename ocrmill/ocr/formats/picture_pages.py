"""Makes PDF pages of image files."""

import io
import zlib

import numpy as np
import pikepdf
from pikepdf import Dictionary, Name
from PIL import ExifTags, Image

from ocrmill.ocr import OcrmillError, PageTask
from ocrmill.ocr.decode.files import load_page
from ocrmill.ocr.decode.pdfs import RENDER_DPI
from ocrmill.ocr.decode.sniff import file_type
from ocrmill.ocr.image import Pixels

_MAX_POINTS = 14_400  # PDF allows no longer side.


def add_picture_page(pdf: pikepdf.Pdf, task: PageTask) -> pikepdf.Page:
    try:
        image = load_page(task)
    except OcrmillError:  # The page is reported as failed; an empty one keeps the others' numbers.
        return pdf.add_blank_page()
    points_per_pixel = min(72 / (image.dpi or RENDER_DPI), _MAX_POINTS / max(image.width, image.height))
    width, height = (max(3.0, round(side * points_per_pixel, 2)) for side in (image.width, image.height))
    page = pdf.add_blank_page(page_size=(width, height))
    page.Resources = Dictionary(XObject=Dictionary(Picture=_picture(pdf, task, image.highres)))
    page.Contents = pdf.make_stream(f"q {width} 0 0 {height} 0 0 cm /Picture Do Q".encode())
    return page


def _picture(pdf: pikepdf.Pdf, task: PageTask, pixels: Pixels) -> pikepdf.Stream:
    """Embeds a plain JPEG as it is, other photographs as fine JPEGs, and all else without loss."""
    path = task.source.highres_path or task.source.path
    kind, (height, width), is_grey, bits = file_type(path), pixels.shape[:2], pixels.ndim == 2, 8
    if kind in ("JPEG", "HEIF", "AVIF"):
        data, codec = b"", Name.DCTDecode
        if kind == "JPEG":
            with Image.open(path) as original:
                is_plain = original.mode in ("L", "RGB") and original.getexif().get(ExifTags.Base.Orientation, 1) == 1
                if is_plain and original.width >= width:
                    data, (width, height), is_grey = path.read_bytes(), original.size, original.mode == "L"
        if not data:
            Image.fromarray(pixels).save(encoded := io.BytesIO(), "JPEG", quality=92)
            data = encoded.getvalue()
    else:
        if is_grey and ((pixels == 0) | (pixels == 255)).all():
            pixels, bits = np.packbits(pixels > 0, axis=1), 1
        data, codec = zlib.compress(pixels.tobytes()), Name.FlateDecode
    return pdf.make_stream(
        data,
        Type=Name.XObject,
        Subtype=Name.Image,
        Width=width,
        Height=height,
        BitsPerComponent=bits,
        ColorSpace=Name.DeviceGray if is_grey else Name.DeviceRGB,
        Filter=codec,
    )
