"""What all commands share: settings, logs, tracing, signals and exit codes."""

import asyncio
import gc
import os
import resource
import signal
import sys
from collections.abc import Callable, Coroutine
from contextlib import ExitStack, suppress
from typing import Any, NoReturn, TypeVar

import uvloop

from ocrmill.app.settings import Settings
from ocrmill.app.stop import Stop
from ocrmill.ocr import EngineUnavailable, OcrmillError, disk_full, is_out_of_space
from ocrmill.timing.export import exporting_traces
from ocrmill.timing.logs import printable, set_up_logging

SOME_FAILED, BAD_USAGE, ENGINE_UNAVAILABLE, INTERRUPTED = 1, 2, 3, 130
_OPEN_FILES = 10_240

Command = Callable[[Settings, Stop], Coroutine[Any, Any, int]]
Raised = TypeVar("Raised", bound=Exception)


def run_command(given: dict[str, Any], command: Command) -> NoReturn:
    try:
        settings = Settings.load(**given)
        set_up_logging(settings.log_level, settings.log_format == "json")
        _allow_many_open_files()
        with ExitStack() as stack:
            try:
                stack.enter_context(exporting_traces())
            except ValueError as error:
                raise OcrmillError("bad_settings", str(error)) from error
            status = uvloop.run(_until_signalled(command, settings))
            sys.stdout.flush()
    except* (KeyboardInterrupt, asyncio.CancelledError):
        print("Interrupted.", file=sys.stderr)
        status = INTERRUPTED
    except* BrokenPipeError:  # The reader of our output has left, as `head` does.
        _discard_unwritten_output()
        status = 0
    except* OSError as errors:
        if not is_out_of_space(first := _first_of(errors)):
            raise
        _discard_unwritten_output()
        status = _report(disk_full(first))
    except* OcrmillError as errors:
        status = _report(_first_of(errors))
    gc.freeze()  # Otherwise Python, as it exits, spends a tenth of a second on collecting what the libraries hold.
    sys.exit(status)


def _discard_unwritten_output() -> None:
    """Drops what standard output still holds. Python would try it again as it exits, and fail with a traceback."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


async def _until_signalled(command: Command, settings: Settings) -> int:
    stop = Stop()
    task = asyncio.ensure_future(command(settings, stop))

    def on_signal() -> None:
        if not stop.is_awaited and not task.cancelling():
            task.cancel()
        stop.ask()

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, on_signal)
    return await task


def _report(error: OcrmillError) -> int:
    """Prints the error, and returns its exit code."""
    with suppress(OSError):  # Standard error may be on the same full disk.
        print(f"error: {printable(error.message, one_line=False)}", file=sys.stderr)
    if isinstance(error, EngineUnavailable):
        return ENGINE_UNAVAILABLE
    return SOME_FAILED if error.code == "disk_full" else BAD_USAGE


def _first_of(errors: BaseExceptionGroup[Raised]) -> Raised:
    first = errors.exceptions[0]
    return _first_of(first) if isinstance(first, BaseExceptionGroup) else first


def _allow_many_open_files() -> None:
    """Raises the limit on open files.

    Each upload and each page in vLLM holds a socket, and 256 or 1,024 is a common default.
    """
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = min(_OPEN_FILES, hard) if hard > 0 else _OPEN_FILES  # Linux gives -1 for no limit.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
