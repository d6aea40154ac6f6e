"""What a Python caller hands in. Its files are put on disk, where workers can read them."""

import os
import shutil
from pathlib import Path
from typing import BinaryIO, Literal, TypedDict

from PIL import ExifTags, Image

from ocrmill.ocr import Verify

Input = str | os.PathLike[str] | bytes | BinaryIO | Image.Image


class ReadingKeywords(TypedDict, total=False):
    """Holds the fields that an upload and a job share."""

    skip_text_detection: bool
    recognize_math: bool | None
    with_bboxes: bool
    verify: Verify | None
    lang: str | None
    separator: str | None
    pages: str | int | None
    text_layer: Literal["auto", "never"] | None
    password: str | None


def on_disk(file: Input, spare: Path) -> Path:
    """Gives the input's path. One that has none is written to `spare`."""
    if isinstance(file, str | os.PathLike):
        return Path(file).expanduser().absolute()
    if isinstance(file, Image.Image):  # TIFF takes every mode, and keeps the dpi and the orientation.
        orientation = {ExifTags.Base.Orientation: file.getexif().get(ExifTags.Base.Orientation, 1)}
        dpi = {"dpi": file.info["dpi"]} if "dpi" in file.info else {}
        file.save(spare, "TIFF", compression="raw", tiffinfo=orientation, **dpi)
    elif isinstance(file, bytes | bytearray | memoryview):
        spare.write_bytes(file)
    elif hasattr(file, "read"):
        with spare.open("wb") as copy:
            shutil.copyfileobj(file, copy)
    else:
        raise TypeError(f"expected a path, bytes, a binary file or a PIL image, not {type(file).__name__}")
    return spare


def name_of(file: Input) -> str:
    return os.fsencode(Path(file).name).decode(errors="replace") if isinstance(file, str | os.PathLike) else "upload"
