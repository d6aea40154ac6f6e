"""The formats' names, apart from their writers, which are slow to import."""

from collections.abc import Iterable
from typing import Literal

from ocrmill.ocr import OcrmillError

Format = Literal["txt", "json", "md", "hocr", "pdf"]

MEDIA_TYPES: dict[Format, str] = {
    "txt": "text/plain; charset=utf-8",
    "json": "application/json",
    "md": "text/markdown; charset=utf-8",
    "hocr": "text/vnd.hocr+html; charset=utf-8",
    "pdf": "application/pdf",
}


NEED_BOXES = frozenset(("hocr", "pdf"))


def check_formats(names: Iterable[str]) -> list[Format]:
    known: dict[str, Format] = {name: name for name in MEDIA_TYPES}
    try:
        return [known[name] for name in dict.fromkeys(name.strip().lower() for name in names)]
    except KeyError as error:
        raise OcrmillError("bad_field", f"There is no format {error}. Choose from {', '.join(known)}.") from None


def check_boxes(formats: Iterable[str], with_bboxes: bool) -> None:
    if not with_bboxes and NEED_BOXES.intersection(formats):
        raise OcrmillError(
            "boxes_required", "hocr and pdf place text by its boxes. Leave boxes on, or choose txt, json or md."
        )
