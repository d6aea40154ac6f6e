"""Finds the system's Tesseract, and the languages that it has."""

import ctypes.util
import os
import shutil
import subprocess
import time
from functools import cache, lru_cache
from pathlib import Path

_FRESH_SECONDS = 5  # A language that is installed beside a running server is found after this.
_LIST_SECONDS = 20


def installed_models() -> dict[str, str]:
    """Gives each model's plain name, such as `rus` or `Cyrillic`, and the name under which it is loaded."""
    return _models_at(int(time.monotonic() / _FRESH_SECONDS), os.getenv("PATH"), os.getenv("TESSDATA_PREFIX"))


@lru_cache(maxsize=1)
def _models_at(*_circumstances: object) -> dict[str, str]:
    if not (program := shutil.which("tesseract")) or not library_of(program):
        return {}
    try:
        listing = subprocess.run(
            [program, "--list-langs"], stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=_LIST_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return {}
    return {name.rpartition("/")[2]: name for name in listing.stdout.splitlines()[1:]}


@cache
def library_of(program: str) -> str | None:
    """Prefers the library beside the program, as Homebrew and conda lay them out."""
    folder = Path(program).resolve().parent.parent / "lib"
    beside = sorted([*folder.glob("libtesseract.so*"), *folder.glob("libtesseract*.dylib")])
    return str(beside[0]) if beside else ctypes.util.find_library("tesseract")
