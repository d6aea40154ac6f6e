"""A real S3 server on loopback: SeaweedFS. TEST_WEED names its program."""

import json
import os
import subprocess
import uuid
from contextlib import contextmanager, suppress

from tests.support.running import free_port, wait_for

_KEY, _SECRET = "ocrmill-test", "not-a-real-secret"


class Bucket:
    def __init__(self, endpoint, name=None):
        from botocore.config import Config
        from botocore.session import Session

        self.name, self.endpoint = name or f"b{uuid.uuid4().hex[:12]}", endpoint
        self.url = f"s3://{self.name}"
        config = Config(retries={"total_max_attempts": 1}, max_pool_connections=16)
        self.client = Session().create_client(
            "s3", "us-east-1", None, False, None, endpoint, _KEY, _SECRET, config=config
        )
        self.client.create_bucket(Bucket=self.name)

    def env(self, endpoint=None):
        """With these, no client looks anywhere else for a key or a server."""
        return {
            "AWS_ENDPOINT_URL": endpoint or self.endpoint,
            "AWS_ACCESS_KEY_ID": _KEY,
            "AWS_SECRET_ACCESS_KEY": _SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }

    def put(self, key, content):
        self.client.put_object(Bucket=self.name, Key=key, Body=content)

    def get(self, key):
        return self.client.get_object(Bucket=self.name, Key=key)["Body"].read()

    def delete(self, key):
        self.client.delete_object(Bucket=self.name, Key=key)

    def keys(self, prefix=""):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.name, Prefix=prefix)
        return sorted(each["Key"].removeprefix(prefix) for page in pages for each in page.get("Contents", []))

    def outputs(self, prefix="out/"):
        return [key for key in self.keys(prefix) if not key.startswith(".ocrmill/")]


@contextmanager
def seaweedfs(folder):
    """Yields its URL."""
    identity = {"name": "test", "credentials": [{"accessKey": _KEY, "secretKey": _SECRET}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    flags = ports | {"dir": folder, "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "master.telemetry": "false"}
    flags |= {"s3.config": folder / "s3.json", "s3.port.iceberg": 0, "volume.max": 1000, "master.volumeSizeLimitMB": 64}
    flags |= {"filer.localSocket": folder / "f.sock", "s3.localSocket": folder / "s.sock"}
    command = [os.environ["TEST_WEED"], "server", "-s3", *(f"-{name}={value}" for name, value in flags.items())]
    url = f"http://127.0.0.1:{ports['s3.port']}"

    def takes_objects():
        with suppress(Exception):
            Bucket(url).put("probe", b"probe")
            return True

    with (folder / "log").open("w") as log, subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server:
        try:
            wait_for(lambda: server.poll() is not None or takes_objects(), 120)
            assert server.poll() is None, (folder / "log").read_text()[-2000:]
            yield url
        finally:
            server.kill()
