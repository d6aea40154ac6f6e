"""`ocrmill explain`: reads a file as `ocr` does, and writes a report of why it came out as it did."""

import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from ocrmill.app.cli.lifecycle import SOME_FAILED
from ocrmill.app.readers.inputs import name_of
from ocrmill.app.readers.reader import local_reader
from ocrmill.app.runs.input_file import InputFile, twin_of
from ocrmill.app.service import ReadRequest
from ocrmill.app.service.files import spool_pages
from ocrmill.app.settings import Settings
from ocrmill.ocr import INCOMPLETE, OcrmillError, PageTask, writing_to_disk
from ocrmill.ocr.formats.report import write_report
from ocrmill.timing.logs import printable


async def explain_command(request: ReadRequest, highres: Path | None, out: Path, settings: Settings) -> int:
    source, statuses = request.source, set()
    _check_usage(source.path, out)
    if highres:
        source = replace(source, highres_path=twin_of(InputFile(str(source.path), source.path.name), highres))
    with tempfile.TemporaryDirectory(prefix="ocrmill-") as scratch:
        folder = Path(scratch)
        async with local_reader(settings, has_one_caller=True) as reader:
            request = replace(request, source=source.stamped(), trace_folder=folder, unpack_to=folder / "unpacked")
            request = await reader.inspector.select_pages(request)
            pages = await spool_pages(reader.read(request), folder / "pages", lambda page: statuses.add(page.status))
            task = PageTask(request.source, 1, limits=settings.limits, trace_folder=folder)
            await reader.exporter.call(write_report, pages, task, name_of(source.path), folder / "report", slow=True)
        with writing_to_disk():
            out.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / "report", out)
    print(f"Wrote {printable(str(out))}.", file=sys.stderr)
    return SOME_FAILED if statuses.intersection(INCOMPLETE) else 0


def _check_usage(file: Path, out: Path) -> None:
    if not file.is_file():
        raise OcrmillError("bad_settings", f"{file} is not a file. Name one file on this machine.")
    if out.suffix.lower() not in (".html", ".htm") or out.is_dir() or (out.exists() and out.samefile(file)):
        raise OcrmillError("bad_settings", "--out must name an HTML file to write, such as report.html.")
