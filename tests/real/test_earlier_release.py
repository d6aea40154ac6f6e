"""The release before this one, taken from the repository's history, as a client of this server."""

import os
import subprocess
import sys

import pytest

from tests.support.docs import code_blocks
from tests.support.running import ROOT, server_process

pytestmark = [pytest.mark.real, pytest.mark.timeout(300)]

RELEASE = "3c471f5"


@pytest.fixture
def earlier(tmp_path):
    wanted = ["ocrmill", "examples", "docs/python.md"]
    archive = subprocess.run(["git", "archive", RELEASE, *wanted], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this copy has no history back to {RELEASE}")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=tmp_path, check=True)
    return tmp_path


def test_its_client_and_its_command_line_work_with_this_server(earlier):
    def python(*arguments):
        env = os.environ | {"PYTHONPATH": str(earlier)}
        done = subprocess.run([sys.executable, *arguments], cwd=earlier, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert python("-m", "ocrmill", "--version") == "ocrmill 0.1.0\n"
    examples = [block.code for block in code_blocks(earlier / "docs/python.md") if "ocrmill.Client(" in block.code]
    with server_process(earlier / "data", "--workers", 1) as http:
        page, job = (python("-c", code.replace("http://127.0.0.1:8000", http.url)) for code in examples)
        python("-m", "ocrmill", "ocr", "examples/line.png", "--server", http.url, "--out", "out", "--format", "txt,pdf")
    assert page.strip() and "fax.tiff 1 ok" in job and (earlier / "results.zip").exists()
    assert "quick brown fox" in (earlier / "out/line.png.txt").read_text()
