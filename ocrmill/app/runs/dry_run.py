"""--dry-run: counts what a run would read, and reads nothing."""

from collections import Counter
from contextlib import aclosing

from ocrmill.app.runs.digests import digest_of
from ocrmill.app.runs.input_file import InputFile
from ocrmill.app.runs.naming import Naming
from ocrmill.app.runs.out_folder import OutFolder
from ocrmill.app.runs.outputs import Outputs
from ocrmill.app.runs.plan import Plan
from ocrmill.app.runs.progress import duration
from ocrmill.app.service import FileInspector
from ocrmill.app.service.engines import check_own_lang, make_engine
from ocrmill.app.settings import Settings
from ocrmill.ocr import OcrmillError, select_pages
from ocrmill.ocr.workers.pool import affordable_workers
from ocrmill.timing.logs import printable

_TYPICAL_CPU_SECONDS = 1.9  # This is for a scanned page, from docs/benchmarks.md.


async def dry_run(plan: Plan, out: OutFolder | None, settings: Settings, is_local: bool) -> None:
    inspector, counts = FileInspector(settings), Counter[str]()
    workers = settings.workers or affordable_workers()
    is_embedded = is_local and settings.engine_name == "embedded"
    engine = make_engine(settings, workers) if is_embedded else None
    if engine:
        check_own_lang(engine, settings)
    outputs = None
    if out:
        model = engine.model if engine else out.store.fact("model") or ""
        outputs = Outputs(out, plan, model, engine.recognisers() if engine else {})
    async with aclosing(inspector):
        async for file in plan.walk:
            try:
                counts.update(await _count(file, plan, inspector, out, outputs))
            except OcrmillError as error:
                counts["failed"] += 1
                print(printable(f"would fail: {file.name}: {error}"))
    measured = out and out.store.fact("pages_per_second")
    print(
        f"Files: {counts['files']:,} to read or write, {counts['done']:,} done, "
        f"{counts['skipped']:,} skipped, {counts['failed']:,} unreadable."
    )
    print(f"Pages: {counts['pages']:,} to read.")
    if counts["objects"]:
        print(
            f"Not fetched, so taken as a page each: {counts['objects']:,} object(s), {counts['bytes'] // 2**20:,} MB."
        )
    if counts["packed"]:
        print(f"Not unpacked, so taken as a page each: {counts['packed']:,} Office file(s), message(s) and zip(s).")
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
    file: InputFile, plan: Plan, inspector: FileInspector, out: OutFolder | None, outputs: Outputs | None
) -> dict[str, int]:
    """Gives what this file adds to the counts. An object is not fetched, so it is judged by its name."""
    is_skipped = file.is_litter if file.is_object else not file.is_document()
    if is_skipped:
        return {"skipped": 1}
    kept: set[int] = set()
    if out and outputs:
        output, stamp = Naming(out).find(file), outputs.stamp(file)
        if outputs.finished_report(output, stamp):
            return {"done": 1}
        if not plan.force and not file.is_object:
            result_key = outputs.result_key(digest_of(plan.request(file).source, output, stamp))
            kept = set(out.store.pages.statuses(result_key, without_retryable=plan.retry_failed))
            if plan.retry_failed:
                kept -= set(out.store.pages.missing_a_recogniser(result_key, outputs.recognisers))
            if plan.reread_older:
                kept -= out.store.pages.of_older_readers(result_key)
    if file.is_object:
        return {"files": 1, "pages": 1, "objects": 1, "bytes": file.size} if file.should_be_document else {"skipped": 1}
    if not (inspected := await inspector.headers(plan.request(file).source)):
        return {"files": 1, "pages": 1, "packed": 1}
    return {"files": 1, "pages": len(set(select_pages(plan.pages, inspected.page_count)) - kept)}
