"""Finds the system's Tesseract, and the languages that it has."""

import ctypes.util
import os
import shutil
import subprocess
import time
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

_FRESH_SECONDS = 5  # A language that is installed beside a running server is found after this.
_LIST_SECONDS = 20


class _Listing(NamedTuple):
    models: dict[str, str]
    folder: str = ""
    changed: float | None = None


def installed_models() -> dict[str, str]:
    """Gives each model's plain name, such as `rus` or `Cyrillic`, and the name under which it is loaded."""
    circumstances = int(time.monotonic() / _FRESH_SECONDS), os.getenv("PATH"), os.getenv("TESSDATA_PREFIX")
    listing = _listing(*circumstances)
    if listing.changed != _changed(listing.folder):  # A worker must know of a language as soon as the server does.
        _listing.cache_clear()
    return _listing(*circumstances).models


def recogniser_name(model: str) -> str:
    return f"tesseract:{model}"


def language_of(recogniser: str) -> str:
    """Gives the model in a recogniser's name, or nothing if it is not one of Tesseract's."""
    return recogniser.partition("tesseract:")[2]


@lru_cache(maxsize=1)
def _listing(*_circumstances: object) -> _Listing:
    if not (program := shutil.which("tesseract")) or not library_of(program):
        return _Listing({})
    try:
        done = subprocess.run(
            [program, "--list-langs"], stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=_LIST_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return _Listing({})
    heading, _, names = done.stdout.partition("\n")
    folder = heading.partition('"')[2].rpartition('"')[0]  # Version 4 does not name it.
    return _Listing({name.rpartition("/")[2]: name for name in names.splitlines()}, folder, _changed(folder))


def _changed(folder: str) -> float | None:
    return os.path.getmtime(folder) if os.path.isdir(folder) else None


@cache
def library_of(program: str) -> str | None:
    """Prefers the library beside the program, as Homebrew and conda lay them out."""
    folder = Path(program).resolve().parent.parent / "lib"
    beside = sorted([*folder.glob("libtesseract.so*"), *folder.glob("libtesseract*.dylib")])
    return str(beside[0]) if beside else ctypes.util.find_library("tesseract")
