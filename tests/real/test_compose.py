"""compose.yaml, as Docker Compose itself reads it. No container is started."""

import json
import os
import re
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

import httpx
import pytest

from ocrmill.app.settings import Settings
from tests.support.running import ROOT, free_port, process, wait_for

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


def test_the_replicas_start_only_with_their_profile(services):
    plain = services()
    assert plain.keys() == {"ocrmill", "jaeger"} and "OCRMILL_DATABASE_URL" not in plain["ocrmill"]["environment"]
    added = services("--profile", "replicas").keys() - plain.keys()
    assert added == {"replica-1", "replica-2", "balancer", "postgres", "seaweedfs", "make-bucket"}


def test_the_balancer_knows_each_replica_and_has_the_only_new_port(services):
    configured = services("--profile", "replicas")
    balancer, nginx = configured["balancer"], (ROOT / "deploy/nginx.conf").read_text()
    assert set(re.findall(r"^ +server (\S+):8000\b", nginx, re.M)) == balancer["depends_on"].keys()
    assert balancer["volumes"][0]["source"].endswith("/deploy/nginx.conf")
    assert f"listen {balancer['ports'][0]['target']};" in nginx
    ports = {name: port for name, service in configured.items() for port in service.get("ports", [])}
    assert ports.keys() == {"ocrmill", "jaeger", "balancer"}
    assert {port["host_ip"] for port in ports.values()} == {"127.0.0.1"}
    assert len({port["published"] for port in ports.values()}) == len(ports)


def test_the_replicas_have_the_key_and_the_stores_password(services, tmp_path):
    (tmp_path / ".env").write_text("OCRMILL_API_KEY=saved\nSTORE_PASSWORD=chosen\n")
    given = {name: service.get("environment") for name, service in services("--profile", "replicas").items()}
    replica = given["replica-1"]
    assert replica == given["replica-2"] and replica["OCRMILL_API_KEY"] == "saved"
    assert urlsplit(replica["OCRMILL_DATABASE_URL"]).password == given["postgres"]["POSTGRES_PASSWORD"] == "chosen"
    assert {given[name]["AWS_SECRET_ACCESS_KEY"] for name in ("replica-1", "seaweedfs", "make-bucket")} == {"chosen"}
    names = {name.removeprefix("OCRMILL_").lower() for name in replica if name.startswith("OCRMILL_")}
    assert names <= Settings.model_fields.keys()


@pytest.mark.parametrize(
    ("service", "flags", "installed"),
    [
        ("ocrmill", (), [""]),
        ("replica-1", (), ["[postgres,s3]"]),
        ("replica-1", ("--env-file", "gpu.env"), ["[postgres,s3]", "surya"]),
    ],
)
def test_the_image_installs_each_extra(services, tmp_path, service, flags, installed):
    extra = services(*flags, "--profile", "replicas")[service]["build"]["args"]["EXTRA"]
    shutil.copy(ROOT / "scripts/install-into", tmp_path)
    stand_ins = 'root=; ensure_installed() { echo "$2"; }; ensure_surya() { echo surya; }; ensure_prompts() { :; }'
    (tmp_path / "_environment").write_text(stand_ins)
    command = [tmp_path / "install-into", "unused"]
    assert subprocess.check_output([*command, extra], text=True).splitlines() == installed
    refused = subprocess.run([*command, f"{extra},s4"], capture_output=True, text=True)
    assert (refused.returncode, refused.stdout) == (2, "") and "no extra 's4'" in refused.stderr


def test_seaweedfs_gets_its_bucket_and_asks_for_the_key(services, needs, tmp_path):
    """Runs both services' own commands, but on loopback and free ports."""
    needs.package("botocore")
    configured = services("--profile", "replicas")
    weed, maker, replica = configured["seaweedfs"], configured["make-bucket"], configured["replica-1"]["environment"]
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    here = ports | {"dir": tmp_path, "s3.ip.bind": "127.0.0.1"}
    here |= {"filer.localSocket": tmp_path / "f.sock", "s3.localSocket": tmp_path / "s.sock"}
    command = [needs.variable("TEST_WEED"), *weed["command"], *(f"-{name}={value}" for name, value in here.items())]
    assert "-master.telemetry=false" in command
    url, bucket = f"http://127.0.0.1:{ports['s3.port']}", urlsplit(replica["OCRMILL_FILES_URL"]).hostname
    client = {"AWS_ENDPOINT_URL": url, "AWS_CONFIG_FILE": os.devnull, "AWS_SHARED_CREDENTIALS_FILE": os.devnull}
    put = (
        "import botocore.session; s3 = botocore.session.Session().create_client('s3');"
        f"s3.head_bucket(Bucket='{bucket}'); s3.put_object(Bucket='{bucket}', Key='a', Body=bytes(2**20))"
    )

    with process(command, cwd=tmp_path, env=weed["environment"], stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(lambda: httpx.get(url + urlsplit(weed["healthcheck"]["test"][-1]).path).is_success)
            for _ in range(2):  # It runs at each `up`.
                subprocess.run(
                    [sys.executable, *maker["entrypoint"][1:]], env=maker["environment"] | client, check=True
                )
            subprocess.run([sys.executable, "-c", put], env=replica | client, check=True)
            assert httpx.get(f"{url}/{bucket}/a").status_code == 403
        finally:
            server.kill()
