"""compose.yaml, as Docker Compose itself reads it. No container is started."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.running import ROOT

pytestmark = pytest.mark.real


@pytest.fixture
def services(needs, tmp_path):
    for name in ("compose.yaml", "compose.env", "gpu.env"):
        shutil.copy(ROOT / name, tmp_path)

    def configured(*flags, **variables):
        command = [needs.variable("TEST_COMPOSE"), *flags, "config", "--format", "json"]
        return json.loads(subprocess.check_output(command, cwd=tmp_path, env=os.environ | variables))["services"]

    return configured


@pytest.mark.parametrize("flags", [(), ("--env-file", "gpu.env")], ids=["cpu", "gpu"])
def test_the_key_comes_from_the_shell_or_else_from_dot_env(services, tmp_path, flags):
    def key(**variables):
        return services(*flags, **variables)["ocrmill"]["environment"]["OCRMILL_API_KEY"]

    assert (key(), key(OCRMILL_API_KEY="typed")) == ("", "typed")
    (tmp_path / ".env").write_text("OCRMILL_API_KEY=saved\n")
    assert (key(), key(OCRMILL_API_KEY="typed")) == ("saved", "typed")


def test_vllm_is_started_with_the_flags_of_the_model_in_dot_env(services, tmp_path):
    (tmp_path / ".env").write_text("OCRMILL_MODEL=deepseek-ai/DeepSeek-OCR-2\n")
    (vllm := tmp_path / "vllm").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    vllm.chmod(0o755)
    configured = services("--env-file", "gpu.env")
    for name in ("vllm-command", "vllm"):
        *shell, script = configured[name]["entrypoint"]
        script = script.replace("$$", "$").replace("/data/", "./").replace("/launch/", "./")
        path = {"PATH": os.pathsep.join([str(tmp_path), os.path.dirname(sys.executable), os.environ["PATH"]])}
        said = subprocess.check_output(
            [*shell, script], cwd=tmp_path, env=configured[name]["environment"] | path, text=True
        )
    assert said.startswith("serve\ndeepseek-ai/DeepSeek-OCR-2\n") and '\n{"image": 1, "video": 0}\n' in said
    assert "--max-model-len\n8192" in said and "--otlp-traces-endpoint" in said and "mtp" not in said
