"""Runs the `sh` and `python` blocks of the README and the docs, a page at a time, as a reader would."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from ocrmill.app.examples import EXAMPLES
from tests.support.docs import PAGES, code_blocks
from tests.support.running import ROOT, free_port, json_lines, process, wait_for
from tests.support.viewers import verapdf_verdicts

pytestmark = [pytest.mark.real, pytest.mark.timeout(600)]

ARCHIVES = ROOT / "docs/archives.md"
RUNNABLE = [page for page in PAGES if any(block.is_run for block in code_blocks(page)) and page != ARCHIVES]


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_the_examples_work(page, needs, tmp_path):
    needs(shutil.which("curl"), "curl")
    (tmp_path / "examples").symlink_to(EXAMPLES)
    port = str(free_port())
    env = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "OCRMILL_PORT": port,
        "XDG_STATE_HOME": str(tmp_path),
    }
    with ExitStack() as servers:
        for block in (block for block in code_blocks(page) if block.is_run):
            code = block.code.replace(":8000", f":{port}").replace("scripts/run", f"'{ROOT}/scripts/run'")
            if re.match(r"\S+ serve\b", block.code):
                servers.enter_context(process(["bash", "-c", f"exec {code}"], cwd=tmp_path, env=env))
                wait_for(lambda: httpx.get(f"http://127.0.0.1:{port}/readyz").is_success, 300)
                continue
            program = [sys.executable] if block.language == "python" else ["bash", "-euo", "pipefail"]
            done = subprocess.run([*program, "-c", code], cwd=tmp_path, env=env, capture_output=True, text=True)
            assert done.returncode == 0, f"{code}\n{done.stderr}"


def recipe(word):
    (code,) = (block.code for block in code_blocks(ARCHIVES) if word in block.code)
    return [sys.executable, "-m", *shlex.split(code)]


def test_the_recipe_for_a_scanners_folder(needs, tmp_path):
    needs.variable("TEST_VERAPDF")
    (tmp_path / "inbox").mkdir()
    with process(recipe("--watch"), cwd=tmp_path):
        shutil.copy(EXAMPLES / "fax.tiff", tmp_path / "inbox")
        wait_for((tmp_path / "archive/fax.tiff.pdf").exists)
    assert verapdf_verdicts(tmp_path / "archive") == {"fax.tiff.pdf": True}


def test_the_recipe_for_a_bucket(bucket):
    bucket.put("scans/report.png", (EXAMPLES / "report.png").read_bytes())
    command = [part.replace("s3://library", bucket.url) for part in recipe("s3://")]
    subprocess.run(command, env=os.environ | bucket.env(), check=True)
    assert json_lines(bucket.get("chunks/report.png.chunks.jsonl").decode())[0]["headings"] == ["Harvest Report"]
