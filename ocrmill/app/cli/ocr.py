"""`ocrmill ocr`."""

import shutil
import sys
import tempfile
from contextlib import AbstractAsyncContextManager, closing
from dataclasses import dataclass, replace
from pathlib import Path

from ocrmill.app.cli.lifecycle import SOME_FAILED
from ocrmill.app.readers.reader import Reader, local_reader
from ocrmill.app.runs.dry_run import dry_run
from ocrmill.app.runs.plan import Plan
from ocrmill.app.runs.progress import Progress
from ocrmill.app.runs.to_folder import REPORT_NAME, FolderRun
from ocrmill.app.runs.to_stdout import PrintRun
from ocrmill.app.runs.walk import STATE_FOLDER
from ocrmill.app.settings import Settings
from ocrmill.app.store import Store
from ocrmill.ocr import OcrmillError, parse_page_ranges
from ocrmill.ocr.formats.names import check_boxes


@dataclass(frozen=True)
class Destination:
    """Says where a run's pages are read, and where their results go."""

    out: Path | None
    dry_run: bool
    server: str | None
    api_key: str | None
    ray: str | None


async def ocr_command(plan: Plan, destination: Destination, settings: Settings) -> int:
    out = destination.out and destination.out.absolute()
    _check(plan, destination)
    with tempfile.TemporaryDirectory(prefix="ocrmill-") as scratch:
        standard_input = Path(scratch, "stdin")
        if Path("-") in plan.walk.paths:
            with standard_input.open("wb") as copy:
                shutil.copyfileobj(sys.stdin.buffer, copy)
        plan = replace(plan, walk=replace(plan.walk, standard_input=standard_input), text_layer=settings.text_layer)
        if destination.server or settings.engine_name != "embedded":  # Otherwise it would change nothing but the key.
            plan = replace(plan, options=replace(plan.options, verify=settings.verify))
        if "lang" in settings.model_fields_set:  # Otherwise a server's own setting holds.
            plan = replace(plan, options=replace(plan.options, lang=settings.lang))
        if destination.dry_run:
            await dry_run(plan, out, settings, is_local=not destination.server)
            return 0
        progress = Progress(plan.walk)
        if out is None:
            async with _reader(destination, settings) as reader, progress.shown():
                await PrintRun(plan, reader, progress, Path(scratch)).run()
            progress.summarise(None)
        else:
            with closing(Store(out / STATE_FOLDER)) as store:
                async with _reader(destination, settings) as reader:
                    try:
                        async with progress.shown():
                            await FolderRun(plan, out, store, reader, progress).run()
                    except BaseException:
                        print("The run stopped early. The same command carries on from here.", file=sys.stderr)
                        raise
                    finally:
                        progress.summarise(store.folder / REPORT_NAME)
    fails_on_doubt = plan.fail_on == "low_confidence" and progress.pages["low_confidence"]
    return SOME_FAILED if progress.has_failures or fails_on_doubt else 0


def _check(plan: Plan, destination: Destination) -> None:
    paths, formats, out = plan.walk.paths, plan.formats, destination.out
    check_boxes(formats, plan.options.with_bboxes, plan.format_options)
    if plan.pages:
        parse_page_ranges(plan.pages)
    if (plan.format_options.pdfa or plan.format_options.upright) and "pdf" not in formats:
        raise _usage("--pdfa and --upright are for PDFs. Add pdf to --format.")
    if destination.server and destination.ray:
        raise _usage("Choose one of --server and --ray.")
    if out is None and len(formats) > 1:
        raise _usage("Only one format can be printed. For several, give --out.")
    if out is None and formats == ["pdf"] and (sys.stdout.isatty() or len(paths) > 1 or paths[0].is_dir()):
        raise _usage("A PDF can only be printed for one file, into a file or a pipe. Give --out.")
    if len(paths) == 1 and str(paths[0]) != "-" and not paths[0].exists():
        raise _usage(f"{paths[0]} does not exist.")
    if out and out.exists() and any(path.exists() and path.samefile(out) for path in paths):
        raise _usage(
            "--out is the input folder, whose results would be read in turn. Choose a folder inside or beside it."
        )


def _reader(destination: Destination, settings: Settings) -> AbstractAsyncContextManager[Reader]:
    if destination.server:
        from ocrmill.app.readers.server import job_reader  # Its HTTP client is slow to import.

        return job_reader(
            settings, destination.server, destination.api_key and destination.api_key.split(",")[0].strip()
        )
    if destination.ray:
        from ocrmill.app.readers.cluster import cluster_reader  # It brings in OpenTelemetry's SDK.

        return cluster_reader(settings, destination.ray)
    return local_reader(settings)


def _usage(message: str) -> OcrmillError:
    return OcrmillError("bad_settings", message)
