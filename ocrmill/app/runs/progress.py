"""Progress and the closing summary, on standard error."""

import asyncio
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from rich import progress as bars
from rich.console import Console

from ocrmill.app.runs.input_file import InputFile
from ocrmill.app.runs.report import FileReport
from ocrmill.app.runs.walk import Walk
from ocrmill.ocr import OcrmillError
from ocrmill.timing.logs import printable

_PLAIN_LINE_SECONDS = 10
_LISTED_FILES, _LISTED_REASONS = 20, 3
_LISTED_WARNINGS = _LISTED_PAGES = 10


class Progress:
    def __init__(self, walk: Walk) -> None:
        self.files: Counter[str] = Counter()
        self.pages: Counter[str] = Counter()
        self.pages_read = self._older_pages = 0
        self.unsure_words = self._unsure_files = 0
        self._walk = walk
        self._total_files: int | None = None
        self._unread: dict[str, int] = {}  # This counts the pages left in each open file.
        self._opened_files = self._opened_pages = 0
        self._failures: list[str] = []
        self._failure_count = 0  # Each member of a container counts as a file.
        self._doubts: list[str] = []
        self._doubtful_files = 0
        self._skipped: Counter[str] = Counter()  # These are by type.
        self._skipped_names: list[str] = []
        self._remedies: dict[str, None] = {}  # This is an ordered set.
        self._warnings: Counter[str] = Counter()
        self._started, self._has_work = time.monotonic(), asyncio.Event()
        self._console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)
        columns = bars.BarColumn(bar_width=16), bars.TextColumn("{task.description}", markup=False)
        self._bar = bars.Progress(
            *columns,
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("", total=None)

    @property
    def pages_per_second(self) -> float:
        return self.pages_read / (time.monotonic() - self._started)

    def fails_on(self, level: str) -> bool:
        """Tells whether the run met what `--fail-on` names, or worse."""
        if level == "unsure_words" and self.unsure_words:
            return True
        return bool(self._failed_files or (level != "failed" and self.pages["low_confidence"]))

    @property
    def _failed_files(self) -> int:
        return self.files["failed"] + self.files["partial"]

    @asynccontextmanager
    async def shown(self) -> AsyncIterator[None]:
        self._started = time.monotonic()
        chores = list(map(asyncio.create_task, (self._keep_updating(), self._count_files())))
        try:
            with self._bar if self._console.is_terminal else nullcontext():
                yield
        finally:
            for chore in chores:
                chore.cancel()

    @contextmanager
    def out_of_the_way(self) -> Iterator[None]:
        """Hides the bar while results are printed to the same terminal."""
        shares_screen = self._console.is_terminal and sys.stdout.isatty()
        if shares_screen:
            self._bar.stop()
        yield
        if shares_screen:
            self._bar.start()

    def announce(self, file: InputFile) -> None:
        if len(self._walk.paths) > 1 or not file.is_named:
            self._console.print(f"==> {printable(file.name)} <==", style="bold")

    def opened(self, file: InputFile, page_count: int) -> None:
        self._unread[file.path] = page_count
        self._opened_files += 1
        self._opened_pages += page_count
        self._has_work.set()

    def page_read(self, file: InputFile) -> None:
        self.pages_read += 1
        self._unread[file.path] = self._unread.get(file.path, 1) - 1

    def file_done(self, report: FileReport) -> None:
        self._unread.pop(report.file, None)
        self.files[report.status] += 1
        self.pages.update(report.pages.values())
        self._older_pages += report.older_pages
        self.unsure_words += report.unsure_words or 0
        self._unsure_files += bool(report.unsure_words)
        self._remedies |= dict.fromkeys(report.remedies)
        for skipped in report.skipped or ():
            self._skipped[skipped["type"]] += 1
            if len(self._skipped_names) < _LISTED_FILES:
                name = "/".join(filter(None, (_short_path(report.file), skipped["part"])))
                self._skipped_names.append(printable(f"{name}: {skipped['reason']}"))
        reasons = dict.fromkeys(doubt["message"] for doubt in report.doubts)
        if numbers := report.doubtful_pages:
            self._doubtful_files += 1
            if len(self._doubts) < _LISTED_FILES:
                why = " ".join(list(reasons)[:_LISTED_REASONS])
                self._doubts.append(printable(f"{_short_path(report.file)}, {_page_list(numbers)}: {why}"))
        for warning in (warning for warning in report.warnings if warning not in reasons):
            if warning in self._warnings or len(self._warnings) < _LISTED_WARNINGS:
                self._warnings[warning] += 1
        by_part: dict[object, list[dict[str, Any]]] = {}
        for error in report.errors:
            by_part.setdefault(error.get("part"), []).append(error)
        self._failure_count += len(by_part)
        for first, *others in list(by_part.values())[: _LISTED_FILES - len(self._failures)]:
            where = f", page {first['page']}" + (f" and {len(others)} more" if others else "") if first["page"] else ""
            self._failures.append(printable(f"{_short_path(report.file)}{where}: {first['message']} [{first['code']}]"))

    def summarise(self, report_place: str | None, check_note: str | None) -> None:
        say, seconds = self._console.print, time.monotonic() - self._started
        for warning, count in self._warnings.items():
            say(f"warning, in {count} file(s): {printable(warning)}", style="yellow")
        for doubt in self._doubts:
            say(f"low_confidence: {doubt}", style="yellow")
        if unlisted := self._doubtful_files - len(self._doubts):
            say(f"… and {unlisted} more files with low_confidence pages", style="yellow")
        for remedy in self._remedies:
            say(f"advice: {printable(remedy)}", style="yellow")
        if self.unsure_words:
            say(f"unsure_words: {self.unsure_words:,}, in {self._unsure_files:,} file(s)", style="yellow")
        for skipped in self._skipped_names:
            say(f"skipped: {skipped}", style="yellow")
        if unlisted := self._skipped.total() - len(self._skipped_names):
            say(f"… and {unlisted:,} more, which the report{'' if report_place else ' of --out'} names", style="yellow")
        if self._skipped:
            say(f"Skipped, by type: {printable(_counts(self._skipped))}.", style="yellow")
        for failure in self._failures:
            say(f"failed: {failure}", style="red")
        if unlisted := self._failure_count - len(self._failures):
            say(f"… and {unlisted} more files with failures", style="red")
        say(f"Files: {_counts(self.files)}. Pages: {_counts(self.pages)}.")
        reused = self.pages.total() - self.pages_read
        say(
            f"Read {self.pages_read:,} page(s) in {seconds:.1f} s ({self.pages_per_second:.2f} pages/s)"
            + (f"; {reused:,} had been read before." if reused > 0 else ".")
        )
        if check_note:
            say(check_note, style="yellow")
        if report_place and self._older_pages:
            say(older_pages_note(self._older_pages), style="yellow")
        if report_place:
            say(f"Report: {printable(_short_path(report_place))}")

    async def _keep_updating(self) -> None:
        while True:
            await asyncio.sleep(0.25 if self._console.is_terminal else _PLAIN_LINE_SECONDS)
            self._bar.update(
                self._task, description=self._line(), total=self._total_files, completed=self.files.total()
            )
            if not self._console.is_terminal:
                self._console.print(self._line())

    def _line(self) -> str:
        done, total = self.files.total(), self._total_files
        line = f"{done:,}/{'?' if total is None else f'{total:,}'} files, {self.pages_read:,} pages, "
        line += f"{self.pages_per_second:.1f} pages/s, {self._failed_files:,} failed"
        if total is not None and self.pages_read:
            unopened = max(0, total - done - len(self._unread))
            pages_left = sum(self._unread.values()) + unopened * self._opened_pages / self._opened_files
            line += f", {duration(pages_left / self.pages_per_second)} left"
        return line

    async def _count_files(self) -> None:
        await self._has_work.wait()  # So a run with nothing to do walks only once.
        count = 0
        with suppress(OcrmillError):  # The run's own walk says what is wrong.
            async for _ in self._walk:
                count += 1
            self._total_files = count


def older_pages_note(count: int) -> str:
    return (
        f"{count:,} page(s) were read by an older ocrmill, whose faults CHANGELOG.md lists. "
        "Add --reread-older to read just those again."
    )


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def _page_list(numbers: list[str]) -> str:
    noun = "pages" if len(numbers) > 1 else "page"
    more = f" and {len(numbers) - _LISTED_PAGES} more" if len(numbers) > _LISTED_PAGES else ""
    return f"{noun} {', '.join(numbers[:_LISTED_PAGES])}{more}"


def _counts(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in counts.most_common()) or "none"


def _short_path(path: str) -> str:
    return path.removeprefix(f"{Path.cwd()}/")
