import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.running import server_process

pytestmark = [pytest.mark.real, pytest.mark.timeout(400)]


def test_schemathesis_finds_no_server_error(needs, tmp_path):
    needs.package("schemathesis")
    with server_process(tmp_path / "data", "--workers", 1) as http:
        flags = "--checks not_a_server_error --max-examples 40 --seed 1 --generation-database none".split()
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{http.url}/openapi.json", *flags]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout[-4000:]
