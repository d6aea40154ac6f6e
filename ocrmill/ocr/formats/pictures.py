"""Pictures of a page for people to look at: a preview, and crops of its figures."""

import base64
import io

from PIL import Image

from ocrmill.ocr import Box, PageTask
from ocrmill.ocr.decode.files import load_page
from ocrmill.ocr.image import Pixels, resize

_PREVIEW_SIDE = 1600


def preview_uri(task: PageTask) -> str:
    pixels = load_page(task, at_scan_resolution=False).highres
    scale = min(1, _PREVIEW_SIDE / max(pixels.shape[:2]))
    return _jpeg_uri(resize(pixels, pixels.shape[1] * scale, pixels.shape[0] * scale))


def crop_uris(task: PageTask, page_width: int, boxes: list[Box]) -> list[str]:
    pixels = load_page(task).highres
    scale = pixels.shape[1] / page_width
    uris = []
    for box in boxes:
        left, top, right, bottom = (int(edge * scale) for edge in box)
        uris.append(_jpeg_uri(pixels[max(0, top - 1) : bottom + 1, max(0, left - 1) : right + 1]))
    return uris


def _jpeg_uri(pixels: Pixels) -> str:
    Image.fromarray(pixels).save(encoded := io.BytesIO(), "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
