"""Paths for the outputs of a document's parts. A member's name is a stranger's text, and must lead nowhere else."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from pathlib import PurePosixPath

from ocrmill.ocr.formats.names import MEDIA_TYPES, extension, shortened

_ENDINGS = (*(f".{extension(format)}" for format in MEDIA_TYPES), ".figures", ".error", ".warning")
_MAX_NAME_BYTES, _MAX_PATH_BYTES = 239, 600  # These leave room for an ending, and for the prefix of a bucket's key.


def safe_path(name: str) -> str:
    """Makes a relative path of a name, which cannot lead out of the folder that it is put in, on any system."""
    parts = PurePosixPath(re.sub(r'[\x00-\x1f:*?"<>|]', "_", name.replace("\\", "/"))).parts
    kept = [part for part in parts if part.strip("./ ")]
    if len(os.fsencode("/".join(kept))) > _MAX_PATH_BYTES:
        kept = ["_".join(kept)]
    return "/".join(shortened(part, _MAX_NAME_BYTES) for part in kept) or "unnamed"


def part_stems(folder: str, names: Iterable[str], is_taken: Callable[[str], bool] = lambda stem: False) -> list[str]:
    """Gives each part's path without an ending. No two of their files or folders meet, even where case is ignored."""
    paths = [f"{folder}/{safe_path(name)}" for name in names]
    taken = {_folded(str(parent)) for path in paths for parent in PurePosixPath(path).parents}
    stems: list[str] = []
    suffixes: dict[str, Iterator[int]] = {}
    for path in paths:
        for number in suffixes.setdefault(_folded(path), count(1)):
            stem = path if number == 1 else f"{path}~{number}"
            files = {_folded(stem + ending) for ending in _ENDINGS}
            if taken.isdisjoint(files) and not is_taken(stem):
                break
        taken |= files
        stems.append(stem)
    return stems


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()
