"""Starts vLLM as a supervised child, on loopback."""

import asyncio
import logging
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import time
from collections import deque
from collections.abc import Awaitable, Callable
from pathlib import Path

from ocrmill.ocr import EngineUnavailable, OcrmillError
from ocrmill.ocr.engines.vllm import guardian
from ocrmill.ocr.engines.vllm.command_line import ENVIRONMENT, serve_arguments
from ocrmill.ocr.engines.vllm.machine import Gpu, examine, find_gpu
from ocrmill.ocr.engines.vllm.stream import one_line
from ocrmill.ocr.families.family import Family

_PROGRESS_SECONDS = 10
_MAX_RESTART_SECONDS = 60
_EXCEPTION = re.compile(r"\b[\w.]*(?:Error|Exception): .*|\bfatal error: .*")
_ONLY_AN_ECHO = re.compile(r"See (root cause|stack trace)|initialization failed|EngineDeadError")

log = logging.getLogger(__name__)


class Launcher:
    def __init__(self, command: str | None, arguments: str, model: str, family: Family, api_key: str | None) -> None:
        self._program, self._gpu = find_vllm(command)
        family.check_installed()
        self._arguments, self._model, self._family = arguments, model, family
        with socket.create_server(("127.0.0.1", 0)) as unused:
            self._port = unused.getsockname()[1]
        self.url = f"http://127.0.0.1:{self._port}"
        # The tools that vLLM compiles with, such as ninja, lie beside it in its own environment.
        path = os.pathsep.join(
            [os.environ.get("PATH", ""), str(Path(shutil.which(self._program[0]) or ".").resolve().parent)]
        )
        ours = {"VLLM_HOST_IP": "127.0.0.1", "PYTHONUNBUFFERED": "1"}
        self._environment = ENVIRONMENT | ours | dict(os.environ) | {"VLLM_API_KEY": api_key or "", "PATH": path}
        self._last_lines: deque[str] = deque(maxlen=25)
        self._causes: deque[str] = deque(maxlen=3)
        self._process: asyncio.subprocess.Process | None = None
        self._task: asyncio.Task[None] | None = None

    async def start(self, is_ready: Callable[[], Awaitable[bool]]) -> None:
        # The user's own arguments are left out, for they may hold a token.
        log.warning("Starting vLLM. The first start downloads the model: %s", shlex.join(self._our_arguments()))
        self._task = first_run = asyncio.create_task(self._run_once())
        started = reported = time.monotonic()
        while not await is_ready():
            await asyncio.wait([first_run], timeout=0.2)
            if first_run.done():
                first_run.result()
                raise EngineUnavailable.because(f"vLLM could not start. {await asyncio.to_thread(self._describe_exit)}")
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
            log.error("vLLM ended, and restarts in %d s. %s", delay, await asyncio.to_thread(self._describe_exit))
            await asyncio.sleep(delay)
            started = time.monotonic()
            self._gpu = await asyncio.to_thread(find_gpu) or self._gpu  # Its free memory may have changed.
            await self._run_once()
            delay = 1 if time.monotonic() - started > 600 else min(2 * delay, _MAX_RESTART_SECONDS)

    async def _run_once(self) -> None:
        self._last_lines.clear()
        self._causes.clear()
        command = [*self._program, *self._our_arguments(), *shlex.split(self._arguments)]
        self._process = process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-I", guardian.__file__, *command),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=self._environment,
            start_new_session=True,
        )
        assert process.stdout
        pending = ""
        while output := await process.stdout.read(2**16):  # It is not read by line, for progress bars end none.
            *lines, pending = re.split(r"[\r\n]", pending[-(2**16) :] + output.decode(errors="replace"))
            for line in lines:
                self._note(line)
        self._note(pending)
        await process.wait()

    def _our_arguments(self) -> list[str]:
        address = ["--host", "127.0.0.1", "--port", str(self._port)]
        return serve_arguments(self._model, self._family, self._gpu) + address

    def _note(self, line: str) -> None:
        if not line.strip():
            return
        log.debug("vLLM: %s", line)
        self._last_lines.append(line := one_line(line))
        found = _EXCEPTION.search(line)
        if found and not _ONLY_AN_ECHO.search(line) and found[0] not in self._causes:
            self._causes.append(found[0])

    def _describe_exit(self) -> str:
        """Says why vLLM ended, and what may help.

        When its engine fails, its last lines say only to look above, so the exceptions before them come first.
        """
        causes = [f"Its root cause: {cause}" for cause in self._causes]
        findings = examine(self._program[0], self._family, self._gpu) if self._gpu else []
        remedies = [f"{found.subject}: {found.state}. {found.remedy}" for found in findings if found.remedy]
        status = f"It ended with status {self._process.returncode if self._process else None}"
        last_lines = list(self._last_lines)[-5 if causes else 0 :]
        return "\n".join([*causes, *remedies, f"{status}, and its last lines were:", *last_lines])


def find_vllm(command: str | None) -> tuple[list[str], Gpu | None]:
    """Finds the program and its GPU. A `command` of the user's own may be a build for the CPU, and needs none."""
    gpu, program = find_gpu(), shlex.split(command or "vllm")
    if gpu is None and command is None:
        raise EngineUnavailable.because(
            "No GPU was found, and vLLM needs one. Use --engine embedded, or --vllm-url for a server elsewhere."
        )
    if shutil.which(program[0]) is None:
        raise OcrmillError(
            "bad_settings", f"`{program[0]}` was not found. Run scripts/install-vllm, or name it with --vllm-command."
        )
    return program, gpu
