"""The package as users install it: in a clean environment, away from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path
from typing import get_args

import pytest

from ocrmill import Client, __version__
from ocrmill.app.examples import EXAMPLES
from ocrmill.ocr.formats.names import Format
from tests.support.containers import unzipped
from tests.support.running import ROOT, server_process

pytestmark = [pytest.mark.real, pytest.mark.timeout(900)]

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = ("postgres", "ray", "s3")  # The others bring packages of which we use one version each.
TEST_TOOLS = ("httpx", "hypothesis", "openpyxl", "pytest", "pytest-asyncio", "pytest-timeout", "rapidfuzz")
# These lean most on what a library does, and found the floors that were too low.
LIBRARY_TESTS = (
    "tests/app/jobs/test_webhooks.py",
    "tests/app/test_settings.py",
    "tests/ocr/analyse/test_barcodes.py",
    "tests/ocr/formats/test_pdf_pictures.py",
    "tests/ocr/unpack/test_messages_and_sheets.py",
    "tests/real/replicas/test_move_data.py::test_all_that_a_folder_holds_goes_on_in_the_shared_store",
)


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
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
    assert run(program, "--version", cwd=folder) == f"ocrmill {__version__}\n"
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


@pytest.mark.parametrize("python", ["3.11.0", "3.14"])
def test_the_pinned_versions_have_wheels_for_the_oldest_and_the_newest_python(uv, python):
    wanted = ["pyproject.toml", "requirements/surya.txt", *(f"--extra={extra}" for extra in EXTRAS)]
    flags = ["--constraint", "constraints.txt", "--only-binary", ":all:", "--python-version", python]
    assert "soupsieve==" in run(uv, "pip", "compile", *wanted, *flags, cwd=ROOT)


def test_the_floors_allow_the_pins_of_surya(uv):
    assert "surya-ocr==" in run(uv, "pip", "compile", "pyproject.toml", "--extra=surya", "--python=3.11", cwd=ROOT)


def install_lowest(uv, folder):
    """Installs each of our own requirements at its floor. What those need in turn is the newest that fits."""
    wanted = [*PROJECT["dependencies"], *(each for extra in EXTRAS for each in PROJECT["optional-dependencies"][extra])]
    wanted += [each for each in PROJECT["optional-dependencies"]["surya"] if "avif" in each]
    tools = [f"{name}=={version(name)}" for name in TEST_TOOLS]
    run(uv, "venv", "--python", "3.11", folder)
    run(uv, "pip", "install", "--python", folder, "--resolution=lowest-direct", "--only-binary=:all:", *wanted, *tools)
    listed = json.loads(run(uv, "pip", "list", "--python", folder, "--format", "json"))
    installed = {each["name"].lower().replace("_", "-"): each["version"] for each in listed}
    floors = dict(re.match(r"([\w-]+).*?>=([\d.]+)", each).groups() for each in wanted)
    assert {name: installed[name] for name in floors if not f"{installed[name]}.".startswith(f"{floors[name]}.")} == {}


def test_the_lowest_versions(uv, source, needs, tmp_path):
    needs.variable("TEST_WEED"), needs.variable("TEST_POSTGRES")
    install_lowest(uv, env := tmp_path / "env")
    run(uv, "pip", "install", "--python", env, "--no-deps", source)
    python, program = env / "bin/python", env / "bin/ocrmill"
    scan, typed = EXAMPLES / "report.png", EXAMPLES / "letter.pdf"

    formats = get_args(Format)
    run(program, "ocr", scan, typed, "--out", "out", "--format", ",".join(formats), "--workers", 1, cwd=tmp_path)
    written = list(tmp_path.glob("out/report.png.*"))
    assert len(written) == len(formats)
    for path in written:
        if path.suffix == ".pdf":
            assert "Harvest" in run(program, "ocr", path, "--workers", 1, cwd=tmp_path)
        elif path.suffix == ".xlsx":
            assert "xl/worksheets/sheet1.xml" in unzipped(path.read_bytes())
        else:
            assert "Harvest" in path.read_text()

    with server_process(tmp_path / "data", "--workers", 1, program=[program]) as http, Client(http.url) as client:
        assert all(http.get(path).is_success for path in ("/", "/openapi.json", "/metrics", "/stats"))
        assert "quick brown fox" in client.ocr(EXAMPLES / "line.png").text
        job = client.jobs.wait(client.jobs.submit(typed, format="txt"))
        assert client.jobs.result(job).decode() == (tmp_path / "out/letter.pdf.txt").read_text() != ""

    run(python, "-c", "import ocrmill.app.readers.cluster_actor, ray", cwd=tmp_path)
    run(python, "-m", "pytest", "-p", "pillow_avif", "--require-real", "--tb=short", *LIBRARY_TESTS, cwd=ROOT)
