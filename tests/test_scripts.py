"""The scripts recover from a failed install, and the benchmarks that CI does not run still fit the package."""

import importlib
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.running import ROOT


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "scripts/benchmarks").glob("[a-z]*.py")))
def test_each_benchmark_can_be_imported(name):
    assert importlib.import_module(f"scripts.benchmarks.{name}").__doc__


# It stands in for Python's venv and pip, and installs only with a suitable $WHEELS.
STAND_IN = """#!/usr/bin/env bash
case "$*" in
  "-m venv --clear "*) mkdir -p "$4/bin" && cp "$0" "$4/bin/python" && touch "$4/pyvenv.cfg" ;;
  "-m pip install "*) [[ $WHEELS == found ]] ;;
esac
"""


@pytest.fixture
def install(saved, tmp_path):
    (python := saved(STAND_IN.encode(), "python")).chmod(0o755)

    def run(wheels, *extras, **variables):
        env = os.environ | {"PYTHON": str(python), "WHEELS": wheels} | variables
        command = [ROOT / "scripts/install-into", tmp_path / "env", *extras]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    return run


def test_an_environment_whose_first_install_fails_is_not_kept(install, tmp_path):
    failed = install("missing")
    assert failed.returncode == 1 and "The install failed" in failed.stderr and not (tmp_path / "env").exists()
    assert install("found").returncode == 0


def test_an_environment_that_has_worked_outlives_a_failed_install(install, tmp_path):
    assert install("found").returncode == 0
    failed = install("missing", "ray")
    assert failed.returncode == 1 and f"delete {tmp_path / 'env'}" in failed.stderr
    assert (tmp_path / "env/bin/python").exists()


def test_a_folder_of_other_files_is_not_cleared(install, saved):
    kept = saved(b"notes", "env/notes.txt")
    assert "is no Python environment" in install("found").stderr and kept.exists()


@pytest.mark.parametrize("minor, is_taken", [(10, False), (11, True), (14, True), (15, False)])
def test_only_a_python_that_has_wheels_is_taken(saved, tmp_path, minor, is_taken):
    saved(f"import sys; sys.version_info = (3, {minor}, 0)".encode(), "sitecustomize.py")
    env = {"PATH": os.environ["PATH"], "PYTHON": sys.executable, "PYTHONPATH": str(tmp_path)}
    command = ["bash", "-c", "source scripts/_environment && find_python"]
    found = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert (found.stdout.strip() == sys.executable, "3.11 to 3.14" in found.stderr) == (is_taken, not is_taken)


def test_a_checkout_on_windows_keeps_the_line_endings(tmp_path):
    for path in (".gitattributes", "scripts/run"):
        shutil.copy(ROOT / path, tmp_path)
    for command in (["init"], ["add", "."], ["checkout-index", "--all", "--prefix=checkout/"]):
        subprocess.run(["git", "-c", "core.autocrlf=true", *command], cwd=tmp_path, check=True, capture_output=True)
    assert b"\r" not in (tmp_path / "checkout/run").read_bytes()
