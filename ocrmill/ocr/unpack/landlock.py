"""Has Linux keep a process from reading any files but those named. Other systems, and kernels before 5.13, cannot."""

import ctypes
import os
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # These are the same on every processor.
_ASK_VERSION = _PATH_BENEATH = 1
_READ_FILE = 1 << 2
_PR_SET_NO_NEW_PRIVS = 38


def is_available() -> bool:
    return sys.platform == "linux" and _call(_CREATE_RULESET, None, 0, _ASK_VERSION) > 0


def read_only_under(paths: Iterable[Path]) -> None:
    """Confines this process and its children for good."""
    if not is_available():
        return
    ruleset = _call(_CREATE_RULESET, struct.pack("=Q", _READ_FILE), 8, 0)
    for path in paths:
        with suppress(OSError):  # Not every system has every folder.
            opened = os.open(path, os.O_PATH)
            _call(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", _READ_FILE, opened), 0)
            os.close(opened)
    ctypes.CDLL(None).prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    if _call(_RESTRICT_SELF, ruleset, 0):
        raise OSError("Landlock refused the rules.")
    os.close(ruleset)


def _call(*arguments: int | bytes | None) -> int:
    words = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    return int(ctypes.CDLL(None).syscall(*words))
