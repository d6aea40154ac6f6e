"""Runs the trials, and reports them."""

import json
import re
import sys
import tempfile
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from ocrmill.app.bench.plot import save_plot
from ocrmill.app.bench.trials import Trial, run_trial, samples_for_trial
from ocrmill.app.bench.verdict import verdict
from ocrmill.app.examples import EXAMPLES
from ocrmill.app.runs.walk import Walk
from ocrmill.app.service import ReadRequest, Service
from ocrmill.app.settings import Settings
from ocrmill.ocr import OcrmillError, Options, Source
from ocrmill.timing.logs import printable

_ROW = "{:<9}{:>12}{:>9}{:>10}{:>10}{:>12}{:>11}"
_HEADINGS = _ROW.format("batching", "concurrency", "pages/s", "p50 ms", "p95 ms", "batch size", "in flight")
_MIN_PAGES, _MAX_PAGES = 16, 500
_TRIAL_SECONDS = 8  # In shorter trials, noise passes for a gain.


@dataclass(frozen=True)
class BenchArguments:
    paths: list[Path]
    concurrency: str
    requests: int | None
    skip_text_detection: bool
    json: Path | None
    plot: Path | None


async def bench_command(arguments: BenchArguments, settings: Settings) -> int:
    levels = _checked_levels(arguments)
    count = max(arguments.requests or _MIN_PAGES, levels[-1])
    trials: list[Trial] = []
    async with Service(settings) as service:
        await service.wait_until_ready(settings.engine_wait_seconds)
        originals = await _samples(service, arguments, count)
        with tempfile.TemporaryDirectory(prefix="ocrmill-") as scratch:
            warm_up = await samples_for_trial(service, originals, service.workers, Path(scratch))
            rate = (await run_trial(service, warm_up, True, service.workers)).pages_per_second
            if arguments.requests is None:
                count = max(count, min(round(rate * _TRIAL_SECONDS), _MAX_PAGES))
            print(f"{service.engine.name} engine, {service.workers} worker(s), {count} pages a trial", file=sys.stderr)
            print(_HEADINGS, flush=True)
            for concurrency in levels:
                for batching in (False, True):
                    samples = await samples_for_trial(service, originals, count, Path(scratch))
                    trials.append(await run_trial(service, samples, batching, concurrency))
                    print(_row(trials[-1]), flush=True)
    words = verdict(trials, service.engine.name, service.workers)
    print(f"\n{words}")
    if arguments.json:
        facts = {
            "engine": service.engine.name,
            "model": service.engine.model,
            "workers": service.workers,
            "verdict": words,
        }
        arguments.json.write_text(json.dumps(facts | {"trials": [asdict(trial) for trial in trials]}, indent=2) + "\n")
    if arguments.plot:
        save_plot(trials, arguments.plot)
    return int(any(trial.failures for trial in trials))


def _checked_levels(arguments: BenchArguments) -> list[int]:
    """Gives the concurrencies to try, and checks now what would otherwise fail after a long wait."""
    if not re.fullmatch(r"\s*[1-9][0-9]{0,3}(\s*,\s*[1-9][0-9]{0,3})*\s*", arguments.concurrency):
        raise OcrmillError("bad_settings", "--concurrency: give whole numbers, as in 1,4,16.")
    if arguments.plot and arguments.plot.suffix.lower() != ".png":
        raise OcrmillError("bad_settings", "--plot: give a name that ends in .png.")
    for path in filter(None, (arguments.json, arguments.plot)):
        if path.is_dir() or not path.parent.is_dir():
            raise OcrmillError("bad_settings", f"{path} cannot be written. Name a file in a folder that exists.")
    return sorted(set(map(int, arguments.concurrency.split(","))))


async def _samples(service: Service, arguments: BenchArguments, count: int) -> list[ReadRequest]:
    samples: list[ReadRequest] = []
    async for file in Walk(arguments.paths or [EXAMPLES / "line.png" if arguments.skip_text_detection else EXAMPLES]):
        try:
            if file.is_document():
                request = ReadRequest(Source(Path(file.path)), Options(arguments.skip_text_detection), bulk=True)
                request = await service.inspector.select_pages(request)
                samples += [replace(request, numbers=[number]) for number in request.numbers]
        except OcrmillError as error:
            print(printable(f"left out {file.name}: {error}"), file=sys.stderr)
        if len(samples) >= count:
            break
    if not samples:
        raise OcrmillError("bad_settings", "There is no readable image or PDF among these paths.")
    return samples


def _row(trial: Trial) -> str:
    return _ROW.format(
        "on" if trial.batching else "off",
        trial.concurrency,
        f"{trial.pages_per_second:.3g}",
        f"{trial.p50_ms:.0f}",
        f"{trial.p95_ms:.0f}",
        f"{trial.mean_batch_size:.1f}",
        f"{trial.mean_in_flight:.1f}",
    )
