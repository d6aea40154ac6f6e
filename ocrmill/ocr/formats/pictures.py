"""Pictures of a page for people to look at: a preview, and crops of its figures."""

import base64
import io
import os
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

import numpy as np
from PIL import Image

from ocrmill.ocr import Box, Limits, PageTask, Source
from ocrmill.ocr.decode.files import load_page
from ocrmill.ocr.formats.markdown_escaping import escaped
from ocrmill.ocr.image import Pixels, resize
from ocrmill.ocr.structure.flow import Part

_PREVIEW_SIDE = 1600


def preview_uri(task: PageTask) -> str:
    return _uri(preview_jpeg(task))


def preview_jpeg(task: PageTask) -> bytes:
    pixels = load_page(task, at_scan_resolution=False).highres
    scale = min(1, _PREVIEW_SIDE / max(pixels.shape[:2]))
    return _jpeg(resize(pixels, pixels.shape[1] * scale, pixels.shape[0] * scale))


def crop_uris(task: PageTask, page_width: int, boxes: list[Box]) -> list[str]:
    pixels = load_page(task).highres
    return [_uri(_jpeg(_crop(pixels, page_width, box))) for box in boxes]


class FigureLinks:
    """Gives the Markdown of each figure and plain formula. Its picture goes into `folder`, or into the link."""

    def __init__(self, source: Source, limits: Limits, widths: Mapping[int, int], folder: Path | None) -> None:
        self._source, self._limits, self._widths = source, limits, widths
        self._folder = folder
        self._page, self._pixels, self._count = 0, np.zeros((0, 0), np.uint8), 0

    def markdown(self, part: Part) -> str | None:
        page, block = part
        if not (block.label == "figure" or block.is_plain_formula) or not block.bbox or not self._widths[page]:
            return None
        if page != self._page:
            task = PageTask(self._source, page, limits=self._limits)
            self._page, self._pixels, self._count = page, load_page(task).highres, 0
        self._count += 1
        jpeg = _jpeg(_crop(self._pixels, self._widths[page], block.bbox))
        if self._folder:
            name = f"page-{page}-{self._count}.jpg"
            self._folder.mkdir(exist_ok=True)
            (self._folder / name).write_bytes(jpeg)
            target = quote(os.fsencode(f"{self._folder.name}/{name}"))
        else:
            target = _uri(jpeg)
        return f"![{escaped(' '.join(block.text.split()))}]({target})"


def _crop(pixels: Pixels, page_width: int, box: Box) -> Pixels:
    height, width = pixels.shape[:2]
    left, top, right, bottom = (int(edge * width / page_width) for edge in box)
    left, top = min(max(0, left - 1), width - 1), min(max(0, top - 1), height - 1)
    return pixels[top : max(top, bottom) + 1, left : max(left, right) + 1]


def _jpeg(pixels: Pixels) -> bytes:
    Image.fromarray(pixels).save(encoded := io.BytesIO(), "JPEG", quality=85)
    return encoded.getvalue()


def _uri(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
