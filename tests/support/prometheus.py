"""A real Prometheus on loopback. TEST_PROMETHEUS names its program, and promtool lies beside that."""

import json
import math
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.support.running import free_port, process, wait_for


class Prometheus:
    def __init__(self, url):
        self.url = url

    def values(self, query):
        """Leaves out NaN, which a quantile or a ratio gives when it has nothing to go on."""
        answer = httpx.get(f"{self.url}/api/v1/query", params={"query": query}, timeout=60).json()
        assert answer["status"] == "success", (query, answer)
        return [value for series in answer["data"]["result"] if not math.isnan(value := float(series["value"][1]))]


def promtool(*arguments):
    program = Path(os.environ["TEST_PROMETHEUS"]).with_name("promtool")
    done = subprocess.run([program, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def prometheus(folder, urls, key, job, labels):
    """Scrapes each of the servers every second."""
    targets = {"targets": [url.removeprefix("http://") for url in urls], "labels": labels}
    scrape = {"job_name": job, "authorization": {"credentials": key}, "static_configs": [targets]}
    config = folder / "prometheus.json"
    config.write_text(json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": [scrape]}))
    address = f"127.0.0.1:{free_port()}"
    flags = [f"--config.file={config}", f"--storage.tsdb.path={folder / 'series'}", f"--web.listen-address={address}"]
    with process([os.environ["TEST_PROMETHEUS"], *flags, "--log.level=warn"], cwd=folder) as child:
        wait_for(lambda: child.poll() is not None or httpx.get(f"http://{address}/-/ready").is_success)
        assert child.poll() is None, "Prometheus did not start"
        yield Prometheus(f"http://{address}")
