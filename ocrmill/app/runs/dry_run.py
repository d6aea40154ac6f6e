"""--dry-run: counts what a run would read, and reads nothing."""

from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

from ocrmill.app.runs.outputs import Outputs, digest_of
from ocrmill.app.runs.plan import Plan
from ocrmill.app.runs.progress import duration
from ocrmill.app.runs.walk import STATE_FOLDER, InputFile
from ocrmill.app.service import FileInspector
from ocrmill.app.service.engines import check_own_lang, make_engine
from ocrmill.app.settings import Settings
from ocrmill.app.store import Store
from ocrmill.ocr import OcrmillError
from ocrmill.ocr.workers.pool import affordable_workers
from ocrmill.timing.logs import printable

_TYPICAL_CPU_SECONDS = 1.7  # This is for a scanned page, from docs/benchmarks.md.


async def dry_run(plan: Plan, out: Path | None, settings: Settings, is_local: bool) -> None:
    inspector, counts = FileInspector(settings), Counter[str]()
    workers = settings.workers or affordable_workers()
    is_embedded = is_local and settings.engine_name == "embedded"
    if engine := make_engine(settings, workers) if is_embedded else None:
        check_own_lang(engine, settings)
    with ExitStack() as stack:
        store = outputs = None
        if out and (out / STATE_FOLDER / "store.sqlite").exists():
            store = stack.enter_context(closing(Store(out / STATE_FOLDER)))
            model = engine.model if engine else store.fact("model") or ""
            outputs = Outputs(out, store, plan, model, engine.recognisers() if engine else {})
        try:
            for file in plan.walk:
                try:
                    counts.update(await _count(file, plan, inspector, store, outputs))
                except OcrmillError as error:
                    counts["failed"] += 1
                    print(printable(f"would fail: {file.name}: {error}"))
        finally:
            await inspector.pool.close()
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
    file: InputFile, plan: Plan, inspector: FileInspector, store: Store | None, outputs: Outputs | None
) -> dict[str, int]:
    if not file.is_document():
        return {"skipped": 1}
    kept: dict[int, str] = {}
    if store and outputs:
        output, stamp = outputs.find(file), outputs.stamp(file)
        if outputs.finished_report(output, stamp):
            return {"done": 1}
        if not plan.force:
            result_key = outputs.result_key(digest_of(plan.request(file).source, output, stamp))
            kept = store.pages.statuses(result_key, without_retryable=plan.retry_failed)
            for number in store.pages.lacking(result_key, outputs.recognisers) if plan.retry_failed else ():
                kept.pop(number, None)
    request = await inspector.select_pages(plan.request(file))
    return {"files": 1, "pages": len(request.numbers - kept.keys())}
