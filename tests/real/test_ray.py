"""A real Ray cluster of two nodes on loopback."""

import json
import os
import socket
import subprocess

import pytest

from tests.support.containers import eml, pdf, zip_of
from tests.support.documents import numbered_pdf
from tests.support.running import OCRMILL, ocrmill, process, wait_for

pytestmark = [pytest.mark.real, pytest.mark.timeout(600)]


@pytest.fixture
def cluster(needs, monkeypatch):
    needs.package("ray")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Ray's switch for binding to loopback alone
    from ray.cluster_utils import Cluster

    # Even with its reports and its dashboard off, this process asks the clouds' metadata addresses where it runs.
    monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
    node = {"num_cpus": 1, "object_store_memory": 10**8, "node_ip_address": "127.0.0.1"}
    running = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    running.second = running.add_node(**node)
    yield running
    running.shutdown()


def test_the_text_is_that_of_a_local_run_though_a_node_is_killed_midway(cluster, saved, tmp_path):
    for count in (1, 2, 45):
        saved(numbered_pdf(count), f"in/{count}.pdf")
    saved(b"%PDF-1.4 ruined", "in/bad.pdf")
    arguments, log = ["ocr", tmp_path / "in", "--text-layer", "never", "--out"], tmp_path / "batches"
    assert ocrmill(*arguments, tmp_path / "local").returncode == 1

    command = [*OCRMILL, *arguments, tmp_path / "ray", "--ray", cluster.address, "--batch-log", log]
    with process(command, stderr=subprocess.PIPE, text=True, env=dict(os.environ)) as run:
        wait_for(lambda: log.exists() and log.read_text().count('"batch_id": 2,') == 2, 200)  # both nodes are reading
        cluster.remove_node(cluster.second, allow_graceful=False)
        _, errors = run.communicate()
    assert run.returncode == 1 and "A Ray actor was lost" in errors and "Files: 3 ok, 1 failed" in errors
    local, spread = (
        {path.name: path.read_text() for path in (tmp_path / name).glob("*.txt")} for name in ("local", "ray")
    )
    assert local == spread and len(local) == 3


def test_the_spans_of_actors_join_their_file_s_trace(cluster, jaeger, saved):
    run = ocrmill("ocr", saved(numbered_pdf(2)), "--format", "json", "--ray", cluster.address, env=jaeger.env)
    spans = jaeger.spans_of(json.loads(run.stdout)["request_id"], "ocr_file", "batcher_wait_result", "text_layer")
    assert spans["ray_actor"]["references"][0]["spanID"] == spans["ocr_file"]["spanID"]


def test_a_machine_that_is_no_node_is_told_so(needs, saved, tmp_path):
    needs.package("ray")
    with socket.create_server(("127.0.0.1", 0)) as head:
        address = f"127.0.0.1:{head.getsockname()[1]}"
        run = ocrmill("ocr", saved(numbered_pdf(1)), "--ray", address, env={"RAY_TMPDIR": str(tmp_path)})
    assert run.returncode == 3 and "no node of the Ray cluster" in run.stderr


def test_objects_reach_nodes_that_have_no_key(cluster, bucket):
    for count in (1, 12):
        bucket.put(f"in/{count}.pdf", numbered_pdf(count))
    run = ocrmill("ocr", f"{bucket.url}/in", "--out", f"{bucket.url}/out", "--ray", cluster.address, env=bucket.env())
    assert run.returncode == 0, run.stderr
    assert bucket.get("out/12.pdf.txt").decode() == "\f".join(f"This is page {n}\n" for n in range(1, 13))


def test_the_driver_sends_a_containers_members_to_the_nodes(cluster, saved):
    members = {f"{number}.pdf": pdf(f"Member {number}", "Its end") for number in range(6)}
    mail = saved(eml(attachments={"all.zip": zip_of(members), "bad.pdf": b"%PDF-1.4"}))
    pages = json.loads(ocrmill("ocr", mail, "--format", "json", "--ray", cluster.address).stdout)["pages"]
    expected = [(f"all.zip/{number}.pdf", text) for number in range(6) for text in (f"Member {number}", "Its end")]
    assert [(page["part"], page["text"]) for page in pages[1:]] == [*expected, ("bad.pdf", "")]
