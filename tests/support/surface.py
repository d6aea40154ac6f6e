"""What programs can see of ocrmill. `python -m tests.support.surface FOLDER` records it for a release."""

import asyncio
import json
import sys
import tempfile
from pathlib import Path

import typer
from prometheus_client.parser import text_string_to_metric_families

from ocrmill.app.cli.main import app
from ocrmill.app.settings import Settings
from ocrmill.ocr.errors import HTTP_STATUS
from tests.support.documents import numbered_pdf
from tests.support.engines import HeldEngine
from tests.support.running import serving


def command_line():
    def described(flag):
        return {"names": [*flag.opts, *flag.secondary_opts], "variable": flag.envvar, "required": flag.required}

    commands = typer.main.get_command(app).commands
    return {
        "flags": {name: {flag.name: described(flag) for flag in command.params} for name, command in commands.items()},
        "variables": Settings.model_json_schema()["properties"],
    }


async def server(data_dir):
    async with serving(data_dir, HeldEngine(is_open=True)) as served:
        await served.post("/ocr", numbered_pdf(1))
        served.service.recorder.count_refusal("queue_full")
        families = text_string_to_metric_families((await served.http.get("/metrics")).text)
        samples = [sample for family in families for sample in family.samples if sample.name.startswith("ocrmill_")]
        return {
            "openapi": (await served.http.get("/openapi.json")).json(),
            "metrics": {sample.name: sorted(sample.labels) for sample in samples},
            "stats": sorted((await served.http.get("/stats")).json()),
            "errors": HTTP_STATUS,
        }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name, part in (command_line() | asyncio.run(server(Path(scratch)))).items():
            Path(sys.argv[1], f"{name}.json").write_text(json.dumps(part, indent=1) + "\n")
