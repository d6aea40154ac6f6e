"""`ocrmill ocr`."""

import asyncio
import math
import re
import shutil
import sys
import tempfile
from contextlib import AbstractAsyncContextManager, AsyncExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from ocrmill.app.cli.lifecycle import SOME_FAILED
from ocrmill.app.readers.reader import RESTART_SECONDS, Reader, local_reader
from ocrmill.app.runs.dry_run import dry_run
from ocrmill.app.runs.input_file import STANDARD_INPUT, STATE_FOLDER
from ocrmill.app.runs.out_folder import OutFolder
from ocrmill.app.runs.plan import Plan
from ocrmill.app.runs.progress import Progress
from ocrmill.app.runs.s3.out_bucket import opened_bucket
from ocrmill.app.runs.to_folder import FolderRun
from ocrmill.app.runs.to_stdout import PrintRun
from ocrmill.app.runs.walk import Place, Walk
from ocrmill.app.s3.client import connected
from ocrmill.app.settings import Settings
from ocrmill.app.stop import Stop
from ocrmill.app.store import SqliteStore
from ocrmill.ocr import OcrmillError, parse_page_ranges
from ocrmill.ocr.formats.names import BINARY, check_boxes


@dataclass(frozen=True)
class Destination:
    """Says where a run's pages are read, and where their results go."""

    out: Place | None
    dry_run: bool
    server: str | None
    api_key: str | None
    ray: str | None


def place_of(path: Path) -> Place:
    """Gives the path, or the s3:// URL that it stands for, whose two slashes `Path` has made one."""
    if not (match := re.match(r"([A-Za-z][A-Za-z0-9+]+):(/|$)", str(path))) or Path(path.parts[0]).exists():
        return path
    if match[1].lower() != "s3" or not match[2]:
        raise _usage(f"{match[1]}:// leads nowhere. Give a file, a folder or s3://bucket/prefix.")
    return "s3://" + str(path)[match.end() :]


async def ocr_command(plan: Plan, destination: Destination, settings: Settings, stop: Stop) -> int:
    _check_usage(plan, destination)
    if not plan.watch:
        return await _run(plan, destination, settings)
    async with asyncio.TaskGroup() as group:
        watching = group.create_task(_run(plan, destination, settings))
        await stop.wait()
        watching.cancel()
    return 0


async def _run(plan: Plan, destination: Destination, settings: Settings) -> int:
    async with AsyncExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ocrmill-")))
        walk = replace(plan.walk, standard_input=scratch / STANDARD_INPUT, limits=settings.limits)
        if Path("-") in walk.paths:
            with (scratch / STANDARD_INPUT).open("wb") as copy:
                shutil.copyfileobj(sys.stdin.buffer, copy)
        if plan.watch:
            settings = settings.model_copy(update={"engine_wait_seconds": math.inf})
        if any(isinstance(place, str) for place in (*walk.paths, destination.out)):
            walk = replace(
                walk, s3=await stack.enter_async_context(connected(settings.engine_wait_seconds, RESTART_SECONDS))
            )
            await _check_buckets(walk, plan, prints=destination.out is None)
        plan = replace(plan, walk=walk, text_layer=settings.text_layer)
        if destination.server or settings.engine_name != "embedded":  # Otherwise it would change nothing but the key.
            plan = replace(plan, options=replace(plan.options, verify=settings.verify))
        if "lang" in settings.model_fields_set:  # Otherwise a server's own setting holds.
            plan = replace(plan, options=replace(plan.options, lang=settings.lang))
        out = await _opened_out(destination, plan, stack)
        if destination.dry_run:
            await dry_run(plan, out, settings, is_local=not destination.server)
            return 0
        reader, progress = await stack.enter_async_context(_reader(destination, settings)), Progress(walk)
        await _read(plan, out, reader, progress, scratch)
    return SOME_FAILED if progress.fails_on(plan.fail_on) else 0


async def _read(plan: Plan, out: OutFolder | None, reader: Reader, progress: Progress, scratch: Path) -> None:
    if out is None:
        async with progress.shown():
            await PrintRun(plan, reader, progress, scratch).run()
        progress.summarise(None, reader.check_note)
        return
    try:
        if plan.watch:
            from ocrmill.app.runs.watch import WatchRun  # It brings in the decoders.

            await WatchRun(plan, out, reader, progress).run()
        else:
            async with progress.shown():
                await FolderRun(plan, out, reader, progress).run()
    except BaseException:
        print(
            f"The run stopped{'' if plan.watch else ' early'}. The same command carries on from here.", file=sys.stderr
        )
        raise
    finally:
        progress.summarise(out.report_place, reader.check_note)


async def _opened_out(destination: Destination, plan: Plan, stack: AsyncExitStack) -> OutFolder | None:
    out = destination.out
    if isinstance(out, str):
        assert plan.walk.s3
        return await stack.enter_async_context(opened_bucket(plan.walk.s3, out, destination.dry_run, plan.watch))
    if out is None or (destination.dry_run and not (out / STATE_FOLDER / "store.sqlite").exists()):
        return None
    return OutFolder(out.absolute(), stack.enter_context(closing(SqliteStore(out.absolute() / STATE_FOLDER))))


def _check_usage(plan: Plan, destination: Destination) -> None:
    paths, formats, out = plan.walk.paths, plan.formats, destination.out
    local = [path for path in paths if isinstance(path, Path) and str(path) != "-"]
    check_boxes(formats, plan.options.with_bboxes, plan.format_options)
    if plan.pages:
        parse_page_ranges(plan.pages)
    if (plan.format_options.pdfa or plan.format_options.upright) and "pdf" not in formats:
        raise _usage("--pdfa and --upright are for PDFs. Add pdf to --format.")
    if destination.server and destination.ray:
        raise _usage("Choose one of --server and --ray.")
    if plan.watch and (out is None or destination.dry_run or Path("-") in paths):
        raise _usage("--watch needs --out, and goes with neither --dry-run nor standard input.")
    if out is None and plan.format_options.split:
        raise _usage("--split writes a file for each part. Give --out.")
    if out is None and len(formats) > 1:
        raise _usage("Only one format can be printed. For several, give --out.")
    prints_binary = out is None and formats[0] in BINARY
    if prints_binary and (sys.stdout.isatty() or len(paths) > 1 or any(map(Path.is_dir, local))):
        raise _one_file_only(formats[0])
    if (len(paths) == 1 or plan.watch) and (missing := [path for path in local if not path.exists()]):
        raise _usage(f"{missing[0]} does not exist.")
    if out in paths or (isinstance(out, Path) and _is_one_of(out, local)):
        raise _usage(
            "--out is the input folder, whose results would be read in turn. Choose a folder inside or beside it."
        )


def _is_one_of(folder: Path, paths: list[Path]) -> bool:
    return folder.exists() and any(path.exists() and path.samefile(folder) for path in paths)


async def _check_buckets(walk: Walk, plan: Plan, prints: bool) -> None:
    """Finds a wrong key, bucket or prefix before any model is loaded."""
    for url in (path for path in walk.paths if isinstance(path, str)):
        first = await anext(aiter(Walk([url], s3=walk.s3)), None)
        if first is None and not plan.watch:
            raise _usage(f"{url} holds nothing. Check the prefix.")
        if prints and plan.formats[0] in BINARY and not (first and first.is_named):
            raise _one_file_only(plan.formats[0])


def _one_file_only(format: str) -> OcrmillError:
    kind = "PDF" if format == "pdf" else "workbook"
    return _usage(f"A {kind} can only be printed for one file, into a file or a pipe. Give --out.")


def _reader(destination: Destination, settings: Settings) -> AbstractAsyncContextManager[Reader]:
    if destination.server:
        from ocrmill.app.readers.server import job_reader  # Its HTTP client is slow to import.

        # OCRMILL_API_KEY is also the server's setting, where it may list several.
        first_key = destination.api_key and destination.api_key.split(",")[0].strip()
        return job_reader(settings, destination.server, first_key)
    if destination.ray:
        from ocrmill.app.readers.cluster import cluster_reader  # It brings in OpenTelemetry's SDK.

        return cluster_reader(settings, destination.ray)
    return local_reader(settings, has_one_caller=True)


def _usage(message: str) -> OcrmillError:
    return OcrmillError("bad_settings", message)
