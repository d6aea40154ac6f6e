"""The commands and their flags. Each imports its work only when it runs, so that --help is quick."""

from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ocrmill import __version__
from ocrmill.app.cli.flags import with_settings
from ocrmill.app.settings import Settings
from ocrmill.app.stop import Stop
from ocrmill.ocr import Options, Source
from ocrmill.ocr.formats.names import MAX_CHUNK_SIZE, MIN_CHUNK_SIZE, FormatOptions, check_formats

app = typer.Typer(
    help=(
        "A self-hosted OCR batch server. Every setting is also a variable: --max-batch-size is OCRMILL_MAX_BATCH_SIZE."
    ),
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # They would print local variables, keys among them.
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _option(help: str, panel: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, show_default=False, **more)


# `ocr` and `explain` share these.
Pages = Annotated[str | None, _option("Pages of each file, such as 1,3-5.", "Input")]
Password = Annotated[
    str | None, _option("For PDFs, Office files and zips that need one.", "Input", envvar="OCRMILL_PASSWORD")
]
Highres = Annotated[
    Path | None, _option("Folder with each image's high-resolution twin.", "Input", exists=True, file_okay=False)
]
SkipTextDetection = Annotated[
    bool, _option("Each image is one line, paragraph or formula.", "Reading", "--skip-text-detection")
]
Math = Annotated[
    bool | None, _option("Formulas as LaTeX. By default, what the engine can do.", "Reading", "--math/--no-math")
]
Separator = Annotated[
    str | None, _option("The value of a barcode that marks a separator sheet, such as PATCHT.", "Reading")
]
Bboxes = Annotated[bool, _option("Give boxes, as by default.", "Reading", "--bboxes/--no-bboxes")]


def _run(given: dict[str, Any], command: Callable[[Settings, Stop], Coroutine[Any, Any, int]]) -> None:
    from ocrmill.app.cli.lifecycle import run_command

    run_command(given, command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"ocrmill {__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


@app.command()
@with_settings(server=False)
def ocr(
    paths: Annotated[
        list[Path], typer.Argument(help="Files, folders, s3://bucket/prefix, or - for standard input.", readable=False)
    ],
    out: Annotated[
        Path | None,
        _option(
            "Write results under this folder or s3:// prefix, and resume there. Otherwise print them.",
            "Output",
            "--out",
            "-o",
        ),
    ] = None,
    format: Annotated[
        str | None,
        _option("Any of txt,json,md,chunks,xlsx,hocr,alto,pdf. By default txt,json; txt when printing.", "Output"),
    ] = None,
    page_markers: Annotated[
        bool, _option("In Markdown, mark where each page begins.", "Output", "--page-markers")
    ] = False,
    figures: Annotated[bool, _option("In Markdown, link the pictures of figures.", "Output", "--figures")] = False,
    chunk_size: Annotated[
        int, _option("The most characters in a chunk.", "Output", min=MIN_CHUNK_SIZE, max=MAX_CHUNK_SIZE)
    ] = FormatOptions.chunk_size,
    pdfa: Annotated[bool, _option("The PDF is PDF/A-2b.", "Output", "--pdfa")] = False,
    upright: Annotated[bool, _option("The PDF shows turned pages the right way up.", "Output", "--upright")] = False,
    split: Annotated[
        bool, _option("Write each part as a document of its own, under NAME/.", "Output", "--split")
    ] = False,
    pages: Pages = None,
    password: Password = None,
    include: Annotated[
        list[str] | None, _option("In folders, only names that match, such as '*.pdf'.", "Input")
    ] = None,
    exclude: Annotated[
        list[str] | None, _option("In folders, leave out files and folders that match.", "Input")
    ] = None,
    highres: Highres = None,
    skip_text_detection: SkipTextDetection = False,
    math: Math = None,
    bboxes: Bboxes = True,
    separator: Separator = None,
    retry_failed: Annotated[
        bool, _option("Read failed pages again, and those of a new language.", "Run", "--retry-failed")
    ] = False,
    reread_older: Annotated[
        bool, _option("Read again the pages that an older ocrmill read.", "Run", "--reread-older")
    ] = False,
    fail_on: Annotated[
        Literal["failed", "low_confidence", "unsure_words"],
        _option(
            "With low_confidence, doubtful pages give exit code 1 too. With unsure_words, so do doubted words.",
            "Run",
            envvar="OCRMILL_FAIL_ON",
        ),
    ] = "failed",
    force: Annotated[bool, _option("Read everything again.", "Run", "--force")] = False,
    dry_run: Annotated[bool, _option("Count files and pages, and estimate the time.", "Run", "--dry-run")] = False,
    watch: Annotated[bool, _option("Keep running, and read what arrives.", "Run", "--watch")] = False,
    settle_seconds: Annotated[
        float,
        _option(
            "How long a watched file must stay unchanged. By default 5.", "Run", min=0, envvar="OCRMILL_SETTLE_SECONDS"
        ),
    ] = 5,
    server: Annotated[
        str | None, _option("Send the work to the ocrmill at this URL.", "Run", envvar="OCRMILL_SERVER")
    ] = None,
    api_key: Annotated[str | None, _option("The key of that server.", "Run", envvar="OCRMILL_API_KEY")] = None,
    ray: Annotated[
        str | None, _option("Spread the work over the Ray cluster at this address.", "Run", envvar="OCRMILL_RAY")
    ] = None,
    **given: Any,
) -> None:
    """Read files and folders."""
    from ocrmill.app.cli.ocr import Destination, ocr_command, place_of
    from ocrmill.app.runs.plan import Plan
    from ocrmill.app.runs.walk import Walk

    async def run(settings: Settings, stop: Stop) -> int:
        place = out and place_of(out)
        plan = Plan(
            Walk(list(map(place_of, paths)), include or [], exclude or [], avoid=list(filter(None, (place, highres)))),
            check_formats((format or ("txt,json" if out else "txt")).strip(", ").split(",")),
            Options(skip_text_detection, math, bboxes, separator=separator),
            pages=pages,
            password=password,
            highres=highres,
            retry_failed=retry_failed,
            reread_older=reread_older,
            force=force,
            fail_on=fail_on,
            format_options=FormatOptions(page_markers, figures, chunk_size, pdfa, upright, split),
            watch=watch,
            settle_seconds=settle_seconds,
        )
        return await ocr_command(plan, Destination(place, dry_run, server, api_key, ray), settings, stop)

    _run(given, run)


@app.command()
@with_settings(server=False)
def explain(
    file: Annotated[Path, typer.Argument(help="The file to read.", readable=False)],
    out: Annotated[Path, _option("Write the report to this HTML file.", "Output", "--out", "-o")],
    pages: Pages = None,
    password: Password = None,
    highres: Highres = None,
    skip_text_detection: SkipTextDetection = False,
    math: Math = None,
    bboxes: Bboxes = True,
    separator: Separator = None,
    **given: Any,
) -> None:
    """Show why a file is read as it is: each stage over its picture, and all that was dropped."""
    from ocrmill.app.cli.explain import explain_command
    from ocrmill.app.service import ReadRequest

    # --no-bboxes changes no reading, and the report needs the boxes.
    options = Options(skip_text_detection, math, separator=separator)
    request = ReadRequest(Source(file.absolute(), password=password), options, pages)
    _run(given, lambda settings, _: explain_command(request, highres, out, settings))


@app.command()
@with_settings(server=True)
def serve(**given: Any) -> None:
    """Run the HTTP server and its web page."""
    from ocrmill.app.http import server
    from ocrmill.app.service import Service

    async def run(settings: Settings, stop: Stop) -> int:
        await server.serve(Service(settings), stop)
        return 0

    _run(given, run)


@app.command("move-data")
@with_settings(server=True)
def move_data(**given: Any) -> None:
    """Copy a stopped server's --data-dir into the --database-url and --files-url that replicas share."""
    from ocrmill.app.cli.move_data import move_data_command

    _run(given, lambda settings, _: move_data_command(settings))


@app.command()
@with_settings(server=False)
def bench(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Your own files or folders. By default, built-in examples.", exists=True)
    ] = None,
    concurrency: Annotated[str, _option("Requests at once to try. By default 1,4,16.", "Benchmark")] = "1,4,16",
    requests: Annotated[
        int | None, _option("Pages for each trial. By default 16, or more if they are quick.", "Benchmark", min=1)
    ] = None,
    skip_text_detection: Annotated[
        bool, _option("Each image is one line, paragraph or formula.", "Benchmark", "--skip-text-detection")
    ] = False,
    json: Annotated[Path | None, _option("Write the results to this file.", "Benchmark")] = None,
    plot: Annotated[Path | None, _option("Write a plot to this PNG file.", "Benchmark")] = None,
    **given: Any,
) -> None:
    """Measure what batching gains on this machine."""
    from ocrmill.app.bench.command import BenchArguments, bench_command

    arguments = BenchArguments(paths or [], concurrency, requests, skip_text_detection, json, plot)
    _run(given, lambda settings, _: bench_command(arguments, settings))


@app.command()
@with_settings(server=False)
def check(**given: Any) -> None:
    """Tell whether this set-up reads right, and what to do if not."""
    from ocrmill.app.cli.check import check_command

    _run(given, lambda settings, _: check_command(settings))


@app.command("vllm-command")
@with_settings(server=False)
def vllm_command(
    measure_at_start: Annotated[
        bool, typer.Option("--measure-at-start", help="Let the command measure the free memory each time that it runs.")
    ] = False,
    **given: Any,
) -> None:
    """Print the command that starts vLLM for the chosen model on this machine's GPU."""
    from ocrmill.app.service.engines import family_choice
    from ocrmill.ocr.engines.vllm.command_line import serve_arguments, shell_command
    from ocrmill.ocr.engines.vllm.machine import find_gpu

    async def run(settings: Settings, _: Stop) -> int:
        arguments = serve_arguments(*family_choice(settings).to_start(settings.model), find_gpu())
        print(shell_command(settings.vllm_command or "vllm", arguments, settings.vllm_args, measure_at_start))
        return 0

    _run(given, run)


def main() -> None:
    app(prog_name="ocrmill")
