"""Adds to a folder's origin when it was made. A folder that is deleted and made again often gets the same inode."""

import ctypes
import os
import struct
from pathlib import Path

_CURRENT_FOLDER, _WANTS_BIRTH = -100, 0x800  # These are Linux's AT_FDCWD and STATX_BTIME.
_STATX_BYTES, _BIRTH_OFFSET = 256, 80
_statx = getattr(ctypes.CDLL(None), "statx", None)  # Python's `stat` gives no birth time on Linux.


def with_birth(origin: str | None, folder: str | Path) -> str | None:
    birth = _birth(folder)
    return f"{origin}@{birth}" if origin and birth else origin


def is_same_origin(one: str, other: str) -> bool:
    """An earlier release stored no birth, and not every file system has one. Then the rest decides."""
    return all(left == right for left, right in zip(one.split("@"), other.split("@"), strict=False))


def _birth(folder: str | Path) -> str | None:
    if not _statx:
        try:
            return str(getattr(os.stat(folder), "st_birthtime", ""))
        except OSError:
            return None
    status = ctypes.create_string_buffer(_STATX_BYTES)
    has_failed = _statx(_CURRENT_FOLDER, os.fsencode(folder), 0, _WANTS_BIRTH, status)
    if has_failed or not struct.unpack_from("I", status)[0] & _WANTS_BIRTH:
        return None
    return "{}.{:09}".format(*struct.unpack_from("qI", status, _BIRTH_OFFSET))
