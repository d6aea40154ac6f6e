"""Makes a PDF of an image file, a page at a time. pikepdf would hold every picture in memory until the end."""

import io
import zlib
from collections.abc import Iterable
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image

from ocrmill.ocr import Limits, OcrmillError, Page, PageTask, Source
from ocrmill.ocr.decode.files import load_page
from ocrmill.ocr.decode.pdfs import RENDER_DPI
from ocrmill.ocr.decode.sniff import file_type
from ocrmill.ocr.image import Pixels

_MAX_POINTS = 14_400  # PDF allows no longer side.
_PAGE_TREE = 1


class _PdfWriter:
    def __init__(self, out: BinaryIO) -> None:
        self._out, self._offsets = out, [0]  # The page tree has the first number, and is written last.
        out.write(b"%PDF-1.4\n")

    def add(self, entries: str, stream: bytes | None = None, number: int | None = None) -> str:
        """Writes a dictionary or a stream, and returns a reference to it."""
        self._offsets += [] if number else [0]
        number = number or len(self._offsets)
        self._offsets[number - 1] = self._out.tell()
        if stream is None:
            self._out.write(f"{number} 0 obj\n<<{entries}>>\nendobj\n".encode())
        else:
            head = f"{number} 0 obj\n<<{entries} /Length {len(stream)}>>\nstream\n"
            self._out.writelines([head.encode(), stream, b"\nendstream\nendobj\n"])
        return f"{number} 0 R"

    def finish(self, pages: list[str]) -> None:
        tree = self.add(f"/Type /Pages /Count {len(pages)} /Kids [{' '.join(pages)}]", number=_PAGE_TREE)
        root, size = self.add(f"/Type /Catalog /Pages {tree}"), len(self._offsets) + 1
        rows = "".join(f"{offset:010} 00000 n \n" for offset in self._offsets)
        trailer = f"trailer\n<</Size {size} /Root {root}>>\nstartxref\n{self._out.tell()}\n%%EOF\n"
        self._out.write(f"xref\n0 {size}\n0000000000 65535 f \n{rows}{trailer}".encode())


def write_picture_pages(pages: Iterable[Page], source: Source, limits: Limits, out: BinaryIO) -> None:
    writer = _PdfWriter(out)
    sheets = (_sheet(writer, page, PageTask(source, page.number, limits=limits)) for page in pages)
    writer.finish([writer.add(f"/Type /Page /Parent {_PAGE_TREE} 0 R {sheet}") for sheet in sheets])


def _sheet(writer: _PdfWriter, page: Page, task: PageTask) -> str:
    try:
        image = load_page(task)
    except OcrmillError:
        if page.status != "failed":
            raise
        return "/MediaBox [0 0 612 792] /Resources <<>>"  # An empty page keeps the others' numbers.
    points_per_pixel = min(72 / (image.dpi or RENDER_DPI), _MAX_POINTS / max(image.width, image.height))
    width, height = (max(3.0, round(side * points_per_pixel, 2)) for side in (image.width, image.height))
    picture = writer.add(*_picture(task, image.highres))
    contents = writer.add("", f"q {width} 0 0 {height} 0 0 cm /Picture Do Q".encode())
    return f"/MediaBox [0 0 {width} {height}] /Resources <</XObject <</Picture {picture}>>>> /Contents {contents}"


def _picture(task: PageTask, pixels: Pixels) -> tuple[str, bytes]:
    """Embeds a plain JPEG as it is, other photographs as fine JPEGs, and all else without loss."""
    path = task.source.highres_path or task.source.path
    kind, (height, width), is_grey, bits = file_type(path), pixels.shape[:2], pixels.ndim == 2, 8
    if kind in ("JPEG", "HEIF", "AVIF"):
        data, codec = b"", "DCTDecode"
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
        data, codec = zlib.compress(pixels.tobytes()), "FlateDecode"
    colours = f"/ColorSpace /Device{'Gray' if is_grey else 'RGB'} /BitsPerComponent {bits}"
    return f"/Type /XObject /Subtype /Image /Width {width} /Height {height} {colours} /Filter /{codec}", data
