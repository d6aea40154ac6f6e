"""Starts vLLM as a supervised child, on loopback."""

import asyncio
import logging
import os
import shlex
import shutil
import socket
import subprocess
import sys
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from ocrmill.ocr import EngineUnavailable, OcrmillError
from ocrmill.ocr.engines.vllm import guardian
from ocrmill.ocr.families.family import Family

_PROGRESS_SECONDS = 10
_MAX_RESTART_SECONDS = 60
_ASSUMED_GIGABYTES = 24.0
_ENVIRONMENT = {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "PYTHONUNBUFFERED": "1",
}

log = logging.getLogger(__name__)


class Launcher:
    def __init__(self, command: str | None, arguments: str, model: str, family: Family, api_key: str | None) -> None:
        """A `command` of the user's own may well be a build for the CPU, so it needs no GPU."""
        gigabytes = gpu_gigabytes()
        if gigabytes is None and command is None:
            raise EngineUnavailable.because(
                "No GPU was found, and vLLM needs one. Use --engine embedded, or --vllm-url for a server elsewhere."
            )
        family.check_installed()
        program = shlex.split(command or "vllm")
        if shutil.which(program[0]) is None:
            raise OcrmillError(
                "bad_settings",
                f"`{program[0]}` was not found. Run scripts/install-vllm, or name it with --vllm-command.",
            )
        with socket.create_server(("127.0.0.1", 0)) as unused:
            port = unused.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        ours = [
            "serve",
            model,
            "--host",
            "127.0.0.1",
            "--port",
            str(port),
            "--scheduling-policy",
            "priority",
            *family.launch_flags(gigabytes or _ASSUMED_GIGABYTES),
        ]
        self._command = [*program, *ours, *shlex.split(arguments)]
        self._shown = shlex.join(ours)  # The user's own arguments may hold a token.
        self._environment = _ENVIRONMENT | dict(os.environ) | {"VLLM_API_KEY": api_key or ""}
        self._last_lines: deque[str] = deque(maxlen=25)
        self._process: asyncio.subprocess.Process | None = None
        self._task: asyncio.Task[None] | None = None

    async def start(self, is_ready: Callable[[], Awaitable[bool]]) -> None:
        log.warning("Starting vLLM. The first start downloads the model: %s", self._shown)
        self._task = first_run = asyncio.create_task(self._run_once())
        started = reported = time.monotonic()
        while not await is_ready():
            await asyncio.wait([first_run], timeout=0.2)
            if first_run.done():
                first_run.result()
                raise EngineUnavailable.because(f"vLLM could not start. {self._last_words()}")
            if time.monotonic() - reported > _PROGRESS_SECONDS:
                reported = time.monotonic()
                latest = self._last_lines[-1][-160:] if self._last_lines else "no output yet"
                log.warning("vLLM is starting (%d s): %s", reported - started, latest)
        self._task = asyncio.create_task(self._restart_after(first_run))

    async def close(self) -> None:
        if self._task is not None:
            self._task.cancel()
            await asyncio.wait([self._task])
        if self._process is not None and self._process.stdin is not None:
            self._process.stdin.close()
            await self._process.communicate()

    async def _restart_after(self, first_run: asyncio.Task[None]) -> None:
        await first_run
        delay = 1
        while True:
            log.error("vLLM ended, and restarts in %d s. %s", delay, self._last_words())
            await asyncio.sleep(delay)
            started = time.monotonic()
            await self._run_once()
            delay = 1 if time.monotonic() - started > 600 else min(2 * delay, _MAX_RESTART_SECONDS)

    async def _run_once(self) -> None:
        self._last_lines.clear()
        self._process = process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-I", guardian.__file__, *self._command),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=self._environment,
            start_new_session=True,
        )
        assert process.stdout
        while output := await process.stdout.read(2**16):  # It is not read by line, for progress bars end none.
            for line in filter(str.strip, output.decode(errors="replace").splitlines()):
                self._last_lines.append(line[:400])
                log.debug("vLLM: %s", line)
        await process.wait()

    def _last_words(self) -> str:
        status = self._process.returncode if self._process else None
        return "\n".join([f"It ended with status {status}, and its last lines were:", *self._last_lines])


def gpu_gigabytes() -> float | None:
    """Gives the memory of the first GPU, or None if there is none."""
    query = ["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    with suppress(OSError, subprocess.SubprocessError, IndexError):
        megabytes = subprocess.run(query, capture_output=True, text=True, check=True, timeout=30).stdout.split()[0]
        return round(int(megabytes) / 1024) if megabytes.isdecimal() else _ASSUMED_GIGABYTES
    return _ASSUMED_GIGABYTES if Path("/dev/kfd").exists() else None  # AMD's driver makes this device.
