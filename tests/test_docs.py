"""The docs agree with the code. real/test_docs.py runs their examples."""

import os
import re
import shlex

import pytest
import typer

from ocrmill.app.cli.main import app
from ocrmill.ocr.errors import HTTP_STATUS
from tests.support.docs import PAGES, code_blocks
from tests.support.documents import encoded, tagged_image
from tests.support.running import ROOT, serving, until

COMMANDS = typer.main.get_command(app).commands


def test_every_flag_and_error_code_is_documented():
    flags = {parameter.opts[0] for name in ("ocr", "serve") for parameter in COMMANDS[name].params} - {"paths"}
    assert flags - set(re.findall(r"--[a-z-]+", (ROOT / "docs/cli.md").read_text("utf-8"))) == {"--bboxes"}
    rows = re.findall(r"^\| ([45]\d\d.*?) \| (.*?) \|", (ROOT / "docs/api.md").read_text("utf-8"), re.M)
    listed = {code: statuses for statuses, codes in rows for code in re.findall(r"`(\w+)`", codes)}
    assert listed.keys() == HTTP_STATUS.keys()
    assert all(str(status) in listed[code] for code, status in HTTP_STATUS.items())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_commands_that_cannot_be_run_here_at_least_parse():
    lines = [
        line for page in PAGES for block in code_blocks(page) if not block.is_run for line in block.code.split("\n")
    ]
    for program, *arguments in filter(None, (shlex.split(line, comments=True) for line in lines)):
        if program in ("ocrmill", "scripts/run"):
            COMMANDS[arguments[0]].make_context(program, arguments[1:])
        elif program.startswith("scripts/"):
            assert os.access(ROOT / program, os.X_OK)


async def test_every_metric_is_documented(tmp_path, vllm):
    (teams := tmp_path / "teams.toml").write_text('metrics_keys = ["key"]')
    async with serving(tmp_path / "data", vllm_url=[vllm.url], teams_file=teams, api_key=["own"]) as served:
        vllm.gate.clear()  # Its gauges are asked for only while it works.
        upload = served.begin("/ocr", encoded(tagged_image(1)), headers={"Authorization": "Bearer own"})
        await until(lambda: "vllm_kv_cache_usage" in served.service.engine.load())
        text = (await served.http.get("/metrics", headers={"Authorization": "Bearer key"})).text
        upload.cancel()
    offered = {name for name in re.findall(r"^# TYPE ocrmill_(\w+)", text, re.M) if not name.endswith("_created")}
    first_cells = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/metrics.md").read_text("utf-8"), re.M)
    assert set(re.findall(r"`(\w+)`", "".join(first_cells))) == offered
