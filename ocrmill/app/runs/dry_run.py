"""--dry-run: counts what a run would read, and reads nothing."""

from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

from ocrmill.app.clerk import Clerk
from ocrmill.app.engines import make_engine
from ocrmill.app.jobs.store import Store
from ocrmill.app.runs.outputs import Outputs, digest_of
from ocrmill.app.runs.plan import Plan
from ocrmill.app.runs.progress import duration
from ocrmill.app.runs.walk import STATE_FOLDER, Found
from ocrmill.app.settings import Settings
from ocrmill.ocr.errors import OcrmillError
from ocrmill.ocr.results import INCOMPLETE
from ocrmill.ocr.tasks import select_pages
from ocrmill.ocr.workers.pool import affordable_workers
from ocrmill.timing.logs import printable

_TYPICAL_CPU_SECONDS = 1.7  # for a scanned page, from docs/benchmarks.md


async def dry_run(plan: Plan, out: Path | None, settings: Settings, is_local: bool) -> None:
    clerk, counts = Clerk(settings), Counter[str]()
    workers = settings.workers or affordable_workers()
    is_embedded = is_local and settings.engine_name == "embedded"
    with ExitStack() as stack:
        store = outputs = None
        if out and (out / STATE_FOLDER / "store.sqlite").exists():
            store = stack.enter_context(closing(Store(out / STATE_FOLDER)))
            model = make_engine(settings, workers).model if is_embedded else store.fact("model") or ""
            outputs = Outputs(out, store, plan, model)
        try:
            for found in plan.walk:
                try:
                    counts.update(await _count(found, plan, clerk, store, outputs))
                except OcrmillError as error:
                    counts["failed"] += 1
                    print(printable(f"would fail: {found.name}: {error}"))
        finally:
            await clerk.close()
        measured = store and store.fact("pages_per_second")
    print(
        f"Files: {counts['files']:,} to read or write, {counts['done']:,} done, "
        f"{counts['skipped']:,} skipped, {counts['failed']:,} unreadable."
    )
    print(f"Pages: {counts['pages']:,} to read.")
    if measured:
        print(
            f"Estimated time: {duration(counts['pages'] / float(measured))}, "
            f"at the last run's {float(measured):.2f} pages/s."
        )
    elif is_embedded:
        seconds = counts["pages"] * _TYPICAL_CPU_SECONDS / workers
        print(
            f"Estimated time: {duration(seconds)}, "
            f"for scans at a typical {_TYPICAL_CPU_SECONDS} s a page on {workers} worker(s)."
        )
    else:
        print(
            f"Estimated time: {duration(counts['pages'])} at one page a second. `ocrmill bench` measures the real rate."
        )


async def _count(
    found: Found, plan: Plan, clerk: Clerk, store: Store | None, outputs: Outputs | None
) -> dict[str, int]:
    if not found.is_document():
        return {"skipped": 1}
    kept: set[int] = set()
    if store and outputs:
        output, stamp = outputs.find(found), outputs.stamp(found)
        if outputs.finished_report(output, stamp):
            return {"done": 1}
        if not plan.force:
            digest = output.digest if output.digest and output.stamp == stamp else digest_of(plan.source(found))
            statuses = store.statuses(outputs.reading(digest))
            kept = {number for number, status in statuses.items() if not (plan.retry_failed and status in INCOMPLETE)}
    outline = await clerk.outline(plan.source(found))
    return {"files": 1, "pages": len(set(select_pages(plan.pages, outline.page_count)) - kept)}
