"""The package as users install it: in a clean environment, away from the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ocrmill.app.examples import EXAMPLES
from tests.support.running import ROOT, server_process

pytestmark = [pytest.mark.real, pytest.mark.timeout(900)]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def uv(needs):
    return needs(shutil.which("uv", path=Path(sys.executable).parent), "uv")


@pytest.fixture
def source(tmp_path):
    """A repository of the working tree, so that what is not yet committed is tested too."""
    for folder in ("ocrmill", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / "source" / folder)
    for file in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / file, tmp_path / "source")
    git = ["git", "-C", tmp_path / "source", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init"], ["add", "."], ["commit", "--no-verify", "--message", "test"]):
        run(*git, *command)
    return tmp_path / "source"


def install_and_use(uv, python, requirement, folder):
    run(uv, "venv", "--python", python, folder / "env")
    run(uv, "pip", "install", "--python", folder / "env", "--constraint", ROOT / "constraints.txt", requirement)
    program = folder / "env/bin/ocrmill"
    site = next(folder.glob("env/lib/*/site-packages"))
    assert (site / "ocrmill/py.typed").exists() and not (site / "torch").exists()
    assert re.fullmatch(r"ocrmill \d+\.\d+\.\d+\n", run(program, "--version", cwd=folder))
    typed = {"_OCRMILL_COMPLETE": "complete_bash", "COMP_WORDS": "ocrmill ocr --retry", "COMP_CWORD": "2"}
    assert run(program, env=os.environ | typed).split() == ["--retry-failed"]
    run(program, "ocr", EXAMPLES, "--out", "out", "--format", "txt,pdf", cwd=folder)
    assert "Harvest Report" in (folder / "out/report.png.txt").read_text()
    assert "pages/s" in run(program, "bench", "--concurrency", 2, "--requests", 2, "--plot", "plot.png", cwd=folder)
    with server_process(folder / "data", program=[program]) as http:
        assert all(http.get(path).is_success for path in ("/", "/static/main.js"))
        assert http.post("/ocr", files={"file": (EXAMPLES / "line.png").read_bytes()}).json()["status"] == "ok"


def test_a_wheel(uv, source, tmp_path):
    run(uv, "build", "--python", sys.executable, "--out-dir", tmp_path, source)
    install_and_use(uv, sys.executable, next(tmp_path.glob("*.whl")), tmp_path)


def test_a_git_url_on_the_newest_python(uv, source, needs, tmp_path):
    install_and_use(uv, needs.variable("TEST_NEWEST_PYTHON"), f"git+file://{source}", tmp_path)
