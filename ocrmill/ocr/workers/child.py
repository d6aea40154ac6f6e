"""A worker process: calls the functions that its parent sends, one at a time."""

import ctypes
import gc
import os
import pickle
import select
import signal
import sys
import threading
import time
import traceback

from ocrmill.ocr import OcrmillError
from ocrmill.ocr.workers import kept_open
from ocrmill.timing.stages import take_stages

HEADER_BYTES = 8
_PR_SET_PDEATHSIG = 1


def encode_message(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(data).to_bytes(HEADER_BYTES) + data


def main() -> None:
    die_with_parent()
    _watch_parent(int(sys.argv[1]))
    # A service manager signals the whole group, but it is the parent that decides when work ends.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not corrupt a reply.
    gc.disable()  # The first call is the warm-up, and what it loads stays. No collection need ever look at that.
    while header := sys.stdin.buffer.read(HEADER_BYTES):
        replies.write(encode_message((_answer(sys.stdin.buffer.read(int.from_bytes(header))), take_stages())))
        replies.flush()
        if not gc.isenabled():
            gc.freeze()
            gc.enable()
        kept_open.close_unused()
        if not select.select([sys.stdin], [], [], kept_open.UNUSED_SECONDS)[0]:
            _release_idle_resources()


def _release_idle_resources() -> None:
    """Closes the kept files, and returns the freed memory that glibc holds for the next page, since none has come."""
    kept_open.close_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _answer(request: bytes) -> object:
    try:
        function, arguments = pickle.loads(request)
        return function(*arguments)
    except OcrmillError as error:
        return error
    except Exception as error:
        # Where, but not the message, which may quote the page.
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__} in {os.path.basename(place.filename)}, line {place.lineno}"
        fault = OcrmillError("internal_error", f"ocrmill met a fault of its own ({cause}). Please report it.")
        fault.add_note("".join(traceback.format_tb(error.__traceback__)) + type(error).__name__)
        return fault


def die_with_parent() -> None:
    """Has Linux kill this process when its parent ends. That works even while native code hangs holding the GIL."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _watch_parent(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


if __name__ == "__main__":
    main()
