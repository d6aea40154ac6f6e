"""A real nginx on loopback, with deploy/nginx.conf. TEST_NGINX names its program."""

import os
import re
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.support.running import ROOT, free_port, process, wait_for

_IS_ROOT = os.geteuid() == 0


@contextmanager
def balancer(ports):
    """Yields its URL. It has one worker, so that requests go strictly in turn."""
    port, site = free_port(), (ROOT / "deploy/nginx.conf").read_text()
    site = re.sub(r".*server replica-2:.*\n", "", site.replace("listen 8000", f"listen 127.0.0.1:{port}"))
    site = re.sub(
        r"server replica-1:8000(.*)",
        lambda line: "\n".join(f"server 127.0.0.1:{each}{line[1]}" for each in ports),
        site,
    )
    paths = "".join(f"{name}_temp_path {name};" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    with tempfile.TemporaryDirectory() as folder:
        if _IS_ROOT:
            shutil.chown(folder, "nobody")
        main = f"{'user nobody nogroup;' * _IS_ROOT} daemon off; pid pid; error_log log; events {{}}"
        Path(folder, "nginx.conf").write_text(f"{main} http {{ access_log off; {paths}\n{site} }}")
        with process([os.environ["TEST_NGINX"], "-p", folder, "-e", "log", "-c", "nginx.conf"]) as child:
            url = f"http://127.0.0.1:{port}"
            wait_for(lambda: child.poll() is not None or httpx.get(f"{url}/healthz"))
            assert child.poll() is None, Path(folder, "log").read_text()
            yield url
