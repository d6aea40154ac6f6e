"""Runs a command, and ends it with all its children once this process's standard input closes.

That happens however ocrmill ends, `kill -9` too, so vLLM never keeps the GPU.
"""

import contextlib
import os
import signal
import subprocess
import sys
import threading

_GRACE_SECONDS = 10


def main() -> None:
    child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, start_new_session=True)
    ended = threading.Event()

    def signal_group(number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, number)

    def stop_when_parent_goes() -> None:
        os.read(0, 1)
        signal_group(signal.SIGTERM)
        if not ended.wait(_GRACE_SECONDS):
            signal_group(signal.SIGKILL)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    threading.Thread(target=stop_when_parent_goes, daemon=True).start()
    status = child.wait()
    ended.set()
    signal_group(signal.SIGKILL)  # Its engine processes outlive a crash of the server.
    sys.exit(status if status >= 0 else 128 - status)


if __name__ == "__main__":
    main()
