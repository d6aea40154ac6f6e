"""`ocrmill check`: whether this set-up reads right, and what to do if not."""

import asyncio
import re
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import aclosing
from pathlib import Path

import numpy as np

from ocrmill.app.examples import EXAMPLES, REPORT_TEXT
from ocrmill.app.service import FileInspector, ReadRequest, Service
from ocrmill.app.service.engines import family_choice
from ocrmill.app.settings import Settings
from ocrmill.ocr import OcrmillError, Options, Page, Source
from ocrmill.ocr.engines.vllm.check_load import too_few_cores
from ocrmill.ocr.engines.vllm.launcher import find_vllm
from ocrmill.ocr.engines.vllm.machine import Finding, examine
from ocrmill.ocr.languages import SCRIPTS
from ocrmill.ocr.networks.catalogue import how_to_install, installed_names, recognisers_for
from ocrmill.ocr.networks.line import Crop
from ocrmill.ocr.unpack import landlock, libreoffice
from ocrmill.ocr.workers.pool import affordable_workers
from ocrmill.timing.logs import printable

_MIN_ACCURACY = 0.9  # The page is clean, so any sound model reads nearly all of it.
_USUAL_SEATS = 32  # Surya's launcher gives a card of 24 GB so many.
_REMEDIES = {
    "embedded": "Check --models, or install ocrmill again.",
    "vllm": "Check --model and --model-family, and that vLLM was started as by `ocrmill vllm-command`.",
}


async def check_command(settings: Settings) -> int:
    problems = 0
    async for finding in _findings(settings):
        problems += bool(finding.remedy)
        print(f"{'PROBLEM' if finding.remedy else 'ok':<8} {finding.subject}: {printable(finding.state)}", flush=True)
        for line in finding.remedy.splitlines():
            print(f"{'':<8} {printable(line)}", flush=True)
    print(f"{problems} problem(s) found." if problems else "All is well.")
    return int(bool(problems))


async def _findings(settings: Settings) -> AsyncIterator[Finding]:
    is_checked = settings.engine_name == "vllm" and settings.verify in (None, "full")
    cpu_seconds, seats = 0.0, (settings.max_in_flight or _USUAL_SEATS) * max(1, len(settings.vllm_url))
    if settings.engine_name != "vllm" or is_checked:
        embedded, cpu_seconds = await _read_test_page(settings, "embedded")
        for finding in (embedded, *_scripts(settings)):
            yield finding
    yield await _libreoffice(settings)
    if settings.engine_name == "embedded":
        return
    if not settings.vllm_url:
        try:
            program, gpu = await asyncio.to_thread(find_vllm, settings.vllm_command or None)
            _, family = family_choice(settings).to_start(settings.model)
        except OcrmillError as error:
            yield Finding("vLLM", "it cannot be started", error.message)
            return
        findings = await asyncio.to_thread(examine, program[0], family, gpu) if gpu else []
        for finding in findings:
            yield finding
        if any(finding.remedy for finding in findings):
            return  # Starting it would take minutes, only to fail.
    finding, seat_seconds = await _read_test_page(settings, "vllm")
    yield finding
    if is_checked and cpu_seconds and seat_seconds:  # Too few cores cost only speed, so they are no problem.
        workers = settings.workers or affordable_workers()
        enough = f"{workers} worker(s) can check the answers of {seats} seats"
        yield Finding("cores", too_few_cores(cpu_seconds, seat_seconds, workers, seats) or enough)


def _scripts(settings: Settings) -> list[Finding]:
    """Lists what the embedded engine can read. A script that it lacks is no fault."""
    try:
        installed = installed_names(settings.models)
    except OcrmillError:  # Reading the test page has met the same fault, and told of it.
        return []
    findings = [Finding("Latin, Chinese and Japanese", "read by PP-OCR")]
    findings += [Finding(script, f"read by {', '.join(names)}") for script, names in installed.items()]
    for recogniser in (one for script in installed for one in recognisers_for(script, settings.models)):
        try:
            recogniser.read([Crop.whole(np.full((48, 48), 255, np.uint8))])
        except OcrmillError as error:
            findings.append(Finding(recogniser.name, "it cannot read", error.message))
    if lacking := [script for script in SCRIPTS if script not in installed]:
        findings.append(
            Finding("not installed", f"{', '.join(lacking)}. For {lacking[0]}: {how_to_install(lacking[0])}")
        )
    return findings


async def _libreoffice(settings: Settings) -> Finding:
    """Has it convert a line. That it is not installed is no fault."""
    lacking = libreoffice.lacking()
    advice = f" {libreoffice.how_to_install(lacking)}" if lacking else ""
    if "writer" in lacking:
        return Finding("LibreOffice", f"not installed, so Word, PowerPoint and RTF files cannot be read.{advice}")
    async with aclosing(FileInspector(settings)) as inspector:
        with tempfile.TemporaryDirectory(prefix="ocrmill-") as folder:
            Path(folder, "line").write_text(r"{\rtf1 A line.}")
            try:
                await inspector.inspect(Source(Path(folder, "line")), Path(folder, "unpacked"))
            except OcrmillError as error:
                return Finding("LibreOffice", "it cannot convert", f"{error.message} Check that `soffice` starts.")
    lacks = f". It lacks {', '.join(lacking)}.{advice}" if lacking else ""
    confined = "" if landlock.is_available() else ". This system has no Landlock to keep it from other files"
    return Finding("LibreOffice", f"{libreoffice.find_program()} converts Office files{confined}{lacks}")


async def _read_test_page(settings: Settings, engine: str) -> tuple[Finding, float]:
    """Reads the example report with the check off, so that nothing mends the answer. Gives its time too."""
    request, subject = ReadRequest(Source(EXAMPLES / "report.png"), Options(verify="off")), f"{engine} engine"
    try:
        async with Service(settings.model_copy(update={"engine": engine, "workers": 1})) as service:
            await service.wait_until_ready(settings.engine_wait_seconds)
            started = time.monotonic()
            with await service.read(request) as stream:
                page = await anext(stream)
    except OcrmillError as error:
        return Finding(subject, "it cannot read", error.message), 0
    accuracy, seconds = _accuracy(page), time.monotonic() - started
    state = f"{service.engine.model} read the test page {accuracy:.0%} right in {seconds:.1f} s"
    if page.error:
        return Finding(subject, state, page.error.message), 0
    return Finding(subject, state, _REMEDIES[engine] if accuracy < _MIN_ACCURACY else ""), seconds


def _accuracy(page: Page) -> float:
    """Gives the F1 of the words, which invented ones lower as missed ones do."""
    wanted, found = (Counter(re.findall(r"\w+", text)) for text in (REPORT_TEXT, page.text))
    return 2 * (wanted & found).total() / (wanted.total() + found.total())
