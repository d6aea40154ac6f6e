"""`ocrmill ocr`."""

import shutil
import sys
import tempfile
from contextlib import AbstractAsyncContextManager, closing
from dataclasses import dataclass
from pathlib import Path

from ocrmill.app.cli.lifecycle import SOME_FAILED
from ocrmill.app.readers.base import Reader
from ocrmill.app.readers.cluster import cluster_reader
from ocrmill.app.readers.local import local_reader
from ocrmill.app.runs.dry_run import dry_run
from ocrmill.app.runs.plan import Plan
from ocrmill.app.runs.progress import Progress
from ocrmill.app.runs.to_folder import REPORT_NAME, FolderRun
from ocrmill.app.runs.to_stdout import PrintRun
from ocrmill.app.runs.walk import STATE_FOLDER, Walk
from ocrmill.app.settings import Settings
from ocrmill.app.store import Store
from ocrmill.ocr.errors import OcrmillError
from ocrmill.ocr.formats.names import check_boxes, check_formats
from ocrmill.ocr.tasks import Options, parse_page_ranges


@dataclass(frozen=True)
class OcrArguments:
    paths: list[Path]
    out: Path | None
    format: str | None
    pages: str | None
    password: str | None
    include: list[str]
    exclude: list[str]
    highres: Path | None
    options: Options
    retry_failed: bool
    force: bool
    dry_run: bool
    server: str | None
    api_key: str | None
    ray: str | None


async def ocr_command(arguments: OcrArguments, settings: Settings) -> int:
    out = arguments.out and arguments.out.absolute()
    with tempfile.TemporaryDirectory(prefix="ocrmill-") as scratch:
        plan = _plan(arguments, settings, Path(scratch))
        if arguments.dry_run:
            await dry_run(plan, out, settings, is_local=not arguments.server)
            return 0
        progress = Progress(plan.walk)
        if out is None:
            async with _reader(arguments, settings) as reader, progress.shown():
                await PrintRun(plan, reader, progress, Path(scratch)).run()
            progress.summarise(None)
        else:
            with closing(Store(out / STATE_FOLDER)) as store:
                async with _reader(arguments, settings) as reader:
                    try:
                        async with progress.shown():
                            await FolderRun(plan, out, store, reader, progress).run()
                    except BaseException:
                        print("The run stopped early. The same command carries on from here.", file=sys.stderr)
                        raise
                    finally:
                        progress.summarise(store.folder / REPORT_NAME)
    return SOME_FAILED if progress.has_failures else 0


def _plan(arguments: OcrArguments, settings: Settings, scratch: Path) -> Plan:
    paths, out = arguments.paths, arguments.out
    formats = check_formats((arguments.format or ("txt,json" if out else "txt")).strip(", ").split(","))
    check_boxes(formats, arguments.options.with_bboxes)
    if arguments.pages:
        parse_page_ranges(arguments.pages)
    if arguments.server and arguments.ray:
        raise _usage("Choose one of --server and --ray.")
    if out is None and len(formats) > 1:
        raise _usage("Only one format can be printed. For several, give --out.")
    if out is None and formats == ["pdf"] and (sys.stdout.isatty() or len(paths) > 1 or paths[0].is_dir()):
        raise _usage("A PDF can only be printed for one file, into a file or a pipe. Give --out.")
    for path in paths:
        if str(path) != "-" and not path.exists() and len(paths) == 1:
            raise _usage(f"{path} does not exist.")
        if out and out.exists() and path.exists() and path.samefile(out):
            raise _usage(
                "--out is the input folder, whose results would be read in turn. Choose a folder inside or beside it."
            )
    standard_input = None
    if Path("-") in paths:
        with (standard_input := scratch / "stdin").open("wb") as copy:
            shutil.copyfileobj(sys.stdin.buffer, copy)
    avoid = [folder for folder in (out, arguments.highres) if folder]
    return Plan(
        Walk(paths, arguments.include, arguments.exclude, avoid, standard_input),
        formats,
        arguments.options,
        settings.text_layer,
        arguments.pages,
        arguments.password,
        arguments.highres,
        arguments.retry_failed,
        arguments.force,
    )


def _reader(arguments: OcrArguments, settings: Settings) -> AbstractAsyncContextManager[Reader]:
    if arguments.server:
        from ocrmill.app.readers.server import job_reader  # Its HTTP client is slow to import.

        return job_reader(settings, arguments.server, arguments.api_key and arguments.api_key.split(",")[0].strip())
    return cluster_reader(settings, arguments.ray) if arguments.ray else local_reader(settings)


def _usage(message: str) -> OcrmillError:
    return OcrmillError("bad_settings", message)
