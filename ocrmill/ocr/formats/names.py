"""The formats' names, apart from their writers, which are slow to import."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from ocrmill.ocr import OcrmillError

Format = Literal["txt", "json", "md", "hocr", "pdf", "chunks", "xlsx", "alto"]

MEDIA_TYPES: dict[Format, str] = {
    "txt": "text/plain; charset=utf-8",
    "json": "application/json",
    "md": "text/markdown; charset=utf-8",
    "hocr": "text/vnd.hocr+html; charset=utf-8",
    "pdf": "application/pdf",
    "chunks": "application/jsonl",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "alto": "application/xml",
}

ZIP = "application/zip"
NEED_BOXES = frozenset(("hocr", "alto", "pdf"))
BINARY = frozenset(("pdf", "xlsx"))
MAX_NAME_BYTES = 255
MIN_CHUNK_SIZE, MAX_CHUNK_SIZE = 50, 1_000_000

_KEPT_NAME_BYTES = 230  # This leaves room for the digest and the longest extension.
_OPTIONS = {"md": ("page_markers", "figures"), "chunks": ("chunk_size",), "pdf": ("pdfa", "upright")}


@dataclass(frozen=True)
class FormatOptions:
    """Changes how a result is written, and never how a page is read."""

    page_markers: bool = False
    figures: bool = False
    chunk_size: int = 2000
    pdfa: bool = False
    upright: bool = False
    split: bool = False

    def __post_init__(self) -> None:
        if not MIN_CHUNK_SIZE <= self.chunk_size <= MAX_CHUNK_SIZE:
            raise OcrmillError("bad_field", f"chunk_size: give {MIN_CHUNK_SIZE} to {MAX_CHUNK_SIZE} characters.")

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> Self:
        return cls(**{name: values[name] for name in vars(cls()) if values.get(name) is not None})

    def for_formats(self, formats: Iterable[str], otherwise: Self) -> Self:
        """Takes these formats' options from here, and the other formats' from `otherwise`. `split` is for all."""
        names = ["split", *(name for each in formats for name in _OPTIONS.get(each, ()))]
        return replace(otherwise, **{name: getattr(self, name) for name in names})

    def download(self, file: str, format: Format) -> tuple[str, str]:
        """Gives the name and the media type under which a file's result is sent."""
        name = os.path.basename(file)
        return (f"{name}.zip", ZIP) if self.split else (f"{name}.{extension(format)}", MEDIA_TYPES[format])

    def needs_original(self, format: str) -> bool:
        return format == "pdf" or (format == "md" and self.figures)


def extension(format: str) -> str:
    return {"chunks": "chunks.jsonl", "alto": "alto.xml"}.get(format, format)


def check_formats(names: Iterable[str]) -> list[Format]:
    known: dict[str, Format] = {name: name for name in MEDIA_TYPES}
    try:
        return [known[name] for name in dict.fromkeys(name.strip().lower() for name in names)]
    except KeyError as error:
        raise OcrmillError("bad_field", f"There is no format {error}. Choose from {', '.join(known)}.") from None


def check_boxes(formats: Iterable[str], with_bboxes: bool, options: FormatOptions = FormatOptions()) -> None:
    if not with_bboxes and any(format in NEED_BOXES or options.needs_original(format) for format in formats):
        raise OcrmillError(
            "boxes_required",
            "hocr, alto, pdf and figures go by the boxes. Leave boxes on, or choose txt, json, md, chunks or xlsx.",
        )


def pictures_folder(name: str) -> str:
    return with_ending(name, ".figures")


def with_ending(name: str, ending: str) -> str:
    return shortened(name, MAX_NAME_BYTES - len(ending)) + ending


def shortened(name: str, most_bytes: int) -> str:
    """Makes the last part of a path fit a file system, and keeps it apart from others that begin alike."""
    folder, slash, base = name.rpartition("/")
    if len(os.fsencode(base)) <= most_bytes:
        return name
    digest = hashlib.sha256(base.encode(errors="surrogateescape")).hexdigest()[:8]
    return f"{folder}{slash}{os.fsencode(base)[:_KEPT_NAME_BYTES].decode(errors='ignore')}~{digest}"
