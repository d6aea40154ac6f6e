"""Puts whatever a Python caller hands in on disk, where workers can read it."""

import os
import shutil
from pathlib import Path
from typing import BinaryIO

from PIL import ExifTags, Image

Input = str | os.PathLike[str] | bytes | BinaryIO | Image.Image


def on_disk(file: Input, spare: Path) -> Path:
    if isinstance(file, str | os.PathLike):
        return Path(file).expanduser().absolute()
    if isinstance(file, Image.Image):  # TIFF takes every mode, and keeps the dpi and the orientation.
        orientation = {ExifTags.Base.Orientation: file.getexif().get(ExifTags.Base.Orientation, 1)}
        file.save(
            spare,
            "TIFF",
            compression="raw",
            tiffinfo=orientation,
            **({"dpi": file.info["dpi"]} if "dpi" in file.info else {}),
        )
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
